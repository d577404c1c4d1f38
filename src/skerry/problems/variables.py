"""Bounded integers and reals, Gray-coded onto a genome one after another, each with its lowest bit first."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.errors import SettingError
from skerry.experiment.problem_keys import MOST_BITS, PROBLEM_KEYS
from skerry.experiment.values import NUMBER, Kind, choice, integer, plain, suggestion

REAL_BITS = 20
"""Unless it says otherwise, a real is resolved to a millionth of its range."""
_FIELDS = {
    "name": Kind(str, "a name in quotes"),
    "type": choice("real", "float", "int", "integer"),
    "low": NUMBER,
    "high": NUMBER,
    "bits": integer(1, 52),
    "count": integer(1, MOST_BITS),
}


# These three take arrays here, and are compiled for single numbers in the kernel.
def from_gray(code: Any) -> Any:
    """The binary number that a Gray `code` stands for."""
    for shift in (1, 2, 4, 8, 16, 32):
        code = code ^ (code >> shift)
    return code


def integer_at(code: Any, bits: Any, low: Any, high: Any) -> Any:
    """The integer from `low` to `high` that a binary `code` of so many `bits` stands for.

    Surplus codes are spread evenly, so that each integer has one code or two.
    """
    spare = (1 << bits) - 1 - np.int64(high - low)
    return np.int64(low) + code - (((code + 1) * spare) >> bits)


def real_at(code: Any, bits: Any, low: Any, high: Any) -> Any:
    """The real from `low` to `high` that a binary `code` of so many `bits` stands for."""
    share = code / ((1 << bits) - 1)
    return np.minimum(np.maximum(low * (1 - share) + high * share, low), high)


def _refusal(entry: Any, complaint: str) -> SettingError:
    return SettingError("problem.variables", entry, complaint)


def _fields(entry: Any) -> dict[str, Any]:
    if isinstance(entry, list) and len(entry) == 2:
        entry = {"low": entry[0], "high": entry[1]}
    if not (isinstance(entry, Mapping) and {"low", "high"} <= set(entry)):
        raise _refusal(entry, 'a variable is [low, high], or a table such as {type = "int", low = 1, high = 10}.')
    fields = {}
    for name, value in entry.items():
        if name not in _FIELDS:
            raise _refusal(entry, f"a variable has no `{name}`, only {', '.join(_FIELDS)}.{suggestion(name, _FIELDS)}")
        try:
            fields[name] = _FIELDS[name].adapter.validate_python(plain(value))
        except ValueError:
            raise _refusal(entry, f"expected `{name}` to be {_FIELDS[name].expected}.") from None
    return fields


def _completed(entry: dict[str, Any]) -> dict[str, Any]:
    low, high = entry["low"], entry["high"]
    if low > high:
        raise _refusal(entry, "`low` is above `high`. Swap them.")
    if entry.get("type", "real") in ("real", "float"):
        return {"bits": REAL_BITS, **entry, "type": "real"}
    if not (low.is_integer() and high.is_integer() and high - low < 2**32 and max(-low, high) <= 2**53):
        raise _refusal(entry, "its bounds must be integers, less than 2^32 apart and at most 2^53 in size.")
    bits = max(1, int(high - low).bit_length())
    if entry.get("bits", bits) != bits:
        raise _refusal(entry, f"this range takes {bits} bit(s). Remove `bits`, which is for reals.")
    return {**entry, "type": "int", "low": int(low), "high": int(high), "bits": bits}


def _entries(given: Any) -> list[dict[str, Any]]:
    """A table for each variable, from a list of variables or a mapping from their names."""
    given = plain(given)
    if isinstance(given, Mapping) and not {"low", "high"} <= set(given):
        entries = [_fields(plain(entry)) | {"name": str(name)} for name, entry in given.items()]
    elif isinstance(given, Mapping):
        entries = [_fields(given)]
    elif isinstance(given, list) and all(isinstance(entry, list | Mapping) for entry in given):
        entries = [_fields(entry) for entry in given]
    else:
        entries = []
    if not entries:
        raise _refusal(given, f"expected {PROBLEM_KEYS['problem.variables'].kind.expected}.")
    names = [entry["name"] for entry in entries if entry.get("name")]
    if names and len(set(names)) != len(entries):
        raise _refusal(given, "give every variable a name of its own, or name none.")
    return [_completed(entry) for entry in entries]


class Variables:
    """The variables that are `given` as `problem.variables`.

    Its arrays have an entry for each number, so a variable with a `count` has that many.
    """

    def __init__(self, given: Any) -> None:
        self.entries = entries = _entries(given)
        counts = [entry.get("count", 1) for entry in entries]
        self.bits = sum(count * entry["bits"] for count, entry in zip(counts, entries, strict=True))
        if self.bits > MOST_BITS:
            raise _refusal(given, f"these take {self.bits:,} bits, and the limit is {MOST_BITS:,}.")
        self.widths = np.repeat(np.array([entry["bits"] for entry in entries], np.int64), counts)
        self.lows = np.repeat([float(entry["low"]) for entry in entries], counts)
        self.highs = np.repeat([float(entry["high"]) for entry in entries], counts)
        self.integer = np.repeat([entry["type"] == "int" for entry in entries], counts)
        self.starts = np.cumsum(self.widths) - self.widths
        self._places = np.arange(self.bits) - np.repeat(self.starts, self.widths)
        self.names = [entry["name"] for entry in entries if entry.get("name")]
        self.dtype: np.dtype[Any] = np.dtype(np.int64 if self.integer.all() else np.float64)
        if self.names:
            shapes = [(entry["count"],) if "count" in entry else () for entry in entries]
            kinds = [np.int64 if entry["type"] == "int" else np.float64 for entry in entries]
            self.dtype = np.dtype(list(zip(self.names, kinds, shapes, strict=True)))
        self.passed_as_integer = self.integer & (self.dtype != np.float64)
        """Which numbers are handed over as integers: an array that also holds reals cannot do that."""

    def decode(self, genomes: NDArray[np.uint8]) -> NDArray[Any]:
        """A row of numbers for each of the `genomes`, or a record if the variables have names."""
        codes = from_gray(np.add.reduceat(genomes << self._places, self.starts, axis=1))
        layout = self.widths, self.lows, self.highs
        numbers = real_at(codes, *layout)
        if self.integer.any():
            integers = integer_at(codes[:, self.integer], *(column[self.integer] for column in layout))
            (numbers.view(np.int64) if self.passed_as_integer.any() else numbers)[:, self.integer] = integers
        decoded: NDArray[Any] = np.ascontiguousarray(numbers).view(self.dtype)
        return decoded[:, 0] if self.names else decoded

    def named(self, records: NDArray[Any]) -> list[dict[str, Any]]:
        """Turn `records` into dictionaries of Python's own numbers, with arrays for variables that have a `count`."""
        return [dict(zip(self.names, record, strict=True)) for record in records.tolist()]

    def values(self, genome: NDArray[np.uint8]) -> dict[str, Any] | list[float]:
        """The variables of one `genome`, as JSON values."""
        (decoded,) = self.decode(genome[None])
        if self.names:
            return {name: decoded[name].tolist() for name in self.names}
        return [int(x) if is_integer else x for x, is_integer in zip(decoded.tolist(), self.integer, strict=True)]

    def encode(self, values: Mapping[str, Any] | Sequence[float]) -> NDArray[np.uint8]:
        """The genome that comes nearest to these `values`."""
        if isinstance(values, Mapping) and (unknown := [str(key) for key in values if key not in self.names]):
            known = f"they are {', '.join(self.names)}" if self.names else "they have no names, so give a list"
            raise SettingError("demes.initial", values, f"there is no variable {unknown[0]}: {known}.")
        try:
            parts = [values[name] for name in self.names] if isinstance(values, Mapping) else values
            numbers = np.hstack(parts).astype(np.float64).reshape(len(self.widths))
        except (KeyError, TypeError, ValueError):
            raise SettingError("demes.initial", values, "expected a value for each variable.") from None
        if not np.all((self.lows <= numbers) & (numbers <= self.highs)):
            raise SettingError("demes.initial", values, "a value is outside its variable's bounds.")
        # Decoding never decreases with the code, so each bit in turn is kept if it does not overshoot.
        codes = np.zeros_like(self.widths)
        layout = (self.widths, self.lows, self.highs)
        halves = np.where(self.integer, 0.5, (self.highs - self.lows) / 2 / (2.0**self.widths - 1))
        integer_layout = [np.where(self.integer, column, 0) for column in layout]
        for bit in reversed(range(int(self.widths.max()))):
            raised = codes | (1 << bit) * (bit < self.widths)
            reached = np.where(self.integer, integer_at(raised, *integer_layout), real_at(raised, *layout))
            codes = np.where(reached <= numbers + halves, raised, codes)
        return np.asarray(np.repeat(codes ^ (codes >> 1), self.widths) >> self._places & 1, np.uint8)
