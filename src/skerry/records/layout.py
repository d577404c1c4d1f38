"""The datasets of a results file: their names, dimensions and types."""

from dataclasses import dataclass

import numpy as np

from skerry.experiment.coverage import exact_objection
from skerry.experiment.point import Point

FORMAT = "skerry-results"
FORMAT_VERSION = 1
DIGESTS = "function_digests"
"""The root's attribute by which a resume knows a fitness function."""


@dataclass(frozen=True)
class Column:
    """A dataset under /points/<i>/. Its first dimension is always the replicate."""

    dimensions: tuple[str, ...]
    """Those after the replicate."""
    dtype: str
    description: str
    is_state: bool = True
    """After a replicate's early end a state repeats, whereas an event or a cost is zero."""

    @property
    def per_epoch(self) -> bool:
        return "epoch" in self.dimensions


_DEME = ("epoch", "deme")
COLUMNS = {
    "correct": Column((*_DEME, "block"), "u1", "1 where the deme's best genome has the correct block"),
    "best_fitness": Column(_DEME, "<f8", "the deme's best fitness at the end of the epoch"),
    "mean_fitness": Column(_DEME, "<f8", "the deme's mean fitness at the end of the epoch"),
    "generations": Column(_DEME, "<i4", "generations bred in the epoch", is_state=False),
    "evaluations": Column(_DEME, "<i8", "fitness evaluations spent in the epoch", is_state=False),
    "converged": Column(_DEME, "u1", "1 where all the deme's genomes are identical"),
    "best_genome": Column((*_DEME, "byte"), "u1", "the deme's best genome; bit j is bit j % 8 of byte j // 8"),
    "population": Column((*_DEME, "individual", "byte"), "u1", "every genome; zeros beyond the deme's size"),
    "migrated": Column(("epoch",), "u1", "1 where the epoch began with a migration", is_state=False),
    "restarted": Column(("epoch",), "u1", "1 where the epoch began with a restart", is_state=False),
    "edge_used": Column(("epoch", "edge"), "u1", "1 where the edge carried migrants", is_state=False),
    "emigrants": Column((*_DEME, "migrant", "byte"), "u1", "the genomes that the deme sent", is_state=False),
    "best_ever_fitness": Column(("deme",), "<f8", "the best fitness that the deme ever evaluated"),
    "best_ever_genome": Column(("deme", "byte"), "u1", "the genome that had it"),
    "epochs_run": Column((), "<i8", "epochs completed"),
    "stop_reason": Column((), "S12", "epochs, converged, target, evaluations, stagnation or function"),
    "finished": Column((), "u1", "1 once all the replicate's data are safely in the file"),
}


def columns(point: Point) -> dict[str, Column]:
    """The datasets that this point records."""
    migration, exact = point.migration, exact_objection(point) is None
    moves = migration.migrants > 0 and len(migration.edges) > 0
    optional = {
        "correct": point.problem.blocks is not None,
        "population": point.settings.get("record.populations", exact),
        "emigrants": moves and point.settings.get("record.emigrants", exact),
        "edge_used": moves and ("edge_probability" in point.steered or np.any(migration.edge_probability < 1)),
        "restarted": point.restart is not None,
    }
    return {name: column for name, column in COLUMNS.items() if optional.get(name, True)}


def extents(point: Point, replicates: int, epochs: int) -> dict[str, int]:
    """The length of every dimension."""
    return {
        "replicate": replicates,
        "epoch": epochs,
        "deme": len(point.demes),
        "block": point.problem.blocks.count if point.problem.blocks else 0,
        "byte": -(-point.problem.bits // 8),
        "individual": max(deme.size for deme in point.designs),
        "edge": len(point.migration.edges),
        "migrant": point.migration.migrants,
    }


def shapes(point: Point, replicates: int, epochs: int) -> dict[str, tuple[int, ...]]:
    length = extents(point, replicates, epochs)
    return {name: (replicates, *(length[axis] for axis in c.dimensions)) for name, c in columns(point).items()}


def recorded_bytes(point: Point, replicates: int, epochs: int) -> int:
    sizes = shapes(point, replicates, epochs).items()
    return sum(np.dtype(COLUMNS[name].dtype).itemsize * int(np.prod(shape, dtype=object)) for name, shape in sizes)
