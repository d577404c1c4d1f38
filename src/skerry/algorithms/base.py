"""What the engine needs of an algorithm."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from skerry.demes.state import Context, DemeState
from skerry.experiment.point import Deme, Point
from skerry.jit.compiler import bind
from skerry.jit.structs import Kernel, Struct
from skerry.problems.problem import Problem

Step = Kernel[[Context, DemeState]]
_Function = Callable[[Any, Context, DemeState], None]


class Steps(Struct):
    """The kernels of an algorithm. All that they keep of a deme must lie in its state."""

    start: Step
    """Optional. A new population has been drawn, at first or in a restart. The deme is UNSCORED."""
    advance: Step
    """Take the deme towards the end of its epoch, and set its stage to DONE there.

    That is after `quota` generations, or on reaching the target. A quota of 0 only scores the population. It returns
    sooner if `evaluate` or `out_of_time` says so, and is then called again, perhaps on another rank after a resume.
    """
    after_immigration: Step
    """Optional. Immigrants have entered the population, with their scores."""


class Algorithm(ABC):
    """The algorithm of a `deme` of a `point`, which has this `problem`. Making one is cheap."""

    state_words = 0
    """The number of words that it keeps in each deme, at `algorithm_state`."""
    needs_positive_fitness = False

    def __init__(self, point: Point, deme: Deme, problem: Problem) -> None:
        self.point = point
        self.deme = deme
        self.problem = problem

    def scratch_bytes(self) -> int:
        """The memory that its `steps` take on each rank, besides the demes' own, if that is much."""
        return 0

    @abstractmethod
    def steps(self, ctx: Context) -> Steps:
        """Compile its kernels, for the demes that share `ctx`."""

    def bind_steps(
        self, params: Struct, start: _Function | None, advance: _Function, after_immigration: _Function
    ) -> Steps:
        """Compile `start`, `advance` and `after_immigration` for these `params`. The last needs a graph with edges."""
        has_edges = len(self.point.migration.edges) > 0
        return Steps(
            start=bind(start, params) if start else None,
            advance=bind(advance, params),
            after_immigration=bind(after_immigration, params) if has_edges else None,
        )
