import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support.ranks import launch

import skerry
from skerry.checker.defaults import TOLERANCE
from skerry.report.paper import cases
from skerry.report.paper.claims import assess_claim, claims
from skerry.report.paper.curves import TheoryCurve
from skerry.report.paper.measures import _measured


@pytest.fixture(scope="module")
def reproduction():
    return skerry.reproduce(replicates=10)


def outcomes(runs):
    return {claim.statement: claim.outcome for claim in claims(runs)}


def test_the_cases_are_the_papers(reproduction):
    assert [series[0].rate for series in cases.BY_SIZE.values()] == pytest.approx([1 / 2, 1 / 3, 1 / 4])
    assert [case.migrants for case in cases.BY_DEGREE["About 20 migrants in all"]] == [20, 10, 7, 3]
    for case, measured in reproduction.runs.items():
        assert measured.point.settings.items() >= case.settings.items()
        assert measured.point.p == pytest.approx(0.5585, abs=1e-4)
    slow = reproduction.runs[cases.FOUR_BY_RATE[1]]
    assert (slow.long_run(printed=True), slow.long_run()) == pytest.approx((0.749, 0.947), abs=1e-3)


def test_a_figure_shows_what_the_same_experiment_gives_alone(reproduction):
    case = cases.BY_SIZE["hypercube"][2]
    alone = {"seed": 1, "replicates": 10, "problem": cases.TRAP, **case.settings}
    lines = reproduction.charts["figure-08"].figure.axes[2].lines
    theory = [dict(line.get_xydata())[case.size] for line in lines if line.get_linestyle() == "-"]
    runs = [line.get_ydata()[2] for line in lines if line.get_marker() in tuple("osD^")]
    assert theory == pytest.approx(skerry.predict(alone).points[0].quality)
    assert runs == pytest.approx(skerry.show(skerry.run(alone)).points[0].quality)
    assert list(reproduction.charts["figure-02"].figure.axes[0].lines[0].get_ydata()) == [3, 2, 1, 0, 4]


@pytest.mark.parametrize(
    "series", [cases.FOUR_DEMES, cases.FOUR_BY_RATE, cases.BY_SIZE["bi-ring"], cases.BY_MIGRANTS["ring"]]
)
def test_a_curve_passes_through_the_prediction_of_each_case(reproduction, series):
    curve = TheoryCurve.through(reproduction.runs, series)
    quality = curve.quality(4)
    for case in series:
        (place,) = np.flatnonzero((curve.size == case.size) & np.isclose(curve.migrants, case.migrants))
        assert quality[:, place] == pytest.approx(reproduction.runs[case].predicted[:4])


def test_the_lines_of_figure_8_have_no_kinks(reproduction):
    def sharpest_turn(x, y):
        return np.degrees(np.abs(np.diff(np.arctan2(np.diff(y), np.diff(x) / np.ptp(x)))).max())

    for axes, series in zip(reproduction.charts["figure-08"].figure.axes, cases.BY_SIZE.values(), strict=True):
        assert max(sharpest_turn(*line.get_data()) for line in axes.lines if line.get_linestyle() == "-") < 6
        chords = [reproduction.runs[case].predicted[3] for case in series]
        assert sharpest_turn([case.size for case in series], chords) > 12


def test_each_line_of_figure_9_has_its_own_legend_entry(reproduction):
    panels = reproduction.charts["figure-09"].figure.axes
    names = [[text.get_text() for text in axes.get_legend().get_texts()] for axes in panels]
    drawn = [sum(line.get_linestyle() != "None" for line in axes.lines) for axes in panels]
    assert list(map(len, names)) == drawn
    assert len({name for panel in names for name in panel}) == sum(drawn) == 10


def test_close_means_what_it_does_in_compare():
    verdicts = {"close": "agrees", "far": "disagrees", "undecided": "inconclusive"}
    selection = "tournament-with-replacement"
    seen = set()
    for case, replicates in [
        (cases.BY_SIZE["hypercube"][2], 40),
        (cases.BY_MIGRANTS["bi-ring"][1], 10),
        (cases.Case(8, 32, "hypercube", 8, 4, selection), 100),
    ]:
        with skerry.run({"seed": 1, "replicates": replicates, "problem": cases.TRAP, **case.settings}) as results:
            found = _measured(results.points[0]).closeness(case.epochs)
            assert skerry.compare(results).verdict == verdicts[found]
        seen.add(found)
    assert seen == set(verdicts)


@pytest.mark.parametrize(
    ("means", "outcome"), [([1, 0], "holds"), ([1, -1], "holds in part"), ([0, -1], "fails"), ([0, 0], "undecided")]
)
def test_a_claim_is_judged_only_by_what_is_beyond_chance(means, outcome):
    noise = np.random.default_rng(1).normal(size=(2, 100))
    assert assess_claim("", "", noise + np.array(means)[:, None], "").outcome == outcome


def test_runs_that_follow_the_theory_are_close_and_planted_faults_are_not(reproduction):
    rng = np.random.default_rng(1)

    def like(curve):
        return {
            case: replace(one, samples=curve(case, one)[:, None] + rng.normal(0, 0.001, one.samples.shape))
            for case, one in reproduction.runs.items()
        }

    def those(found, word):
        return {outcome for statement, outcome in found.items() if word in statement}

    faithful = outcomes(like(lambda case, one: one.predicted))
    assert those(faithful, "close") == those(faithful, "degree") == those(faithful, "as well") == {"holds"}
    assert those(outcomes(like(lambda case, one: one.predicted - TOLERANCE / 2)), "close") == {"holds"}
    assert those(outcomes(like(lambda case, one: one.predicted - 2 * TOLERANCE)), "close") == {"fails"}
    borderline = outcomes(like(lambda case, one: one.predicted - TOLERANCE * (case.size == 48)))
    assert those(borderline, "close") == {"undecided"}
    backwards = outcomes(like(lambda case, one: 1 - one.predicted))
    assert those(backwards, "degree") == those(backwards, "migration rate") - {"holds"} == {"fails"}
    assert those(outcomes(like(lambda case, one: one.predicted - 0.1 * (case.demes > 1))), "as well") == {"fails"}


@pytest.mark.mpi
def test_ranks_give_the_same_runs_and_one_set_of_files(reproduction, tmp_path):
    done = launch(2, "skerry", "reproduce", "--replicates", 10, "--format", "svg", "--json", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert [point["quality"] for point in json.loads(done.stdout)["points"]] == [
        one.quality.tolist() for one in reproduction.runs.values()
    ]
    folder = tmp_path / "reproduction"
    assert sorted(path.name for path in folder.glob("*.svg")) == [f"figure-{n:02}.svg" for n in range(2, 12)]
    assert (folder / "index.html").read_text(encoding="utf-8").count("<img") == 10
    assert len(pd.read_csv(folder / "quality.csv")) == sum(case.epochs for case in cases.CASES)


def test_bad_requests_are_refused_before_any_run(cli, tmp_path):
    (tmp_path / "figure-07.png").write_text("mine")
    code, _, complaint = cli("reproduce", "-o", ".")
    assert (code, complaint.count("\n")) == (2, 1)
    assert "figure-07.png exists" in complaint
    assert "replicates = 1" in cli("reproduce", "--replicates", 1)[2]
