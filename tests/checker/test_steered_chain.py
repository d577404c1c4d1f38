"""Probabilities that are functions of the state: real runs against the chain, and functions that it must refuse."""

import itertools
import random
from contextlib import suppress

import numpy as np
import pytest
from support.tiny import mostly_downhill, tiny, tiny_point, when_converged

import skerry
from skerry.errors import NoModelError
from skerry.experiment.callbacks import Callbacks
from skerry.theory.populations import exact_chain

ALPHA = 1e-4
BASE = {"replicates": 1500, "ga.mutation_rate": 0.1, "migration.immigration": "replace-worst"}
FAN = {"demes.size": [2, 2, 3], "migration.edges": [[2, 0], [0, 1], [0, 2], [1, 2]], "migration.emigrants": "rank"}
BOTH = {"migration_probability": when_converged, "edge_probability": mostly_downhill}


def mostly_uphill(statistics):
    return 1 - mostly_downhill(statistics)


def by_the_last_deme(statistics):
    return statistics.mean_fitness[-1] / 4


def by_the_first_deme(statistics):
    return statistics.mean_fitness[0] / 4


def from_the_fitter(statistics):
    sender, receiver = statistics.mean_fitness[statistics.edges.T]
    return sender > receiver


# Each is (the settings, the functions that run, a planted fault).
CASES = {
    "schedule": (
        {"migration.probability": 0, "migration.migrants": 2},
        {"migration_probability": when_converged},
        {"migration_probability": lambda statistics: 1 - when_converged(statistics)},
    ),
    "edges, minimised": (
        {"migration.schedule": "every-epoch", "migration.edge_probability": 0, "ga.generations": 2}
        | {"problem.goal": "min", "ga.selection": "rank", "problem.values": [0.3, 0.2, 0.1, 0.4]},
        {"edge_probability": mostly_downhill},
        {"edge_probability": mostly_uphill},
    ),
    "both, with shared emigrants": (FAN, BOTH, BOTH | {"edge_probability": from_the_fitter}),
    "a deme that is no neighbour": (
        {"demes.size": [2, 2, 2], "migration.edges": [[0, 1]], "migration.migrants": 2, "migration.probability": 1},
        {"edge_probability": by_the_last_deme},
        {"edge_probability": by_the_first_deme},
    ),
    "no mutation": (
        {"ga.mutation_rate": 0, "migration.probability": 0.8, "epochs": 8},
        {"edge_probability": from_the_fitter},
        {"edge_probability": lambda statistics: 0.5},
    ),
    "too many states to follow": (
        {"demes.count": 12, "replicates": 400, "record.populations": True, "migration.probability": 0.8},
        {"edge_probability": mostly_downhill},
        {"edge_probability": mostly_uphill},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_steered_run_follows_the_chain_of_its_functions_and_no_other(name):
    changes, functions, fault = CASES[name]
    with skerry.run(tiny(BASE | changes), **functions) as results:
        right = skerry.compare(results, alpha=ALPHA, **functions)
        assert (right.verdict, right.points[0].basis) == ("agrees", "exact"), str(right)
        assert skerry.compare(results, alpha=ALPHA, audit_time=0, **fault).verdict == "disagrees"


def test_each_state_moves_as_if_its_probabilities_were_constants():
    changes = FAN | {"problem.values": [1, 2], "migration.edges": sorted(FAN["migration.edges"])}
    chain = exact_chain(Callbacks(**BOTH).given_to_model(tiny_point(changes)))
    matrix = chain.matrix()
    for row, state in enumerate(np.ndindex(chain.shape)):
        demes = [np.repeat([1, 2], one.space.counts[i]) for one, i in zip(chain.islands, state, strict=True)]
        best, mean, spread = (np.array([of(deme) for deme in demes]) for of in (np.max, np.mean, np.ptp))
        statistics = skerry.IslandStatistics(0, 0, best, mean, None, None, spread == 0, chain.point.migration.edges)
        constants = {
            "migration.probability": float(when_converged(statistics)),
            "migration.edge_probability": mostly_downhill(statistics).tolist(),
        }
        start = np.eye(chain.states)[row].reshape(chain.shape)
        assert matrix[row] == pytest.approx(exact_chain(tiny_point(changes | constants)).step(start).ravel())


def test_constant_functions_predict_what_the_constants_do():
    (plain,) = skerry.predict(tiny({"migration.probability": 0.6, "migration.edge_probability": [0.2, 0.9]})).points
    (steered,) = skerry.predict(
        tiny(), migration_probability=lambda statistics: 0.6, edge_probability=lambda statistics: [0.2, 0.9]
    ).points
    assert steered.deme_mean_fitness == pytest.approx(plain.deme_mean_fitness)
    assert steered.stationary == pytest.approx(plain.stationary)
    assert steered.first_optimum.expected_epochs == pytest.approx(plain.first_optimum.expected_epochs)


def hides_the_epoch(statistics):
    with suppress(Exception):
        return statistics.epoch % 2
    return 0.5


def taking_turns():
    turns = itertools.cycle([0, 0.5, 1])
    return lambda statistics: next(turns)


def on_a_new_record():
    seen = [0]

    def function(statistics):
        seen.append(statistics.mean_fitness.sum())
        return seen[-1] > max(seen[:-1])

    return function


@pytest.mark.parametrize(
    ("changes", "function", "complaint"),
    [
        ({}, lambda statistics: statistics.epoch % 2, "reads statistics.epoch"),
        ({}, lambda statistics: statistics.replicate > 3, "reads statistics.replicate"),
        ({}, lambda statistics: statistics.evaluations[0] > 3, "reads statistics.evaluations"),
        ({}, lambda statistics: statistics.generations[0] > 1, "reads statistics.generations"),
        ({}, hides_the_epoch, "reads statistics.epoch"),
        ({}, taking_turns(), "two answers"),
        ({}, on_a_new_record(), "two answers"),
        ({}, lambda statistics: random.random(), "two answers"),
        ({"problem.values": [0.3, 0.2, 0.1, 0.4]}, from_the_fitter, "last digits"),
        ({"theory.model": "printed"}, mostly_downhill, "takes no edge_probability function"),
        ({"demes.count": 6, "demes.size": 1, "migration.topology": "complete"}, mostly_downhill, "would fit with"),
    ],
)
def test_a_function_that_the_chain_cannot_take_is_refused(changes, function, complaint):
    with pytest.raises(NoModelError, match=complaint):
        skerry.predict(tiny(changes), edge_probability=function)


def test_the_gamblers_ruin_takes_no_function():
    with pytest.raises(NoModelError, match="ruin chain assumes constants"):
        skerry.predict({"problem": {"kind": "trap", "blocks": 20, "order": 4}}, edge_probability=from_the_fitter)


def test_bad_functions_are_refused_as_in_a_run():
    with pytest.raises(skerry.InputError, match='schedule = "random"'):
        skerry.predict(tiny({"migration.schedule": "every-epoch"}), migration_probability=when_converged)
    with pytest.raises(skerry.InputError, match="a constant belongs in the settings"):
        skerry.predict(tiny(), edge_probability=0.5)
    with pytest.raises(skerry.SkerryError, match="function returned 2"):
        skerry.predict(tiny(), edge_probability=lambda statistics: 2)


def test_compare_says_why_it_cannot_check_a_steered_run():
    def note(results, **functions):
        (compared,) = skerry.compare(results, **functions).points
        assert compared.model_verdict == "no-model"
        return compared.notes[0]

    with skerry.run(tiny({"replicates": 5}), **BOTH) as results:
        assert "Python decided edge_probability" in note(results, migration_probability=when_converged)
        assert "reads statistics.epoch" in note(results, **BOTH | {"edge_probability": hides_the_epoch})
    with skerry.run(tiny({"replicates": 5}), stop=lambda statistics: False, **BOTH) as results:
        assert "stop function" in note(results, **BOTH)


def test_a_function_that_the_run_never_had_is_named_as_the_cause():
    with skerry.run(tiny(BASE)) as results:
        (compared,) = skerry.compare(results, migration_probability=when_converged).points
    assert "a function for migration_probability (the run had none)" in compared.likely_cause
    assert "a constant in place of the migration_probability function" in compared.likely_cause


def test_one_epoch_and_the_report_need_no_transitions():
    with skerry.run(tiny(BASE | {"epochs": 1}), **BOTH) as results:
        report = skerry.Report(results, skerry.compare(results, alpha=ALPHA, **BOTH))
        assert report.comparison.verdict == "agrees"
        assert "theorem-2" in report.charts
