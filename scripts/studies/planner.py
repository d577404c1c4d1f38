"""The planner against a brute-force sweep over deme count, size, topology and epochs, on traps.

python scripts/studies/planner.py [--few] [ORDERxBLOCKS ...]

Each trap is planned for 20 pairs of cores and quality, or with --few for 5 of them.
Costs are worked out here from results files, with none of the planner's code.
"""

import itertools
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import skerry

TRAPS = ("3x10", "3x40", "4x20", "5x10")
CORES = (1, 4, 6, 16, 64)
TARGETS = (0.8, 0.9, 0.95, 0.99)
FEW_CASES = ((1, 0.9), (4, 0.8), (6, 0.99), (16, 0.95), (64, 0.9))
COUNTS = (1, 2, 3, 4, 6, 8, 12, 16, 32, 64, 128)
TOPOLOGIES = ("complete", "hypercube", "torus", "bi-ring", "ring")
SIZES = sorted({*(2 * round(2 * 1.12**step) for step in range(64)), 8, 16, 32, 64, 128})
BLOCKS_SAMPLED = 1_000
EPOCHS = 20


def measure(source, overrides: dict) -> dict:
    """By epoch: the quality, and for each number of cores the evaluations that a replicate has waited for."""
    with skerry.run(source, overrides=overrides) as results:
        evaluations = results.points[0]["evaluations"]
        quality = skerry.show(results).points[0].quality
    demes = evaluations.shape[2]
    costs = {}
    for cores in CORES:
        hosts = np.arange(demes) * min(cores, demes) // demes
        loads = evaluations @ (hosts[:, None] == np.arange(cores))
        costs[cores] = loads.max(axis=2).mean(axis=0).cumsum()
    return {"quality": quality, "costs": costs}


def run_design(trap: dict, count: int, topology: str, size: int, seed: int, blocks: int) -> dict:
    design = {"demes.count": count, "demes.size": size, "migration.topology": topology, "epochs": EPOCHS}
    return measure(trap, design | {"seed": seed, "replicates": blocks // trap["problem.blocks"]})


def sweep(trap: dict) -> dict:
    """Every design from half to 24 times the individuals that the paper's one population needs for a quality of 0.8."""
    p = skerry.load(trap).points[0].p
    enough = 2 ** trap["problem.order"] * np.log(0.2) / np.log((1 - p) / p)
    found = {}
    for count, topology, size in itertools.product(COUNTS, TOPOLOGIES, SIZES):
        repeats_another = topology != "complete" and count <= (2 if topology == "ring" else 3)
        if repeats_another or not enough / 2 <= count * size <= enough * min(24, 5 + count / 2):
            continue
        try:
            found[count, topology, size] = run_design(trap, count, topology, size, 1, BLOCKS_SAMPLED)
        except skerry.InputError:  # The count does not fit the graph, or the demes are too small for it.
            continue
    return found


def candidates(found: dict, cores: int, target: float) -> list[tuple]:
    """(cost, count, topology, size, epochs) of each design that reached the target, the cheapest first."""
    return sorted(
        (run["costs"][cores][epoch], *design, int(epoch) + 1)
        for design, run in found.items()
        for epoch in np.flatnonzero(run["quality"] >= target)[:1]
    )


def confirmed_best(trap: dict, found: dict, cores: int, target: float) -> tuple:
    """The sweep's leaders are partly lucky, so they are run again, longer, until none that is left could win."""
    again = {}
    for cost, count, topology, size, _ in candidates(found, cores, target):
        if (leaders := candidates(again, cores, target)) and leaders[0][0] <= cost:
            break
        again[count, topology, size] = run_design(trap, count, topology, size, 4, 5 * BLOCKS_SAMPLED)
    return candidates(again, cores, target)[0]


def compare(trap: dict, found: dict, cases) -> None:
    for cores, target in cases:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "planned.toml")
            start = time.process_time()
            plan = skerry.plan(trap | {"seed": 2}, path, quality=target, cores=cores, evaluation_time=1)
            seconds = time.process_time() - start
            run = measure(path, {"seed": 3, "replicates": 10 * BLOCKS_SAMPLED // trap["problem.blocks"]})
        cost = run["costs"][cores][-1]
        best, *design = confirmed_best(trap, found, cores, target)
        luckiest = candidates(found, cores, target)[0][0]
        print(
            f"{trap['problem.order']}x{trap['problem.blocks']:<3} {cores:3} cores, target {target:.2f}: "
            f"quality {run['quality'][-1]:.3f}, cost {cost / best:.2f} of the best "
            f"({cost / luckiest:.2f} of the luckiest), {seconds:4.1f} s of CPU;",
            *plan.recommended.design.settings.values(),
            "against",
            *design,
            flush=True,
        )


def trap_of(name: str) -> dict:
    order, blocks = map(int, name.split("x"))
    return {"problem.kind": "trap", "problem.order": order, "problem.blocks": blocks}


if __name__ == "__main__":
    cases = FEW_CASES if "--few" in sys.argv else list(itertools.product(CORES, TARGETS))
    for trap in map(trap_of, [name for name in sys.argv[1:] if name != "--few"] or TRAPS):
        compare(trap, sweep(trap), cases)
