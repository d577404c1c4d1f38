"""How results present themselves: one description serves the terminal, notebooks, CSV and JSON."""

from __future__ import annotations

import csv
import html
import io
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

MOST_EPOCHS_LISTED = 20
_FORMULA_STARTS = tuple("=+-@\t\r")


def _as_integers(column: Sequence[Any]) -> Sequence[Any]:
    present = [value for value in column if value is not None]
    if all(isinstance(value, float) and value.is_integer() for value in present):
        return [value if value is None else int(value) for value in column]
    return column


@dataclass(frozen=True)
class Table:
    """Rows of text, numbers and None (a value that does not exist)."""

    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[Any]]
    digits: int = 4
    """Decimal places shown. CSV keeps them all."""

    def cell(self, value: Any) -> str:
        """A `value` as the table shows it."""
        if value is None:
            return "-"
        if isinstance(value, float | np.floating):
            tiny = 0 < abs(float(value)) < 10.0**-self.digits
            return f"{value:.1e}" if tiny else f"{value:.{self.digits}f}"
        is_count = isinstance(value, int | np.integer) and not isinstance(value, bool)
        return f"{value:,}" if is_count else str(value)

    def _shown_rows(self) -> Iterable[Sequence[str]]:
        """The cells as text. A column of integers that are held as reals, such as tour lengths, gets no decimals."""
        columns = [_as_integers(column) for column in zip(*self.rows, strict=True)]
        return [list(map(self.cell, row)) for row in zip(*columns, strict=True)]

    def to_html(self) -> str:
        def row(tag: str, cells: Iterable[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        body = "".join(row("td", cells) for cells in self._shown_rows())
        caption = f"<caption>{html.escape(self.title)}</caption>"
        return f"<table>{caption}<thead>{row('th', self.headers)}</thead><tbody>{body}</tbody></table>"

    def to_csv(self) -> str:
        stream = io.StringIO()
        write_csv(stream, [self.headers, *self.rows])
        return stream.getvalue()

    def __rich__(self) -> RichTable:
        table = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for column, header in enumerate(self.headers):
            words = any(isinstance(row[column], str) for row in self.rows)
            table.add_column(Text(header), justify="left" if words else "right", overflow="fold")
        for row in self._shown_rows():
            table.add_row(*map(Text, row))
        return table


def counted(count: int, noun: str) -> str:
    """A `count` of a `noun` whose plural takes an s, as in "1,200 epochs"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed_briefly(noun: str, numbers: Sequence[int], most: int = 12) -> str:
    """Some `numbers` of a `noun`, as in "points 1, 2 and 5". At `most` so many are named."""
    *others, last = list(map(str, numbers[:most])) + [f"{len(numbers) - most:,} more"] * (len(numbers) > most)
    return f"{noun}s {', '.join(others)} and {last}" if others else f"{noun} {last}"


def column_table(title: str, columns: Mapping[str, Iterable[Any]]) -> Table:
    """A table with this `title`, whose `columns` map each header to its values."""
    return Table(title, list(columns), list(zip(*columns.values(), strict=True)))


def representative_epochs(count: int, most: int = 4) -> list[int]:
    """The indices of at `most` so many out of `count` epochs to show. They are densest early, where most changes."""
    if count <= most:
        return list(range(count))
    return [max(i, round(place) - 1) for i, place in enumerate(np.geomspace(1, count, most).tolist())]


def epoch_table(title: str, columns: Mapping[str, NDArray[Any] | None]) -> Table:
    """A table with this `title` of `columns` by epoch, thinned out so that it stays readable with thousands.

    A column that is None is left out.
    """
    arrays = {name: column for name, column in columns.items() if column is not None}
    shown = representative_epochs(len(next(iter(arrays.values()))), MOST_EPOCHS_LISTED)
    return column_table(title, {"epoch": np.add(shown, 1)} | {name: array[shown] for name, array in arrays.items()})


def write_csv(stream: Any, rows: Iterable[Sequence[Any]]) -> None:
    """Write `rows` to a text `stream` as CSV that is safe to open in a spreadsheet."""

    # A spreadsheet would run text that starts like a formula.
    csv.writer(stream, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell for cell in row]
        for row in rows
    )


def cell_of(setting: Any) -> Any:
    """A `setting` as one cell of a table: a list or a table becomes JSON."""
    return json.dumps(setting) if isinstance(setting, list | dict) else setting


def without_nan(values: NDArray[Any]) -> NDArray[Any]:
    """Some `values` with None for each NaN, as a table takes them."""
    cells = values.astype(object)
    cells[np.isnan(values)] = None
    return cells


def json_values(value: Any) -> Any:
    """Convert a nested `value` for JSON: NumPy values become plain ones, and what is not finite becomes None."""
    if isinstance(value, Mapping):
        return {key: json_values(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [json_values(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def point_title(index: int, settings: Mapping[str, Any], swept: Sequence[str]) -> str:
    """Name the sweep point with this `index` by the values that its `settings` have for the `swept` keys."""
    return ", ".join([f"Point {index}", *(f"{key} = {settings[key]}" for key in swept if key in settings)])


class Result(ABC):
    """What a command returns. It prints itself, and shows itself in a notebook."""

    @abstractmethod
    def sections(self) -> Iterable[str | Table]:
        """Paragraphs and tables, in reading order."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """What `--json` prints, before `json_values` has made it plain."""

    def __str__(self) -> str:
        stream = io.StringIO()
        console = Console(file=stream, width=160, color_system=None, force_jupyter=False)
        for section in self.sections():
            if isinstance(section, Table):
                stream.write(section.title + "\n")
                console.print(section)
            else:
                stream.write(section + "\n")
            stream.write("\n")
        return "\n".join(line.rstrip() for line in stream.getvalue().rstrip().splitlines())

    def _repr_html_(self) -> str:
        return "".join(
            section.to_html() if isinstance(section, Table) else f"<p>{html.escape(section)}</p>"
            for section in self.sections()
        )
