"""A deme of CMA-ES: a series of runs, and between them scans that change one variable at a time.

Runs with a growing population take turns with small ones, as in Hansen's BIPOP (2009). A run that ends with a new best
individual is followed by a scan of that, which finds what a normal distribution misses: other choices and integers, and
the better optima of a variable that is independent of the rest. A run with short steps then refines any gain. An
immigrant that is a new best is scanned and refined likewise, and does not disturb the run under way.

A generation of the deme evaluates `demes.size` trials. A larger population takes several of those.
"""

import numpy as np

from skerry.algorithms.base import Algorithm, Steps
from skerry.algorithms.cma_es.arithmetic import sort_best_first
from skerry.algorithms.cma_es.distribution import shape_of
from skerry.algorithms.cma_es.runs import (
    Run,
    RunParams,
    as_run,
    begin_run,
    best_of,
    has_collapsed,
    propose_samples,
    run_words,
    take_samples,
)
from skerry.algorithms.incumbent import forget, keep_best, kept_score, show_kept
from skerry.algorithms.number_moves import avoid_repeat, other_value
from skerry.algorithms.trial_loop import needs_trials, submit_trials
from skerry.demes.layout import individual_words
from skerry.demes.ordering import INFEASIBLE, note_best
from skerry.demes.state import (
    Context,
    DemeState,
    algorithm_state,
    copy_strided,
    copy_table,
    population,
    scores,
    stream,
)
from skerry.encodings.box import box_of, from_unit, to_unit
from skerry.encodings.ranges import CHOICE, Ranges
from skerry.experiment.point import Deme, Point
from skerry.jit.compiler import inline, routine
from skerry.jit.elementary import exp
from skerry.jit.loops import short_range
from skerry.jit.machine import as_reals, as_words, viewed_as
from skerry.jit.memory import zeros
from skerry.jit.streams import uniform, word
from skerry.jit.structs import Struct, Word, Words, field_names
from skerry.problems.problem import Problem

_TRIALS, _RESTARTS = 1, 2
"""The purposes of its streams."""
_SEEDING, _LARGE_RUN, _SMALL_RUN, _SCANNING, _REFINING = range(5)
_LEAST_POPULATION = 4
_MOST_GROWTH = 256
_MOST_SAMPLE_WORDS = 1 << 18
"""A population grows only while its samples fit in this."""
# These were tuned on functions of 5 to 20 variables. A reach is a share of a run's usual first steps.
_START_REACH = 0.5
_REFINING_REACH = 1e-3
_LEAST_LOG_REACH = -2.3
_SMALL_SHARE = 0.5
"""Small runs get this share of the evaluations that the large ones have had."""
_SMALL_FROM = 4
"""Small runs begin once the large ones have grown by this factor."""
# A scan's trials for each variable: until its first gain, from a gain to the next, and in all.
_SCAN_AT_FIRST, _SCAN_AFTER_GAIN, _SCAN_AT_MOST = 60, 150, 600
_SCAN_AT_LEAST = 8
"""A scan that gains nothing halves the trials that the next one has at first, down to these."""
_NEW_OPTIMUM = 1e-10
"""A smaller relative gain is taken for the same optimum, found again."""


class Series(Struct):
    """The head of a deme's state. Its best individual follows, and then the run's state."""

    phase: int
    has_begun: bool
    large_population: int
    large_evaluations: int
    small_evaluations: int
    scanned_score: float
    """That of the best individual when the last scan began."""
    scan_at_first: int
    scan_trials: int
    scan_end: int
    variable: int
    """The next to be changed."""


_HEADER_WORDS = len(field_names(Series))
_as_series = viewed_as(Series)


class CmaParams(Struct):
    runs: RunParams
    population: int
    """Of the first run, and of the small ones."""
    starts: int
    """How many of the first population are the user's starting points."""


@inline
def _incumbent(series: Series) -> Words:
    return as_words(series) + _HEADER_WORDS


@inline
def _run(ctx: Context, series: Series) -> Run:
    run: Run = as_run(_incumbent(series) + ctx.individual_words)
    return run


