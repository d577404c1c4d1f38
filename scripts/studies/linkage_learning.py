"""The figures of docs/gomea.md. They count evaluations, so they are the same on any machine.

python scripts/studies/linkage_learning.py traps       # shuffled traps of order 5
python scripts/studies/linkage_learning.py defaults    # one setting changed at a time, on generated instances
python scripts/studies/linkage_learning.py pbo         # needs `pip install ioh`
"""

import argparse
import tempfile
from pathlib import Path

import numba
import numpy as np
from rich.console import Console
from search_preset import optima, outcomes, suite

from skerry.display import Table

GOMEA = {"ga.kind": "gomea"}
RIVALS = {
    "the defaults": GOMEA,
    "1 climber": GOMEA | {"demes.size": 1},
    "16 climbers": GOMEA | {"demes.size": 16},
    "levels of 128": GOMEA | {"ga.level_size": 128},
    "4 demes on a ring": GOMEA | {"demes.count": 4},
    "4 demes, no migration": GOMEA | {"demes.count": 4, "migration.migrants": 0},
    "1 deme beside 3 of the GA": {"ga.kind": ["gomea", "genetic", "genetic", "genetic"]},
    "the GA": {},
}
# An elite and one child, whose parent is all but surely the better of the two.
ONE_PLUS_ONE = {"demes.count": 1, "demes.size": 2, "ga.tournament_size": 50, "ga.crossover": "none", "ga.restart": 0}
ONE_PLUS_ONE |= {"ga.mutation_rate": "1/L"}


@numba.njit
def shuffled_traps(x, data):
    total = 0
    for block in data:
        ones = 0
        for bit in block:
            ones += x[bit]
        total += 5 if ones == 5 else 4 - ones
    return total


def traps() -> Table:
    rows = []
    for blocks, runs in ((20, 21), (50, 21), (200, 21), (2000, 3)):
        places = np.random.default_rng(blocks).permutation(5 * blocks).reshape(blocks, 5)
        problem = {"function": shuffled_traps, "bits": 5 * blocks, "data": places, "target": 5 * blocks}
        scores, evaluations = outcomes(problem, GOMEA | {"replicates": runs})
        rows.append([blocks, runs, int(np.sum(scores == 5 * blocks)), int(np.median(evaluations))])
    return Table("Shuffled traps of order 5", ["blocks", "runs", "solved", "median evaluations"], rows)


def pbo_median(number: int, settings: dict) -> str:
    """The median evaluations to the optimum of one function, or else the median best fitness."""
    import ioh

    function = ioh.get_problem(number, 1, 100, ioh.ProblemClass.PBO)
    optimum = function.optimum.y
    problem = {"function": lambda rows: function(rows.tolist()), "bits": 100, "vectorized": True}
    problem |= {"target": optimum} if np.isfinite(optimum) else {}
    scores, evaluations = outcomes(problem, settings | {"replicates": 5, "stop.evaluations": 100_000})
    needed = np.median(np.where(scores >= optimum, evaluations, np.inf))
    return f"{needed:,.0f}" if np.isfinite(needed) else f"({np.median(scores):.3g})"


def pbo() -> Table:
    rows = [[number, *(pbo_median(number, each) for each in (GOMEA, {}, ONE_PLUS_ONE))] for number in range(1, 26)]
    return Table("PBO, 100 bits", ["function", "gomea", "the GA", "(1+1) EA"], rows)


def defaults() -> Table:
    with tempfile.TemporaryDirectory() as folder:
        return optima(suite(Path(folder), seed=5), RIVALS, replicates=10)


if __name__ == "__main__":
    studies = {study.__name__: study for study in (traps, defaults, pbo)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=studies)
    Console(width=140).print(studies[parser.parse_args().study]())
