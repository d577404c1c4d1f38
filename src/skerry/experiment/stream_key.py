"""The root of a point's random streams: a hash of the seed, the algorithm and the problem.

What is hashed, and how, is frozen: any change here changes every seed's result. How long and how often the point runs,
and what is recorded or predicted of it, play no part.
"""

import hashlib
import json
from typing import Any

from skerry.experiment.algorithms import neutral_settings
from skerry.experiment.operators import anonymous
from skerry.experiment.point import Point

# They are hashed for every deme, whether or not its algorithm uses them, as None if no deme's does.
_GA_KEYS = ("selection", "tournament_size", "crossover", "crossover_rate", "mutation_rate", "elites", "succession")


def _described(point: Point, index: int) -> str:
    deme = point.demes[index]
    values = {name: anonymous(getattr(deme.algorithm, name, point.settings.get(f"ga.{name}"))) for name in _GA_KEYS}
    described = {name: value[index] if isinstance(value, list) else value for name, value in values.items()}
    described |= {name: getattr(deme, name) for name in ("size", "generations", "max_generations", "emigrants")}
    described["initial"] = {name: getattr(deme.initial, name) for name in ("genomes", "ones", "distribution")}
    return json.dumps(described, sort_keys=True)


def stream_key(point: Point) -> int:
    """The key from which all the streams of a `point` derive."""
    count = len(point.demes)
    has_lists = any(isinstance(point.settings.get(f"ga.{key}"), list) for key in _GA_KEYS)
    are_alike = len(point.designs) == 1 and not has_lists
    demes = [_described(point, index) for index in range(1 if are_alike else count)]
    places = {deme: place for place, deme in enumerate(dict.fromkeys(demes))}
    migration = point.migration
    described: list[Any] = [
        [point.seed, point.problem.fingerprint, point.problem.goal, point.settings["ga.kind"], point.restart],
        [json.loads(deme) for deme in places],
        [places[deme] for deme in demes] if len(places) > 1 else count,
        [migration.migrants, migration.immigration, migration.schedule, migration.probability],
    ]
    neutral = neutral_settings(point.settings)
    if in_use := {
        key: anonymous(point.settings[key]) for key, value in neutral.items() if point.settings[key] != value
    }:
        described.append(in_use)
    digest = hashlib.sha256(json.dumps(described, sort_keys=True).encode())
    digest.update(migration.edges.astype("<i8").tobytes())
    digest.update(migration.edge_probability.astype("<f8").tobytes())
    return int.from_bytes(digest.digest()[:8], "little")


def paired_key(point: Point) -> int:
    """With `demes.paired`, the key from which the first populations of a `point` and of all others derive."""
    return int.from_bytes(hashlib.sha256(f"paired {point.seed}".encode()).digest()[:8], "little")
