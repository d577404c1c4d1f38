"""Kauffman's NK landscapes."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.errors import SettingError
from skerry.experiment.problem_keys import MOST_NK_ENTRIES
from skerry.problems.terms import SumOfTerms, Terms

_STEPS = 1 << 28
"""A share is one of this many steps from 0 to 1, so that the sum of all shares is exact."""


def _draws(label: str, rows: int, columns: int) -> NDArray[np.int64]:
    """Random 32-bit numbers from a standard hash, which no library's version can change."""
    stream = hashlib.shake_128(label.encode()).digest(4 * rows * columns)
    return np.frombuffer(stream, "<u4").astype(np.int64).reshape(rows, columns)


def _distinct(draws: NDArray[np.int64], choices: int) -> NDArray[np.int64]:
    """Turn each row into a uniform sample without replacement of the numbers under `choices` (Floyd's algorithm)."""
    chosen = np.empty_like(draws)
    for column, last in enumerate(range(choices - draws.shape[1], choices)):
        candidate = draws[:, column] * (last + 1) >> 32
        chosen[:, column] = np.where((chosen[:, :column] == candidate[:, None]).any(axis=1), last, candidate)
    return chosen


def nk(settings: Mapping[str, Any], folder: Path) -> SumOfTerms:
    """The mean of a random share for each bit, which depends on that bit and on k others."""
    bits, k = settings["problem.bits"], settings["problem.k"]
    if k >= bits:
        raise SettingError("problem.k", k, f"a bit has only {bits - 1} others. Lower it, or raise problem.bits.")
    if bits << (k + 1) > MOST_NK_ENTRIES:
        complaint = f"{bits:,} bits would need {bits << (k + 1):,} table entries, and the limit is {MOST_NK_ENTRIES:,}."
        raise SettingError("problem.k", k, f"{complaint} Lower it, or problem.bits.")
    label = f"nk {bits} {k} {settings['problem.seed']}"
    distances = np.tile(np.arange(k + 1), (bits, 1))
    if settings["problem.neighbours"] == "random":
        distances[:, 1:] = 1 + _distinct(_draws(f"{label} neighbours", bits, k), bits - 1)
    inputs = (np.arange(bits)[:, None] + distances) % bits
    tables = (_draws(f"{label} tables", bits, 2 << k) % _STEPS).astype(np.float64)
    terms = Terms(2 * inputs.ravel(), np.ones(inputs.size, np.int64), tables, scale=float(bits * _STEPS))
    return SumOfTerms(settings, bits, terms, negative=False)
