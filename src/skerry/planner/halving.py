"""Successive halving: the search of both kinds of plan. It knows nothing of designs, algorithms or goals."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

Candidate = TypeVar("Candidate")


def successive_halving(
    candidates: Sequence[Candidate],
    pilot: Callable[[Candidate, float], Candidate],
    key: Callable[[Candidate], Any],
    finalists: int,
) -> list[Candidate]:
    """Pilot the candidates, keep the better half, and repeat. Gives them all, those that lasted longest first.

    Every round has the same effort, so a survivor's share doubles. The leaders are partly lucky: run them afresh.

    Args:
        candidates: Those of the first round.
        pilot: Runs a candidate with a share of the whole search's effort. It returns what goes on in its place, which
            may be a better design nearby.
        key: Sorts what `pilot` returns, the best first.
        finalists: The search ends once halving would leave no more than these.
    """
    ranking = list(candidates)
    rounds = math.ceil(math.log2(max(2, len(ranking) / finalists)))
    for number in range(rounds):
        count = math.ceil(len(ranking) / 2**number)
        ranking[:count] = sorted((pilot(each, 1 / (rounds * count)) for each in ranking[:count]), key=key)
    return ranking
