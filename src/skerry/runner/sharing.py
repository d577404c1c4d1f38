"""Ranks that have no deme of their own evaluate genomes for one that has."""

import math
import time
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from skerry.errors import FitnessError
from skerry.problems.problem import Problem, UserFunction
from skerry.runner.dispatch import Dispatch
from skerry.runner.parcels import Answers, Questions

WORTH_A_MESSAGE = 0.5e-3
"""Seconds. A generation that takes less is not shared."""


def _answer(function: UserFunction, questions: Questions) -> Answers:
    fitness = np.full(len(questions.genomes), np.nan)
    try:
        function.evaluate(questions.genomes, questions.keys, fitness, time.monotonic() + questions.seconds)
    except (FitnessError, KeyboardInterrupt) as failure:
        return Answers(fitness, failure)
    return Answers(fitness, None)


def serve(dispatch: Dispatch, host: int, problems: Sequence[Problem]) -> None:
    """Answer the host's questions until it sends None."""
    while questions := dispatch.take(host):
        function = problems[questions.point]
        assert isinstance(function, UserFunction)
        dispatch.send(host, _answer(function, questions))


class SharedEvaluation:
    """Stands in for a function's `evaluate`, and deals the genomes out evenly. What a slice leaves is dealt again."""

    def __init__(self, dispatch: Dispatch, helpers: Sequence[int], point: int, function: UserFunction) -> None:
        self._dispatch, self._helpers, self._point, self._function = dispatch, helpers, point, function
        self._pace = math.inf

    def __call__(
        self, genomes: NDArray[np.uint8], keys: NDArray[np.uint64], fitness: NDArray[np.float64], deadline: float
    ) -> None:
        helpers = self._helpers[: len(genomes) - 1] if self._pace * len(genomes) > WORTH_A_MESSAGE else []
        start = time.monotonic()
        hands = [slice(i, None, len(helpers) + 1) for i in range(len(helpers) + 1)]
        own, *others = (Questions(self._point, genomes[hand], keys[hand], deadline - start) for hand in hands)
        for helper, questions in zip(helpers, others, strict=True):
            self._dispatch.send(helper, questions)
        start = time.monotonic()
        replies = [_answer(self._function, own)]
        self._pace = (time.monotonic() - start) / max(1, int(np.sum(~np.isnan(replies[0].fitness))))
        replies += [self._dispatch.take(helper) for helper in helpers]
        for hand, reply in zip(hands, replies, strict=True):
            fitness[hand] = reply.fitness
        for reply in replies:
            if reply.failure:
                raise reply.failure
