"""A stand-in for a user's sum over blocks, so that pilots need not call it."""

import math
import statistics
import time
from collections import defaultdict
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import special

from skerry.encodings.bits import from_text
from skerry.errors import FitnessError, InputError
from skerry.jit.compiler import bind
from skerry.jit.machine import scale
from skerry.jit.streams import word
from skerry.jit.structs import Reals, Struct, Word, Words
from skerry.problems.calling import FitnessKernel
from skerry.problems.problem import Problem, UserFunction
from skerry.problems.sampling import MOST_BLOCKS, MOST_ORDER, measure_blocks

_QUANTILES = 4096
"""The noise is drawn from so many quantiles of the normal distribution, which reach 3.7 standard deviations."""


class BlockTables(Struct):
    blocks: int
    order: int
    tables: Reals
    """A row for each block, indexed by its bits."""
    base: Reals
    """Equally likely values of the optimum's fitness."""
    key: Word
    calls: int


def sum_of_blocks(data: BlockTables, genomes: Words, stride: int, count: int, fitness: Reals) -> None:
    """Fill in the `fitness` of `count` `genomes`, whose words are `stride` apart, from the tables in `data`."""
    order = data.order
    mask = np.uint64((1 << order) - 1)
    for i in range(count):
        total = data.base[scale(word(data.key, data.calls + i), _QUANTILES)[0]]
        for block in range(data.blocks):
            first = block * order
            low = genomes[(first >> 6) * stride + i] >> np.uint64(first & 63)
            # If the block lies in one word, the bits that come round again fall outside the mask.
            high = genomes[((first + order - 1) >> 6) * stride + i] << np.uint64(-first & 63)
            total += (data.tables + (block << order))[(low | high) & mask]
        fitness[i] = total
    data.calls += count


class Surrogate(UserFunction):
    """Stands in for a `function`: the fitness of its optimum, less each block's sampled loss, plus normal noise.

    Making one calls the function as `predict` does to estimate p, within a `budget` of calls. The noise follows from
    `seed`. The engine treats it as it would the function, with the same cache, so it counts evaluations alike.
    """

    def __init__(self, function: Problem, budget: int | None, seed: int) -> None:
        super().__init__(deterministic=function.is_cached, vectorized=False)
        blocks = function.info.blocks
        assert blocks is not None
        if blocks.order > MOST_ORDER:
            raise InputError(f"blocks are sampled up to order {MOST_ORDER}. Plan with --target and --budget instead.")
        self.settings = {}
        self.calls = 0
        self._function = function
        self._budget = budget
        self._sign = function.info.sign
        bits = function.info.bits
        self._place_values = 1 << np.arange(blocks.order)
        self._optimum = self._block_values(from_text([blocks.optimum or "1" * bits], bits))[0]
        self._scores: dict[tuple[int, int], list[float]] = defaultdict(list)
        """The scores of the optimum with one block changed, by block and flipped bits. Its own are at (0, 0)."""
        self._times: list[float] = []
        self._check_budget(min(blocks.count, MOST_BLOCKS) << blocks.order)
        self.info = replace(function.info, blocks=measure_blocks(blocks, self._sample, self.deterministic))
        self.evaluation_time = statistics.median(self._times)

        at_optimum = self._scores.pop((0, 0))
        best = statistics.mean(at_optimum)
        self._noise = 0.0 if self.deterministic or not np.ptp(at_optimum) else float(np.std(at_optimum, ddof=1))
        losses = np.zeros((blocks.count, 2**blocks.order))
        for (block, flips), scores in sorted(self._scores.items()):
            # Noise must not make a wrong block look as good as the correct one. A block that was not sampled has the
            # losses of the last one before it that was.
            losses[block:, flips] = max(best - statistics.mean(scores), self._noise / math.sqrt(len(scores)))
        self._data = BlockTables(
            blocks=blocks.count,
            order=blocks.order,
            tables=-self._sign * np.take_along_axis(losses, np.arange(2**blocks.order) ^ self._optimum[:, None], 1),
            base=self._sign * best + self._noise * special.ndtri((np.arange(_QUANTILES) + 0.5) / _QUANTILES),
            key=seed,
            calls=0,
        )

    def _block_values(self, genomes: NDArray[np.uint8]) -> NDArray[np.int64]:
        return genomes.reshape(len(genomes), -1, len(self._place_values)) @ self._place_values

    def _check_budget(self, calls: int) -> None:
        if self._budget is not None and self.calls + calls > self._budget:
            raise InputError(
                f"--budget {self._budget}: sampling the function's blocks takes at least {self.calls + calls:,} calls, "
                "and about 30 times as many as their tables have entries if it is noisy. Raise it, or leave it out."
            )

    def _sample(self, genomes: NDArray[np.uint8]) -> NDArray[np.float64]:
        """Call the function, and keep its time and the scores that belong in the tables."""
        self._check_budget(len(genomes))
        start = time.monotonic()
        scores = self._sign * self._function.fitness(genomes, self.calls)
        self._times.append((time.monotonic() - start) / len(genomes))
        self.calls += len(genomes)
        for flips, score in zip(self._block_values(genomes) ^ self._optimum, scores, strict=True):
            if np.count_nonzero(flips) <= 1:
                self._scores[int(flips.argmax()), int(flips.max())].append(score)
        return scores

    def kernel(self) -> FitnessKernel:
        return bind(sum_of_blocks, self._data)

    def evaluate(
        self, genomes: NDArray[np.uint8], keys: NDArray[np.uint64], fitness: NDArray[np.float64], deadline: float
    ) -> None:
        terms = self._data.tables[np.arange(len(self._optimum)), self._block_values(genomes)]
        fitness[:] = terms.sum(axis=1) + np.random.default_rng(keys).choice(self._data.base, len(genomes))

    def failure(self, genome: NDArray[np.uint8], cause: BaseException | float) -> FitnessError:
        return FitnessError(f"the surrogate failed: {cause}")

    def __str__(self) -> str:
        count = len(self._optimum)
        tables = "each block's table" if count <= MOST_BLOCKS else f"the tables of {MOST_BLOCKS} of its {count} blocks"
        noise = f", plus normal noise of standard deviation {self._noise:.3g}" if self._noise else ""
        return f"{tables}, sampled with {self.calls:,} calls{noise}"
