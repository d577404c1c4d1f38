"""Figures with a name and a caption, their common look, and saving them. Nothing here uses pyplot or a screen."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray

from skerry.errors import InputError
from skerry.outputs import PathLike, write_outputs

FORMATS = ("png", "svg", "pdf")
# Okabe and Ito's colours, which stay apart for colour-blind readers.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a5195", "#555555")
OBSERVED = PALETTE[0]
PREDICTED = PALETTE[1]
GREY = "#6b7280"
MARKERS = "osD^vPXh"
_MOST_MARKED = 40
_MOST_DRAWN = 2000
_LONGEST_LABEL = 48
_LEGEND_SHARE = 0.95
"""The share of a figure's width that its legend may take, since other formats set text a little wider."""
_LEGEND_ROW_INCHES = 0.22


def checked_format(name: str) -> str:
    """The extension that `name` stands for, such as "png" for ".PNG". Raises InputError if it is no figure format."""
    if (extension := name.lower().lstrip(".")) not in FORMATS:
        raise InputError(f'"{name}" is not a format for figures. Use png, svg or pdf.')
    return extension


@dataclass(frozen=True, eq=False)
class Chart:
    """A Matplotlib figure, and what a reader needs to know about it."""

    name: str
    """Its file's name, without the extension."""
    caption: str
    figure: Figure

    def render(self, format: str = "png") -> bytes:
        """The contents of the figure's file in `format`: png, svg or pdf."""
        format = checked_format(format)
        stream = io.BytesIO()
        # With no dates or random identifiers, the same figure is the same file.
        undated: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
        with matplotlib.rc_context({"svg.hashsalt": "skerry", "pdf.fonttype": 42}):
            self.figure.savefig(stream, format=format, dpi=150, metadata=undated.get(format))
        return stream.getvalue()

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the figure to a file.

        Args:
            path: The file. Its extension gives the format: .png, .svg or .pdf.
            overwrite: Whether an existing file may be replaced.
        """
        write_outputs({Path(path): self.render(Path(path).suffix)}, overwrite)

    def _repr_png_(self) -> bytes:
        return self.render()


class Charts(dict[str, Chart]):
    """Charts by name."""

    def files(self, folder: PathLike, format: str = "png") -> dict[Path, bytes]:
        """The contents of each chart's file in `format`, by its path in `folder`. Nothing is written."""
        format = checked_format(format)
        return {Path(folder) / f"{name}.{format}": chart.render(format) for name, chart in self.items()}

    def save(self, folder: PathLike, format: str = "png", *, overwrite: bool = False) -> None:
        """Write each figure to a file named after its chart.

        Args:
            folder: Where the files go.
            format: png, svg or pdf.
            overwrite: Whether existing files may be replaced.
        """
        write_outputs(self.files(folder, format), overwrite)


def panels(count: int = 1, columns: int = 4, *, height: float = 3.6, **sharing: Any) -> tuple[Figure, list[Axes]]:
    """A figure with a grid of panels.

    Args:
        count: The number of panels.
        columns: The most panels in a row.
        height: The height of a row, in inches.
        sharing: Options for `Figure.subplots`, such as `sharey`.
    """
    rows = -(-count // columns)
    columns = -(-count // rows)
    size = (6.0 if columns == 1 else 10.0, height * rows)
    figure = Figure(size, layout="constrained")
    cells = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for index in range(count, len(cells)):
        cells[index].remove()
        cells[index - columns].tick_params(labelbottom=True)
    for axes in cells[:count]:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#e5e7eb", linewidth=0.7)
        axes.set_axisbelow(True)
    return figure, cells[:count]


def label(axes: Axes, x: str = "", y: str = "", title: str = "", *, integer: bool = True) -> None:
    """Label one panel.

    Args:
        axes: The panel.
        x: The label of the horizontal axis.
        y: The label of the vertical axis.
        title: The text above the panel.
        integer: Whether the horizontal axis has ticks only at integers.
    """
    axes.set_xlabel(x, fontsize=11)
    axes.set_ylabel(y, fontsize=11)
    axes.set_title(title, loc="left", fontsize=11)
    if integer:
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))


