"""From `[problem]` settings to a Problem."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from skerry.problems.problem import Problem
from skerry.problems.trap import Trap


def build_problem(settings: Mapping[str, Any], folder: Path) -> Problem:
    """The problem that the `problem.*` settings describe. Its paths are relative to `folder`."""
    if settings["problem.kind"] == "onemax":
        return Trap(settings, settings["problem.bits"], 1)
    return Trap(settings, settings["problem.blocks"], settings["problem.order"])
