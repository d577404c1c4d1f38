"""Holding records against other settings than they were run with."""

from dataclasses import replace
from typing import Any

from skerry.errors import InputError, SettingError
from skerry.experiment.point import Point
from skerry.problems.loading import revise
from skerry.records.reader import PointRecord
from skerry.records.summary import abridged


def held_against(record: PointRecord, overrides: dict[str, Any]) -> Point:
    """The point as the model is to see it. Overrides may change its workings, but not the shape of its records."""
    ran = record.point
    held = revise(ran, overrides) if overrides else ran
    remedy = "compare changes only the model, and the records have"
    if held.epochs > ran.epochs:
        raise SettingError("epochs", held.epochs, f"{remedy} {ran.epochs:,} epochs. Give at most that many.")
    if held.replicates != ran.replicates:
        raise SettingError("replicates", held.replicates, f"{remedy} {ran.replicates:,} replicates. Leave it out.")
    extents = [
        ("demes", len(held.demes), len(ran.demes)),
        ("bits", held.problem.bits, ran.problem.bits),
        ("blocks", *(point.problem.blocks.count if point.problem.blocks else 0 for point in (held, ran))),
    ]
    if "population" in record:
        extents.append(("individuals in each deme", held.sizes.tolist(), ran.sizes.tolist()))
    for name, wanted, recorded in extents:
        if wanted != recorded:
            raise InputError(
                f"--set {', '.join(overrides)}: that makes {wanted} {name}, but {remedy} {recorded}. "
                "Leave it out, or run the changed experiment."
            )
    # A file that is still being written may not yet have room for every epoch.
    return replace(held, epochs=record.epochs) if 0 < record.epochs < held.epochs else held


def changed_settings(ran: Point, held: Point) -> str | None:
    """How the model differs from the run, as a clause. Looking at fewer epochs is no difference."""
    changes = [
        f"{key} = {abridged(value)}" + (f" (the run had {abridged(ran.settings[key])})" if key in ran.settings else "")
        for key, value in held.settings.items()
        if key != "epochs" and value != ran.settings.get(key)
    ]
    return f"the model was given other settings than the run: {', '.join(changes)}" if changes else None
