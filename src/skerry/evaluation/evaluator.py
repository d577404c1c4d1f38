"""The Python side of evaluation: the kernels for a problem, and what passes between them and a user's function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skerry.demes.layout import Layout
from skerry.demes.state import Context
from skerry.encodings.kinds import encoding_of
from skerry.errors import Failure, FitnessError
from skerry.evaluation.cache import Cache, cache_slots, remember
from skerry.evaluation.history import CallHistory
from skerry.evaluation.pending import Pending, score_pending
from skerry.experiment.history import Rows
from skerry.jit.compiler import bind
from skerry.jit.memory import zeros
from skerry.problems.problem import Problem, UserFunction


class Request(NamedTuple):
    """Genomes that wait for Python. These are the arguments of `UserFunction.evaluate`, which fills in `fitness`.

    The arrays may be views of the kernels' own, which hold good until the demes are next advanced.
    """

    genomes: NDArray[Any]
    keys: NDArray[np.uint64]
    fitness: NDArray[np.float64]
    deadline: float


@dataclass
class Deferred:
    """A copy of a request, to be answered bit by bit while other demes go on."""

    genomes: NDArray[Any]
    keys: NDArray[np.uint64]
    fitness: NDArray[np.float64]
    bounds: list[int]
    """The rows at which the calls of a vectorized function begin, and the number of rows."""
    on_answered: Callable[[], None]
    columns: dict[str, NDArray[Any]]
    """What `Pending` had for it."""
    rows: Rows | None
    """For the history, if it keeps these calls. They lack their values."""
    answered: int = 0

    def calls(self, start: int, fitness: NDArray[np.float64]) -> Rows | None:
        """The history's rows for those calls from `start` on that have a `fitness`."""
        if self.rows is None or len(fitness) == 0:
            return None
        values = fitness.reshape(len(fitness), -1)
        rows = self.rows[start : start + len(values)]
        rows[:, -values.shape[1] :] = values.view(np.uint64)
        return rows[~np.isnan(values[:, -1])]

    def fill(self, start: int, fitness: NDArray[np.float64]) -> bool:
        """Take the `fitness` of the rows from `start` on. Gives whether those were the last."""
        self.fitness[start : start + len(fitness)] = fitness
        self.answered += len(fitness)
        if is_answered := self.answered == len(self.keys):
            self.on_answered()
        return is_answered


class Evaluator:
    """The evaluator of a built-in problem, whose kernel needs nothing of Python and cannot fail."""

    def request(self, deadline: float) -> Request | None:
        """The genomes that wait for Python, if any, as a request to evaluate them until the `deadline`."""
        return None

    def defer(self, on_answered: Callable[[], None]) -> Deferred:
        """Take out all that waits for Python, so that another deme can be advanced. It will call `on_answered`."""
        raise NotImplementedError

    def restore(self, deferred: Deferred) -> None:
        """Put back what was `deferred`, with its answers so far. Its deme must be the next to be advanced."""
        raise NotImplementedError

    def check(self) -> None:
        """Raise if the kernels have met a fitness that cannot be used."""

    def failure(self, error: BaseException) -> Failure:
        """The failure to report for an `error` from the kernels or `check`. A fault of skerry's own is raised again."""
        if not isinstance(error, FitnessError | KeyboardInterrupt):
            raise error
        return error

    def reset(self) -> None:
        """Forget whatever a batch that was abandoned has left pending."""


