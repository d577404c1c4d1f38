"""A user's fitness function: plain, vectorized or compiled by numba."""

import hashlib
import inspect
import math
import reprlib
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from decimal import Decimal
from functools import cached_property, partial
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from skerry.errors import FitnessError, SettingError
from skerry.experiment.coverage import TABULATED_BITS, exact_objection, ruin_objection
from skerry.experiment.point import Blocks, Facts, Point
from skerry.experiment.source import storable
from skerry.jit.packing import to_text
from skerry.problems.facts import all_genomes, bits_of_blocks
from skerry.problems.problem import UserFunction
from skerry.problems.sampling import measure_blocks
from skerry.problems.user_code import find_function, own_traceback
from skerry.problems.variables import Variables

if TYPE_CHECKING:
    from skerry.problems.user_kernel import CompiledFunction

_USUAL_NUMBERS = frozenset({float, int, bool, *(np.dtype(code).type for code in "?bBhHiIlLqQefd")})


def _as_real(value: Any) -> float:
    """NaN for whatever is not a real number, even if `float` would take it, as it does "3"."""
    is_scalar_array = hasattr(value, "__array__") and np.ndim(value) == 0 and np.asarray(value).dtype.kind in "biuf"
    return float(value) if is_scalar_array or isinstance(value, Real | Decimal) else math.nan


def _outline(data: Any) -> Any:
    """Data as the settings record it: an array by its shape and a digest."""
    if isinstance(data, np.ndarray) and data.ndim:
        digest = "" if data.dtype.hasobject else " " + hashlib.sha256(data.tobytes()).hexdigest()[:16]
        return f"<array {data.shape}{digest}>"
    if isinstance(data, Mapping):
        return {key: _outline(item) for key, item in data.items()}
    return [_outline(item) for item in data] if isinstance(data, list | tuple) else storable(data)


def _blocks(settings: Mapping[str, Any]) -> Blocks | None:
    if not any(f"problem.{key}" in settings for key in ("blocks", "order", "optimum")):
        return None
    for key in ("problem.blocks", "problem.order"):
        if key not in settings:
            raise SettingError(key, None, "is missing. A sum over blocks needs both problem.blocks and problem.order.")
    optimum = settings.get("problem.optimum")
    return Blocks(settings["problem.blocks"], settings["problem.order"], None, None, optimum)


def _length(settings: Mapping[str, Any], variables: Variables | None, blocks: Blocks | None) -> int:
    """The genome's length, on which all the keys that imply it must agree."""
    implied = {
        "problem.bits": settings.get("problem.bits"),
        "problem.variables": variables and variables.bits,
        "problem.blocks": blocks and bits_of_blocks(blocks.count, blocks.order),
        "problem.optimum": len(settings.get("problem.optimum", "")),
    }
    lengths = [(key, bits) for key, bits in implied.items() if bits]
    if not lengths:
        raise SettingError("problem.bits", None, "is missing. Give the genome's length, or problem.variables.")
    first, length = lengths[0]
    for key, bits in lengths:
        if bits != length:
            raise SettingError(key, settings[key], f"that makes {bits:,} bits, but {first} makes {length:,}.")
    return int(length)


