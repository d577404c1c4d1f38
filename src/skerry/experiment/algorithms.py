"""The settings of each algorithm, by the names that `ga.kind` takes, and the settings that older files lack."""

from collections.abc import Mapping
from dataclasses import MISSING, fields
from typing import Any

from skerry.errors import InputError
from skerry.experiment.genetic import GeneticSettings
from skerry.experiment.point import AlgorithmSettings
from skerry.experiment.walk import WalkSettings

ALGORITHM_SETTINGS: dict[str, type[AlgorithmSettings]] = {each.name: each for each in (GeneticSettings, WalkSettings)}

LATER_SETTINGS: dict[str, Any] = {}
"""The settings since 0.1.0 that can change a result, each with the value at which it does not.

A setting of one algorithm needs no entry here: the default of its field is that value.
"""


def settings_type(name: str) -> type[AlgorithmSettings]:
    """The class for the algorithm of this `name`."""
    if name not in ALGORITHM_SETTINGS:
        raise InputError(f'this skerry has no ga.kind = "{name}". Upgrade it.')
    return ALGORITHM_SETTINGS[name]


def neutral_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The later settings that apply to a point with these `settings`, each at the value that changes nothing.

    An older file is read as if it had them, and a setting enters the stream key only at another value.
    """
    own = fields(settings_type(settings["ga.kind"]))
    return LATER_SETTINGS | {f"ga.{field.name}": field.default for field in own if field.default is not MISSING}
