"""A user's fitness function: plain, vectorized or compiled by numba."""

import hashlib
import inspect
import math
import reprlib
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from decimal import Decimal
from functools import cached_property, partial
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from skerry.encodings.bits import to_text
from skerry.errors import FitnessError, SettingError
from skerry.experiment.point import Blocks, ProblemInfo
from skerry.experiment.source import storable
from skerry.problems.info import bits_of_blocks
from skerry.problems.problem import Definition, UserFunction
from skerry.problems.user_code import find_function, own_traceback
from skerry.problems.variables import Variables

if TYPE_CHECKING:
    from skerry.problems.calling import FitnessKernel
    from skerry.problems.user_kernel import CompiledFunction

_CONVERTED_BITS = 1 << 17
"""Genomes are widened for the function about so many bits at a time."""
_USUAL_NUMBERS = frozenset({float, int, bool, *(np.dtype(code).type for code in "?bBhHiIlLqQefd")})


def _unwrapped(value: Any) -> Any:
    """The one entry of a tuple, a list, an array or a tensor, which `tolist` frees of any gradient."""
    if hasattr(value, "tolist") or hasattr(value, "__array__"):
        value = (value if hasattr(value, "tolist") else np.asarray(value)).tolist()
    return _unwrapped(value[0]) if isinstance(value, list | tuple) and len(value) == 1 else value


def _as_real(value: Any) -> float:
    """NaN for whatever is not one real number, even if `float` would take it, as it does "3"."""
    return float(number) if isinstance(number := _unwrapped(value), Real | Decimal) else math.nan


def _rows(returned: Any) -> NDArray[Any]:
    """What a vectorized function returned, as an array."""
    if isinstance(returned, list | tuple):
        return np.array([_unwrapped(row) for row in returned], object)
    is_foreign = hasattr(returned, "tolist") and not isinstance(returned, np.ndarray)
    rows: NDArray[Any] = np.asanyarray(returned.tolist() if is_foreign else returned)
    return rows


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
    """The function that the `problem.*` `settings` give, or name relative to `folder`. Building one never calls it."""

    def __init__(self, settings: Mapping[str, Any], folder: Path) -> None:
        super().__init__(deterministic=settings["problem.deterministic"], vectorized=settings["problem.vectorized"])
        self._variables = Variables(settings["problem.variables"]) if "problem.variables" in settings else None
        blocks = _blocks(settings)
        bits = _length(settings, self._variables, blocks)
        found = find_function(settings["problem.function"], folder)
        self._function = found.function
        self._modules = found.modules
        self.takes_rng = _takes_rng(self._function, settings)
        self._too_good = math.inf if settings["problem.goal"] == "max" else -math.inf
        self._data = {"data": settings["problem.data"]} if "problem.data" in settings else {}
        self._is_numba = "numba" in sys.modules and sys.modules["numba"].extending.is_jitted(self._function)
        self._given_data = settings.get("problem.data")
        self._dtype = self._variables.dtype if self._variables else np.dtype(np.int64)
        """Of the function's argument. A genome is signed and wide, so that arithmetic on it does not wrap round."""

        recorded = {"problem.function": storable(settings["problem.function"])}
        if self._variables:
            recorded["problem.variables"] = self._variables.entries
        if self._data:
            recorded["problem.data"] = _outline(self._data["data"])
        if self._is_numba:
            from skerry.problems.user_kernel import declared_dtype, for_numba

            self._data = {name: for_numba(data) for name, data in self._data.items()}
            self._dtype = declared_dtype(self._function, self._dtype)
        self.settings = {**settings, **recorded}
        # No digest could tell that a plain and a compiled function are the same one, so the length has to do.
        self.info = ProblemInfo("python", bits, settings["problem.goal"], f"python {bits}", found.source_hash, blocks)

    def digests(self) -> dict[str, str]:
        """Digests of all that the function can reach, as it is now. See `function_digests`."""
        from skerry.problems.function_digests import function_digests

        with self._modules or nullcontext():
            modules = self._modules.modules.values() if self._modules else ()
            return function_digests(self._function, self._given_data, modules)

    @cached_property
    def _compiled(self) -> "CompiledFunction | None":
        if self.vectorized or self.takes_rng or not self._is_numba:
            return None
        if self._variables and self._variables.dtype != self._dtype:
            return None
        from numba import NumbaError

        from skerry.problems.user_kernel import CompiledFunction

        # One that numba cannot compile to give a number is called from Python, and works or fails like any other.
        with self._modules or nullcontext(), suppress(NumbaError):
            bits = self.info.bits
            return CompiledFunction(self._function, bits, self._dtype, self._variables, self._data, self._too_good)
        return None

    def definition(self) -> Definition | None:
        # A vectorized function's values may depend on the shape of its argument. Any function may be expensive.
        return None if self.takes_rng or self.vectorized else Definition(self.fitness, affordable=64)

    def kernel(self) -> "FitnessKernel | None":
        return self._compiled.kernel() if self._compiled else None

    def _arguments(self, genomes: NDArray[np.uint8]) -> Any:
        """Always a copy, since the function may change what it is given."""
        if not self._variables:
            return genomes.astype(self._dtype)
        decoded = self._variables.decode(genomes).astype(self._dtype, copy=False)
        as_dictionaries = self._variables.names and not (self._is_numba or self.vectorized)
        return self._variables.named(decoded) if as_dictionaries else decoded

    def evaluate(
        self, genomes: NDArray[np.uint8], keys: NDArray[np.uint64], fitness: NDArray[np.float64], deadline: float
    ) -> None:
        if len(genomes) == 0:
            return
        with self._modules or nullcontext():
            if self.vectorized:
                self._evaluate_together(self._caller(keys), self._arguments(genomes), genomes, fitness)
            else:
                self._evaluate_each(self._caller(keys), genomes, fitness, deadline)

    def _evaluate_each(
        self, call: Callable[[Any], Any], genomes: NDArray[np.uint8], fitness: NDArray[np.float64], deadline: float
    ) -> None:
        step = 1 + _CONVERTED_BITS // self.info.bits
        too_good = self._too_good
        now = time.monotonic
        answers = fitness.data
        for first in range(0, len(genomes), step):
            for i, argument in enumerate(self._arguments(genomes[first : first + step]), first):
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
        if not self.takes_rng:
            return function
        streams = map(np.random.default_rng, keys.tolist())
        return lambda argument: function(argument, rng=next(streams))

    def _evaluate_together(
        self, call: Callable[[Any], Any], arguments: Any, genomes: NDArray[np.uint8], fitness: NDArray[np.float64]
    ) -> None:
        count = len(genomes)
        try:
            returned = call(arguments)
            values = _rows(returned)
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
