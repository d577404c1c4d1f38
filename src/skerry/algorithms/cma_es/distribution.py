"""The normal distribution that CMA-ES samples, and its update from a ranked population.

It is the active CMA-ES with diagonal decoding of Akimoto and Hansen (2020): a sample is the mean plus each variable's
step times y, where y has a matrix of correlations. The steps learn quickly, and the correlations slowly. A Cholesky
factor takes the place of the symmetric root (Krause, Arbonès and Igel 2016). With many variables there is no matrix.
"""

import math

from skerry.algorithms.cma_es.arithmetic import (
    blend,
    cholesky,
    fill,
    fill_normal,
    multiply,
    solve,
    sort_best_first,
    squared_length,
)
from skerry.jit.compiler import inline, routine
from skerry.jit.elementary import exp, log
from skerry.jit.lanes import LANES, load, store
from skerry.jit.loops import short_range
from skerry.jit.machine import as_reals, viewed_as
from skerry.jit.memory import zeros
from skerry.jit.structs import Counts, Reals, Struct, Word, field_names

MOST_CORRELATED = 256
"""The most variables that get a matrix. Learning one for more would take millions of evaluations."""
MEAN, STEPS, _LENGTH_PATH, _STEPS_PATH, _MATRIX_PATH = range(5)
_VECTORS = 5


class Distribution(Struct):
    """The head of its state. The vectors follow, then two matrices, the samples, and three numbers for each sample."""

    population: int
    parents: float
    """The effective number, mu_eff."""
    negative_parents: float
    """The same for the worse half of the population."""
    generation: int
    least_pivot: float
    """Of the correlations. It is 1 if there are none, and tends to 0 as they become strong."""


