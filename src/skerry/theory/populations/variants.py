"""Points that differ from a given one in one respect, for the chain's use. Their `settings` are left as they were."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from skerry.experiment.point import Deme, Point


def with_demes(point: Point, changes: Callable[[Deme], Mapping[str, Any]]) -> Point:
    changed = {deme: replace(deme, **changes(deme)) for deme in point.designs}
    return replace(point, demes=tuple(changed[deme] for deme in point.demes))


def with_migration(point: Point, **changes: Any) -> Point:
    return replace(point, migration=replace(point.migration, **changes))


def with_edges(point: Point, chances: Mapping[tuple[int, int], float]) -> Point:
    """The point on another graph, given as the chance that each (from, to) is used."""
    edges = sorted(chances)
    used = np.array([chances[edge] for edge in edges], float)
    return with_migration(point, topology=None, edges=np.array(edges, np.int64).reshape(-1, 2), edge_probability=used)
