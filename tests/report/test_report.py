import base64
import csv
import tomllib
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import skerry
from skerry.display import representative_epochs
from skerry.report.topology import topology_chart

AGENTS = tomllib.loads(skerry.init("agents")) | {"replicates": 2000, "epochs": 3}


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags = []
        self.words = []
        self.feed(text.partition("<body>")[2])

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.words += [data.strip()] * bool(data.strip())

    @property
    def images(self):
        return [attributes["src"] for tag, attributes in self.tags if tag == "img"]


def test_the_page_is_whole_and_starts_with_the_verdict(recorded, cli):
    path = recorded({"ga.kind": "walk", "replicates": 500})
    assert cli("compare", path, "--report", "r.html", "--set", "migration.migrants=1")[0] == 1
    page = Page(Path("r.html").read_text(encoding="utf-8"))
    assert page.words[0].startswith("Disagrees: the run does not follow")
    assert any("migration.migrants = 1" in words for words in page.words)
    assert len(page.images) == 4
    for source in page.images:
        drawing = ElementTree.fromstring(base64.b64decode(source.removeprefix("data:image/svg+xml;base64,")))
        assert drawing.tag.endswith("svg")
    assert all(attributes.get("href", "#").startswith("#") for _, attributes in page.tags)


def test_users_text_stays_text(recorded, cli):
    names = ["=1+1 <i>$\\oops{$.py", "b.py"]
    for name in names:
        Path(name).write_text("def f(genome):\n    return genome.sum()\n")
    comment = "# </pre><script>alert(1)</script> {{ 7 * 7 }}"
    functions = ", ".join(f"'{name}:f'" for name in names)
    Path("x.toml").write_text(
        f"{comment}\nseed = 1\nepochs = 2\nga.generations = 1\nproblem.bits = 4\nsweep.problem.function = [{functions}]"
    )
    path = recorded(source="x.toml", name="<u>.h5")
    assert cli("compare", path, "--report", "r.html", "--tables", "tables")[0] == 2
    page = Page(Path("r.html").read_text(encoding="utf-8"))
    assert page.words[0].startswith("Unchecked. 2 of the 2 points went unchecked.")
    assert not {"script", "i", "u"} & {tag for tag, _ in page.tags}
    assert any(comment in words for words in page.words)
    for text in (Path("tables/points.csv").read_text(), cli("show", path, "--csv")[1]):
        assert list(csv.reader(text.splitlines()))[1][1] == f"'{names[0]}:f"
    assert cli("show", path, "--plot", "p.png")[0] == 0


def test_figures_and_tables_hold_the_comparisons_numbers(recorded, tmp_path):
    report = skerry.Report(recorded({"epochs": 30}))
    (compared,) = report.comparison.points
    theory, runs, *_ = report.charts["quality"].figure.axes[0].lines
    assert theory.get_ydata() == pytest.approx(compared.predicted_quality)
    assert runs.get_ydata().astype(float) == pytest.approx(compared.quality.value)
    bars = report.charts["correct-demes"].figure.axes[-1].patches
    assert [bar.get_height() for bar in bars] == pytest.approx(compared.correct_demes[-1])
    report.save(tables=tmp_path)
    assert pd.read_csv(tmp_path / "quality.csv").gap_high.tolist() == pytest.approx(compared.gap.high)
    shares = pd.read_csv(tmp_path / "correct-demes.csv").pivot(index="epoch", columns="correct_demes")
    assert shares.predicted.to_numpy() == pytest.approx(compared.predicted_correct_demes)


@pytest.mark.parametrize(("format", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_each_format(recorded, cli, format, start):
    cli("compare", recorded({"epochs": 1}), "--figures", "figures", "--format", format)
    files = list(Path("figures").iterdir())
    assert {file.name for file in files} == {f"{name}.{format}" for name in ("quality", "correct-demes", "topology")}
    assert all(file.read_bytes().startswith(start) for file in files)


def test_outputs_replace_nothing_unasked_and_never_the_results(recorded, cli):
    path = recorded({"epochs": 1})
    Path("points.csv").write_text("mine")
    assert "points.csv exists" in cli("compare", path, "--tables", ".")[2]
    assert sorted(file.name for file in Path().iterdir()) == ["points.csv", "r.h5"]
    assert "is the input" in cli("compare", path, "--report", "r.h5", "--overwrite")[2]
    cli("compare", path, "--tables", ".", "--overwrite")
    assert Path("points.csv").read_text().startswith("point,verdict")


def test_an_exact_comparison_has_theorem_two(recorded):
    report = skerry.Report(recorded(source=AGENTS))
    assert set(report.charts) == {"mean-fitness", "fitness-distribution", "rivals", "theorem-2", "topology"}
    assert len(Page(report.html()).images) == 5
    distances = report.charts["theorem-2"].figure.axes[2].lines[0].get_ydata()
    assert np.all(np.diff(distances) < 0)
    assert len(report.tables["mean-fitness"].rows) == 3


def test_a_prediction_has_figures_for_each_point_that_a_model_covers():
    sweep = {"sweep.cases": [{"ga.mutation_rate": 0}, {"ga.elites": 1}], "demes.size": 2}
    charts = skerry.prediction_charts(skerry.predict(AGENTS, sweep))
    assert set(charts) == {"point-0-mean-fitness", "point-0-topology", "point-1-topology"}


def test_a_long_sweep_shows_the_worst_of_each_verdict(recorded):
    cases = [{"ga.generations": "converge"}, {"ga.generations": 2}]
    sweep = {"sweep.cases": cases, "sweep.demes.size": list(range(6, 30, 2))}
    report = skerry.Report(recorded(sweep))
    points = report.comparison.points
    detailed = {int(name.split("-")[1]) for name in report.charts if name.startswith("point-")}
    assert sorted(points[index].verdict for index in detailed) == sorted({point.verdict for point in points})
    for index in detailed:
        peers = [point for point in points if point.verdict == points[index].verdict]
        assert all((peer.largest_gap or 0) <= (points[index].largest_gap or 0) for peer in peers)
    line = report.charts["quality-sweep"].figure.axes[0].lines[0]
    assert line.get_ydata() == pytest.approx([point.predicted_quality[0] for point in points[:12]])
    assert len(report.tables["points"].rows) == 24


@pytest.mark.parametrize(
    ("topology", "demes", "as_matrix"),
    [("none", 1, False), ("ring", 5, False), ("star", 9, False), ("hypercube", 64, False), ("ring", 4096, True)],
)
def test_graphs_of_any_size(topology, demes, as_matrix):
    settings = {"problem": {"kind": "trap", "blocks": 2, "order": 3}, "demes.count": demes, "demes.size": 32}
    (axes,) = topology_chart(skerry.load(settings | {"migration.topology": topology}).points[0]).figure.axes
    assert (len(axes.images), len(axes.texts)) == ((1, 0) if as_matrix else (0, demes))
    assert len(axes.patches) == (5 if demes == 5 else 0)  # Only one-way edges have arrows.


@pytest.mark.parametrize("count", [1, 4, 5, 6, 10_000])
def test_the_epochs_shown_are_distinct_and_reach_the_last(count):
    shown = representative_epochs(count)
    assert shown == sorted(set(shown))
    assert (shown[0], shown[-1], len(shown)) == (0, count - 1, min(count, 4))
