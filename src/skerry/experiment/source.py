"""From an experiment file or mapping, with overrides, to the checked settings of each point of its sweep."""

import itertools
import json
import math
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from operator import length_hint
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from skerry.errors import InputError, SettingError
from skerry.experiment.edge_list import EdgeList
from skerry.experiment.extent import check_count, check_extent
from skerry.experiment.keys import KEYS, checked, layered, unknown_key
from skerry.experiment.topology import graph_settings
from skerry.experiment.values import plain

Settings = dict[str, Any]
Overrides = Mapping[str, Any] | Iterable[str] | None
MOST_FILE_BYTES = 64 << 20
_SECTIONS = {key.partition(".")[0] for key in KEYS if "." in key}
_TSPLIB_NAME = re.compile(r"\.a?tsp(\.(gz|bz2|xz))?$", re.IGNORECASE)


class SweepAxis(NamedTuple):
    name: str
    """The swept key, or "cases"."""
    steps: tuple[Settings, ...]


@dataclass(frozen=True)
class RawSettings:
    """An experiment whose values are each valid, before its problems are loaded and its defaults filled in."""

    text: str
    folder: Path
    """What its paths are relative to."""
    base: Settings
    sweep: tuple[SweepAxis, ...]
    overrides: Settings
    """None stands for a key that was removed."""
    edge_files: tuple[Path, ...] = ()
    """Those that `overridden` has read. The settings then have the edges themselves."""

    @property
    def swept(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(key for axis in self.sweep for step in axis.steps for key in step))

    def cases(self) -> Iterator[Settings]:
        """The settings of each point, the last axis fastest."""
        check_count(math.prod(len(axis.steps) for axis in self.sweep))
        for steps in itertools.product(*(axis.steps for axis in self.sweep)):
            yield layered(self.base, _joined(item for step in steps for item in step.items()))

    def overridden(self, overrides: Overrides) -> "RawSettings":
        """These settings with `overrides` on top. An override holds at every point, so its key leaves the sweep.

        A value of None removes a key or a section: from the sweep alone if it starts with `sweep`, or else everywhere.
        """
        given = parse_overrides(overrides)
        removed = self._removed([key for key, value in given.items() if value is None])
        given = {key: value for key, value in given.items() if value is not None}
        base, sweep = _split(given)
        fixed = {*base, *(key for axis in sweep for step in axis.steps for key in step)}
        fixed |= {key.removeprefix("sweep.") for key in removed}
        kept = []
        for name, steps in self.sweep:
            steps = tuple({k: v for k, v in s.items() if k not in fixed and k in layered(s, base)} for s in steps)
            if any(steps) and not (name == "cases" and name in fixed):
                kept.append(SweepAxis(name, steps))
        base = layered({key: value for key, value in self.base.items() if key not in removed}, base)
        raw = replace(self, base=base, sweep=(*kept, *sweep), overrides=self.overrides | removed | given)._with_edges()
        check_extent(raw.cases())
        return raw

    def _removed(self, names: list[str]) -> dict[str, None]:
        """The keys that these names of keys or sections stand for."""
        for name in names:
            if name not in ("sweep", "sweep.cases") and name.removeprefix("sweep.") not in {*KEYS, *_SECTIONS}:
                raise unknown_key(name.removeprefix("sweep."), None)
        present = [*self.base, *self.swept, *(f"sweep.{key}" for key in self.swept)]
        present += [f"sweep.{axis.name}" for axis in self.sweep]
        return {key: None for key in present if f"{key}.".startswith(tuple(f"{name}." for name in names))}

    def _with_edges(self) -> "RawSettings":
        """With the edges in place of each edge-list file, so that nothing later needs the file."""
        files = list(self.edge_files)

        def read(settings: Settings) -> Settings:
            if not isinstance(name := settings.get("migration.edges"), str):
                return settings
            path = self.folder / os.path.expanduser(name)  # noqa: PTH111 - Path's raises for an unknown user.
            files.append(path)
            count = settings.get("demes.count", None if "demes.count" in self.swept else self.base.get("demes.count"))
            edge_list = EdgeList(_text_of(path, "an edge list for migration.edges"), path)
            return settings | {"migration.edges": edge_list.pairs(count)}

        base = read(self.base)
        sweep = tuple(SweepAxis(name, tuple(map(read, steps))) for name, steps in self.sweep)
        return replace(self, base=base, sweep=sweep, edge_files=tuple(files))


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        key = prefix + re.sub(r"[\s-]+", "_", str(name).strip().lower().replace('"', ""))
        if isinstance(value, Mapping) and key.removeprefix("sweep.") not in KEYS:
            if not value and key not in {*_SECTIONS, "sweep"}:
                raise unknown_key(key, None)
            yield from _flattened(value, key + ".")
        else:
            yield key, value


def _joined(items: Iterable[tuple[str, Any]]) -> Settings:
    joined: Settings = {}
    for key, value in items:
        if key in joined:
            raise SettingError(key, value, f"it is also set to {joined[key]!r}. Keep one.")
        joined[key] = value
    return joined


