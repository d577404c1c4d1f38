"""The long run: where the chain settles, how fast, and how long it takes to reach a set of states.

All of it needs only the chain's step. Each solver has a budget of work, and gives None rather than a wrong number.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import linalg

from skerry.experiment.genetic import genetic_settings
from skerry.theory.populations.chain import PopulationChain
from skerry.theory.populations.cost import step_cost
from skerry.theory.populations.spaces import Floats
from skerry.theory.populations.transitions import log_probabilities

_SOLVER_WORK = 10**12
_MOST_STEPS = 3_000
_KRYLOV_NUMBERS = 60_000_000
_MOST_DENSE_STATES = 1_600
_WORST_ERROR = 1e-4
_NEGLIGIBLE = 1e-10
_EPSILON = float(np.finfo(float).eps)

_Operator = Callable[[Floats], Floats]


def _rounding(solution: Floats) -> float:
    """The residual that rounding alone can cause in this solution."""
    return _EPSILON * max(1.0, float(np.linalg.norm(solution)))


class _Solver:
    """Krylov methods for a linear operator on a chain's distributions."""

    def __init__(self, chain: PopulationChain, operator: _Operator) -> None:
        self._shape = chain.shape
        self._states = chain.states
        self._apply: _Operator = lambda vector: operator(vector.reshape(chain.shape)).ravel()
        self._steps = min(_MOST_STEPS, _SOLVER_WORK // step_cost(chain.point).work)
        self._basis = min(120, self._steps, _KRYLOV_NUMBERS // chain.states)

    def _linear(self, apply: _Operator) -> linalg.LinearOperator:
        return linalg.LinearOperator((self._states, self._states), apply, dtype=float)

    def series(self, start: Floats, target: float) -> tuple[Floats, float]:
        """The sum of `start` and all its images under the operator, by GMRES, and the residual's length."""
        system = self._linear(lambda vector: vector - self._apply(vector))
        right = start.ravel()
        total = np.zeros(self._states)
        residual = math.inf
        for _ in range(self._steps // self._basis):
            total, _ = linalg.gmres(system, right, total, rtol=0, atol=target, restart=self._basis, maxiter=1)
            previous, residual = residual, float(np.linalg.norm(right - system @ total))
            if residual <= max(target, 20 * _rounding(total)) or residual > 0.95 * previous:
                break
        return total.reshape(self._shape), max(residual, _rounding(total))

    def limit(self, start: Floats) -> tuple[Floats, float]:
        """The long-run average of the images of `start`, and the residual's length.

        The system is singular, but GMRES stays in its range, so each closed class of states gets the right probability.
        """
        transient, residual = self.series(start - self._apply(start).reshape(self._shape), 1e-14)
        return np.maximum(start - transient, 0), residual

    def spectral_radius(self) -> float | None:
        basis = min(40, self._basis)
        if self._states <= basis:
            return float(np.abs(np.linalg.eigvals(np.apply_along_axis(self._apply, 1, np.eye(self._states)))).max())
        start = self._apply(np.random.default_rng(0).standard_normal(self._states))
        if np.linalg.norm(start) < _NEGLIGIBLE:
            return 0.0
        try:
            values = linalg.eigs(
                self._linear(self._apply),
                k=1,
                v0=start,
                ncv=basis,
                tol=_NEGLIGIBLE,
                maxiter=2 * self._steps // basis,
                return_eigenvectors=False,
            )
        except linalg.ArpackError:
            return None
        return float(np.abs(values[0]))


def _state_reduction(matrix: Floats) -> Floats:
    """The stationary distribution, after Grassmann, Taksar and Heyman. With no subtraction, no digits are lost."""
    weights = np.ones(len(matrix))
    with np.errstate(all="ignore"):
        for last in range(len(matrix) - 1, 0, -1):
            # Crout's order: a row and a column catch up with all the eliminations so far, in one product each.
            matrix[last, :last] += matrix[last, last + 1 :] @ matrix[last + 1 :, :last]
            matrix[:last, last] += matrix[:last, last + 1 :] @ matrix[last + 1 :, last]
            matrix[:last, last] /= matrix[last, :last].sum()
        for state in range(1, len(matrix)):
            weights[state] = weights[:state] @ matrix[:state, state]
            weights[: state + 1] /= weights[: state + 1].sum()
    return weights


def absorbing_states(chain: PopulationChain) -> NDArray[np.bool_]:
    """Which states `chain` can never leave. Each island of such a state holds a single genotype."""
    absorbing = np.zeros(chain.shape, bool)
    if not any(genetic_settings(deme).mutation_rate for deme in chain.point.designs):
        uniform = chain.uniform_states()
        absorbing[tuple(uniform.T)] = log_probabilities(chain, uniform, uniform) > -1e-13
    return absorbing


def convergence_rate(chain: PopulationChain) -> float | None:
    """The asymptotic factor by which the distance of `chain` from its limit shrinks each epoch (Corollary 1).

    It is the second largest modulus of an eigenvalue or, with absorbing states, the largest among the other states. It
    is 1 if the chain is periodic or has several other closed classes, and None if it could not be found.
    """
    absorbing = absorbing_states(chain)

    def deflated(vector: Floats) -> Floats:
        moved = chain.step(vector)
        return np.where(absorbing, 0, moved) if absorbing.any() else moved - moved.mean()

    rate = _Solver(chain, deflated).spectral_radius()
    return None if rate is None else min(rate, 1.0)


@dataclass(frozen=True, eq=False)
class LongRun:
    distribution: Floats | None
    """The invariant measure that the chain tends to from its start. None if it could not be found accurately."""
    error: float
    """An estimate of its error."""
    rate: float | None
    """See `convergence_rate`."""


def long_run(chain: PopulationChain) -> LongRun:
    """The stationary distribution of `chain`, with the convergence rate from which its error is estimated.

    Under Theorem 1 it is the only one. Otherwise it is the long-run average from the chain's own start.
    """
    rate = convergence_rate(chain)
    limit, error = _Solver(chain, chain.step).limit(chain.step(chain.initial(), first=True))
    if chain.is_positive or (rate is not None and rate < 1 - 10 * _NEGLIGIBLE):
        # A chain that mixes slowly barely moves a wrong distribution, so a small residual alone proves little.
        error /= _EPSILON if rate is None else max(1 - rate, _EPSILON)
    if error > _NEGLIGIBLE and chain.is_positive and chain.states <= _MOST_DENSE_STATES:
        limit = _state_reduction(chain.matrix()).reshape(chain.shape)
        error = _EPSILON if np.isfinite(limit).all() else math.inf
    return LongRun(limit / limit.sum() if error <= _WORST_ERROR else None, error, rate)


def stationary_distribution(chain: PopulationChain) -> Floats | None:
    """The invariant measure of Corollary 1, or None if it could not be found accurately.

    Args:
        chain: What `exact_chain` returned. If it is not regular, the result is the long-run average from its start.
    """
    return long_run(chain).distribution


@dataclass(frozen=True)
class FirstPassage:
    """The first time that the chain is in some set of states, at its start or at an epoch's end."""

    chance: float | None
    """The probability that it ever gets there. None if that could not be found accurately."""
    expected_epochs: float | None
    """None if it may never get there, or if the time could not be found accurately."""


def _visits_by_renewal(chain: PopulationChain, goal: NDArray[np.bool_], start: Floats) -> Floats:
    """The expected visits to each state before the goal, from a chain that starts afresh whenever it gets there."""
    rows = chain.matrix()[~goal]
    renewing = np.block([[0, start[~goal]], [rows[:, goal].sum(axis=1, keepdims=True), rows[:, ~goal]]])
    weights = _state_reduction(renewing)
    with np.errstate(all="ignore"):
        return np.asarray(weights[1:] / weights[0])


def first_passage(chain: PopulationChain, goal: NDArray[np.bool_]) -> FirstPassage:
    """Whether and when the chain first reaches a set of states. A start among them counts as epoch 0.

    Args:
        chain: What `exact_chain` returned.
        goal: True for the states of the set, in the chain's shape.
    """
    solver = _Solver(chain, lambda vector: np.where(goal, 0, chain.step(vector)))
    at_start = np.where(goal, 0, chain.initial())
    after_first = np.where(goal, 0, chain.step(at_start, first=True))
    if not (chain.is_positive and goal.any()):
        never_reaching, residual = solver.limit(after_first)
        if residual > _NEGLIGIBLE:
            return FirstPassage(None, None)
        if never_reaching.sum() > _NEGLIGIBLE:
            return FirstPassage(max(0.0, 1 - float(never_reaching.sum())), None)
    if (waiting := float(after_first.sum())) == 0:
        return FirstPassage(1.0, float(at_start.sum()))
    visits, residual = solver.series(after_first / waiting, 1e-11)
    if residual > _NEGLIGIBLE and chain.is_positive and chain.states <= _MOST_DENSE_STATES:
        visits = _visits_by_renewal(chain, goal.ravel(), after_first.ravel() / waiting)
        residual = 0
    expected = float(at_start.sum() + waiting * visits.sum())
    return FirstPassage(1.0, expected if residual <= _WORST_ERROR / 100 and math.isfinite(expected) else None)


def probability_reached(chain: PopulationChain, goal: NDArray[np.bool_], epochs: int) -> Floats:
    """For each epoch, the probability that the chain has been in a set of states by its end.

    Args:
        chain: What `exact_chain` returned.
        goal: True for the states of the set, in the chain's shape.
        epochs: How many epochs to compute.
    """
    waiting = np.where(goal, 0, chain.initial())
    probabilities = np.empty(epochs)
    for epoch in range(epochs):
        waiting = np.where(goal, 0, chain.step(waiting, first=epoch == 0))
        probabilities[epoch] = max(0.0, 1 - waiting.sum())
    return probabilities
