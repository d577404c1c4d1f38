"""A self-contained HTML page: it has no scripts or external links, and its figures are embedded."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from skerry.display import Table
from skerry.records.point_summary import abridged
from skerry.report.chart import Chart
from skerry.version import __version__

MOST_ROWS = 2000
"""The most rows of a table on a page."""
LONGEST_VALUE = 300


@dataclass(frozen=True)
class Verbatim:
    """Text whose lines and spaces matter."""

    text: str


@dataclass(frozen=True)
class Folded:
    """Blocks that the reader opens if they want them."""

    title: str
    blocks: Sequence["Block"]


Block = str | Table | Chart | Verbatim | Folded


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    verdict: str = ""


def listing(title: str, values: Mapping[str, Any]) -> Table:
    """A table with this `title` of some named `values`, such as settings."""
    return Table(title, ["name", "value"], [[name, abridged(value, LONGEST_VALUE)] for name, value in values.items()])


def _data_url(chart: Chart) -> str:
    # As an image, an SVG can run nothing and load nothing, whatever is written in it.
    return "data:image/svg+xml;base64," + base64.b64encode(chart.render("svg")).decode()


def render_page(subject: str, banner: Section, sections: Sequence[Section]) -> str:
    """The HTML of a page about `subject`: the `banner` in the colour of its verdict, and then the `sections`.

    All text is escaped.
    """
    environment = Environment(
        loader=PackageLoader("skerry.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {"data_url": _data_url, "kind": lambda block: type(block).__name__}
    template = environment.get_template("page.html")
    return template.render(subject=subject, banner=banner, sections=sections, version=__version__)
