"""The manual: its examples run, its links lead somewhere, and it covers the whole interface."""

import re
import runpy
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
import typer
from markdown_it import MarkdownIt
from support.examples import try_examples

import skerry
from skerry.cli.app import COMMANDS, app

ROOT = Path(__file__).parent.parent
PAGES = {str(page.relative_to(ROOT)): page for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}


def text_of(name):
    return PAGES[name].read_text(encoding="utf-8")


def anchors(page):
    tokens = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    titles = [tokens[i + 1].content for i, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def broken_links(page):
    tokens = MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))
    inline = [child for token in tokens for child in token.children or ()]
    for link in filter(None, (child.attrGet("href") or child.attrGet("src") for child in inline)):
        parts = urlsplit(unquote(link))
        target = page.parent / parts.path if parts.path else page
        if not parts.scheme and not (target.exists() and (not parts.fragment or parts.fragment in anchors(target))):
            yield link


@pytest.mark.parametrize("name", PAGES)
def test_examples_run(name, tmp_path):
    try_examples(PAGES[name], tmp_path)


@pytest.mark.parametrize(
    "example",
    ["```sh\nskerry init\nskerry run missing.toml\n```", "```sh\nfalse\ntrue\n```", "```python\nassert 1 == 2\n```"],
)
def test_a_wrong_example_fails(example, tmp_path):
    (tmp_path / "page.md").write_text(example)
    with pytest.raises(AssertionError, match=r"page\.md, line"):
        try_examples(tmp_path / "page.md", tmp_path)


@pytest.mark.parametrize("name", PAGES)
def test_links_resolve(name):
    assert list(broken_links(PAGES[name])) == []


def test_a_wrong_link_is_found(tmp_path):
    (tmp_path / "page.md").write_text("# A title\n[a](#a-title) [b](page.md#other) ![c](none.png)")
    assert list(broken_links(tmp_path / "page.md")) == ["page.md#other", "none.png"]


def test_the_settings_reference_is_current():
    current = runpy.run_path(str(ROOT / "scripts" / "make_settings.py"))["current_page"]()
    assert text_of("docs/settings.md") == current, "run scripts/make_settings.py"


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_described(command):
    sections = dict(section.split("\n", 1) for section in text_of("docs/commands.md").split("\n## "))
    shared = [
        row for row in sections["Shared options"].splitlines() if f"`{command}`" in row or "all that write" in row
    ]
    described = set(re.findall(r"--?[a-z][a-z-]*", sections[command] + "".join(shared)))
    parameters = typer.main.get_command(app).commands[command].params
    options = {option for parameter in parameters for option in parameter.opts if option.startswith("-")}
    assert options - described == set()


def test_every_public_name_is_described():
    described = set(re.findall(r"`(\w+)[`(]", text_of("docs/python.md")))
    assert set(skerry.__all__) - described == set()
