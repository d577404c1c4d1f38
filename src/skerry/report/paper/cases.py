"""The runs behind each figure.

The paper gives its settings in captions and text, but few axis ranges. Those here reach from where the GA mostly
fails to where it mostly succeeds, in sizes for which the maximal rate gives an integer number of migrants.
"""

from dataclasses import dataclass
from typing import Any

from skerry.experiment.source import Settings

TRAP = {"kind": "trap", "blocks": 20, "order": 4}
DEGREES = {"ring": 1, "bi-ring": 2, "hypercube": 3, "complete": 7}
"""The neighbours of each deme, in the graphs of 8 demes."""
SPARSE = ("ring", "bi-ring", "hypercube")
LONG_RUN = 100
"""The epochs that stand for the long run. A replicate ends far sooner, when its demes agree."""


@dataclass(frozen=True)
class Case:
    demes: int
    size: int
    topology: str = "none"
    migrants: int = 0
    epochs: int = 1
    selection: str = "tournament"

    @property
    def settings(self) -> Settings:
        return {
            "demes.count": self.demes,
            "demes.size": self.size,
            "migration.topology": self.topology,
            "migration.migrants": self.migrants,
            "epochs": self.epochs,
            "ga.selection": self.selection,
        }

    @property
    def rate(self) -> float:
        return self.migrants / self.size

    @property
    def aggregate(self) -> "Case":
        """One population of all the demes' individuals."""
        return Case(1, self.demes * self.size)

    def __str__(self) -> str:
        if self.demes == 1:
            return f"one population of {self.size}"
        return f"{self.topology}, {self.demes} demes of {self.size}, {self.migrants} per edge"


def _at_maximal_rate(topology: str, size: int, epochs: int) -> Case:
    return Case(8, size, topology, size // (DEGREES[topology] + 1), epochs)


ONE_POPULATION = {
    name: [Case(1, size, selection=selection) for size in (8, 16, 32, 48, 64, 96, 128, 160, 192, 224, 256, 320)]
    for name, selection in [("without replacement", "tournament"), ("with replacement", "tournament-with-replacement")]
}
"""Figure 3. The paper does not say which kind of tournament it used."""
FOUR_DEMES = [Case(4, size, "complete", size // 4, LONG_RUN) for size in (4, 8, 12, 16, 24, 32, 40, 48, 64, 80, 100)]
"""Figures 4 and 5."""
FOUR_BY_RATE = [Case(4, 50, "complete", migrants, LONG_RUN) for migrants in (0, 1, 2, 3, 4, 6, 8, 10, 12)]
"""Figures 6 and 7."""
BY_SIZE = {name: [_at_maximal_rate(name, size, 4) for size in range(12, 97, 12)] for name in SPARSE}
"""Figure 8."""
BY_TOPOLOGY = [_at_maximal_rate(name, 30, 14) for name in DEGREES]
"""Figure 9."""
BY_DEGREE = {
    "10% along each edge": [Case(8, 40, name, 4, 2) for name in DEGREES],
    "About 20 migrants in all": [Case(8, 40, name, round(20 / degree), 2) for name, degree in DEGREES.items()],
}
"""Figure 10."""
BY_MIGRANTS = {
    name: [Case(8, 50, name, m, 4) for m in (0, 1, 2, 3, 5, 8, 12, 16, 20, 25) if m <= 50 // (DEGREES[name] + 1)]
    for name in SPARSE
}
"""Figure 11."""

_SERIES = [
    *ONE_POPULATION.values(),
    *(FOUR_DEMES, FOUR_BY_RATE, BY_TOPOLOGY),
    [case.aggregate for case in [*FOUR_DEMES, *FOUR_BY_RATE, *BY_TOPOLOGY]],
    *BY_SIZE.values(),
    *BY_DEGREE.values(),
    *BY_MIGRANTS.values(),
]
CASES = tuple(dict.fromkeys(case for series in _SERIES for case in series))


def experiment(replicates: int, seed: int) -> dict[str, Any]:
    """One sweep with a point for each of `CASES`, each run `replicates` times from `seed`."""
    return {"seed": seed, "replicates": replicates, "problem": TRAP, "sweep.cases": [case.settings for case in CASES]}
