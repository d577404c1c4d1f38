"""The system that the chains describe: demes, edges, and each deme's probability of success after a migration."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from skerry.errors import InputError, NoModelError
from skerry.experiment.coverage import ruin_objection
from skerry.experiment.point import Point
from skerry.theory.ruin.walk import Supply, first_success, success

if TYPE_CHECKING:
    import networkx as nx

_TRANSITIVE = ("ring", "bi-ring", "hypercube", "torus", "complete")


@dataclass(frozen=True, eq=False)
class Islands:
    """One block in a graph of demes that converge, exchange migrants and start again.

    A deme's *situation* at a migration is whether it is correct and how many of the demes that send to it are. That
    is all its future depends on. Situations are numbered deme by deme, and index `copies` and `probabilities`.
    """

    sizes: NDArray[np.int64]
    edges: NDArray[np.int64]
    """Rows of (from, to), with no self-loops or repeats."""
    migrants: float
    """Individuals per edge. The theory does not need an integer."""
    p: float
    order: int
    supply: Supply = "mean"
    topology: str | None = None

    def __post_init__(self) -> None:
        if not self.migrants >= 0 or np.any(self.residents < 0):
            raise InputError(f"{self.migrants:g} migrants per edge is negative, or more than some deme has room for")

    @classmethod
    def of(cls, point: Point) -> Islands:
        """The islands of an experiment's `point`. Raises NoModelError if the gambler's ruin does not cover it."""
        if objection := ruin_objection(point):
            raise NoModelError(objection)
        assert point.problem.blocks is not None
        assert point.p is not None
        migration = point.migration
        order = point.problem.blocks.order
        edges = migration.usable_edges
        return cls(point.sizes, edges, migration.migrants, point.p, order, point.supply, migration.topology)

    @classmethod
    def at_rate(
        cls,
        graph: nx.Graph[Any],
        size: int,
        rate: float | None = None,
        *,
        p: float,
        order: int,
        supply: Supply = "mean",
    ) -> Islands:
        """Equal demes on a networkx graph, with migration given as a rate, as in the paper.

        Args:
            graph: A node for each deme. An undirected edge carries migrants both ways.
            size: The individuals in each deme.
            rate: The migrants per edge as a fraction of `size`. By default the maximal rate, 1/(degree + 1).
            p: The probability that a walk steps up (equation 1).
            order: The bits in a block.
            supply: The correct copies at the start: see `first_success`.
        """
        number = {node: i for i, node in enumerate(graph)}
        pairs = {(number[a], number[b]) for a, b in graph.to_directed(as_view=True).edges() if a != b}
        edges = np.array(sorted(pairs) if rate != 0 else [], np.int64).reshape(-1, 2)
        if rate is None:
            rate = 1 / (np.bincount(edges[:, 1], minlength=1).max() + 1)
        return cls(np.full(len(number), size), edges, rate * size, p, order, supply)

    @property
    def count(self) -> int:
        return len(self.sizes)

    @cached_property
    def degrees(self) -> NDArray[np.int64]:
        """How many demes send to each."""
        return np.bincount(self.edges[:, 1], minlength=self.count)

    @cached_property
    def residents(self) -> NDArray[np.float64]:
        """How many of each deme's own individuals survive a migration."""
        left = self.sizes - float(self.migrants) * self.degrees
        return np.where(np.abs(left) < 1e-12 * self.sizes, 0.0, left)  # A rate of 1/3 does not add up exactly.

    @cached_property
    def inflow(self) -> sparse.csr_array:
        """Row a marks the demes that send to deme a."""
        ones = np.ones(len(self.edges), np.int32)
        return sparse.csr_array((ones, (self.edges[:, 1], self.edges[:, 0])), shape=(self.count, self.count))

    def senders(self, deme: int) -> list[int]:
        """The demes that send to `deme`."""
        return list(self.inflow.indices[self.inflow.indptr[deme] : self.inflow.indptr[deme + 1]].tolist())

    @property
    def is_complete(self) -> bool:
        return len(self.edges) == self.count * (self.count - 1)

    @cached_property
    def is_symmetric(self) -> bool:
        """Whether all demes are known to be alike: equal in size, on a graph that looks the same from each."""
        if np.any(self.sizes != self.sizes[0]):
            return False
        if self.topology in _TRANSITIVE:
            return True
        strides = np.bincount((self.edges[:, 1] - self.edges[:, 0]) % self.count)
        return bool(np.isin(strides, (0, self.count)).all())

    @cached_property
    def first(self) -> NDArray[np.float64]:
        """Each deme's probability of success in the first epoch."""
        return first_success(self.sizes, self.order, self.p, self.supply)

    @cached_property
    def owner(self) -> NDArray[np.intp]:
        """The deme that each situation belongs to."""
        return np.repeat(np.arange(self.count), 2 * (self.degrees + 1))

    @cached_property
    def _offsets(self) -> NDArray[np.int32]:
        return (2 * (np.cumsum(self.degrees + 1) - self.degrees - 1)).astype(np.int32)

    def situation(self, deme: Any, own: Any, senders: Any) -> Any:
        """The number of a situation of `deme`: `own` is 1 if it is correct, and `senders` of its senders are."""
        return self._offsets[deme] + 2 * senders + own

    def describe(self, situation: Any) -> tuple[Any, Any, Any]:
        """The deme, `own` and `senders` from which the number `situation` was made."""
        deme = self.owner[situation]
        senders, own = np.divmod(situation - self._offsets[deme], 2)
        return deme, own, senders

    def over_senders(self, values: NDArray[Any]) -> NDArray[Any]:
        """The sum of `values` over each deme's senders (equation 15). Both have a row for each deme."""
        if self.is_complete:
            return np.asarray(values.sum(axis=0, dtype=np.result_type(values, np.int32)) - values)
        return np.asarray(self.inflow @ values)

    def situations(self, correct: NDArray[Any]) -> NDArray[np.int32]:
        """Every deme's situation. `correct` has a row for each deme and a column of 0s and 1s for each state."""
        return np.asarray(self.situation(np.arange(self.count)[:, None], correct, self.over_senders(correct)))

    @cached_property
    def copies(self) -> NDArray[np.float64]:
        """Equation 16: the correct copies that a deme starts from in each situation."""
        deme, own, senders = self.describe(np.arange(len(self.owner)))
        copies = senders * float(self.migrants) + own * self.residents[deme]
        all_correct = (senders == self.degrees[deme]) & ((own == 1) | (self.residents[deme] == 0))
        return np.asarray(np.where(all_correct, self.sizes[deme], copies))

    @cached_property
    def probabilities(self) -> NDArray[np.float64]:
        """The probability of success in each situation."""
        return success(self.copies, self.sizes[self.owner], self.p)

    def upstream(self, demes: ArrayLike) -> list[int]:
        """`demes` and all that send to them, sorted."""
        own = np.asarray(demes).tolist()
        return sorted({*own, *(sender for deme in own for sender in self.senders(deme))})
