"""The benchmark's section on finding optima: success and time to the target, beside DEAP and pygmo."""

import math
import statistics
import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from measuring import Finding, one_core

import skerry

LIMIT = 10.0
# Public instances, under their published names: SATLIB's, Pisinger's and other knapsacks, and Goldman's spin glasses.
OPTIMA = {
    "uf20-01.cnf": ("maxsat", 91),
    "uf50-01.cnf": ("maxsat", 218),
    "uuf50-01.cnf": ("maxsat", 217),
    "uf100-01.cnf": ("maxsat", 430),
    "f1_l-d_kp_10_269": ("knapsack", 295),
    "f5_l-d_kp_15_375": ("knapsack", 481.069368),
    "knapPI_3_100_1000_1": ("knapsack", 2397),
    "IsingSpinGlass_pm_16_0.txt": ("ising", -20),
    "IsingSpinGlass_pm_100_0.txt": ("ising", -140),
}


def _skerry_time(problem: dict, seed: int) -> float:
    start = time.perf_counter()
    results = skerry.run({"seed": seed, "problem": problem}, time_limit=LIMIT)
    return time.perf_counter() - start if results.points[0]["stop_reason"][0] == b"target" else math.inf


def _rival_time(name: str, problem: dict, seed: int) -> float:
    """The rival gets the search preset's demes and operators, as far as it has them, and its restarts."""
    import rivals

    experiment = skerry.load({"problem": problem})
    point, fitness = experiment.points[0], rivals.lend_fitness(experiment.problems[0])
    goal = (-1 if point.problem.goal == "min" else 1) * point.target - 1e-9 * abs(point.target)
    start = time.perf_counter()
    while True:
        record, stuck, seed = -math.inf, 0, seed + 1000
        for _, best in rivals.RIVALS[name](point, fitness, seed):
            elapsed = time.perf_counter() - start
            if elapsed > LIMIT or best >= goal:
                return math.inf if elapsed > LIMIT else elapsed
            record, stuck = max(record, best), 0 if best > record else stuck + 1
            if stuck == point.restart:
                break


def _told(times: list[float]) -> str:
    median = statistics.median(times)
    return f"{sum(each <= LIMIT for each in times)}/{len(times)} in {f'{median:.2g}' if median <= LIMIT else '>10'} s"


def solving(folder: Path, options: Namespace) -> Iterator[Finding]:
    """Seeds that reach a known optimum within 10 s with nothing but `[problem]`, and the median time."""
    with one_core():
        for name, (kind, optimum) in OPTIMA.items():
            if not (options.instances / name).exists():
                continue
            problem = {"kind": kind, "file": options.instances / name, "target": optimum}
            skerry.run({"epochs": 1, "problem": problem})
            ours = [_skerry_time(problem, seed) for seed in range(1, 21)]
            told = [f"skerry {_told(ours)}"]
            for rival in ("DEAP", "pygmo"):
                told.append(
                    f"{rival} {_told([_rival_time(rival, problem, seed) for seed in range(options.rival_seeds)])}"
                )
            yield Finding(name, "; ".join(told), sum(each <= LIMIT for each in ours), "of 20", 18)
