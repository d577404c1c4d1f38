"""Kauffman's NK landscapes."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.errors import SettingError
from skerry.experiment.problem_keys import MOST_NK_ENTRIES
from skerry.problems.sum_of_terms import SumOfTerms
from skerry.problems.terms import Terms

_STEPS = 1 << 28
"""A share is one of this many steps from 0 to 1, so that the sum of all shares is exact."""


def _draws(label: str, rows: int, columns: int) -> NDArray[np.uint32]:
    """Random 32-bit numbers from a standard hash, which no library's version can change."""
    stream = hashlib.shake_128(label.encode()).digest(4 * rows * columns)
    return np.frombuffer(stream, "<u4").reshape(rows, columns)


def _distinct(draws: NDArray[np.uint32], choices: int) -> NDArray[np.int32]:
    """Turn each row into a uniform sample without replacement of the numbers under `choices` (Floyd's algorithm)."""
    chosen = np.empty(draws.shape, np.int32)
    for column, last in enumerate(range(choices - draws.shape[1], choices)):
        candidate = draws[:, column].astype(np.int64) * (last + 1) >> 32
        chosen[:, column] = np.where((chosen[:, :column] == candidate[:, None]).any(axis=1), last, candidate)
    return chosen


def nk(settings: Mapping[str, Any], folder: Path) -> SumOfTerms:
    """The mean of a random share for each bit, which depends on that bit and on k others.

    `settings` are the `problem.*` ones. It has no file, so `folder` is not used.
    """
    bits = settings["problem.bits"]
    k = settings["problem.k"]
    if k >= bits:
        raise SettingError("problem.k", k, f"a bit has only {bits - 1} others. Lower it, or raise problem.bits.")
    if bits << (k + 1) > MOST_NK_ENTRIES:
        complaint = f"{bits:,} bits would need {bits << (k + 1):,} table entries, and the limit is {MOST_NK_ENTRIES:,}."
        raise SettingError("problem.k", k, f"{complaint} Lower it, or problem.bits.")
    label = f"nk {bits} {k} {settings['problem.seed']}"
    inputs = np.tile(np.arange(k + 1, dtype=np.int32), (bits, 1))
    if settings["problem.neighbours"] == "random":
        inputs[:, 1:] = 1 + _distinct(_draws(f"{label} neighbours", bits, k), bits - 1)
    # So far they are distances from each bit. They become literals in place, to save copies.
    inputs += np.arange(bits, dtype=np.int32)[:, None]
    inputs %= bits
    inputs *= 2
    draws = _draws(f"{label} tables", bits, 2 << k)
    tables = np.bitwise_and(draws, _STEPS - 1, out=np.empty(draws.shape))
    terms = Terms(inputs.ravel(), np.broadcast_to(np.int32(1), inputs.size), tables, scale=float(bits * _STEPS))
    return SumOfTerms(settings, bits, terms, negative=False, loading_bytes=draws.nbytes)
