"""Linear models of what a move gains, learned from each trial by normalised least mean squares.

A swap is judged by weights for items in positions, an insertion by weights for one item coming before another, and the
other kinds by weights for neighbours. A model that does not suit the problem earns few trials, and so does little harm.
"""

import numpy as np

from skerry.algorithms.memetic.trials import INSERT, INVERT, SWAP, Move
from skerry.jit.compiler import inline, routine
from skerry.jit.memory import zeros
from skerry.jit.structs import Indices, Reals, Struct

_MOST_SLOTS = 1_048_573
"""A prime. From 1,024 items on, pairs share weights, so that memory does not grow with the square."""
_MOST_EDGES = 6


class MoveSurrogate(Struct):
    length: int
    slots: int
    weights: Reals
    """A table for positions, and one for pairs of items, with neighbours above its diagonal and order below it."""
    terms: int
    """The number of weights that bear on the last move that was predicted."""
    indices: Indices
    signs: Reals


def weight_words(length: int) -> int:
    """What the weights for permutations of this `length` take."""
    return 2 * min(length**2, _MOST_SLOTS)


def make_surrogate(length: int) -> MoveSurrogate:
    """The struct for permutations of this `length`. Its weights are a deme's, and are pointed to later."""
    most = length + _MOST_EDGES
    slots = weight_words(length) // 2
    return MoveSurrogate(length=length, slots=slots, indices=zeros(most, np.uint32), signs=zeros(most, np.float64))


@inline
def _put(model: MoveSurrogate, term: int, table: int, row: int, column: int, sign: float) -> float:
    """List a weight with its sign, and give their product."""
    slot = np.int64(row) * model.length + np.int64(column)
    index = table * model.slots + (slot if slot < model.slots else slot % _MOST_SLOTS)
    model.indices[term] = index
    model.signs[term] = sign
    return float(sign * model.weights[index])


@inline
def _replace_neighbour(model: MoveSurrogate, term: int, item: int, old: int, new: int) -> float:
    lost = _put(model, term, 1, min(item, old), max(item, old), -1.0)
    return lost + _put(model, term + 1, 1, min(item, new), max(item, new), 1.0)


@inline
def _by_position(model: MoveSurrogate, order: Indices, source: int, target: int) -> float:
    model.terms = 4
    gain = _put(model, 0, 0, order[source], target, 1.0) + _put(model, 1, 0, order[source], source, -1.0)
    return gain + _put(model, 2, 0, order[target], source, 1.0) + _put(model, 3, 0, order[target], target, -1.0)


@inline
def _by_order(model: MoveSurrogate, order: Indices, source: int, target: int, step: int) -> float:
    model.terms = abs(target - source)
    item = order[source]
    gain = 0.0
    for term in range(model.terms):
        passed = order[source + step * (term + 1)]
        gain += _put(model, term, 1, max(item, passed), min(item, passed), step * (2.0 * (item < passed) - 1))
    return gain


@inline
def _around(position: int, length: int) -> int:
    return length - 1 if position < 0 else 0 if position == length else position


@inline
def _by_neighbours(model: MoveSurrogate, order: Indices, move: Move, step: int) -> float:
    """The ends count as neighbours, as they are in a tour."""
    before = order[_around(move.source - step, model.length)]
    after = order[_around(move.target + step, model.length)]
    first = order[move.source]
    last = order[move.target]
    if before == last:
        model.terms = 0
        return 0.0
    if move.kind == INVERT:
        model.terms = 4
        return _replace_neighbour(model, 0, before, first, last) + _replace_neighbour(model, 2, after, last, first)
    model.terms = _MOST_EDGES
    end_of_block = order[move.source + step * (move.count - 1)]
    passed = order[move.source + step * move.count]
    gain = _replace_neighbour(model, 0, before, first, passed)
    gain += _replace_neighbour(model, 2, end_of_block, passed, after)
    return gain + _replace_neighbour(model, 4, last, after, first)


@routine
def predicted_gain(model: MoveSurrogate, order: Indices, move: Move) -> float:
    """What the `model` expects a `move` to add to the score of an `order`."""
    step = 1 if move.source < move.target else -1
    if move.kind == SWAP:
        return _by_position(model, order, move.source, move.target)
    if move.kind == INSERT:
        return _by_order(model, order, move.source, move.target, step)
    return _by_neighbours(model, order, move, step)


@inline
def learn_gain(model: MoveSurrogate, order: Indices, move: Move, gain: float) -> None:
    """Change the `model` as little as makes it predict the `gain` that a `move` had for an `order`."""
    error = gain - predicted_gain(model, order, move)
    share = error / max(model.terms, 1)
    for term in range(model.terms):
        model.weights[model.indices[term]] += share * model.signs[term]