@inline
def _begin(params: CmaParams, ctx: Context, series: Series, samples: int, reach: float) -> None:
    begin_run(params.runs, ctx, _run(ctx, series), samples, reach, kept_score(ctx, _incumbent(series)))


@inline
def _begin_at_best(params: CmaParams, ctx: Context, series: Series, reach: float) -> None:
    copy_strided(_incumbent(series), 1, as_words(params.runs.trial), 1, ctx.genome_words)
    _begin(params, ctx, series, params.population, reach)


def _start(params: CmaParams, ctx: Context, deme: DemeState) -> None:
    series = _as_series(algorithm_state(ctx, deme))
    series.phase = _SEEDING
    series.large_population = params.population
    series.large_evaluations = series.small_evaluations = 0
    series.scanned_score = -np.inf
    series.scan_at_first = _SCAN_AT_FIRST
    forget(ctx, _incumbent(series))


@routine
def _begin_first_run(params: CmaParams, ctx: Context, series: Series, table: Words) -> None:
    """Its centre is the best starting point, or else the mean of the better half of the random population."""
    runs = params.runs
    box = runs.box
    order = runs.shape.order
    is_given = params.starts > 0 and not series.has_begun
    sort_best_first(scores(ctx, table), order, params.starts if is_given else runs.size)
    parents = 1 if is_given else (runs.size + 1) >> 1
    for variable in short_range(box.length):
        row = as_reals(table + variable * ctx.stride)
        runs.trial[variable] = row[order[0]]
        if parents > 1 and box.types[variable] != CHOICE:
            shares = 0.0
            for rank in short_range(parents):
                shares += to_unit(box, variable, row[order[rank]])
            runs.trial[variable] = from_unit(box, variable, shares / parents)
    series.has_begun = True
    series.phase = _LARGE_RUN
    _begin(params, ctx, series, params.population, _START_REACH if is_given else 1.0)


@routine
def _restart(params: CmaParams, ctx: Context, series: Series, key: Word) -> None:
    runs = params.runs
    for variable in short_range(runs.box.length):
        runs.trial[variable] = from_unit(runs.box, variable, uniform(word(key, 1 + variable)))
    has_grown = series.large_population >= min(_SMALL_FROM * params.population, runs.shape.most)
    if has_grown and series.small_evaluations < _SMALL_SHARE * series.large_evaluations:
        series.phase = _SMALL_RUN
        _begin(params, ctx, series, params.population, exp(_LEAST_LOG_REACH * uniform(word(key, 0))))
    else:
        series.phase = _LARGE_RUN
        series.large_population = min(2 * series.large_population, runs.shape.most)
        _begin(params, ctx, series, series.large_population, 1.0)


@routine
def _propose_changes(params: CmaParams, ctx: Context, series: Series, key: Word, table: Words) -> None:
    """Each trial is the best individual with another value of the next variable."""
    box = params.runs.box
    trial = params.runs.trial
    for place in short_range(params.runs.size):
        variable = series.variable
        series.variable = (variable + 1) % box.length
        copy_strided(_incumbent(series), 1, as_words(trial), 1, box.length)
        trial[variable] = other_value(box, variable, trial[variable], word(key, 2 * place))
        avoid_repeat(box, trial, as_reals(_incumbent(series)), word(key, 2 * place + 1))
        copy_strided(as_words(trial), 1, table + place, ctx.stride, box.length)


@inline
def _after_changes(params: CmaParams, ctx: Context, series: Series, key: Word, has_gained: bool) -> None:
    length = ctx.genome_words
    series.scan_trials += params.runs.size
    if has_gained:
        series.scan_end = min(series.scan_trials + _SCAN_AFTER_GAIN * length, _SCAN_AT_MOST * length)
    if series.scan_trials < series.scan_end:
        return
    record = kept_score(ctx, _incumbent(series))
    is_fruitful = record > series.scanned_score
    series.scan_at_first = _SCAN_AT_FIRST if is_fruitful else max(series.scan_at_first >> 1, _SCAN_AT_LEAST)
    if record > kept_score(ctx, best_of(_run(ctx, series))):  # No run has converged on it yet.
        series.phase = _REFINING
        _begin_at_best(params, ctx, series, _REFINING_REACH)
    else:
        _restart(params, ctx, series, key)


