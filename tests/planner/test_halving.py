"""The search that both kinds of plan share."""

import pytest

from skerry.planner.halving import successive_halving


@pytest.mark.parametrize("count", [1, 2, 5, 16, 37])
def test_the_best_lasts_longest_and_the_shares_add_up_to_one(count):
    shares = dict.fromkeys(range(count), 0.0)

    def pilot(candidate, share):
        shares[candidate] += share
        return candidate

    ranking = successive_halving(range(count), pilot, lambda each: -each, finalists=2)
    assert ranking == list(reversed(range(count)))
    assert sum(shares.values()) == pytest.approx(1)
    assert list(shares.values()) == sorted(shares.values())


def test_a_pilot_may_put_a_neighbour_in_its_place():
    assert successive_halving([5, 6, 7, 8], lambda each, _: each - 1, abs, finalists=1) == [3, 4, 6, 7]
