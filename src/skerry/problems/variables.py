"""Reals, integers and choices: between a genome, its numbers, and the values that a user's function is given."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from skerry.encodings.ranges import CHOICE, INTEGER, REAL, Ranges
from skerry.errors import SettingError
from skerry.experiment.problem_keys import MOST_BITS, MOST_VARIABLES
from skerry.problems.gray_code import GrayCode
from skerry.problems.variable_tables import refusal, variable_tables


def _range_of(entry: Mapping[str, Any]) -> dict[str, Any]:
    count = entry.get("count", 1)
    if "choices" in entry:
        return {"type": "choice", "low": 0, "high": len(entry["choices"]) - 1, "log": False, "count": count}
    return {name: entry[name] for name in ("type", "low", "high")} | {"log": entry.get("log", False), "count": count}


def _as_array(choices: Sequence[Any]) -> NDArray[Any]:
    """Choices in the plainest array that holds them all as they are."""
    types = set(map(type, choices))
    is_usual = types <= {int, float} or types in ({bool}, {str})
    return np.array(choices) if is_usual else np.fromiter(choices, object, len(choices))


def _dtype_of(entry: Mapping[str, Any]) -> np.dtype[Any]:
    if "choices" in entry:
        return _as_array(entry["choices"]).dtype
    return np.dtype(np.int64 if entry["type"] == "int" else np.float64)


class Variables:
    """The variables that are `given` as `problem.variables`. They are Gray-coded if any has `bits`.

    A genome's numbers are a real for each variable, or so many as its `count`. That of a choice is its index.
    """

    def __init__(self, given: Any) -> None:
        self.entries = entries = variable_tables(given)
        self.tables = [_range_of(entry) for entry in entries]
        counts = [table["count"] for table in self.tables]
        self.code: GrayCode | None = None
        self.bits = sum(count * entry.get("bits", 64) for count, entry in zip(counts, entries, strict=True))
        if "bits" in entries[0] and self.bits > MOST_BITS:
            raise refusal(given, f"these take {self.bits:,} bits, and the limit is {MOST_BITS:,}.")
        if "bits" not in entries[0] and sum(counts) > MOST_VARIABLES:
            raise refusal(given, f"these are {sum(counts):,} numbers, and the limit is {MOST_VARIABLES:,}.")
        self.ranges = Ranges(self.tables)
        if "bits" in entries[0]:
            self.code = GrayCode(self.ranges, np.repeat([entry["bits"] for entry in entries], counts))
        ends = np.cumsum(counts).tolist()
        self._columns = [slice(end - count, end) for end, count in zip(ends, counts, strict=True)]
        self._choices = {i: _as_array(entry["choices"]) for i, entry in enumerate(entries) if "choices" in entry}
        choices = [entry.get("choices", []) for entry in entries]
        self.all_choices = np.fromiter(itertools.chain(*choices), object)
        """Those of one variable after another, just as they were given."""
        self.first_choices = np.repeat(np.cumsum([0, *map(len, choices)])[:-1], counts)
        """For each number, where its variable's begin in `all_choices`."""
        self._first_numbers = np.array([columns.start for columns in self._columns])
        self._counted = [i for i, entry in enumerate(entries) if "count" in entry]
        self._discrete = [
            (i, entries[i].get("choices")) for i, table in enumerate(self.tables) if table["type"] != "real"
        ]
        self.names = [entry["name"] for entry in entries if entry.get("name")]
        dtypes = [_dtype_of(entry) for entry in entries]
        self.are_numeric = all(dtype.kind in "if" for dtype in dtypes)
        self.dtype: np.dtype[Any] = np.result_type(*set(dtypes)) if self.are_numeric else np.dtype(object)
        """Of the array that a function is given."""
        if self.names:
            shapes = [(entry["count"],) if "count" in entry else () for entry in entries]
            self.dtype = np.dtype(list(zip(self.names, dtypes, shapes, strict=True)))
        self.passed_as_integer = np.repeat([dtype.kind == "i" for dtype in dtypes], counts) & (self.dtype != np.float64)
        """Which numbers are handed over as integers: an array that also holds reals cannot do that."""

    @property
    def has_choices(self) -> bool:
        return bool(self._choices)

    @property
    def are_plain(self) -> bool:
        """Whether a function is given just the genome's numbers, with no names, choices or Gray code."""
        return not (self.code or self.names or self._choices)

    def _numbers(self, genomes: NDArray[Any]) -> NDArray[np.float64]:
        return self.code.decode(genomes) if self.code else genomes

    def _array_of(self, variable: int, numbers: NDArray[np.float64]) -> NDArray[Any]:
        """A new array of one variable's values, with a row for each row of numbers."""
        own: NDArray[Any] = numbers[:, self._columns[variable]]
        own = own.astype(np.float64 if self.tables[variable]["type"] == "real" else np.int64, order="C")
        return self._choices[variable][own] if variable in self._choices else own

    def _rows(self, numbers: NDArray[np.float64], dtype: DTypeLike) -> Any:
        """A row of values for each row of numbers. As objects they are Python's own, or choices as given."""
        types = self.ranges.types
        values = numbers.astype(dtype, order="C")
        if (is_integer := types == INTEGER).any():
            values[:, is_integer] = numbers[:, is_integer].astype(np.int64)
        if self._choices:
            is_choice = types == CHOICE
            indices = self.first_choices[is_choice] + numbers[:, is_choice].astype(np.int64)
            values[:, is_choice] = self.all_choices[indices]
        return values

    def decode(self, genomes: NDArray[Any]) -> NDArray[Any]:
        """A new array with a row of values for each of the `genomes`, or a record if the variables have names."""
        numbers = self._numbers(genomes)
        if not (self.names or self._choices):
            return numbers.astype(self.dtype, order="C")
        if not self.names:
            return np.asarray(self._rows(numbers, self.dtype))
        records = np.empty(len(numbers), self.dtype)
        for variable, name in enumerate(self.names):
            records[name] = self._array_of(variable, numbers).reshape(records[name].shape)
        return records

    def named(self, genomes: NDArray[Any]) -> list[dict[str, Any]]:
        """A dictionary of Python's own values for each of the `genomes`, with arrays for variables with a `count`."""
        numbers = self._numbers(genomes)
        rows = numbers.take(self._first_numbers, 1).tolist()
        for row in rows:  # A generation may have only a few genomes, for which NumPy would be much slower.
            for variable, choices in self._discrete:
                row[variable] = int(row[variable]) if choices is None else choices[int(row[variable])]
        for variable in self._counted:
            for row, array in zip(rows, self._array_of(variable, numbers), strict=True):
                row[variable] = array
        return [dict(zip(self.names, row, strict=True)) for row in rows]

    def values(self, genome: NDArray[Any]) -> dict[str, Any] | list[Any]:
        """The variables of one `genome`, as Python's own values."""
        values: list[Any] = self._rows(self._numbers(genome[None]), object)[0].tolist()
        if not self.names:
            return values
        pairs = zip(self.entries, self._columns, strict=True)
        return {entry["name"]: values[columns if "count" in entry else columns.start] for entry, columns in pairs}

    def _flattened(self, values: Any) -> list[Any]:
        """One value for each number. They may come by name, by variable, or flat already."""
        if isinstance(values, Mapping):
            values = [values[name] for name in self.names]
        if len(values) != len(self.entries):
            return [each for value in values for each in (value if np.ndim(value) else [value])]
        pairs = zip(self.entries, values, strict=True)
        return [each for entry, value in pairs for each in (value if "count" in entry and np.ndim(value) else [value])]

    def encode(self, values: Mapping[str, Any] | Sequence[Any]) -> NDArray[Any]:
        """The genome of these `values`, or the nearest if it is Gray-coded. Integers are rounded."""

        def refused(complaint: str) -> SettingError:
            return SettingError("demes.initial", values, complaint)

        if isinstance(values, Mapping) and (unknown := [str(key) for key in values if key not in self.names]):
            known = f"they are {', '.join(self.names)}" if self.names else "they have no names, so give a list"
            raise refused(f"there is no variable {unknown[0]}: {known}.")
        try:
            flat = self._flattened(values)
            for i in self._choices:
                flat[self._columns[i]] = [_index_of(value, self.entries[i]) for value in flat[self._columns[i]]]
            numbers = np.array(flat, np.float64).reshape(len(self.ranges.types))
        except SettingError:
            raise
        except (KeyError, TypeError, ValueError):
            raise refused("expected a value for each variable.") from None
        if not np.all((self.ranges.lows <= numbers) & (numbers <= self.ranges.highs)):
            raise refused("a value is outside its variable's bounds.")
        if self.code:
            return self.code.encode(numbers)
        return np.where(self.ranges.types == REAL, numbers, np.rint(numbers)) + 0.0


def _index_of(value: Any, entry: Mapping[str, Any]) -> int:
    choices = entry["choices"]
    if equal := [index for index, each in enumerate(choices) if each is value or np.array_equal(each, value)]:
        # 1, 1.0 and True are equal, but may be different choices.
        return min(equal, key=lambda index: type(choices[index]) is not type(value))
    raise SettingError("demes.initial", value, f"that is not among the choices {entry['choices']!r:.200}.")
