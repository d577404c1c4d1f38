"""The defaults of each preset."""

from typing import Any

_CONVERGE: dict[str, Any] = {
    "replicates": 1,
    "epochs": 10,
    "demes.count": 8,
    "demes.size": 32,
    "demes.initial": {},
    "ga.kind": "genetic",
    "ga.selection": "tournament",
    "ga.tournament_size": 2,
    "ga.crossover": "two-point",
    "ga.crossover_rate": 1.0,
    "ga.mutation_rate": 0.0,
    "ga.elites": 0,
    "ga.succession": "pairs",
    "ga.generations": "converge",
    "ga.max_generations": 10_000,
    "ga.restart": 0,
    "migration.topology": "ring",
    "migration.rate": "max",
    "migration.emigrants": "best",
    "migration.immigration": "replace-worst",
    "migration.schedule": "every-epoch",
    "migration.probability": 0.3,
    "migration.edge_probability": 1.0,
    "stop.evaluations": 0,
    "stop.stagnation": 0,
    "theory.model": "auto",
}
_ONE_MIGRANT = {key: value for key, value in _CONVERGE.items() if key != "migration.rate"} | {"migration.migrants": 1}

PRESETS: dict[str, dict[str, Any]] = {
    "converge": _CONVERGE,
    "agents": _ONE_MIGRANT
    | {
        "epochs": 20,
        "demes.count": 2,
        "demes.size": 4,
        "ga.selection": "proportional",
        "ga.crossover": "one-point",
        "ga.mutation_rate": 0.05,
        "ga.succession": "vose",
        "ga.generations": 1,
        "migration.emigrants": "champion",
        "migration.immigration": "common-selection",
        "migration.schedule": "random",
    },
    "search": _ONE_MIGRANT
    | {
        "epochs": 10_000,
        "demes.count": 4,
        "ga.selection": "tournament-with-replacement",
        "ga.tournament_size": 3,
        "ga.crossover": "uniform",
        "ga.crossover_rate": 0.9,
        "ga.mutation_rate": "1.5/L",
        "ga.elites": 1,
        "ga.generations": 100,
        "ga.restart": 3,
    },
}

OPEN_ENDED: dict[str, dict[str, Any]] = {"search": {"stop.stagnation": 30}}
"""Further defaults for an experiment that does not say when to stop: no epochs, target or budget."""
