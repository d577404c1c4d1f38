"""Rewrite the reference at the end of docs/settings.md from the code."""

import itertools
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from skerry.experiment import extent, source, topology
from skerry.experiment.keys import KEYS
from skerry.experiment.presets import PRESETS, defaults_of

PAGE = Path(__file__).resolve().parent.parent / "docs" / "settings.md"
MARK = "<!-- scripts/make_settings.py writes everything below. -->\n"
LIMITS = {
    "an experiment file": f"{source.MOST_FILE_BYTES >> 20} MB",
    "points in a sweep": f"{extent.MOST_POINTS:,}",
    "edges of a named graph": f"{topology.MOST_EDGES:,}",
    "the memory of all points, at 30 bytes per deme, 16 per edge of a named graph, "
    "200 per entry in a list and 8 one in an "
    "NK table": f"{extent.MOST_BYTES / 1e9:g} GB",
}


def table(headers: list[str], rows: Iterable[Iterable[str]]) -> str:
    lines = ["| " + " | ".join(cells) + " |" for cells in (headers, *rows)]
    return "\n".join([lines[0], "|---" * len(headers) + "|", *lines[1:]])


def defaults(key: str) -> list[str]:
    values = [defaults_of(preset, {}).get(key) for preset in PRESETS]
    return ["" if value is None else f"`{json.dumps('random' if value == {} else value)}`" for value in values]


def sections() -> Iterator[str]:
    for section, group in itertools.groupby(KEYS, lambda key: key.rpartition(".")[0]):
        keys = list(group)
        presets = list(PRESETS) if any(any(defaults(key)) for key in keys) else []
        yield f"### [{section}]" if section else "### Before any section"
        rows = (
            [f"`{key}`{' †' * KEYS[key].per_deme}", KEYS[key].kind.expected, KEYS[key].meaning]
            + (defaults(key) if presets else [])
            for key in keys
        )
        yield table(["key", "takes", "meaning", *presets], rows)
    yield "### Limits of the whole"
    yield table(["what", "limit"], LIMITS.items())


def current_page() -> str:
    by_hand, _ = PAGE.read_text(encoding="utf-8").split(MARK)
    return f"{by_hand}{MARK}\n" + "\n\n".join(sections()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
