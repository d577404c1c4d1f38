"""Vose's operators and the numbering of populations, against literal enumeration."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support.tiny import THREE_BITS, tiny_point

from skerry.errors import NoModelError
from skerry.theory.populations import Populations, heuristic, mixing, selection
from skerry.theory.populations.operators import emigrant_probabilities
from skerry.theory.populations.variants import with_settings

DEME = tiny_point().demes[0]
MERIT = np.array(THREE_BITS, float)
members = st.lists(st.integers(0, 7), min_size=1, max_size=5)


def shares(genotypes, weights=None):
    counts = np.bincount(genotypes, weights, 8)
    return counts / counts.sum()


@given(st.integers(1, 5), st.sampled_from([2, 4, 8]))
def test_populations_are_numbered_in_the_order_listed(size, genotypes):
    space = Populations(size, genotypes)
    assert space.number_of_counts(space.counts).tolist() == list(range(len(space)))


def test_sampling_laws_are_scipys():
    space = Populations(4, 4)
    smaller = Populations(2, 4)
    probabilities = np.array([0.5, 0, 0.2, 0.3])
    assert space.multinomial(probabilities) == pytest.approx(
        stats.multinomial.pmf(space.counts, 4, probabilities), abs=1e-15
    )
    expected = [stats.multivariate_hypergeom.pmf(smaller.counts, counts, 2) for counts in space.counts]
    assert space.subsamples(smaller) == pytest.approx(np.array(expected))


@given(members, st.integers(1, 3))
def test_tournaments_give_each_tied_winner_an_equal_probability(population, size):
    wins = np.zeros(8)
    for contestants in product(population, repeat=size):
        wins += shares([g for g in contestants if MERIT[g] == MERIT[list(contestants)].max()])
    deme = with_settings(DEME, selection="tournament-with-replacement", tournament_size=size)
    assert selection(shares(population), MERIT, deme) == pytest.approx(wins / wins.sum())


@given(members)
def test_tied_ranks_share_their_mean(population):
    probabilities = selection(shares(population), MERIT, with_settings(DEME, selection="rank"), len(population))
    assert probabilities == pytest.approx(shares(population, stats.rankdata(MERIT[population])))


@pytest.mark.parametrize(
    ("policy", "weights"),
    [("random", [1, 1, 1, 1]), ("proportional", [0, 2, 2, 4]), ("rank", [2, 5, 5, 8]), ("tournament", [1, 13, 13, 37])],
)
def test_emigrants_have_the_manuals_probabilities(policy, weights):
    population = [5, 1, 2, 7]  # Their fitnesses are 0, 2, 2 and 4.
    deme = with_settings(DEME, size=4, emigrants=policy, tournament_size=3)
    assert emigrant_probabilities(shares(population), MERIT, deme) == pytest.approx(shares(population, weights))


def test_proportional_selection_is_uniform_when_all_fitness_is_zero():
    assert selection([0.25, 0, 0.75, 0], np.array([0, 5, 0, 1.0]), DEME).tolist() == [0.25, 0, 0.75, 0]


@pytest.mark.parametrize(("kind", "merit"), [("proportional", -MERIT), ("tournament", MERIT)])
def test_selections_outside_the_model_are_refused(kind, merit):
    with pytest.raises(NoModelError):
        selection(shares([0, 1]), merit, with_settings(DEME, selection=kind))


SWAPPED_BITS = {
    "none": [()],
    "one-point": [(1, 2), (2,)],
    "two-point": [range(min(cuts), max(cuts)) for cuts in product(range(3), repeat=2)],
    "uniform": [np.flatnonzero(flags) for flags in product([0, 1], repeat=3)],
}


@pytest.mark.parametrize("crossover", SWAPPED_BITS)
def test_mixing_is_crossover_and_then_mutation(crossover):
    population = [0, 3, 3, 6, 5]
    swaps = SWAPPED_BITS[crossover]
    distribution = np.zeros(8)
    for mother, father, flips in product(population, population, range(8)):
        mutation = 0.1 ** flips.bit_count() * 0.9 ** (3 - flips.bit_count())
        distribution[mother ^ flips] += 0.3 * mutation
        for swapped in swaps:
            child = sum((father if bit in swapped else mother) & 1 << bit for bit in range(3))
            distribution[child ^ flips] += 0.7 * mutation / len(swaps)
    deme = with_settings(DEME, crossover=crossover, mutation_rate=0.1)
    assert mixing(shares(population), deme) == pytest.approx(distribution / 25)


def test_the_heuristic_on_one_bit_is_the_textbook_recursion():
    selected = 0.4 * 3 / (0.4 * 3 + 0.6 * 1)
    assert heuristic([0.6, 0.4], np.array([1, 3.0]), DEME)[1] == pytest.approx(0.95 * selected + 0.05 * (1 - selected))
