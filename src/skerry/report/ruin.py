"""Figures of one point under the gambler's ruin."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from skerry.checker.ruin.response import Response
from skerry.checker.ruin.result import RuinComparison
from skerry.display import representative_epochs
from skerry.report.chart import (
    GREY,
    PALETTE,
    PREDICTED,
    Chart,
    draw_histogram,
    draw_runs,
    draw_theory,
    label,
    legend,
    panels,
)
from skerry.theory.ruin import RuinPrediction, success

_MOST_BARS = 40
_MOST_SIZES = 4


def _quality(compared: RuinComparison) -> Chart:
    figure, (curve, gap) = panels(2)
    epochs = np.arange(len(compared.predicted_quality)) + 1
    draw_theory(curve, epochs, compared.predicted_quality, name="theory")
    draw_runs(curve, epochs, compared.quality.rows, name="runs")
    curve.set_ylim(0, 1.03)
    label(curve, "epoch", "quality", "Fraction of correct blocks")
    if compared.tolerance is not None:
        gap.axhspan(-compared.tolerance, compared.tolerance, color=PALETTE[2], alpha=0.12, lw=0, label="tolerance")
    gap.axhline(0, color=PREDICTED, linewidth=1.8)
    draw_runs(gap, epochs, compared.gap.rows)
    label(gap, "epoch", "gap in quality", "Observed minus predicted")
    legend(figure)
    caption = (
        f"Quality after each epoch. The probability that any of the intervals misses is at most {compared.alpha:.2g}."
    )
    return Chart("quality", caption, figure)


def _distribution(predicted: NDArray[np.float64], observed: NDArray[np.float64] | None = None) -> Chart:
    epochs = representative_epochs(len(predicted))
    outcomes = predicted.shape[1]
    figure, cells = panels(len(epochs), height=3.2, sharey=outcomes <= _MOST_BARS)
    for axes, epoch in zip(cells, epochs, strict=True):
        both = np.array([predicted[epoch], (predicted if observed is None else observed)[epoch]])
        first, last = 0, outcomes - 1
        if outcomes > _MOST_BARS:  # Among thousands of demes, all that happens is within a narrow range.
            first, last = np.flatnonzero(both.max(axis=0) > 1e-4 * both.max())[[0, -1]]
        width = (last - first) // _MOST_BARS + 1
        starts = np.arange(first, last + 1, width)
        theory, runs = np.add.reduceat(both, starts, axis=1)
        draw_histogram(axes, starts + (width - 1) / 2, None if observed is None else runs, theory)
        label(axes, "correct demes", "share of blocks" * (epoch == 0), f"Epoch {epoch + 1:,}")
    legend(figure)
    caption = "How many demes have a block correct at the end of an epoch."
    return Chart("correct-demes", caption + " A bar may cover several counts." * (outcomes > _MOST_BARS), figure)


def _draw_response(axes: Axes, response: Response, p: float) -> int:
    """Draw the deme sizes with the most trials, and return how many are left out."""
    sizes, group = np.unique(response.size, return_inverse=True)
    shown = np.sort(sizes[np.argsort(-np.bincount(group, response.trials), kind="stable")[:_MOST_SIZES]])
    for size, colour in zip(shown, PALETTE, strict=False):
        copies = np.linspace(0, size, 200)
        rows = np.flatnonzero(response.size == size)
        rows = rows[np.argsort(response.copies[rows])]
        alone = len(shown) == 1
        draw_theory(axes, copies, success(copies, size, p), PREDICTED if alone else colour, "equation 2" * alone)
        name = "runs" if alone else f"demes of {size:,}"
        draw_runs(axes, response.copies[rows], response.measured.rows[:, rows], colour, name)
    label(axes, "correct copies after migration", "probability of success", "Success of one deme")
    return len(sizes) - len(shown)


def _response(compared: RuinComparison, response: Response) -> Chart:
    figure, cells = panels(2 if compared.dependence else 1)
    assert compared.point.p is not None
    left_out = _draw_response(cells[0], response, compared.point.p)
    caption = (
        "The probability that a deme converges to the correct block, by its starting copies. The line is equation 2."
    )
    caption += f" {left_out:,} rarer deme sizes are only in the table." * bool(left_out)
    if dependence := compared.dependence:
        cells[1].axhline(0, color=PREDICTED, linewidth=1.8)
        draw_runs(cells[1], dependence.epochs, dependence.correlation.rows)
        label(cells[1], "epoch", "correlation", "Dependence between neighbours")
        caption += " The model also takes neighbours' outcomes to be uncorrelated, given their starting copies."
    legend(figure, 4)
    return Chart("response", caption, figure)


def comparison_charts(compared: RuinComparison) -> Iterator[Chart]:
    """The figures of a point that was `compared` with the gambler's ruin."""
    yield _quality(compared)
    yield _distribution(compared.predicted_correct_demes, compared.correct_demes)
    if compared.response:
        yield _response(compared, compared.response)


def prediction_charts(predicted: RuinPrediction) -> Iterator[Chart]:
    """The figures of what the gambler's ruin `predicted` for a point."""
    figure, (axes,) = panels()
    draw_theory(axes, np.arange(len(predicted.quality)) + 1, predicted.quality, name="theory")
    if predicted.long_run is not None:
        axes.axhline(predicted.long_run, color=GREY, linestyle="--", linewidth=1, label="long run")
    axes.set_ylim(0, 1.03)
    label(axes, "epoch", "quality")
    legend(figure)
    yield Chart("quality", "The predicted fraction of correct blocks after each epoch.", figure)
    yield _distribution(predicted.correct_demes)
