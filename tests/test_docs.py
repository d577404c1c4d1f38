"""The manual: its examples run, its links lead somewhere, and it covers the whole interface."""

import re
import runpy
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
import typer
from markdown_it import MarkdownIt
from support.examples import blocks, try_examples

import skerry
from skerry.cli.app import app

ROOT = Path(__file__).parent.parent
PAGES = {str(page.relative_to(ROOT)): page for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])}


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


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if blocks(page)])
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


@pytest.fixture(scope="module")
def reference():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "scripts")
        return runpy.run_path(str(ROOT / "scripts" / "make_reference.py"))["current_pages"]()


def test_the_reference_is_current(reference):
    written = {page.name: page.read_text(encoding="utf-8") for page in ROOT.glob("docs/reference/*.md")}
    assert written == reference, "run scripts/make_reference.py"


def test_the_reference_has_every_option_and_public_name(reference):
    sections = dict(section.split("\n", 1) for section in reference["commands.md"].split("\n## skerry ")[1:])
    for name, command in typer.main.get_command(app).commands.items():
        options = {option for parameter in command.params for option in parameter.opts if option.startswith("-")}
        assert options <= set(re.findall(r"--?[a-z][a-z-]*", sections[name]))
    assert set(skerry.__all__) <= set(re.findall(r"^### (\w+)", reference["python.md"], re.MULTILINE))


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\(([\w/-]+\.md)", text_of("README.md")))
    assert set(PAGES) - linked == {"README.md"}
