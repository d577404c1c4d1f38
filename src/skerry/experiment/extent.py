"""Limits on a sweep as a whole. They are checked before any point is built, so that a refusal costs no memory."""

from collections.abc import Iterable, Mapping
from typing import Any

from skerry.errors import InputError
from skerry.experiment.keys import KEYS
from skerry.experiment.problem_keys import MOST_NK_ENTRIES
from skerry.experiment.topology import MOST_DEMES, MOST_EDGES, most_edges

MOST_POINTS = 100_000
MOST_DEMES_IN_ALL = 20 * MOST_DEMES
MOST_EDGES_IN_ALL = 5 * MOST_EDGES
MOST_LISTED_IN_ALL = 10_000_000
MOST_NK_ENTRIES_IN_ALL = 250_000_000


def check_count(points: int) -> None:
    if points > MOST_POINTS:
        raise InputError(f"[sweep] has {points:,} points, and the limit is {MOST_POINTS:,}. Split it or thin it.")


def check_extent(cases: Iterable[Mapping[str, Any]]) -> None:
    """Every point holds its own demes, its own edges and a copy of each list, so the totals are what take memory."""
    demes = edges = listed = tabled = 0
    landscapes = set()
    for case in cases:
        count = case.get("demes.count") or _implied_count(case)
        demes += count
        # A single graph or landscape that is too large is refused by name when it is built.
        edges += min(most_edges(case.get("migration.topology", "ring"), count), MOST_EDGES)
        listed += sum(len(value) for key, value in case.items() if isinstance(value, list) and key != "problem.data")
        landscape = tuple(case.get(f"problem.{name}", 0) for name in ("bits", "k", "seed", "neighbours"))
        if "problem.k" in case and landscape not in landscapes:
            landscapes.add(landscape)
            tabled += min(landscape[0] << (landscape[1] + 1), MOST_NK_ENTRIES)
        for total, most, what in (
            (demes, MOST_DEMES_IN_ALL, "demes (demes.count)"),
            (edges, MOST_EDGES_IN_ALL, "edges (migration.topology)"),
            (listed, MOST_LISTED_IN_ALL, "entries in lists, such as migration.edges or problem.values"),
            (tabled, MOST_NK_ENTRIES_IN_ALL, "entries in NK tables (problem.k)"),
        ):
            if total > most:
                remedy = "Split the sweep, or make its points smaller."
                raise InputError(f"all points together are past the limit of {most:,} {what}. {remedy}")


def _implied_count(case: Mapping[str, Any]) -> int:
    lengths = [len(value) for key, value in case.items() if KEYS[key].per_deme and isinstance(value, list)]
    highest: int = max(map(max, case.get("migration.edges", ())), default=0)
    return max([highest + 1, *lengths])