class FunctionEvaluator(Evaluator):
    """The evaluator of a user's `function`. Genomes and fitness pass between kernels and Python in `pending`.

    With `block_rows`, as `Point` has them, a request ends with its first block. The kernels fill any `history`.
    """

    def __init__(self, function: UserFunction, pending: Pending, block_rows: int, history: CallHistory | None) -> None:
        self._history = history
        self._block_rows = block_rows
        self._function = function
        self._encoding = encoding_of(function.info)
        self._pending = pending
        self._fitness = pending.fitness.reshape(-1, *function.blank(0).shape[1:])
        # A generation may take microseconds, so the views of the last request serve again for one as long.
        self._count = 0
        self._views: tuple[NDArray[Any], NDArray[np.uint64], NDArray[np.float64]]
        self._are_numbers = function.info.encoding == "numbers"

    def request(self, deadline: float) -> Request | None:
        pending = self._pending
        if not (count := pending.count):
            return None
        if self._block_rows:
            count = self._bounds()[1]
        if count != self._count:
            self._count = count
            self._views = pending.genomes[:, :count].T.view(np.float64), pending.keys[:count], self._fitness[:count]
        genomes, keys, fitness = self._views
        if not self._are_numbers:
            genomes = self._encoding.unpack(pending.genomes[:, :count])
        return Request(genomes, keys, fitness, deadline)

    def _bounds(self) -> list[int]:
        """Blocks go by the places in the table, so those that a stop has left over are the same again."""
        count = self._pending.count
        if not self._block_rows:
            return [0, count]
        blocks = self._pending.places[:count] // self._block_rows
        return [0, *(1 + np.flatnonzero(np.diff(blocks))).tolist(), count]

    def defer(self, on_answered: Callable[[], None]) -> Deferred:
        pending = self._pending
        count = pending.count
        names = ["genomes", "places", *(["slots"] if pending.cache else [])]
        columns = {name: getattr(pending, name)[..., :count].copy() for name in names}
        genomes = self._encoding.unpack(columns["genomes"])
        keys = pending.keys[:count].copy()
        rows = self._history.blank_rows(columns["genomes"], columns["places"]) if self._history else None
        deferred = Deferred(genomes, keys, self._function.blank(count), self._bounds(), on_answered, columns, rows)
        self.reset()
        return deferred

    def restore(self, deferred: Deferred) -> None:
        count = self._pending.count = len(deferred.keys)
        self._fitness[:count] = deferred.fitness
        if self._history:
            self._history.reserve(count)
        for name, column in deferred.columns.items():
            getattr(self._pending, name)[..., :count] = column

    def _genome(self, place: int) -> NDArray[Any]:
        return np.asarray(self._encoding.unpack(self._pending.genomes[:, place : place + 1])[0])

    def explained(self, genome: NDArray[Any], cause: Any) -> FitnessError:
        """The error for a `genome` at which a kernel met this `cause`.

        A kernel does not say which of two functions is at fault, or how, so Python calls them once more.
        """
        try:
            self._function.values(genome[None])
        except FitnessError as error:
            return error
        return self._function.failure(genome, cause)

    def check(self) -> None:
        pending = self._pending
        if pending.fault < 0:
            return
        genome = self._genome(pending.fault)
        if pending.value_words:
            raise self.explained(genome, self._fitness[pending.fault, :-1].tolist())
        value = float(pending.fitness[pending.fault])
        if value < 0 and pending.least_score == 0:
            raise FitnessError(
                f"the fitness of {self._encoding.to_text(genome)} is {value}, but proportional selection needs 0 or "
                'more. Use "rank" or a tournament for ga.selection and migration.emigrants, or shift the fitness.'
            )
        raise self._function.failure(genome, value)

    def failure(self, error: BaseException) -> Failure:
        pending = self._pending
        if pending.count and pending.function and not isinstance(error, KeyboardInterrupt):
            if isinstance(error, FitnessError):
                return error
            unanswered = np.isnan(self._fitness.reshape(pending.stride, -1)[:, -1])
            explained = self.explained if pending.value_words else self._function.failure
            return explained(self._genome(int(unanswered.argmax())), error)
        return super().failure(error)

    def reset(self) -> None:
        pending = self._pending
        pending.count = 0
        pending.fault = -1
        if pending.cache:
            pending.is_slot_pending[...] = 0


def attach_evaluator(
    ctx: Context,
    problem: Problem,
    layout: Layout,
    *,
    in_python: bool,
    positive: bool,
    block_rows: int,
    history: CallHistory | None,
) -> Evaluator:
    """Give the demes their means of evaluation.

    Args:
        ctx: Its fields for the evaluator are filled in.
        problem: What is evaluated.
        layout: Of the demes.
        in_python: Whether even a jitted user's function is left for Python to call.
        positive: Whether a fitness below 0 is a fault.
        block_rows: As in `Point`.
        history: Where the calls of a user's function are kept, if they are.
    """
    if not isinstance(problem, UserFunction):
        ctx.fitness = problem.kernel()  # type: ignore[assignment]
        return Evaluator()
    function = None if in_python else problem.kernel()
    stride = layout.stride
    goals = problem.info.objectives or [problem.info.goal]
    pending = Pending(
        history=history and history.struct,
        no_values=np.array([*(-np.inf if goal == "max" else np.inf for goal in goals), np.inf]),
        called_offset=ctx.called_offset,
        genome_words=layout.genome_words,
        value_words=problem.info.value_words,
        stride=stride,
        sign=ctx.sign,
        least_score=0.0 if positive else -np.inf,
        function=function,
        limit=1 if function else stride,
        genomes=zeros((layout.genome_words, stride), np.uint64),
        places=zeros(stride, np.uint32),
        keys=zeros(stride, np.uint64),
        fitness=zeros(stride * max(1, problem.info.value_words), np.float64),
        fault=-1,
    )
    if problem.is_cached:
        slots = cache_slots(layout.genome_words, layout.individuals)
        pending.cache = Cache(
            offset=layout.cache_offset,
            slots=slots,
            genome_words=layout.genome_words,
            individual_words=layout.individual_words,
            stride=stride,
        )
        pending.slots = zeros(stride, np.uint32)
        pending.is_slot_pending = zeros(slots, np.uint8)
        ctx.remember = bind(remember, pending.cache)
    ctx.score_pending = bind(score_pending, pending)
    ctx.noisy = not problem.deterministic
    return FunctionEvaluator(problem, pending, block_rows, history)