_HEADER_WORDS = -(-len(field_names(Distribution)) // LANES) * LANES
as_distribution = viewed_as(Distribution)


class Shape(Struct):
    """The dimensions of a distribution, and scratch space."""

    length: int
    width: int
    rows: int
    """Of a matrix: the length, or 0."""
    most: int
    """The largest population."""
    order: Counts
    """The samples of the last update, from the best down."""
    shift: Reals
    """The weighted mean of the better ones."""
    spare: Reals


def _dimensions(length: int) -> tuple[int, int]:
    return -(-length // LANES) * LANES, length if 1 < length <= MOST_CORRELATED else 0


def distribution_words(length: int, most: int) -> int:
    """The state that a distribution of so many variables as `length` takes, with at `most` so many samples."""
    width, rows = _dimensions(length)
    return _HEADER_WORDS + (_VECTORS + 2 * rows + most) * width + 3 * most


def shape_of(length: int, most: int) -> Shape:
    """The struct for distributions of so many variables as `length`, with at `most` so many samples."""
    width, rows = _dimensions(length)
    scratch = {"order": zeros(most, "i8"), "shift": zeros(width, float), "spare": zeros(width, float)}
    return Shape(length=length, width=width, rows=rows, most=most, **scratch)


@inline
def vector(shape: Shape, normal: Distribution, which: int) -> Reals:
    """A pointer to a vector of a `normal` of this `shape`. `which` is MEAN, STEPS or any later one."""
    return as_reals(normal) + (_HEADER_WORDS + which * shape.width)


@inline
def _matrix(shape: Shape, normal: Distribution) -> Reals:
    return vector(shape, normal, _VECTORS)


@inline
def _factor(shape: Shape, normal: Distribution) -> Reals:
    return vector(shape, normal, _VECTORS + shape.rows)


@inline
def _sample(shape: Shape, normal: Distribution, index: int) -> Reals:
    return vector(shape, normal, _VECTORS + 2 * shape.rows + index)


@inline
def sample_scores(shape: Shape, normal: Distribution) -> Reals:
    """Where the scores of the samples of a `normal` of this `shape` are to be put."""
    return _sample(shape, normal, shape.most)


@inline
def _squared_lengths(shape: Shape, normal: Distribution) -> Reals:
    """Of the samples before they were correlated."""
    return sample_scores(shape, normal) + shape.most


@inline
def _weights(shape: Shape, normal: Distribution) -> Reals:
    """By rank. Those of the better half sum to 1, and the others to -1."""
    return sample_scores(shape, normal) + 2 * shape.most


@inline
def _normalize(weights: Reals, count: int) -> float:
    """Scale some weights so that their sizes sum to 1, and give their effective number."""
    mass = 0.0
    squares = 0.0
    for i in short_range(count):
        mass += abs(weights[i])
        squares += weights[i] * weights[i]
    for i in short_range(count):
        weights[i] /= mass
    return mass * mass / squares


@routine
def reset(shape: Shape, normal: Distribution, population: int) -> None:
    """Have a `normal` of this `shape` start afresh with this `population`. The caller sets its mean and steps."""
    normal.population = population
    normal.generation = 0
    normal.least_pivot = 1.0
    fill(vector(shape, normal, _LENGTH_PATH), (_VECTORS - _LENGTH_PATH + 2 * shape.rows) * shape.width, 0.0)
    for i in short_range(shape.rows):
        _matrix(shape, normal)[i * shape.width + i] = 1.0
        _factor(shape, normal)[i * shape.width + i] = 1.0
    weights = _weights(shape, normal)
    for rank in short_range(population):
        weights[rank] = log((population + 1) / (2 * rank + 2))
    half = population >> 1
    normal.parents = _normalize(weights, half)
    normal.negative_parents = _normalize(weights + half, population - half)


@inline
def draw(shape: Shape, normal: Distribution, index: int, key: Word) -> Reals:
    """Draw the y with this `index` of a `normal` of this `shape` from the stream with this `key`, and point to it."""
    sample = _sample(shape, normal, index)
    fill_normal(key, sample, shape.length)
    _squared_lengths(shape, normal)[index] = squared_length(sample, shape.width)
    if shape.rows:
        multiply(_factor(shape, normal), sample, shape.length, shape.width)
    return sample


@inline
def _learning_rates(
    shape: Shape, normal: Distribution, entries_per_variable: float
) -> tuple[float, float, float, float]:
    """The paper's c_1, c_mu and c_c for so many free entries, and the total weight of the worse half."""
    parents = normal.parents
    root = math.sqrt(shape.length + 1)
    rank_one = 1 / (2 * (entries_per_variable + 1) * root * math.sqrt(root) + parents / 2)
    samples = parents + 1 / parents - 2 + normal.population / (2 * normal.population + 10)
    rank_mu = min(samples * rank_one, 1 - rank_one)
    negative = min(1 + rank_one / rank_mu, 1 + 2 * normal.negative_parents / (parents + 2))
    return rank_one, rank_mu, math.sqrt(parents * rank_one) / 2, negative


@inline
def _follow(shape: Shape, normal: Distribution, path: Reals, rate: float, share: float) -> None:
    """Add a share of the mean's shift to an evolution path."""
    blend(path, 1 - rate, shape.shift, share * math.sqrt(rate * (2 - rate) * normal.parents), 0, shape.width)


@inline
def _weight(shape: Shape, normal: Distribution, rank: int, negative: float) -> float:
    """A bad sample counts as if it had the usual length, which bounds what it can take away."""
    weight = _weights(shape, normal)[rank]
    if weight < 0:
        weight *= negative * shape.length / _squared_lengths(shape, normal)[shape.order[rank]]
    return float(weight)


@routine
def _follow_length(shape: Shape, normal: Distribution) -> tuple[float, float]:
    """Cumulative step-size adaptation. Gives the logarithm of the steps' growth, and 0 or 1 for Hansen's h_sigma."""
    length = shape.length
    rate = (normal.parents + 2) / (length + normal.parents + 5)
    damping = 1 + rate + 2 * max(0.0, math.sqrt((normal.parents - 1) / (length + 1)) - 1)
    whitened = shape.spare
    for i in short_range(shape.width):
        whitened[i] = shape.shift[i]
    if shape.rows:
        solve(_factor(shape, normal), whitened, length, shape.width)
    path = vector(shape, normal, _LENGTH_PATH)
    blend(path, 1 - rate, whitened, math.sqrt(rate * (2 - rate) * normal.parents), 0, shape.width)
    square = squared_length(path, shape.width)
    expected = math.sqrt(length) * (1 - 1 / (4 * length) + 1 / (21 * length * length))
    growth = min(1.0, rate / damping * (math.sqrt(square) / expected - 1))
    return growth, 1.0 if square < (2 + 4 / (length + 1)) * length else 0.0


@routine
def _update_steps(shape: Shape, normal: Distribution, growth: float, share: float) -> None:
    rank_one, rank_mu, path_rate, negative = _learning_rates(shape, normal, 1.0)
    path = vector(shape, normal, _STEPS_PATH)
    _follow(shape, normal, path, path_rate, share)
    squares = shape.spare
    fill(squares, shape.width, negative - 1)
    for rank in short_range(normal.population):
        sample = _sample(shape, normal, shape.order[rank])
        weight = _weight(shape, normal, rank, negative)
        for i in range(0, shape.width, LANES):
            store(squares, i, load(squares, i) + load(sample, i) * load(sample, i) * weight)
    # Quick changes to single steps would upset strong correlations. The pivot stands in for the paper's eigenvalues.
    pace = normal.least_pivot / 2
    steps = vector(shape, normal, STEPS)
    for i in short_range(shape.length):
        steps[i] *= exp(growth + pace * (rank_one * (path[i] * path[i] - 1) + rank_mu * squares[i]))


@inline
def _add_outer(shape: Shape, matrix: Reals, kept: float, sample: Reals, weight: float) -> None:
    for row in short_range(shape.length):
        blend(matrix + row * shape.width, kept, sample, weight * sample[row], row, shape.width)


@routine
def _refactor(shape: Shape, normal: Distribution) -> None:
    """Move the matrix's variances into the steps, and factor the correlations that are left."""
    matrix = _matrix(shape, normal)
    steps = vector(shape, normal, STEPS)
    inverses = shape.spare
    fill(inverses, shape.width, 0.0)
    for i in short_range(shape.length):
        deviation = math.sqrt(matrix[i * shape.width + i])
        steps[i] *= deviation
        inverses[i] = 1 / deviation
        vector(shape, normal, _MATRIX_PATH)[i] *= inverses[i]
    for row in short_range(shape.length):
        entries = matrix + row * shape.width
        for i in range(row & -LANES, shape.width, LANES):
            store(entries, i, load(entries, i) * load(inverses, i) * inverses[row])
    normal.least_pivot = cholesky(matrix, _factor(shape, normal), shape.length, shape.width)


@routine
def _update_matrix(shape: Shape, normal: Distribution, share: float) -> None:
    rank_one, rank_mu, path_rate, negative = _learning_rates(shape, normal, (shape.length + 1) / 2)
    # This bound keeps the matrix positive definite.
    negative = min(negative, max(0.0, 1 - rank_one - rank_mu) / (shape.length * rank_mu))
    path = vector(shape, normal, _MATRIX_PATH)
    _follow(shape, normal, path, path_rate, share)
    matrix = _matrix(shape, normal)
    _add_outer(shape, matrix, 1 - rank_one - rank_mu * (1 - negative), path, rank_one)
    for rank in short_range(normal.population):
        sample = _sample(shape, normal, shape.order[rank])
        _add_outer(shape, matrix, 1.0, sample, rank_mu * _weight(shape, normal, rank, negative))
    # A large matrix changes so slowly that its factor serves for several generations.
    if normal.generation % (1 + int(0.5 / (shape.length * (rank_one + rank_mu)))) == 0:
        _refactor(shape, normal)


@routine
def update(shape: Shape, normal: Distribution) -> None:
    """Move a `normal` of this `shape` towards its better samples, and leave their ranking in `shape.order`."""
    sort_best_first(sample_scores(shape, normal), shape.order, normal.population)
    normal.generation += 1
    shift = shape.shift
    fill(shift, shape.width, 0.0)
    for rank in short_range(normal.population >> 1):
        blend(shift, 1.0, _sample(shape, normal, shape.order[rank]), _weights(shape, normal)[rank], 0, shape.width)
    mean = vector(shape, normal, MEAN)
    steps = vector(shape, normal, STEPS)
    for i in short_range(shape.length):
        mean[i] += steps[i] * shift[i]
    growth, share = _follow_length(shape, normal)
    _update_steps(shape, normal, growth, share)
    if shape.rows:
        _update_matrix(shape, normal, share)
