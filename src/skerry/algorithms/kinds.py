"""The algorithms, by the names that `ga.kind` takes."""

from skerry.algorithms.anneal import Anneal
from skerry.algorithms.base import Algorithm
from skerry.algorithms.genetic import Genetic
from skerry.algorithms.gomea.deme import Gomea
from skerry.algorithms.walk import Walk
from skerry.experiment.point import Deme, Point

ALGORITHMS: dict[str, type[Algorithm]] = {"genetic": Genetic, "walk": Walk, "gomea": Gomea, "anneal": Anneal}


def algorithm_of(point: Point, deme: Deme) -> Algorithm:
    """The algorithm that a `deme` of a `point` runs."""
    return ALGORITHMS[deme.algorithm.name](point, deme)
