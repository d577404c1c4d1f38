"""Settings that are each valid but cannot go together."""

import numpy as np

from skerry.errors import SettingError
from skerry.experiment.initial import check_initial
from skerry.experiment.point import Deme, Point


def _check_deme(deme: Deme, point: Point) -> None:
    if deme.generations is None and deme.mutation_rate > 0:
        remedy = "Give ga.generations a number, or set ga.mutation_rate = 0."
        complaint = f"a deme with ga.mutation_rate = {deme.mutation_rate:g} does not stay converged. {remedy}"
        raise SettingError("ga.generations", "converge", complaint)
    if deme.elites >= deme.size:
        remedy = f"that leaves no room for children in a deme of {deme.size}. Use at most {deme.size - 1}."
        raise SettingError("ga.elites", deme.elites, remedy)
    if point.kind == "genetic" and deme.selection == "tournament" and deme.tournament_size > deme.size:
        remedy = 'Lower it, or use ga.selection = "tournament-with-replacement".'
        complaint = f"demes.size = {deme.size} has too few for a tournament without replacement. {remedy}"
        raise SettingError("ga.tournament_size", deme.tournament_size, complaint)
    if deme.selection == "proportional" and (point.problem.goal == "min" or point.problem.negative):
        reason = "is minimised" if point.problem.goal == "min" else "can be negative"
        complaint = f'this fitness {reason}, so it cannot be a share of the wheel. Use "rank" or a tournament.'
        raise SettingError("ga.selection", "proportional", complaint)


def _check_walk(point: Point) -> None:
    def refuse(key: str, reason: str) -> SettingError:
        return SettingError(key, point.settings[key], f'ga.kind = "walk" {reason}, or use ga.kind = "genetic".')

    if point.problem.blocks is None or point.problem.kind == "python":
        raise refuse("problem.kind", "needs built-in blocks. Use a trap or onemax, with theory.p if you like")
    if point.problem.goal == "min":
        raise refuse("problem.goal", "walks towards the maximum. Remove the goal")
    if any(deme.mutation_rate > 0 for deme in point.designs):
        raise refuse("ga.mutation_rate", "has no mutation. Set it to 0")
    if any(deme.generations is not None for deme in point.designs):
        raise refuse("ga.generations", 'has no generations. Set it to "converge"')
    if point.migration.immigration == "common-selection":
        raise refuse("migration.immigration", "has no selection. Choose a replacement")
    if point.migration.schedule == "random":
        raise refuse("migration.schedule", 'cannot breed a single generation. Set it to "every-epoch"')


def _check_migrants(point: Point) -> None:
    migration, sizes = point.migration, point.sizes
    migrants = migration.migrants
    key = "migration.rate" if "migration.rate" in point.settings else "migration.migrants"
    degrees = np.bincount(migration.edges[:, 1], minlength=len(sizes))
    if migration.immigration != "common-selection" and np.any(over := degrees * migrants > sizes):
        deme, most = int(over.argmax()), (sizes // degrees.clip(1))[degrees > 0].min()
        complaint = (
            f"deme {deme} would take in {degrees[deme] * migrants} ({migrants} along each of {degrees[deme]} edges) "
            f"but has only {sizes[deme]} residents. Send at most {most} an edge, or raise demes.size."
        )
        raise SettingError(key, point.settings[key], complaint)
    senders = np.bincount(migration.edges[:, 0], minlength=len(sizes)) > 0
    for deme in np.flatnonzero(senders & (sizes < migrants)).tolist():
        if point.demes[deme].emigrants == "best":
            remedy = f'Send at most {sizes[deme]}, or set migration.emigrants = "champion".'
            raise SettingError(key, point.settings[key], f"deme {deme} has no {migrants} best to send. {remedy}")


def check_point(point: Point) -> None:
    if point.kind == "walk":
        _check_walk(point)
    for deme in point.designs:
        _check_deme(deme, point)
    initial = point.settings["demes.initial"]
    tables = initial if isinstance(initial, list) else [initial]
    for table, size in zip(tables, point.sizes if isinstance(initial, list) else [point.sizes.min()], strict=True):
        check_initial(table, point.problem.bits, int(size))
    _check_migrants(point)
