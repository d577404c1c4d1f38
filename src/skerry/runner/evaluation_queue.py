"""The genomes that a rank's demes wait for, which are given out in pieces to whoever is free."""

import itertools
import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Mapping

from skerry.errors import Failure
from skerry.evaluation.evaluator import Deferred
from skerry.experiment.history import Rows
from skerry.problems.problem import UserFunction
from skerry.runner.pieces import Answer, Piece, unanswered

Journal = Callable[[int, Rows], None]
"""It adds some rows to the history of the point with an index."""
PIECE_SECONDS = 0.01
"""Quick calls are given out in pieces of about this length, beside which two messages cost little."""
LATENESS = 0.01
"""Whoever waits for a piece, or for a free rank, naps for this share of the wait so far."""
_MEMORY = 0.9
"""The weight that earlier measurements of the pace keep at each new one."""


class EvaluationQueue(ABC):
    """The queue for the `functions` of an experiment, by point, on which about so many `workers` draw.

    Each answer goes to the `journal` at once, since its deme takes it in only with the rest of the generation.
    """

    def __init__(self, functions: Mapping[int, UserFunction], workers: int, journal: Journal) -> None:
        self._journal = journal
        self._functions = functions
        self._workers = workers
        self._serials = itertools.count()
        self._open: dict[int, Deferred] = {}
        self._waiting: deque[tuple[Piece, int]] = deque()
        """Each with one worker's share of its request."""
        self._answers: deque[Answer] = deque()
        self.begin(0)

    def begin(self, point: int) -> None:
        """Take requests for the `point` with this index from now on."""
        self._point = point
        self._seconds = self._calls = 0.0

    @property
    def pace(self) -> float:
        """The seconds that a genome has taken of late. It is infinite until one has been timed."""
        return self._seconds / self._calls if self._seconds else math.inf

    @property
    def is_empty(self) -> bool:
        """Whether every request has been answered."""
        return not self._open

    def note_pace(self, seconds: float, genomes: int) -> None:
        """Learn that so many `genomes` have taken so many `seconds`."""
        self._seconds = _MEMORY * self._seconds + seconds
        self._calls = _MEMORY * self._calls + genomes

    def wants(self, genomes: int) -> bool:
        """Whether a request for so many `genomes` is to be queued, and not evaluated on the spot."""
        return True

    def submit(self, deferred: Deferred) -> None:
        """Queue a request that has been `deferred`."""
        serial = next(self._serials)
        self._open[serial] = deferred
        whole = Piece(self._point, serial, 0, deferred.genomes, deferred.keys)
        share = -(-len(whole.keys) // self._workers)
        self._waiting.extend([(whole.rows(*block), share) for block in itertools.pairwise(deferred.bounds)])

    def _take(self, *, whole_share: bool = False) -> Piece:
        piece, share = self._waiting.popleft()
        count = len(piece.keys)
        size = min(share, -(-count // 2) if whole_share else max(1, int(PIECE_SECONDS / self.pace)))
        if size >= count or self._functions[piece.point].vectorized:
            return piece
        self._waiting.appendleft((piece.rows(size), share))
        return piece.rows(0, size)

    def _note(self, answer: Answer) -> None:
        self._answers.append(answer)
        deferred = self._open.get(answer.serial)
        if deferred and (rows := deferred.calls(answer.start, answer.fitness)) is not None:
            self._journal(self._point, rows)

    def collect(self) -> tuple[float, Failure | None]:
        """Give the requests the answers that have come. Gives the longest that one took, and any failure."""
        longest = 0.0
        failure = None
        while self._answers:
            answer = self._answers.popleft()
            longest = max(longest, answer.seconds)
            failure = failure or answer.failure
            if answer.seconds:
                self.note_pace(answer.seconds, len(answer.fitness))
            if (deferred := self._open.get(answer.serial)) and deferred.fill(answer.start, answer.fitness):
                del self._open[answer.serial]
        return longest, failure

    def withdraw(self) -> None:
        """Leave unanswered all that nobody has begun."""
        while self._waiting:
            piece, _ = self._waiting.popleft()
            self._answers.append(unanswered(self._functions[piece.point], piece))

    def abandon(self) -> None:
        """Expect no more answers."""
        self._open.clear()

    @abstractmethod
    def work(self) -> bool:
        """Spend a little time on evaluations, if there are any. Gives whether there were."""

    @abstractmethod
    def poll(self, is_stopping: bool) -> None:
        """Attend to the workers without waiting. If the job `is_stopping`, take on no more."""

    @abstractmethod
    def close(self) -> bool:
        """Let the workers go. It is to be called until it gives True."""

    def free(self) -> None:  # noqa: B027
        """Release what is left, once all ranks have closed their queues."""