@inline
def _after_samples(params: CmaParams, ctx: Context, series: Series, key: Word, table: Words) -> None:
    if series.phase == _LARGE_RUN:
        series.large_evaluations += params.runs.size
    else:
        series.small_evaluations += params.runs.size
    to_beat = -np.inf if series.phase == _REFINING else series.scanned_score
    if not take_samples(params.runs, ctx, _run(ctx, series), table, to_beat):
        return
    record = kept_score(ctx, _incumbent(series))
    if record - series.scanned_score > _NEW_OPTIMUM * abs(record):
        series.phase = _SCANNING
        series.scanned_score = record
        series.scan_trials = 0
        series.scan_end = series.scan_at_first * ctx.genome_words
    else:
        _restart(params, ctx, series, key)


@inline
def _take_in(params: CmaParams, ctx: Context, deme: DemeState, table: Words) -> None:
    """Learn from a generation that has been scored, and decide what the next is."""
    series = _as_series(algorithm_state(ctx, deme))
    key = stream(deme, _RESTARTS)
    has_gained = keep_best(ctx, _incumbent(series), table, params.runs.size)
    if series.phase == _SEEDING:
        _begin_first_run(params, ctx, series, table)
    elif series.phase == _SCANNING:
        _after_changes(params, ctx, series, key, has_gained)
    elif kept_score(ctx, _incumbent(series)) > INFEASIBLE and has_collapsed(params.runs, ctx, _run(ctx, series)):
        # The feasible region is thin, and this run would only crawl along it. The next has the constraints relaxed.
        _begin_at_best(params, ctx, series, 1.0)
    else:
        _after_samples(params, ctx, series, key, table)


@inline
def _show_samples(params: CmaParams, ctx: Context, deme: DemeState, table: Words) -> None:
    """The last trials, with the best individual so far."""
    copy_table(ctx, population(ctx, deme), table, params.runs.size)
    show_kept(ctx, _incumbent(_as_series(algorithm_state(ctx, deme))), table, params.runs.size)


def _advance(params: CmaParams, ctx: Context, deme: DemeState) -> None:
    series = _as_series(algorithm_state(ctx, deme))
    table = population(ctx, deme)
    while needs_trials(params, ctx, deme, _take_in, _show_samples):
        if series.phase == _SCANNING:
            _propose_changes(params, ctx, series, stream(deme, _TRIALS), table)
        else:
            propose_samples(params.runs, ctx, _run(ctx, series), stream(deme, _TRIALS), table)
        submit_trials(ctx, deme)


def _after_immigration(params: CmaParams, ctx: Context, deme: DemeState) -> None:
    table = population(ctx, deme)
    note_best(ctx, deme, table, deme.pool)
    keep_best(ctx, _incumbent(_as_series(algorithm_state(ctx, deme))), table, deme.pool)
    deme.pool = params.runs.size


class CmaEs(Algorithm):
    """CMA-ES with restarts, with the settings of one `deme` of a `point`, on its `problem`."""

    def __init__(self, point: Point, deme: Deme, problem: Problem) -> None:
        super().__init__(point, deme, problem)
        length = point.problem.length
        words = individual_words(point.problem)
        self._population = -(-_LEAST_POPULATION // deme.size) * deme.size
        self._most = self._population * max(1, min(_MOST_GROWTH, _MOST_SAMPLE_WORDS // (self._population * length)))
        self.state_words = _HEADER_WORDS + words + run_words(length, words, self._most)

    def steps(self, ctx: Context) -> Steps:
        ranges = Ranges(self.point.problem.details["ranges"])
        runs = RunParams(
            size=self.deme.size,
            box=box_of(ranges),
            shape=shape_of(ctx.genome_words, self._most),
            choices=int(np.sum(ranges.types == CHOICE)),
            trial=zeros(ctx.genome_words, np.float64),
        )
        params = CmaParams(runs=runs, population=self._population, starts=len(self.deme.initial.genomes))
        return self.bind_steps(params, _start, _advance, _after_immigration)
