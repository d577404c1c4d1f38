"""A stand-in for a user's sum over blocks, so that pilots need not call it."""

import math
import statistics
import time
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import special

from skerry.encodings.bits import from_text
from skerry.errors import FitnessError, InputError
from skerry.experiment.point import ProblemInfo
from skerry.jit.compiler import bind
from skerry.jit.machine import scale
from skerry.jit.streams import word
from skerry.jit.structs import Reals, Struct, Word, Words
from skerry.problems.calling import FitnessKernel
from skerry.problems.problem import BuiltIn, UserFunction
from skerry.problems.sampling import MOST_BLOCKS, MOST_ORDER, measure_blocks

_QUANTILES = 4096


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
    order, mask = data.order, np.uint64((1 << data.order) - 1)
    for i in range(count):
        fitness[i] = data.base[scale(word(data.key, data.calls + i), _QUANTILES)[0]]
    data.calls += count
    for block in range(data.blocks):
        first, last = block * order, block * order + order - 1
        low, high, table = (
            genomes + (first >> 6) * stride,
            genomes + (last >> 6) * stride,
            data.tables + (block << order),
        )
        # If the block lies in one word, the bits that come round again fall outside the mask.
        down, up = np.uint64(first & 63), np.uint64(-first & 63)
        for i in range(count):
            fitness[i] += table[((low[i] >> down) | (high[i] << up)) & mask]


class Surrogate(BuiltIn):
    """Each block's sampled table, which says what it loses, added to the optimum's fitness and to normal noise."""

    def __init__(self, info: ProblemInfo, tables: NDArray[np.float64], best: float, noise: float, seed: int) -> None:
        assert info.blocks is not None
        self.info, self.settings = info, {}
        self._data = BlockTables(
            blocks=info.blocks.count,
            order=info.blocks.order,
            tables=tables,
            base=best + noise * special.ndtri((np.arange(_QUANTILES) + 0.5) / _QUANTILES),
            key=seed,
            calls=0,
        )

    def kernel(self) -> FitnessKernel:
        return bind(sum_of_blocks, self._data)


class Cached(Surrogate, UserFunction):
    """For a deterministic function: the engine skips the genomes that a deme has just seen, and counts accordingly."""

    deterministic = is_cached = True
    vectorized = False

    def failure(self, genome: NDArray[np.uint8], cause: BaseException | float) -> FitnessError:
        return FitnessError(f"the surrogate failed: {cause}")


@dataclass(frozen=True)
class Sampled:
    function: UserFunction
    surrogate: Surrogate
    calls: int
    evaluation_time: float
    blocks: int
    """Those whose tables were sampled. Each of the others has the table of the last sampled one before it."""
    noise: float


class _Notebook:
    """Passes on the calls that estimate p, and keeps the scores of the optimum and of changes to one block of it."""

    def __init__(self, function: UserFunction, budget: int | None) -> None:
        blocks, bits = function.info.blocks, function.info.bits
        assert blocks is not None
        self._function, self._budget = function, budget
        self.sign = 1 if function.info.goal == "max" else -1
        self.optimum = from_text([blocks.optimum or "1" * bits], bits).reshape(blocks.count, blocks.order)
        self.worth = 1 << np.arange(blocks.order)
        self.scores: dict[tuple[int, int], list[float]] = defaultdict(list)
        """By block and by its flipped bits. The optimum's are under (0, 0)."""
        self.calls, self.paces = 0, list[float]()

    def afford(self, calls: int) -> None:
        if self._budget is not None and self.calls + calls > self._budget:
            raise InputError(
                f"--budget {self._budget}: sampling the function's blocks takes at least {self.calls + calls:,} calls, "
                "and about 30 times as many as their tables have entries if it is noisy. Raise it, or leave it out."
            )

    def __call__(self, genomes: NDArray[np.uint8]) -> NDArray[np.float64]:
        self.afford(len(genomes))
        start = time.monotonic()
        fitness = np.full(len(genomes), np.nan)
        keys = np.arange(self.calls, self.calls + len(genomes), dtype=np.uint64)
        self._function.evaluate(genomes, keys, fitness, math.inf)
        scores: NDArray[np.float64] = self.sign * fitness
        self.paces.append((time.monotonic() - start) / len(genomes))
        self.calls += len(genomes)
        for flips, score in zip(
            (genomes.reshape(-1, *self.optimum.shape) ^ self.optimum) @ self.worth, scores, strict=True
        ):
            if np.count_nonzero(flips) <= 1:
                self.scores[int(flips.argmax()), int(flips.max())].append(score)
        return scores


def sample_function(function: UserFunction, budget: int | None, seed: int) -> Sampled:
    """Call the function as `predict` does to estimate p, and make a surrogate of what those calls return."""
    blocks, notebook = function.info.blocks, _Notebook(function, budget)
    assert blocks is not None
    if blocks.order > MOST_ORDER:
        raise InputError(f"blocks are sampled up to order {MOST_ORDER}. Plan with --target and --budget instead.")
    notebook.afford(min(blocks.count, MOST_BLOCKS) << blocks.order)
    info = replace(function.info, blocks=measure_blocks(blocks, notebook, function.deterministic))

    scores, at_optimum = notebook.scores, notebook.scores.pop((0, 0))
    noise = 0.0 if function.deterministic or not np.ptp(at_optimum) else float(np.std(at_optimum, ddof=1))
    best = statistics.mean(at_optimum)
    losses = np.zeros((blocks.count, 2**blocks.order))
    for place, values in scores.items():
        # Noise must not make a wrong block look as good as the correct one.
        losses[place] = max(best - statistics.mean(values), noise / math.sqrt(len(values)))
    sampled = np.unique([block for block, _ in scores])
    losses = losses[sampled[np.searchsorted(sampled, np.arange(blocks.count), "right") - 1]]
    flips = np.arange(2**blocks.order) ^ (notebook.optimum @ notebook.worth).astype(np.int64)[:, None]
    tables = -notebook.sign * np.take_along_axis(losses, flips, axis=1)
    surrogate = (Cached if function.deterministic else Surrogate)(info, tables, notebook.sign * best, noise, seed)
    return Sampled(function, surrogate, notebook.calls, statistics.median(notebook.paces), len(sampled), noise)
