"""Running a user's numba operator inside the engine, through a wrapper that has numba's runtime."""

import logging
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, overload, overload_method, register_model

from skerry.jit.machine import call, instruction, viewed_as
from skerry.problems.calling import OperatorCall
from skerry.problems.operator_rng import as_operator_rng
from skerry.problems.user_kernel import compiled_wrapper, held_value
from skerry.problems.user_operators import UserOperator

_log = logging.getLogger(__name__)
_PREAMBLES = ("Failed in", "- Resolution failure")
"""The lines with which numba's errors begin, before the cause."""
_as_call = viewed_as(OperatorCall)


@numba.njit(no_cfunc_wrapper=True, no_cpython_wrapper=True)  # type: ignore[untyped-decorator]
def _store(job: OperatorCall, index: int, genome: Any) -> None:
    job.lengths[index] = len(genome)
    genes = job.returned + index * job.length
    for i in range(min(len(genome), job.length)):
        genes[i] = genome[i]


class _EvaluateType(types.Type):  # type: ignore[misc]
    """The `evaluate` of a jitted local search: a pointer to its `OperatorCall`, which can be called."""

    def __init__(self, has_several_objectives: bool) -> None:
        self.has_several_objectives = has_several_objectives
        super().__init__(f"evaluate for {'several objectives' if has_several_objectives else 'one objective'}")


@register_model(_EvaluateType)
class _EvaluateModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, ir.IntType(64).as_pointer())


@instruction
def _as_evaluate(job: Any, kind: Any) -> Any:
    return kind.instance_type, lambda builder, pointer, _: pointer


@overload_method(_EvaluateType, "__call__")  # type: ignore[untyped-decorator]
def _evaluation(evaluate: Any, genome: Any) -> Any:
    has_several_objectives = evaluate.has_several_objectives

    def evaluation(evaluate: Any, genome: Any) -> Any:
        job = _as_call(evaluate)
        _store(job, 0, genome)
        call(job.evaluate)
        if has_several_objectives:
            return numba.carray(job.objectives, job.objective_count).copy()
        return job.objectives[0]

    return evaluation


@lower_builtin(_EvaluateType, _EvaluateType, types.Any)  # type: ignore[untyped-decorator]
def _lower_evaluation(context: Any, builder: Any, typed: Any, arguments: Any) -> Any:
    """numba types a call of an object by its `__call__`, but does not look there for the code."""
    return context.compile_internal(builder, _evaluation(*typed.args), typed, arguments)


def _children(returned: Any) -> Any:
    """What a crossover has returned, as a sequence of genomes."""


@overload(_children)  # type: ignore[untyped-decorator]
def _compiled_children(returned: Any) -> Any:
    def several(returned: Any) -> Any:
        return returned

    def one(returned: Any) -> Any:
        return (returned,)

    return several if isinstance(returned, types.UniTuple) and returned.count <= 2 else one


def _wrapper(
    function: Any, gene: type, is_crossover: bool, is_search: bool, has_objectives: bool, kind: Any
) -> Callable[..., None]:
    evaluate = _EvaluateType(has_objectives)

    def apply(job: OperatorCall) -> None:
        held = held_value(job.held, kind)
        others = (as_operator_rng(held[0]),) + held[1:]  # noqa: RUF005 - numba has no other way.
        genome = numba.carray(job.given, job.length).astype(gene)
        if is_crossover:
            mate = numba.carray(job.given + job.length, job.length).astype(gene)
            children = _children(function(*((genome, mate) + others)))  # noqa: RUF005
        elif is_search:
            children = (function(*((genome, _as_evaluate(job, evaluate)) + others)),)  # noqa: RUF005
        else:
            children = (function(*((genome,) + others)),)  # noqa: RUF005
        for index in range(len(children)):
            _store(job, index, children[index])
        job.count = len(children)

    return apply


_COMPILED: WeakKeyDictionary[UserOperator, Any] = WeakKeyDictionary()


def _compile(operator: UserOperator, kind: Any) -> Any:
    function = operator.found.function
    form = operator.form
    roles = operator.parents == 2, operator.is_search
    arguments = function, form.domain.dtype.type, *roles, bool(form.problem.objectives), kind
    try:
        with operator.modules:
            return compiled_wrapper(_wrapper, arguments, (function,), for_python=operator.is_search)
    except numba.NumbaError as error:
        # Python then does all that NumPy's generator can, or fails with a clearer message.
        cause = next((line for line in str(error).splitlines() if line and not line.startswith(_PREAMBLES)), "")
        _log.warning("numba cannot compile %s (%s), so it runs as plain Python: %s", operator.name, operator.key, cause)
        return None


def compiled_operator(operator: UserOperator, rng: np.random.Generator) -> Any:
    """The wrapper of an `operator` that takes a generator like `rng`, or None if only Python can call it."""
    if not (operator.is_numba and operator.form.is_array):
        return None
    if operator not in _COMPILED:
        _COMPILED[operator] = _compile(operator, numba.typeof((rng, *operator.data)))
    return _COMPILED[operator]
