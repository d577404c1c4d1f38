"""How many calls of a user's function a replicate keeps in its history."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.experiment.point import ProblemInfo

CALL_FIELDS = ("replicate", "deme", "epoch", "generation", "order")
"""They identify a call. In a row of the history they are followed by its genome and by what the function gave."""
Rows = NDArray[np.uint64]
"""Calls, a row of words for each."""
_MOST_BYTES = 256 << 20
_BYTES_WITH_A_BUDGET = 64 << 20
_USUAL_BYTES = 16 << 20
_PARALLEL_CALLS = 1_000_000
_USUAL_CALLS = 100_000
_SMALL_BUDGET = 20_000
"""That is hours of a slow function, so even long genomes are worth keeping."""
_MOST_REPLICATES = 100
"""Nobody repeats a slow search more often."""


def row_words(problem: ProblemInfo) -> int:
    """The length of a row in the history of a `problem`."""
    return len(CALL_FIELDS) + -(-problem.bits // 64) + max(1, problem.value_words)


def history_calls(given: Mapping[str, Any], problem: ProblemInfo) -> int:
    """The value of `record.history` for a user's function, from the `given` settings and its `problem`.

    Timing must not decide what a file holds, so the settings have to tell whether the calls are worth keeping.
    """
    if not isinstance(asked := given.get("record.history"), bool | None):
        return int(asked)
    if asked is False:
        return 0
    row_bytes = 8 * row_words(problem)
    if asked:
        return min(_MOST_BYTES // row_bytes, _PARALLEL_CALLS)
    if (replicates := given.get("replicates", 1)) > _MOST_REPLICATES:
        return 0
    is_parallel = given.get("problem.parallel", 1) > 1
    if is_parallel or given.get("problem.deterministic"):
        return int(min(_MOST_BYTES // row_bytes // replicates, _PARALLEL_CALLS if is_parallel else _USUAL_CALLS))
    budget = given.get("stop.evaluations", 0)
    room = _BYTES_WITH_A_BUDGET if 0 < budget <= _SMALL_BUDGET else _USUAL_BYTES
    each = min(_USUAL_CALLS, room // row_bytes) // replicates
    return int(each) if budget <= each else 0