def _takes_rng(function: Callable[..., Any], settings: Mapping[str, Any]) -> bool:
    """Check that the function can be called as the settings say, and tell whether it wants a generator."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # Some functions that are written in C do not say.
        return False
    rng = signature.parameters.get("rng")
    takes_rng = rng is not None and (rng.default is None or rng.default is rng.empty)
    extras = ["rng"] * takes_rng + ["data"] * ("problem.data" in settings)
    try:
        signature.bind("genome", **dict.fromkeys(extras))
    except TypeError as error:
        rule = "It must take the genome first, then `data` if and only if problem.data is set, and `rng` if it likes."
        raise SettingError("problem.function", storable(settings["problem.function"]), f"{error}. {rule}") from None
    if takes_rng and settings["problem.deterministic"]:
        raise SettingError("problem.deterministic", True, "a function that takes `rng` is noisy. Remove one of them.")
    return takes_rng


class PythonFunction(UserFunction):
    """Building one never calls the function."""

    def __init__(self, settings: Mapping[str, Any], folder: Path) -> None:
        self.deterministic, self.vectorized = settings["problem.deterministic"], settings["problem.vectorized"]
        self._variables = Variables(settings["problem.variables"]) if "problem.variables" in settings else None
        blocks = _blocks(settings)
        bits = _length(settings, self._variables, blocks)
        self._function, source_hash = find_function(settings["problem.function"], folder)
        self._takes_rng = _takes_rng(self._function, settings)
        self._too_good = math.inf if settings["problem.goal"] == "max" else -math.inf
        self._data = {"data": settings["problem.data"]} if "problem.data" in settings else {}
        self._is_numba = "numba" in sys.modules and sys.modules["numba"].extending.is_jitted(self._function)
        self._calls = 0

        recorded = {"problem.function": storable(settings["problem.function"])}
        if self._variables:
            recorded["problem.variables"] = self._variables.entries
        if self._data:
            recorded["problem.data"] = _outline(self._data["data"])
        if self._data and self._is_numba:
            from skerry.problems.user_kernel import for_numba

            self._data = {"data": for_numba(self._data["data"])}
        self.settings = {**settings, **recorded}
        # No digest could tell that a plain and a compiled function are the same one, so the length has to do.
        self.facts = Facts("python", bits, settings["problem.goal"], f"python {bits}", source_hash, blocks)

    def facts_for(self, point: Point) -> Facts:
        """The function is called for the theory's sake only if a model would then cover the point."""
        facts, calls = self.facts, self._calls
        if facts.blocks and "theory.p" not in point.settings:
            guessed = replace(facts, blocks=replace(facts.blocks, signal=1.0, variance=1.0))
            if ruin_objection(replace(point, problem=guessed)) is None:
                facts = replace(facts, blocks=self._measured_blocks)
        tiny = self.deterministic and facts.bits <= TABULATED_BITS
        if tiny and exact_objection(replace(point, problem=replace(facts, values=())), any_size=True) is None:
            values = self._all_values
            finite = tuple(values.tolist()) if np.isfinite(values).all() else None
            facts = replace(facts, values=finite, negative=bool(values.min() < 0))
        if facts is self.facts:
            return facts
        return replace(facts, details={"calls_before_run": self._calls - calls})

    @cached_property
    def _measured_blocks(self) -> Blocks:
        assert self.facts.blocks is not None
        sign = math.copysign(1, self._too_good)
        return measure_blocks(self.facts.blocks, lambda genomes: sign * self.fitness(genomes), self.deterministic)

    @cached_property
    def _all_values(self) -> NDArray[np.float64]:
        return self.fitness(all_genomes(self.facts.bits))

    def fitness(self, genomes: NDArray[np.uint8]) -> NDArray[np.float64]:
        fitness = np.full(len(genomes), np.nan)
        keys = np.arange(len(genomes), dtype=np.uint64) + np.uint64(self._calls)
        self._calls += len(genomes)
        self.evaluate(genomes, keys, fitness, math.inf)
        return fitness

    @cached_property
    def _compiled(self) -> "CompiledFunction | None":
        if self.vectorized or self._takes_rng or not self._is_numba:
            return None
        from skerry.problems.user_kernel import compile_function

        return compile_function(self._function, self.facts.bits, self._variables, self._data, self._too_good)

    def kernel(self) -> tuple[int, NDArray[np.uint64]] | None:
        return self._compiled.kernel if self._compiled else None

    def evaluate(
        self, genomes: NDArray[np.uint8], keys: NDArray[np.uint64], fitness: NDArray[np.float64], deadline: float
    ) -> None:
        if len(genomes) == 0:
            return
        # A copy, since the function may change what it is given.
        arguments: Any = self._variables.decode(genomes) if self._variables else genomes.copy()
        if self.vectorized:
            self._evaluate_together(self._caller(keys), arguments, genomes, fitness)
            return
        if self._variables and self._variables.names and not self._is_numba:
            arguments = self._variables.named(arguments)
        call, too_good, now, answers = self._caller(keys), self._too_good, time.monotonic, fitness.data
        for i, argument in enumerate(arguments):
            try:
                returned = call(argument)
                value = float(returned) if type(returned) in _USUAL_NUMBERS else _as_real(returned)
            except (Exception, SystemExit) as error:
                raise self.failure(genomes[i], error) from None
            if value != value or value == too_good:
                raise self.failure(genomes[i], returned if not isinstance(returned, BaseException) else value)
            answers[i] = value  # type: ignore[call-overload]
            if now() > deadline:
                return

    def _caller(self, keys: NDArray[np.uint64]) -> Callable[[Any], Any]:
        """The function with its other arguments. Each call takes the next key."""
        function = partial(self._function, **self._data) if self._data else self._function
        if not self._takes_rng:
            return function
        streams = map(np.random.default_rng, keys.tolist())
        return lambda argument: function(argument, rng=next(streams))

    def _evaluate_together(
        self, call: Callable[[Any], Any], arguments: Any, genomes: NDArray[np.uint8], fitness: NDArray[np.float64]
    ) -> None:
        count = len(genomes)
        try:
            returned = call(arguments)
            values = np.asanyarray(returned)
            if values.shape in ((count,), (count, 1)):
                values = values.reshape(count)
                usual = type(values) is np.ndarray and values.dtype.kind in "biuf"
                reals = values if usual else np.array([_as_real(value) for value in values])
        except (Exception, SystemExit) as error:
            raise self._error(f"failed:\n{own_traceback(error, self._function)}", genomes) from None
        if values.shape != (count,):
            found = f"an array of shape {values.shape}" if values.ndim else reprlib.repr(returned)
            rule = "With problem.vectorized = true it must return one number for each row."
            raise self._error(f"returned {found} for {count} genome(s). {rule}", genomes)
        faulty = (reals != reals) | (reals == self._too_good)
        good = int(faulty.argmax()) if faulty.any() else count
        fitness[:good] = reals[:good]
        if good < count:
            raise self.failure(genomes[good], values[good])

    def failure(self, genome: NDArray[np.uint8], cause: BaseException | float) -> FitnessError:
        if isinstance(cause, BaseException):
            return self._error(f"failed:\n{own_traceback(cause, self._function)}", genome[None])
        if compiled := vars(self).get("_compiled"):
            cause = compiled.refused or cause
        shown = cause.item() if isinstance(cause, np.generic) else cause
        rule = f"It must return one real number. To rule a genome out, return {-self._too_good}."
        return self._error(f"returned {reprlib.repr(shown)}. {rule}", genome[None])

    def _error(self, what: str, genomes: NDArray[np.uint8]) -> FitnessError:
        lines = [f"the fitness function {self.settings['problem.function']} {what}"]
        label = "Genome" if len(genomes) == 1 else f"The first of its {len(genomes)} genomes"
        lines.append(f"{label} (bit 0 first): {to_text(genomes[0])}")
        if self._variables:
            lines.append(f"Variables: {self._variables.values(genomes[0])}")
        return FitnessError("\n".join(lines))
