"""Measuring the signal and the variance of Cantú-Paz's equation 1 for a function that is a sum over blocks."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from skerry.encodings.bits import all_genomes, from_text, to_text
from skerry.errors import SettingError
from skerry.experiment.point import Blocks

MOST_ORDER = 12
MOST_BLOCKS = 64
"""Of more blocks than this, an evenly spaced sample is measured."""
_PROBES = 8
_REPEATS = 16
_GAP_SAMPLES = 2048
_INSTEAD = "Or give theory.p, and nothing is measured."

Score = Callable[[NDArray[np.uint8]], NDArray[np.float64]]


class _Sampler:
    """Scores of the optimum with some of its blocks changed."""

    def __init__(self, blocks: Blocks, score: Score) -> None:
        self.blocks = blocks
        self._score = score
        bits = blocks.count * blocks.order
        self.optimum = from_text([blocks.optimum or "1" * bits], bits).reshape(blocks.count, blocks.order)
        self._flips = all_genomes(blocks.order)

    def scores(self, places: NDArray[np.int64], changes: NDArray[np.int64], repeats: int) -> NDArray[np.float64]:
        """A row of scores for each row of `changes`, which says for each of `places` which of its bits to flip."""
        genomes = np.tile(self.optimum, (len(changes), 1, 1))
        genomes[:, places] ^= self._flips[changes]
        genomes = genomes.reshape(len(changes), -1)
        scores = np.stack([self._score(genomes) for _ in range(repeats)], axis=1)
        if not np.isfinite(scores).all():
            complaint = f"an infinite fitness has no variance. Use a finite penalty. {_INSTEAD}"
            raise SettingError("problem.blocks", self.blocks.count, complaint)
        return scores

    def of_block(self, block: int, changes: list[int], repeats: int) -> NDArray[np.float64]:
        return self.scores(np.array([block]), np.array(changes)[:, None], repeats)

    def best_rival(self, block: int, means: NDArray[np.float64], samples: int) -> int:
        """Under noise: drop the worse half of the candidates again and again, trying the rest some more."""
        candidates = np.arange(1, len(means))
        totals = means * _REPEATS
        while len(candidates := candidates[np.argsort(-totals[candidates])[: (len(candidates) + 1) // 2]]) > 1:
            tries = max(1, 2 * samples // len(candidates))
            totals[candidates] += self.of_block(block, candidates.tolist(), tries).sum(axis=1)
        return int(candidates[0])


def measure_blocks(blocks: Blocks, score: Score, deterministic: bool) -> Blocks:
    """Measure the signal and the variance by trying every value of each block, with the others correct.

    Without noise that is exact. With noise each value is tried several times, and the noise is counted in the variance,
    since it blurs a decision just as the other blocks do.

    Args:
        blocks: The block structure, which is given back with the measurements filled in.
        score: Gives a score for each row of genomes, higher for better ones.
        deterministic: Whether the score is known to have no noise, which saves testing for it.
    """
    if blocks.order > MOST_ORDER:
        raise SettingError("problem.order", blocks.order, f"p is estimated up to order {MOST_ORDER}. Give theory.p.")
    sampler = _Sampler(blocks, score)
    places = np.unique(np.linspace(0, blocks.count - 1, MOST_BLOCKS).round().astype(np.int64))
    at_optimum = sampler.of_block(0, [0], 1 if deterministic else _PROBES)
    repeats = _REPEATS if np.ptp(at_optimum) else 1
    scores = np.array([sampler.of_block(block, list(range(2**blocks.order)), repeats) for block in places])
    noise = float(scores.var(axis=2, ddof=1).mean()) if repeats > 1 else 0.0
    tables = scores.mean(axis=2) - scores[:, 0].mean()
    _check_sum(sampler, places, tables, float(scores[:, 0].mean()), noise)

    rivals = 1 + tables[:, 1:].argmax(axis=1)
    gaps = -tables[:, 1:].max(axis=1)
    if noise:
        each = _GAP_SAMPLES // len(places)
        rivals = np.array([sampler.best_rival(block, row, each) for block, row in zip(places, tables, strict=True)])
        # The rivals were picked for looking good, so their gaps are measured on fresh samples.
        pairs = [sampler.of_block(block, [0, rival], each) for block, rival in zip(places, rivals, strict=True)]
        gaps = np.array([correct.mean() - rival.mean() for correct, rival in pairs])
    if gaps.mean() <= 0 or (not noise and gaps.min() < 0):
        block = int(gaps.argmin())
        better = to_text(sampler.optimum[places[block]] ^ all_genomes(blocks.order)[rivals[block]])
        complaint = f"block {places[block]} does at least as well with {better}. Give the best genome. {_INSTEAD}"
        raise SettingError("problem.optimum", to_text(sampler.optimum.ravel()), complaint)
    variance = max(0.0, float(tables.var(axis=1).mean()) - noise / repeats * (1 - 2.0**-blocks.order))
    return replace(blocks, signal=float(gaps.mean()), variance=variance + noise / max(1, blocks.count - 1))


def _check_sum(
    sampler: _Sampler, places: NDArray[np.int64], tables: NDArray[np.float64], best: float, noise: float
) -> None:
    """Changes to many blocks at once must cost what they cost one at a time."""
    changes = (np.random.PCG64(0).random_raw((_PROBES, len(places))) % tables.shape[1]).astype(np.int64)
    expected = best + tables[np.arange(len(places)), changes].sum(axis=1)
    error = np.abs(sampler.scores(places, changes, 1)[:, 0] - expected).max()
    # Single precision is allowed for, and eight standard errors of the noise.
    allowed = 1e-6 * len(places) * (abs(best) + np.abs(tables).max())
    if error > allowed + 8 * np.sqrt(noise * (1 + 2 * len(places) / _REPEATS)):
        remedy = f"Correct problem.blocks and problem.order, or remove them. {_INSTEAD}"
        complaint = f"the function is not a sum over adjacent blocks of {sampler.blocks.order} bits. {remedy}"
        raise SettingError("problem.blocks", sampler.blocks.count, complaint)
