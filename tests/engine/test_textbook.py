"""The textbook's algorithms: their known running times, takeover, and that nothing but the seed decides a run."""

import itertools

import numpy as np
import pytest
from scipy import stats
from support.gomea_runs import traps
from support.pinned import digest
from support.textbook_runs import EXPERIMENTS

import skerry
from skerry.errors import SettingError
from skerry.islands import archipelago

ONE_PLUS_ONE = {"demes.count": 1, "demes.size": 1, "ga.survivors": "plus", "ga.offspring": 1, "ga.mutation_rate": "1/L"}
ONEMAX = {"problem.kind": "onemax", "problem.bits": 100}
POLICIES = list(itertools.product(["best", "random"], ["replace-worst", "replace-random"]))


def record_of(source):
    return skerry.run({"seed": 1} | source).points[0]


def errors_from(expected, source):
    """By how many standard errors the mean number of evaluations to the target lies from what is expected."""
    record = record_of(ONE_PLUS_ONE | {"epochs": 1, "ga.generations": 10**7} | source)
    assert set(record["stop_reason"].astype(str)) == {"target"}
    evaluations = record["evaluations"].sum(axis=(1, 2))
    return abs(evaluations.mean() - expected) / stats.sem(evaluations)


@pytest.mark.parametrize(("kind", "expected", "replicates"), [("onemax", 1069, 4000), ("leading-ones", 8573, 600)])
def test_the_running_time_of_the_one_plus_one_ea(kind, expected, replicates):
    """Both figures leave out the first evaluation. A slightly wrong mutation rate must not give them."""
    source = {"problem": {"kind": kind, "bits": 100, "target": 100}, "replicates": replicates}
    assert errors_from(expected + 1, source) < 3.5
    assert errors_from(expected + 1, source | {"ga.mutation_rate": "0.8/L"}) > 7


def jump_time(bits, k, rates, weights, *, must_flip):
    """The (1+1) EA's mean evaluations on a jump, from the chain of its number of ones, with a mixture of rates."""
    ones = np.arange(bits + 1)
    moves = np.zeros((bits + 1, bits + 1))
    for (rate, weight), start in itertools.product(zip(rates, weights, strict=True), ones):
        kept = stats.binom.pmf(ones[: start + 1], start, 1 - rate)
        gained = stats.binom.pmf(ones[: bits - start + 1], bits - start, rate)
        moves[start] += weight * np.convolve(kept, gained)
    fitness = np.where((ones <= bits - k) | (ones == bits), ones + k, bits - ones)
    moves *= fitness[None, :] > fitness[:, None]
    generations = np.linalg.solve((np.diag(moves.sum(axis=1)) - moves)[:-1, :-1], np.ones(bits))
    evaluated = 1 - weights @ (1 - rates) ** bits * must_flip
    return 1 + evaluated * stats.binom.pmf(ones[:-1], bits, 0.5) @ generations


def test_heavy_tailed_mutation_crosses_a_jump_in_the_time_that_its_chain_gives():
    source = {"problem": {"kind": "jump", "bits": 12, "k": 3, "target": 15}, "replicates": 1500}
    strengths = np.arange(1, 7)
    law = (strengths / 12, strengths**-1.5 / np.sum(strengths**-1.5))
    assert errors_from(jump_time(12, 3, *law, must_flip=True), source | {"ga.mutation": "heavy-tailed"}) < 3.5
    assert errors_from(jump_time(12, 3, *law, must_flip=False), source | {"ga.mutation": "heavy-tailed"}) > 7
    assert errors_from(jump_time(12, 3, np.array([1 / 12]), np.ones(1), must_flip=False), source) < 3.5


def takeover(emigrants, immigration, share, rate, epochs):
    """The share of good individuals after each epoch, in large demes with tournaments of two."""
    for epoch in range(epochs):
        if epoch:
            gained = min(share, rate) if emigrants == "best" else rate * share
            lost = max(0, share - (1 - rate)) if immigration == "replace-worst" else rate * share
            share += gained - lost
        share = 1 - (1 - share) ** 2
        yield share


