"""Nothing is compiled more often than it need be, and compiling leaves Python as it was."""

import gc

import numba
import numpy as np
import pytest

import skerry
from skerry.algorithms.kinds import algorithm_of
from skerry.islands.setup import layout_of, make_context
from skerry.jit.compiler import bind, inline, kernel, routine
from skerry.jit.structs import Counts


@routine
def large_helper(numbers: Counts) -> None:
    for i in range(numbers[0]):
        numbers[i + 1] = numbers[i] // numbers[i + 2]


@inline
def small_helper(numbers: Counts) -> None:
    large_helper(numbers)


def outermost(numbers: Counts) -> None:
    small_helper(numbers)


def test_a_routine_is_not_forced_inline_by_its_first_caller():
    bind(outermost, np.zeros(1, np.int64))
    assert [compiled.fndesc.inline for compiled in small_helper.overloads.values()] == [True]
    assert [compiled.fndesc.inline for compiled in large_helper.overloads.values()] == [False]


@pytest.mark.parametrize("is_enabled", [True, False])
def test_the_garbage_collector_is_left_as_it_was_even_by_an_error(is_enabled):
    def wrong(number: int) -> int:
        return number.missing

    (gc.enable if is_enabled else gc.disable)()
    try:
        with pytest.raises(numba.TypingError):
            kernel(wrong)
        assert gc.isenabled() == is_enabled
    finally:
        gc.enable()


@pytest.mark.parametrize("demes", [1, 2])
def test_only_a_graph_with_edges_needs_the_kernel_for_immigrants(demes):
    settings = {"problem": {"kind": "onemax", "bits": 9}, "ga.kind": "hill-climb", "demes.count": demes}
    experiment = skerry.load(settings)
    point, problem = experiment.points[0], experiment.problems[0]
    ctx = make_context(point, layout_of(point, problem))
    steps = algorithm_of(point, point.demes[0], problem).steps(ctx)
    assert (steps.after_immigration is not None) == (demes > 1)