def legend(figure: Figure, columns: int = 6, title: str | None = None) -> None:
    """Put one legend above all panels of `figure`, where it hides no data, with any `title`.

    It has up to so many `columns`, or as many as fit. The figure grows by the height of any further rows.
    """
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, names = axes.get_legend_handles_labels()
        entries |= dict(zip(names, handles, strict=True))
    for count in range(max(1, min(columns, len(entries))), 0, -1):
        rows = -(-len(entries) // count) or 1
        options: dict[str, Any] = {"ncols": -(-len(entries) // rows) or 1, "frameon": False, "title": title}
        drawn = figure.legend(entries.values(), list(entries), loc="outside upper center", **options)
        if count == 1 or drawn.get_window_extent().width <= _LEGEND_SHARE * figure.bbox.width:
            break
        drawn.remove()
    figure.set_figheight(figure.get_figheight() + _LEGEND_ROW_INCHES * (rows - 1 + bool(title)))


def literal(text: object, longest: int = _LONGEST_LABEL) -> str:
    """A user's `text`, cut to the `longest` that fits, and escaped so that Matplotlib does not read it as a formula."""
    full = str(text)
    half = longest // 2
    short = full if len(full) <= longest else f"{full[:half]}…{full[-half:]}"
    return short.replace("$", r"\$")


def thinned(count: int) -> slice:
    """A slice of evenly spaced entries out of `count`, no more than a figure can show."""
    return slice(0, count, -(-count // _MOST_DRAWN) or 1)


def draw_theory(axes: Axes, x: ArrayLike, y: ArrayLike, colour: Any = PREDICTED, name: str = "", **style: Any) -> None:
    """Draw a prediction as a line, or as a dash if it has only one point.

    Args:
        axes: The panel.
        x: The horizontal positions.
        y: The predicted values.
        colour: The line's colour.
        name: Its entry in the legend, if any.
        style: Further options for `Axes.plot`.
    """
    x, y = np.asarray(x), np.asarray(y)
    dash = {"marker": "_", "markersize": 24, "markeredgewidth": 2} if len(x) == 1 else {}
    axes.plot(x[thinned(len(x))], y[thinned(len(x))], color=colour, label=name, **{"linewidth": 1.8, **dash, **style})


def two_errors(value: ArrayLike, error: ArrayLike) -> NDArray[np.float64]:
    """Rows of values, lows and highs, for bars that reach twice the standard `error` on each side of `value`."""
    return np.asarray(value + np.outer([0, -2, 2], np.asarray(error)))


def draw_runs(
    axes: Axes, x: ArrayLike, intervals: ArrayLike, colour: Any = OBSERVED, name: str = "", **style: Any
) -> None:
    """Draw observed values as marks with error bars, or as a line in a band if there are many.

    Args:
        axes: The panel.
        x: The horizontal positions.
        intervals: Three rows: the values, and the low and high ends of their intervals.
        colour: The marks' colour.
        name: Their entry in the legend, if any.
        style: Further options for `Axes.errorbar`.
    """
    x = np.asarray(x)
    shown = thinned(len(x))
    x = x[shown]
    value, low, high = np.asarray(intervals)[:, shown]
    if len(x) > _MOST_MARKED:
        axes.plot(x, value, color=colour, label=name, linewidth=1, zorder=3)
        axes.fill_between(x, low, high, color=colour, alpha=0.25, linewidth=0)
    else:
        marks = {"marker": "o", "markersize": 4.5, "linestyle": "none", "elinewidth": 1, "capsize": 2, **style}
        axes.errorbar(x, value, np.abs([value - low, high - value]), color=colour, label=name, zorder=3, **marks)


def draw_histogram(axes: Axes, x: ArrayLike, observed: ArrayLike | None, predicted: ArrayLike) -> None:
    """Draw an observed distribution as bars, and the predicted one as a dash across each.

    Args:
        axes: The panel.
        x: The centres of the bins.
        observed: The runs' share in each bin. If None, the prediction is drawn as bars.
        predicted: The probability of each bin.
    """
    x = np.asarray(x)
    width = 0.8 * (np.diff(x).min() if len(x) > 1 else 1)
    if observed is None:
        axes.bar(x, predicted, width, color=PREDICTED, label="theory")
    else:
        axes.bar(x, observed, width, color=OBSERVED, alpha=0.55, label="runs")
        axes.hlines(predicted, x - width / 2, x + width / 2, color=PREDICTED, linewidth=2.2, label="theory")
