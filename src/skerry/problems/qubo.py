"""Quadratic unconstrained binary optimisation, from the files of the Biq Mac library and of the OR-Library."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.errors import SettingError
from skerry.experiment.problem_keys import MOST_BITS
from skerry.problems.arrays import BLOCK, GrowingArray, compacted
from skerry.problems.instance_file import InstanceFile
from skerry.problems.instance_numbers import EXACT, InstanceNumbers, NumberReader, decimal_scale
from skerry.problems.sum_of_terms import SumOfTerms
from skerry.problems.terms import Terms

MOST_ENTRIES = 20_000_000
_LAYOUT = (
    "A Biq Mac file has a line `variables entries`, then `i j q` for each entry of one triangle, counted from 1; or a "
    "line `variables`, then the whole matrix. An OR-Library file has a line with the number of instances, then each "
    "in the first layout."
)
# Both libraries have Beasley's bqp and Glover's gka instances, with opposite signs. Biq Mac's names end in .sparse.
_OR_LIBRARY_NAME = re.compile(r"(?!.*\.sparse).*(bqp|gka)", re.IGNORECASE)
_BYTES_PER_ENTRY = 72
"""What loading takes for a while besides the terms: the entries as they were read, and their sorted copies."""

Entries = tuple[int, NDArray[np.int64], NDArray[np.float64]]
"""The number of variables n, the sorted places i n + j of the entries with i <= j, and their values."""


def _line_lengths(reader: NumberReader) -> list[int]:
    """How many numbers each of the next few lines has."""
    return np.unique(reader.peek(BLOCK).lines, return_counts=True)[1][:4].tolist()  # type: ignore[no-any-return]


def _sparse_rows(reader: NumberReader) -> tuple[int, Iterator[InstanceNumbers]]:
    variables = reader.integer("the number of variables", 1, MOST_BITS)
    return variables, reader.rows(reader.integer("the number of entries", 1, MOST_ENTRIES), 3, "entry line")


def _sparse(reader: NumberReader) -> Entries:
    variables, blocks = _sparse_rows(reader)
    listed = GrowingArray(np.int64)
    values = GrowingArray(np.float64)
    lines = GrowingArray(np.int32)
    for rows in blocks:
        ends = rows[:, :2].integers("a variable", 1, variables) - 1
        listed.extend(ends.min(axis=1) * variables + ends.max(axis=1))
        values.extend(rows[:, 2].reals("an entry", signed=True))
        lines.extend(rows.lines[:, 0])
    places = listed.finish()
    order = np.argsort(places, kind="stable")
    places = places[order]
    # Adding the two up, or keeping one, would each be wrong for some files.
    if len(repeats := np.flatnonzero(places[1:] == places[:-1])):
        first, second = lines.finish()[order[repeats[0] : repeats[0] + 2]].tolist()
        complaint = f"line {first} has this entry already. List one triangle: `i j q` stands for `j i q` too."
        raise reader.file.error(second, complaint)
    return variables, places, values.finish()[order]


def _dense(reader: NumberReader) -> Entries:
    variables = reader.integer("the number of variables", 1, int(MOST_ENTRIES**0.5))
    values = GrowingArray(np.float64)
    lines: list[int] = []
    for rows in reader.rows(variables, variables, "row"):
        values.extend(rows.reals("an entry", signed=True))
        lines += rows.lines[:, 0].tolist()
    matrix = values.finish().reshape(variables, variables)
    if len(unequal := np.argwhere(matrix != matrix.T)):
        i, j = unequal[0].tolist()
        complaint = f"the matrix must be symmetric, but entry {i + 1}, {j + 1} differs from entry {j + 1}, {i + 1}."
        raise reader.file.error(lines[i], complaint)
    places = np.flatnonzero(np.triu(matrix))
    return variables, places, matrix.ravel()[places]


def _one_of_several(reader: NumberReader, number: int | None) -> Entries:
    """The others are read too, so that a file that is cut short or miscounted is noticed."""
    count = reader.integer("the number of instances", 1, MOST_ENTRIES)
    reader.file.check_choice(number, count)
    for each in range(1, count + 1):
        if not reader.peek(1):
            raise reader.cut_short(each - 1, count, "instance")
        if _line_lengths(reader)[0] != 2:
            raise reader.peek(1).error_at(0, f"instance {each:,} must begin with a line `variables entries`.")
        if each == (number or 1):
            entries = _sparse(reader)
        else:
            for _ in _sparse_rows(reader)[1]:
                pass
    return entries


def _quadratic_terms(file: InstanceFile, entries: Entries) -> Terms:
    """They do not depend on the file's layout or order, nor on any zeros that it lists."""
    variables, places, values = entries
    places = places[values != 0] if values.any() else np.zeros(1, np.int64)
    values = values[values != 0] if values.any() else np.zeros(1)
    ends = np.stack(np.divmod(places, variables), axis=1).astype(np.int32)
    is_pair = ends[:, 0] != ends[:, 1]
    values[is_pair] *= 2
    if np.abs(values).sum() >= EXACT:
        raise file.error(1, "the entries must add up to less than 2^53, whatever their signs.")
    scale = decimal_scale(values)
    literals = 2 * ends[np.stack([np.ones_like(is_pair), is_pair], axis=1)]
    return Terms(literals, compacted(1 + is_pair.astype(np.int32)), np.round(values * scale) + 0.0, scale=scale)


def _default_goal(file: InstanceFile, *, is_or_library: bool, is_sparse: bool) -> str:
    """An instance cut out of an OR-Library file has Biq Mac's layout, so only its name can give it away."""
    if is_sparse and _OR_LIBRARY_NAME.match(file.path.name):
        complaint = (
            f"is missing, and {file.path} could be from either of two libraries. "
            'Give "max" if it was cut out of an OR-Library file, or "min" if it is from Biq Mac.'
        )
        raise SettingError("problem.goal", None, complaint)
    return "max" if is_or_library else "min"


def qubo(settings: Mapping[str, Any], folder: Path) -> SumOfTerms:
    """x'Qx for a symmetric Q. Unless a goal is given, it is maximised in the OR-Library's files, and else minimised.

    `settings` are the `problem.*` ones, and their file is relative to `folder`.
    """
    file = InstanceFile(settings, folder, _LAYOUT)
    reader = NumberReader(file, map(file.tidied, file.chunks()))
    number = settings.get("problem.instance")
    lengths = _line_lengths(reader)
    if lengths[0] > 2:
        raise reader.peek(1).error_at(0, f"the first line has {lengths[0]:,} numbers instead of 1 or 2.")
    # A matrix of two variables begins as the OR-Library's files do, but goes on with another line of two.
    is_or_library = lengths[:2] == [1, 2] and lengths != [1, 2, 2]
    is_sparse = lengths[0] == 2
    if is_or_library:
        entries = _one_of_several(reader, number)
    else:
        file.check_choice(number, 1)
        entries = _sparse(reader) if is_sparse else _dense(reader)
    if rest := reader.peek(1):
        raise rest.error_at(0, "the file goes on after all that it declares.")
    terms = _quadratic_terms(file, entries)
    variables = entries[0]
    matrix_bytes = 0 if is_or_library or is_sparse else 17 * variables**2
    goal = settings["problem.goal"] or _default_goal(file, is_or_library=is_or_library, is_sparse=is_sparse)
    return SumOfTerms(
        {**settings, "problem.goal": goal},
        variables,
        terms,
        negative=bool(terms.tables.min() < 0),
        loading_bytes=file.reading_bytes + max(matrix_bytes, _BYTES_PER_ENTRY * len(entries[1])),
        source_hash=file.sha256(),
    )
