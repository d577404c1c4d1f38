"""The real engine against the population chain, one operator at a time.

Each case must agree with its own chain, and the same records must refute a chain that differs in that operator.
"""

import pytest
from support.tiny import THREE_BITS, tiny

import skerry
from skerry.experiment.coverage import MODELLED

ALPHA = 1e-4
BASE = {
    "replicates": 10_000,
    "epochs": 4,
    "problem.values": [3, 0, 3, 4],
    "demes.size": [4, 3],
    "migration.probability": 0.7,
}
TOURNAMENT = "tournament-with-replacement"
EVERY_EPOCH = {"migration.schedule": "every-epoch"}
LONGER = {"problem.values": THREE_BITS, "demes.size": [3, 2]}
FAN = {"demes.size": [2, 2, 3], "migration.edges": [[0, 1], [0, 2], [1, 2], [2, 0]]}
# Mutation keeps the senders varied, and their emigrants make up most of the receivers.
DRAWN = {"migration.migrants": 3, "migration.immigration": "replace-worst", "ga.mutation_rate": 0.15}

# Each is (the settings that run, a planted fault).
CASES = {
    "proportional": ({}, {"ga.selection": "rank"}),
    "proportional, mostly zero": ({"problem.values": [0, 0, 0, 1]}, {"problem.values": [1, 1, 1, 9]}),
    "rank": ({"ga.selection": "rank"}, {"ga.selection": TOURNAMENT}),
    "tournament": ({"ga.selection": TOURNAMENT}, {"ga.tournament_size": 3}),
    "tournament of 4": ({"ga.selection": TOURNAMENT, "ga.tournament_size": 4}, {"ga.tournament_size": 3}),
    "one-point": (LONGER | {"ga.crossover_rate": 1, "ga.mutation_rate": 0.02}, {"ga.crossover": "uniform"}),
    "two-point": (LONGER | {"ga.crossover": "two-point"}, {"ga.crossover": "one-point"}),
    "uniform": (LONGER | {"ga.crossover": "uniform", "ga.crossover_rate": 1}, {"ga.crossover": "two-point"}),
    "no crossover": ({"ga.crossover": "none"}, {"ga.crossover": "one-point", "ga.crossover_rate": 0.1}),
    "one bit": ({"problem.values": [1, 2], "demes.size": [9, 6]}, {"ga.mutation_rate": 0.055}),
    "heavy mutation": ({"ga.mutation_rate": [0.4, 0.9]}, {"ga.mutation_rate": [0.42, 0.9]}),
    "no mutation": ({"ga.mutation_rate": 0, "epochs": 10}, {"ga.mutation_rate": 0.001}),
    "standard": ({"ga.succession": "standard"}, {"ga.succession": "vose"}),
    "generations": ({"ga.generations": [3, 2], "migration.probability": 0.4}, {"ga.generations": [2, 2]}),
    "champions": ({"migration.migrants": 2}, {"migration.emigrants": "best"}),
    "best": ({"migration.emigrants": "best", "migration.migrants": 2}, {"migration.emigrants": "champion"}),
    "shared random emigrants": (FAN | {"migration.emigrants": "random"}, {"theory.model": "printed"}),
    "proportional emigrants": (DRAWN | {"migration.emigrants": "proportional"}, {"migration.emigrants": "rank"}),
    "proportional emigrants, mostly zero": (
        DRAWN | {"migration.emigrants": "proportional", "problem.values": [0, 0, 0, 1]},
        {"migration.emigrants": "random"},
    ),
    "rank emigrants": (DRAWN | {"migration.emigrants": "rank"}, {"migration.emigrants": "tournament"}),
    "tournament emigrants": (
        DRAWN | {"migration.emigrants": "tournament", "ga.tournament_size": [5, 2]},
        {"ga.tournament_size": [3, 2]},
    ),
    "drawn emigrants, minimised": (
        DRAWN
        | {"migration.emigrants": ["rank", "tournament"], "ga.selection": "rank"}
        | {"problem.values": [2, -1, 2, -3], "problem.goal": "min"},
        {"migration.emigrants": "random"},
    ),
    "replace-worst": ({"migration.immigration": "replace-worst"}, {"migration.immigration": "replace-random"}),
    "replace-random": (
        FAN | {"migration.immigration": "replace-random"},
        {"migration.immigration": "common-selection"},
    ),
    "edge probabilities": (
        FAN | {"migration.edge_probability": [0.2, 1, 0.5, 0.9], "migration.immigration": "replace-worst"},
        {"migration.edge_probability": [0.2, 1, 0.9, 0.5]},
    ),
    "every epoch": (
        EVERY_EPOCH | {"ga.generations": 2, "ga.succession": "standard"},
        {"migration.schedule": "random", "migration.probability": 1},
    ),
    "minimised": (
        EVERY_EPOCH
        | {"problem.values": [2, -1, 2, -1], "problem.goal": "min", "ga.selection": ["rank", TOURNAMENT]}
        | {"migration.emigrants": ["best", "champion"], "migration.immigration": "replace-worst"},
        {"migration.edges": [[0, 1]]},
    ),
    "initial populations": (
        {"demes.initial": [{"genomes": ["10"], "ones": 0.2}, {"distribution": [0, 1, 5, 2]}]},
        {"demes.initial": [{"genomes": ["01"], "ones": 0.2}, {"distribution": [0, 1, 5, 2]}]},
    ),
}


def experiment(changes):
    source = tiny(BASE | changes)
    if source.get("migration.schedule") == "every-epoch":
        del source["migration.probability"]
    return source


@pytest.mark.parametrize("name", CASES)
def test_the_engine_follows_its_chain_and_no_other(name):
    changes, fault = CASES[name]
    with skerry.run(experiment(changes)) as results:
        right = skerry.compare(results, alpha=ALPHA)
        assert right.verdict == "agrees", str(right)
        assert right.points[0].basis == "exact"
        assert skerry.compare(results, overrides=fault, alpha=ALPHA, audit_time=0).verdict == "disagrees"


def test_the_cases_use_every_operator_that_the_chain_covers():
    points = [skerry.load(experiment(changes)).points[0] for changes, _ in CASES.values()]
    demes = [deme for point in points for deme in point.demes]
    migrations = [point.migration for point in points]
    algorithms = [deme.algorithm for deme in demes]
    for key, users, outside in [
        ("ga.selection", algorithms, {"tournament"}),
        ("ga.crossover", algorithms, set()),
        ("ga.succession", algorithms, {"pairs"}),
        ("migration.emigrants", demes, set()),
        ("migration.immigration", migrations, set()),
        ("migration.schedule", migrations, set()),
    ]:
        assert {getattr(user, key.partition(".")[2]) for user in users} == set(MODELLED[key]) - outside