@pytest.mark.parametrize("policy", POLICIES, ids="-".join)
def test_takeover_follows_the_recurrence_of_its_policies_and_no_other(policy):
    source = {"preset": "converge", "replicates": 25, "epochs": 10, "problem": {"kind": "onemax", "bits": 1}}
    source |= {"demes": {"count": 4, "size": 10_000, "initial": 0.01}}
    source |= {"ga": {"selection": "tournament-with-replacement", "crossover": "none", "generations": 1}}
    source |= {"migration": {"topology": "ring", "rate": 0.1, "emigrants": policy[0], "immigration": policy[1]}}
    shares = record_of(source)["mean_fitness"].mean(axis=(0, 2))
    gaps = {each: np.abs(shares - list(takeover(*each, 0.01, 0.1, 10))[: len(shares)]).max() for each in POLICIES}
    assert gaps.pop(policy) < 0.015
    assert min(gaps.values()) > 0.03


@pytest.mark.parametrize("problem", [ONEMAX, {"problem": {"kind": "trap", "blocks": 25, "order": 4}}])
@pytest.mark.parametrize("more", [{}, {"ga.crossover": "none"}])
def test_five_keys_give_the_one_plus_one_ea(problem, more):
    record = record_of(ONE_PLUS_ONE | problem | more | {"epochs": 2})
    assert record["evaluations"].sum() == 1 + record["generations"].sum() > 1
    assert record["best_fitness"][0, -1, 0] == record["best_ever_fitness"][0, 0]


@pytest.mark.parametrize(
    ("changes", "key", "remedy"),
    [
        ({"ga.elites": 1, "demes.size": 5}, "ga.elites", "survive anyway"),
        ({"ga.survivors": "generational", "demes.size": 5}, "ga.offspring", 'Add ga.survivors = "plus"'),
        ({"ga.selection": "tournament"}, "ga.tournament_size", "too few"),
        ({"ga.mutation": "heavy-tailed", "ga.mutation_rate": 0.2}, "ga.mutation_rate", "its own rates"),
        ({"demes.count": 3, "migration.topology": "complete"}, "migration.migrants", "replace-if-better"),
        ({"problem.kind": "jump", "problem.k": 0}, "problem.k", "at least 1"),
        ({"problem.kind": "jump", "problem.k": 5, "problem.bits": 4}, "problem.k", "at most"),
    ],
)
def test_contradictions_are_refused(changes, key, remedy):
    with pytest.raises(SettingError, match=remedy) as refusal:
        skerry.load(ONE_PLUS_ONE | ONEMAX | changes)
    assert refusal.value.key == key


def test_the_best_spreads_one_edge_in_an_epoch_and_a_tie_displaces_nobody():
    source = ONE_PLUS_ONE | {"problem.kind": "onemax", "problem.bits": 3, "epochs": 4, "ga.restart": 0}
    source |= {"demes.count": 4, "demes.initial": [["111"], ["000"], ["100"], ["010"]], "ga.mutation_rate": 0}
    record = record_of(source | {"migration.topology": "ring", "migration.immigration": "replace-if-better"})
    assert record["best_genome"][0, :, :, 0].tolist() == [[7, 0, 1, 2], [7, 7, 1, 2], [7, 7, 7, 2], [7, 7, 7, 7]]
    assert record["best_ever_fitness"].tolist() == [[3] * 4]


def test_a_vectorized_function_is_given_all_the_children_at_once():
    calls = []
    source = {"problem.function": lambda x: calls.append(len(x)) or x.sum(axis=1), "problem.vectorized": True}
    record_of(ONE_PLUS_ONE | source | {"problem.bits": 50, "ga.offspring": 100, "ga.generations": 3, "epochs": 1})
    assert calls[-4:] == [1, 100, 100, 100]


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_pauses_change_no_bit(name, monkeypatch):
    expected = digest(EXPERIMENTS[name])
    monkeypatch.setattr(archipelago, "SLICE_SECONDS", 0)
    assert digest(EXPERIMENTS[name]) == expected


def test_plain_vectorized_and_compiled_functions_give_the_same_run():
    source = EXPERIMENTS["cached"]
    plain = source | {"problem.function": traps}
    assert digest(source) == digest(plain) == digest(plain | {"problem.vectorized": True})