def _checked(settings: Mapping[str, Any]) -> Settings:
    settings = {key: value for key, value in settings.items() if value is not None}
    if hasattr(settings.get("migration.topology"), "nodes"):
        settings = graph_settings(settings.pop("migration.topology")) | settings
    return layered({}, {key: checked(key, value) for key, value in settings.items()})


def _split(flat: Settings) -> tuple[Settings, list[SweepAxis]]:
    """Separate the fixed settings from the axes of the sweep, and check every value."""
    sweep = []
    for key, steps in flat.items():
        if key.startswith("sweep."):
            check_count(length_hint(steps))
            name = key.removeprefix("sweep.")
            steps = plain(steps)
            if not isinstance(steps, list) or not steps:
                raise SettingError(key, steps, "a sweep takes a list of one or more values, such as [10, 20, 30].")
            if name != "cases":
                steps = [{name: step} for step in steps]
            elif not all(isinstance(step, Mapping) for step in steps):
                raise SettingError(key, steps, "expected tables of settings, each under a [[sweep.cases]] line.")
            sweep.append(SweepAxis(name, tuple(_checked(_joined(_flattened(step))) for step in steps)))
    return _checked({key: value for key, value in flat.items() if not key.startswith("sweep.")}), sweep


def _toml_or_text(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return text


def _typed(text: str) -> Any:
    """A value from the command line, where the shell has usually taken the quotes off the words of a list."""
    value = _toml_or_text(text)
    if value != text or not text.startswith(("[", "(")):
        return value

    def entry(match: re.Match[str]) -> str:
        word = match[0].strip()
        return json.dumps(word, ensure_ascii=False) if _toml_or_text(word) == word else word

    listed = _toml_or_text(re.sub(r"[^][(),\s][^][(),]*", entry, text).replace("(", "[").replace(")", "]"))
    return listed if isinstance(listed, list) else text


def _override(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not (key.strip() and equals):
        raise InputError(f"--set {text}: expected KEY=VALUE, as in --set demes.size=64, or KEY= to remove a key.")
    return key, _typed(value.strip()) if value.strip() else None


def parse_overrides(overrides: Overrides) -> Settings:
    """Turn `overrides` into flat dotted keys.

    As text, each is KEY=VALUE, with the value in TOML or a bare word. KEY= gives None, which removes the key.
    """
    if isinstance(overrides, Mapping):
        return _joined(_flattened(overrides))
    texts = [overrides] if isinstance(overrides, str) else overrides or ()
    return {key: value for text in texts for key, value in _flattened(dict([_override(text)]))}


def storable(value: Any) -> Any:
    """A `value` as TOML and JSON can hold it. An object such as a function is replaced by its name."""
    value = plain(value)
    if isinstance(value, Mapping):
        return {str(key): storable(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [storable(item) for item in value]
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return f"<{getattr(value, '__qualname__', type(value).__qualname__)}>"


def to_toml(settings: Mapping[str, Any]) -> str:
    """The text of an experiment file that has these flat `settings`."""
    tables: Settings = {}
    for key, value in storable(settings).items():
        section, _, name = key.partition(".")
        if name:
            tables.setdefault(section, {})[name] = value
        else:
            tables[key] = value
    return tomli_w.dumps(tables)


def _text_of(path: Path, what: str) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MOST_FILE_BYTES + 1)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Give {what}, unpacked and saved as UTF-8.") from error
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}. Give {what}.") from error
    if len(text) > MOST_FILE_BYTES:
        raise InputError(f"{path} is too large for {what}: the limit is {MOST_FILE_BYTES >> 20} MB.")
    return text


def _read(path: Path) -> tuple[str, Settings]:
    text = _text_of(path, "an experiment file")
    try:
        return text, tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        line = "\n    " + text.split("\n")[int(place[1]) - 1].strip()[:200] if place else ""
        rules = 'Set each key once, and use plain spaces, decimal points, and straight quotes round words and "25%".'
        if path.suffix.lower() != ".toml":
            rules += "\nIf this is an instance, name it as problem.file in an experiment: see `skerry init search`."
        raise InputError(f"{path} is not valid TOML: {error}{line}\n{rules}") from error


def read_settings(source: str | os.PathLike[str] | Mapping[str, Any]) -> RawSettings:
    """Read a `source`: an experiment file, or a mapping with the same keys, nested or dotted.

    A TSPLIB file stands for the experiment that solves it with the defaults.
    """
    if not isinstance(source, Mapping) and _TSPLIB_NAME.search(os.fspath(source)):
        source = {"problem.kind": "tsp", "problem.file": os.fspath(source)}
    if isinstance(source, Mapping):
        text = None
        table = source
        folder = Path.cwd()
    else:
        text, table = _read(Path(source))
        folder = Path(source).absolute().parent
    flat = _joined(_flattened(table))
    base, sweep = _split(flat)
    if text is None:
        # A function's data may be huge, and the resolved settings outline it.
        text = to_toml({key: value for key, value in flat.items() if key != "problem.data"})
    return RawSettings(text, folder, base, tuple(sweep), {})
