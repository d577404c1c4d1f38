"""The false-alarm rate and the power of the exact check of a GA, on runs of the real engine.

python scripts/studies/exact_check.py calibration [SEEDS]
python scripts/studies/exact_check.py power [SEEDS]
"""

import sys
from pathlib import Path

import numpy as np

import skerry

REFERENCE = Path(__file__).parents[2] / "tests" / "reference"
THREE_BITS = {"problem.values": [3, 2, 2, 1, 2, 1, 1, 4], "demes.size": 4}

RIGHT_RUNS = {
    "random edges": ("agents-random-edges", {"replicates": 2_000}),
    "shared emigrant": ("agents-shared-emigrant", {"replicates": 2_000}),
    "few replicates": ("agents-mixed-islands", {"replicates": 200}),
    "rare mutation": ("agents-champion", {"replicates": 1_000, "epochs": 20, "ga.mutation_rate": 0.002}),
    "108,900 states": ("agents-champion", {"replicates": 2_000, **THREE_BITS}),
    "steered": ("agents-random-edges", {"replicates": 300, "migration.emigrants": "rank"}),
}
STEERING = {
    "migration_probability": lambda statistics: 1 - statistics.converged.mean() / 2,
    "edge_probability": lambda statistics: np.subtract(*statistics.best_fitness[statistics.edges.T]) >= 0,
}
# Each is (what runs, the model that it is held against).
FAULTS = {
    "mutation 10% too high": ({"ga.mutation_rate": 0.055}, {"ga.mutation_rate": 0.05}),
    "the wrong succession": ({"ga.succession": "standard"}, {"ga.succession": "vose"}),
    "a missing edge": ({"migration.edges": [[0, 1]]}, {"migration.edges": [[0, 1], [1, 0]]}),
    "the printed form": ({}, {"theory.model": "printed"}),
    "mutation 2% too high": ({"ga.mutation_rate": 0.051}, {"ga.mutation_rate": 0.05}),
}


def p_values(name: str, settings: dict, model: dict, seeds: int, **functions) -> np.ndarray:
    found = []
    for seed in range(seeds):
        with skerry.run(REFERENCE / f"{name}.toml", overrides={**settings, "seed": seed}, **functions) as results:
            found.append(skerry.compare(results, overrides=model, audit_time=0, **functions).points[0].p_value)
    return np.array(found)


def calibration(seeds: int = 500) -> None:
    print(f"Share of {seeds} right runs rejected at alpha 0.05, 0.01 and 0.001")
    for label, (name, settings) in RIGHT_RUNS.items():
        found = p_values(name, settings, {}, seeds, **(STEERING if label == "steered" else {}))
        print(f"{label:24}", *(f"{np.mean(found <= alpha):8.1%}" for alpha in (0.05, 0.01, 0.001)), flush=True)


def power(seeds: int = 5) -> None:
    print(f"Faults caught in {seeds} runs of agents-random-edges at alpha 0.001, with the largest p-value")
    for replicates in (2_000, 20_000, 200_000):
        for label, (settings, model) in FAULTS.items():
            found = p_values("agents-random-edges", {**settings, "replicates": replicates}, model, seeds)
            print(f"{replicates:8,} {label:24} {np.sum(found <= 0.001):3} {found.max():9.1e}", flush=True)


if __name__ == "__main__":
    study, *seeds = sys.argv[1:] or sys.exit(__doc__)
    {"calibration": calibration, "power": power}[study](*map(int, seeds))
