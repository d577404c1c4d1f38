"""Figures of a whole sweep against theory."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.checker.comparison import Comparison
from skerry.checker.outcome import Verdict
from skerry.checker.populations.result import ExactComparison
from skerry.checker.ruin.result import RuinComparison
from skerry.checker.verdict import PointComparison
from skerry.display import representative_epochs
from skerry.report.chart import GREY, PALETTE, Chart, draw_runs, draw_theory, label, legend, literal, panels
from skerry.report.exact import mean_fitness_bounds

_MOST_PANELS = 12
_MARKS = {
    Verdict.AGREES: {"color": PALETTE[0], "marker": "o"},
    Verdict.INCONCLUSIVE: {"color": PALETTE[4], "marker": "s"},
    Verdict.DISAGREES: {"color": PALETTE[1], "marker": "X"},
}


@dataclass(frozen=True, eq=False)
class _Curve:
    """A point's main measure, by epoch."""

    index: int
    compared: PointComparison
    measure: str
    observed: NDArray[np.float64]
    """Rows of values, lows and highs."""
    predicted: NDArray[np.float64]

    def named(self, keys: Sequence[str]) -> str:
        settings = self.compared.point.settings
        return "\n".join(literal(f"{key} = {settings[key]}") for key in keys if key in settings)


def _curves(comparison: Comparison) -> Iterator[_Curve]:
    for index, one in enumerate(comparison.points):
        if isinstance(one, RuinComparison):
            yield _Curve(index, one, "quality", one.quality.rows, one.predicted_quality)
        elif isinstance(one, ExactComparison) and (found := one.by_epoch):
            yield _Curve(index, one, "mean fitness", mean_fitness_bounds(found), found.predicted_mean_fitness)


def _grouped(curves: Sequence[_Curve], keys: Sequence[str]) -> list[list[_Curve]]:
    """The curves in groups, within which the settings named in `keys` are equal."""
    groups = defaultdict(list)
    for curve in curves:
        groups[repr([curve.compared.point.settings.get(key) for key in keys])].append(curve)
    return list(groups.values())


def _along_a_key(curves: Sequence[_Curve], swept: Sequence[str]) -> Chart | None:
    """The measure plotted against one numeric setting, with a panel for each combination of the others.

    The setting is the one that needs the fewest panels. None if no setting is suitable.
    """
    options = []
    for key in swept:
        values = [curve.compared.point.settings.get(key) for curve in curves]
        if key != "seed" and all(type(value) in (int, float) for value in values):
            # Settings that go together with this one, as in a sweep's cases, need no panels of their own.
            steps = len(set(values))
            free = [other for other in swept if len(_grouped(curves, [key, other])) > steps]
            groups = _grouped(curves, free)
            if steps > 2 and len(groups) <= min(_MOST_PANELS, len(curves) // 2):
                options.append((key, free, groups))
    if not options:
        return None
    key, free, groups = min(options, key=lambda option: len(option[2]))
    figure, cells = panels(len(groups), 3, sharey=True)
    epochs = representative_epochs(min(len(curve.predicted) for curve in curves))
    for axes, group in zip(cells, groups, strict=True):
        group.sort(key=lambda curve: curve.compared.point.settings[key])
        x = [curve.compared.point.settings[key] for curve in group]
        for epoch, colour in zip(epochs, PALETTE, strict=False):
            draw_theory(axes, x, [curve.predicted[epoch] for curve in group], colour, f"epoch {epoch + 1:,}")
            draw_runs(axes, x, np.transpose([curve.observed[:, epoch] for curve in group]), colour)
        label(axes, key, group[0].measure * (axes is cells[0]), group[0].named(free), integer=isinstance(x[0], int))
    legend(figure)
    varied = [other for other in swept if other not in (key, *free) and len(_grouped(curves, [other])) > 1]
    tied = "".join(f"; {other} changes with it" for other in varied)
    return Chart("sweep", f"Theory as lines, and runs as marks or bands with intervals, against {key}{tied}.", figure)


def _by_point(curves: Sequence[_Curve], swept: Sequence[str]) -> Chart:
    figure, cells = panels(len(curves), 3, height=2.8, sharey=True)
    for axes, curve in zip(cells, curves, strict=True):
        epochs = np.arange(len(curve.predicted)) + 1
        draw_theory(axes, epochs, curve.predicted, name="theory")
        draw_runs(axes, epochs, curve.observed, name="runs")
        label(axes, "epoch", curve.measure * (axes is cells[0]))
        axes.set_title(
            f"Point {curve.index}: {curve.compared.model_verdict}\n{curve.named(swept)}", loc="left", fontsize=9
        )
    legend(figure)
    return Chart("points", "Each point, epoch by epoch.", figure)


def _gaps(curves: Sequence[_Curve]) -> Chart:
    figure, (parity, along) = panels(2)
    parity.axline((curves[0].predicted[0],) * 2, slope=1, color=GREY, linewidth=1)
    along.axhline(0, color=GREY, linewidth=1)
    for verdict, mark in _MARKS.items():
        rows = [
            (curve.index, curve.predicted[epoch], curve.observed[0, epoch])
            for curve in curves
            if curve.compared.model_verdict is verdict
            for epoch in [np.argmax(np.abs(curve.observed[0] - curve.predicted))]
        ]
        if rows:
            index, predicted, observed = np.transpose(rows)
            style: dict[str, Any] = {
                **mark,
                "linestyle": "none",
                "markersize": 6 if len(curves) < 100 else 3,
                "alpha": 0.8,
            }
            parity.plot(predicted, observed, label=verdict, **style)
            along.plot(index, observed - predicted, **style)
    label(parity, f"predicted {curves[0].measure}", f"observed {curves[0].measure}", integer=False)
    label(along, "point", "observed minus predicted")
    legend(figure)
    return Chart("gaps", "Each point at the epoch of its largest gap.", figure)


def sweep_charts(comparison: Comparison) -> Iterator[Chart]:
    """The overview charts of `comparison`. Each measure has its own, since a sweep may span both models."""
    everything = list(_curves(comparison))
    for measure in dict.fromkeys(curve.measure for curve in everything):
        curves = [curve for curve in everything if curve.measure == measure]
        overview = _along_a_key(curves, comparison.swept)
        if overview is None and len(curves) <= _MOST_PANELS:
            overview = _by_point(curves, comparison.swept)
        for chart in filter(None, [overview, _gaps(curves)]):
            yield replace(chart, name=f"{measure.replace(' ', '-')}-{chart.name}")
