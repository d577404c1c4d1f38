"""The figures of an analysis: a line in a band for each point."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter
from numpy.typing import NDArray

from skerry.analysis.curves import Curves
from skerry.analysis.intervals import Estimates
from skerry.analysis.point import PointAnalysis
from skerry.analysis.result import Analysis
from skerry.records.point_summary import abridged
from skerry.report.chart import GREY, PALETTE, Chart, label, legend, literal, panels

_MOST_DRAWN = 12
_ENDED = "A run that has ended counts with its last value."
_BANDS = "Bands are 95% intervals."
_BY_GENERATION = {
    "generation_best": "best fitness",
    "generation_mean": "mean fitness",
    "generation_spread": "standard deviation of fitness",
    "diversity_within": "diversity within demes",
    "diversity_between": "diversity between demes",
    "takeover": "share of the best",
}


class PerformanceCharts:
    """The charts of the points of an `analysis` that share some `curves`. Of many points, the best are drawn."""

    def __init__(self, analysis: Analysis, curves: Curves) -> None:
        self._analysis = analysis
        self._curves = curves
        self._drawn = sorted(curves.group[:_MOST_DRAWN], key=lambda one: one.number)
        self._direction = " (lower is better)" * (curves.group[0].point.problem.goal == "min")

    def _draw(self, axes: Axes, one: PointAnalysis, x: NDArray[np.float64], estimates: Estimates) -> None:
        place = self._drawn.index(one)
        colour = PALETTE[place % len(PALETTE)]
        value, low, high = np.where(np.isfinite(estimates), estimates, np.nan)
        line = "-" if place < len(PALETTE) else "--"
        marker = "o" if np.count_nonzero(~np.isnan(value)) == 1 else ""
        axes.plot(x, value, color=colour, linestyle=line, marker=marker, label=literal(self._analysis.label(one)))
        # Many bands on top of each other must not hide the lines.
        axes.fill_between(x, low, high, color=colour, alpha=min(0.15, 0.5 / len(self._drawn)), linewidth=0)

    def _chart(self, name: str, caption: str, figure: Figure) -> Chart:
        legend(figure, title=literal(", ".join(["point", *self._analysis.named_keys]), 100))
        if len(self._drawn) < len(self._curves.group):
            caption += f" The best {len(self._drawn)} of {len(self._curves.group):,} points are drawn."
        return Chart(name, f"{caption} {_BANDS}", figure)

    def _fixed_budget(self) -> Chart:
        figure, (whole, end) = panels(2)
        budgets = self._curves.budgets
        late = budgets >= budgets[-1] / 10
        for one in self._drawn:
            estimates = self._curves.fixed_budget(one)
            self._draw(whole, one, budgets, estimates)
            self._draw(end, one, budgets[late], estimates[:, late])
        if (target := self._drawn[0].target) is not None:
            for axes in (whole, end):
                axes.axhline(target, color=GREY, linestyle=":", linewidth=1)
        whole.set_xscale("log")
        label(whole, "evaluations", "mean best so far" + self._direction, "From the start", integer=False)
        label(end, "evaluations", "", "After a tenth of the longest run", integer=False)
        end.locator_params(axis="x", nbins=5)
        return self._chart("fixed-budget", f"Fixed budget: the mean best so far. {_ENDED}", figure)

    def _fixed_target(self) -> Chart:
        figure, (time, rate) = panels(2)
        for one in self._drawn:
            for axes, estimates in zip((time, rate), self._curves.fixed_target(one), strict=True):
                self._draw(axes, one, self._curves.targets, estimates)
        if any(np.isfinite(line.get_ydata()).any() for line in time.lines):
            time.set_yscale("log")
        label(time, "target" + self._direction, "expected running time (evaluations)", integer=False)
        rate.set_ylim(-0.03, 1.03)
        label(rate, "target" + self._direction, "success rate", integer=False)
        return self._chart("fixed-target", "Fixed target: the evaluations per success, failed runs included.", figure)

    def _ecdf(self) -> Chart:
        figure, (of_all, of_last) = panels(2, sharey=True)
        targets = self._curves.targets
        for one in self._drawn:
            for axes, estimates in zip((of_all, of_last), self._curves.ecdf(one), strict=True):
                self._draw(axes, one, self._curves.budgets, estimates)
                axes.set_xscale("log")
        first, last = (abridged(float(f"{target:.6g}")) for target in targets[[0, -1]])
        label(of_all, "evaluations", "share reached", f"{len(targets)} targets from {first} to {last}", integer=False)
        label(of_last, "evaluations", "", f"The target {last}", integer=False)
        hits = [line.get_xdata()[np.asarray(line.get_ydata()) > 0] for line in of_last.lines]  # type: ignore[index]
        if len(begun := np.concatenate(hits)):
            of_last.set_xlim(begun.min() / 2, self._curves.budgets[-1] * 1.2)
            of_last.xaxis.set_minor_formatter(NullFormatter())
            if 50 * begun.min() > self._curves.budgets[-1]:  # Powers of ten alone would be too few.
                of_last.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
                of_last.xaxis.set_major_formatter(EngFormatter(sep=""))
        return self._chart("ecdf", "ECDFs: the share of all pairs of a run and a target that are reached.", figure)

    def _generations(self, recorded: Sequence[PointAnalysis]) -> Chart:
        figure, cells = panels(len(_BY_GENERATION), 3, height=3)
        for axes, (name, title) in zip(cells, _BY_GENERATION.items(), strict=True):
            for one in recorded:
                assert one.generations is not None
                self._draw(axes, one, one.generations["generation_number"], one.generations[name])
            label(axes, "generation", title)
        return self._chart("generations", f"Means over the runs, by generation. {_ENDED}", figure)

    def __iter__(self) -> Iterator[Chart]:
        yield self._fixed_budget()
        yield self._fixed_target()
        yield self._ecdf()
        if recorded := [one for one in self._drawn if one.generations]:
            yield self._generations(recorded)
