"""The algorithms, by the names that `ga.kind` takes."""

from skerry.algorithms.anneal.deme import Anneal
from skerry.algorithms.base import Algorithm
from skerry.algorithms.cma_es.deme import CmaEs
from skerry.algorithms.differential.deme import Differential
from skerry.algorithms.edge_assembly.deme import EdgeAssembly
from skerry.algorithms.genetic import Genetic
from skerry.algorithms.gomea.deme import Gomea
from skerry.algorithms.hill_climb import HillClimb
from skerry.algorithms.memetic.deme import Memetic
from skerry.algorithms.nsga2.deme import Nsga2
from skerry.algorithms.tabu.deme import Tabu
from skerry.algorithms.walk import Walk
from skerry.experiment.point import Deme, Point
from skerry.problems.problem import Problem

ALGORITHMS: dict[str, type[Algorithm]] = {
    "genetic": Genetic,
    "walk": Walk,
    "gomea": Gomea,
    "hill-climb": HillClimb,
    "anneal": Anneal,
    "cma-es": CmaEs,
    "de": Differential,
    "memetic": Memetic,
    "eax": EdgeAssembly,
    "tabu": Tabu,
    "nsga2": Nsga2,
}


def algorithm_of(point: Point, deme: Deme, problem: Problem) -> Algorithm:
    """The algorithm that a `deme` of a `point` runs on its `problem`."""
    return ALGORITHMS[deme.algorithm.name](point, deme, problem)
