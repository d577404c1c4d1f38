"""Hold the `search` preset against its neighbours, on generated instances of every built-in problem.

    python scripts/studies/search_preset.py optima      # how often, and how soon, the best known fitness is reached
    python scripts/studies/search_preset.py budgets     # how good the answer is after few evaluations
    python scripts/studies/search_preset.py solve KIND FILE OPTIMUM     # 20 seeds with nothing but a target

Only `solve` reports time. The others count evaluations, so their figures are the same on any machine.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from rich.console import Console

import skerry
from skerry.display import Table

sys.path.insert(0, str(Path(__file__).parent.parent / "benchmarks"))
import instances

BUDGET = 2_000_000
RIVALS = {
    "the preset": {},
    "no restarts": {"ga.restart": 0},
    "restart after 1": {"ga.restart": 1},
    "restart after 10": {"ga.restart": 10},
    "mutation 1/L": {"ga.mutation_rate": "1/L"},
    "mutation 2.5/L": {"ga.mutation_rate": "2.5/L"},
    "tournaments of 2": {"ga.tournament_size": 2},
    "tournaments of 5": {"ga.tournament_size": 5},
    "two-point crossover": {"ga.crossover": "two-point"},
    "no elite": {"ga.elites": 0},
    "no migration": {"migration.migrants": 0},
    "8 demes": {"demes.count": 8},
    "demes of 16": {"demes.size": 16},
    "demes of 64": {"demes.size": 64},
}
SMALL_RIVALS = {"the preset": {}} | {
    f"{count} demes of {size}": {"demes.count": count, "demes.size": size} for count, size in [(4, 4), (4, 16), (4, 32)]
}


def suite(folder: Path, seed: int) -> list[dict]:
    made = [
        instances.maxsat(folder, 75, seed=seed),
        instances.maxsat(folder, 125, seed=seed),
        instances.maxsat(folder, 100, weighted=True, seed=seed),
        instances.knapsack(folder, 200, seed=seed),
        instances.knapsack(folder, 500, correlated=True, fill=0.01, seed=seed),
        instances.ising(folder, 10, seed=seed),
        instances.ising(folder, 12, seed=seed),
        instances.ising(folder, 8, gaussian=True, seed=seed),
        instances.maxcut(folder, 100, 500, seed=seed),
        instances.nk(50, 4, seed=seed),
        instances.nk(64, 3, neighbours="adjacent", seed=seed),
    ]
    return [instance.problem for instance in made] + [{"kind": "trap", "blocks": 10, "order": 4}]


def outcomes(problem: dict, settings: dict) -> tuple[np.ndarray, np.ndarray]:
    """Each replicate's best score, where more is better, and its evaluations."""
    with skerry.run({"preset": "search", "seed": 1, "problem": problem}, overrides=settings) as results:
        (record,) = results.points
        sign = 1 if record.point.problem.goal == "max" else -1
        return (sign * record["best_ever_fitness"]).max(axis=1), record["evaluations"].sum(axis=(1, 2))


def best_known(problem: dict) -> float:
    """The best score of a long run with each crossover."""
    long = {"stop.evaluations": 5 * BUDGET}
    return max(outcomes(problem, long | {"ga.crossover": name})[0].max() for name in ("uniform", "two-point"))


def optima(problems: list[dict], rivals: dict, replicates: int) -> Table:
    signs = [-1 if problem["kind"] == "ising" else 1 for problem in problems]
    known, rows = [best_known(problem) for problem in problems], []
    for name, settings in rivals.items():
        hits, spent = [], []
        for problem, sign, best in zip(problems, signs, known, strict=True):
            limits = {"replicates": replicates, "stop.evaluations": BUDGET, "problem.target": sign * best}
            scores, evaluations = outcomes(problem, settings | limits)
            hits.append(int(np.sum(scores >= best - 1e-9 * abs(best))))
            spent.append(evaluations.sum() / max(hits[-1], 0.5))
        typical = round(np.exp(np.log(spent).mean()) / 1000)
        rows.append([name, sum(hits), typical, " ".join(f"{count:2}" for count in hits)])
    title = f"Of {replicates * len(problems)} runs of at most {BUDGET:,} evaluations"
    return Table(title, ["settings", "reached", "thousand evaluations a success", "by instance"], rows)


def budgets(problems: list[dict], rivals: dict, replicates: int) -> Table:
    sizes, one = (200, 1000, 5000, 25_000), {"demes.count": 1, "demes.size": 1, "ga.elites": 0, "epochs": 1}
    at_random = [outcomes(p, one | {"ga.generations": 1, "replicates": 1000})[0].mean() for p in problems]
    known, rows = [best_known(problem) for problem in problems], []
    for name, settings in rivals.items():
        row = [name]
        for size in sizes:
            runs = [outcomes(p, settings | {"replicates": replicates, "stop.evaluations": size}) for p in problems]
            gains = [
                (run[0].mean() - low) / (high - low) for run, low, high in zip(runs, at_random, known, strict=True)
            ]
            row.append(f"{np.mean(gains):.3f} ({np.mean([run[1] for run in runs]):.0f})")
        rows.append(row)
    title = "The share of the way from a random genome to the best known, and the evaluations spent, by budget"
    return Table(title, ["settings", *map(str, sizes)], rows)


def solve(kind: str, file: str, optimum: float) -> Table:
    problem, runs = {"kind": kind, "file": file, "target": optimum}, []
    skerry.run({"problem": problem, "epochs": 1}).close()  # Leave compilation out of the times.
    for seed in range(1, 21):
        start = time.process_time()
        with skerry.run({"problem": problem, "seed": seed}) as results:
            (point,) = skerry.show(results).points
        runs.append(("target" in point.stop_reasons, point.evaluations, time.process_time() - start))
    reached, evaluations, seconds = np.array(runs).T
    row = [int(np.sum(reached * (seconds < 10))), int(np.median(evaluations)), int(evaluations.max()), seconds.max()]
    return Table(file, ["of 20 within 10 s", "median evaluations", "most evaluations", "most CPU seconds"], [row])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=["optima", "budgets", "solve"])
    parser.add_argument("instance", nargs="*", help="for solve: KIND FILE OPTIMUM")
    parser.add_argument("--instances", type=int, default=0, help="the seed of the generated instances")
    parser.add_argument("--replicates", type=int, default=10)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.study == "solve":
            kind, file, optimum = arguments.instance
            table = solve(kind, file, float(optimum))
        else:
            study, rivals = (optima, RIVALS) if arguments.study == "optima" else (budgets, SMALL_RIVALS)
            table = study(suite(Path(folder), arguments.instances), rivals, arguments.replicates)
    Console(width=140).print(table.title, table, markup=False)


if __name__ == "__main__":
    main()
