"""Points that differ from a given one in one respect, for the chain's use. Their `settings` are left as they were."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from skerry.experiment.point import Deme, Point


def setting_of(deme: Deme, name: str) -> Any:
    """The setting of this `name`, whether it is the `deme`'s own or its algorithm's."""
    return getattr(deme if hasattr(deme, name) else deme.algorithm, name)


def with_settings(deme: Deme, **changes: Any) -> Deme:
    """The `deme` with these `changes` to its own settings or its algorithm's."""
    own = {name: changes.pop(name) for name in list(changes) if hasattr(deme, name)}
    return replace(deme, algorithm=replace(deme.algorithm, **changes), **own)


def with_demes(point: Point, changes: Callable[[Deme], Mapping[str, Any]]) -> Point:
    """The `point` with each deme's settings changed as `changes` says for it."""
    changed = {deme: with_settings(deme, **changes(deme)) for deme in point.designs}
    return replace(point, demes=tuple(changed[deme] for deme in point.demes))


def with_migration(point: Point, **changes: Any) -> Point:
    """The `point` with these `changes` to its migration settings."""
    return replace(point, migration=replace(point.migration, **changes))


def with_edges(point: Point, probabilities: Mapping[tuple[int, int], float]) -> Point:
    """The `point` on another graph, given as the `probabilities` that its edges (from, to) are used."""
    edges = sorted(probabilities)
    used = np.array([probabilities[edge] for edge in edges], float)
    return with_migration(point, topology=None, edges=np.array(edges, np.int64).reshape(-1, 2), edge_probability=used)
