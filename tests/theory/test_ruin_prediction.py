"""`predict` on experiments that the gambler's ruin covers."""

import json
from pathlib import Path

import numpy as np
import pytest

import skerry
from skerry.cli.app import main
from skerry.display import json_values
from skerry.errors import NoModelError, SettingError
from skerry.theory import ruin

REFERENCE = Path(__file__).parents[1] / "reference"
PAPER = REFERENCE / "hypercube.toml"
FILES = sorted(path.stem for path in REFERENCE.glob("*.toml") if not path.stem.startswith("agents"))


def predicted(**overrides):
    """The paper's experiment with some settings changed. Whatever comes of it must print, and be free of NaN."""
    prediction = skerry.predict(PAPER, overrides)
    [point] = prediction.points
    assert np.isfinite(point.quality).all()
    np.testing.assert_allclose(point.correct_demes.sum(axis=1), 1)
    assert len(str(prediction).splitlines()) < 70
    return point


@pytest.mark.parametrize("name", FILES)
def test_reference_values(name, capsys):
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["predict", str(REFERENCE / f"{name}.toml"), "--json"])
    [point] = json.loads(capsys.readouterr().out)["points"]
    for key, expected in json.loads((REFERENCE / f"{name}.json").read_text())["predicted"].items():
        np.testing.assert_allclose(point[key], expected, rtol=0, atol=1e-9, err_msg=key)


@pytest.mark.parametrize(
    ("migration", "demes", "method"),
    [
        ({"topology": "complete", "migrants": 4}, 8, "section III"),
        ({"topology": "complete", "migrants": 1}, 8, "complete graph"),
        ({"topology": "ring"}, 8, "256 states"),
        ({"topology": "none"}, 5000, "closed form"),
    ],
)
def test_the_method_is_chosen_and_named(migration, demes, method):
    assert method in predicted(migration=migration, demes={"count": demes}).method


def test_a_complete_graph_of_1024_ends_as_one_population():
    point = predicted(
        migration={"topology": "complete", "migrants": 1}, demes={"count": 1024, "size": 1024}, theory={"p": 0.500004}
    )
    assert point.samples is None
    assert point.long_run == pytest.approx(ruin.success(2**16, 2**20, 0.500004), abs=1e-9)


def test_a_long_ring_is_exact_for_its_first_epochs_and_sampled_after():
    long, short = (predicted(migration={"topology": "bi-ring"}, demes={"count": n}, epochs=9) for n in (3000, 13))
    np.testing.assert_allclose(long.quality[:7], short.quality[:7], atol=1e-12)
    assert (long.quality_error > 0).tolist() == [False] * 8 + [True]
    assert long.to_json().keys() >= {"quality_error", "correct_demes_error", "expected_epochs_error"}


def test_thousands_of_epochs_reach_the_long_run():
    point = predicted(epochs=20_000)
    assert point.quality[-1] == pytest.approx(point.long_run, abs=1e-12)
    assert 1 + point.correct_demes[:, 1:-1].sum() == pytest.approx(point.expected_epochs, abs=1e-9)


def test_too_many_epochs_are_refused_at_once():
    with pytest.raises(SettingError, match="at most"):
        skerry.predict(PAPER, {"epochs": 10**8})


@pytest.mark.parametrize(
    ("migration", "reason"),
    [
        ({"migrants": 0}, "no migration"),
        ({"edges": [[0, 1], [2, 1]]}, "reach all the others"),
        ({"topology": "ring", "migrants": 32}, "circulate"),
    ],
)
def test_demes_that_need_never_agree_have_no_long_run(migration, reason):
    point = json_values(predicted(migration=migration).to_json())
    assert point["long_run"] is point["expected_epochs"] is None
    assert "need never agree" in point["notes"][0]
    assert reason in point["notes"][0]


def test_one_deme_agrees_with_itself():
    point = predicted(demes={"count": 1})
    assert (point.long_run, point.expected_epochs) == (pytest.approx(point.quality[-1]), 1)


def test_one_block_has_no_noise():
    point = predicted(problem={"blocks": 1}, theory={"supply": "binomial"})
    assert point.p == 1
    assert point.long_run == pytest.approx(1 - (15 / 16) ** 256)


def test_without_selection_quality_stays_at_the_supply():
    point = predicted(theory={"p": 0.5})
    assert [*point.quality, point.long_run] == pytest.approx([1 / 16] * 5)


def test_the_matrix_is_at_hand():
    point = predicted()
    chain = point.chain()
    after_four = chain.initial @ np.linalg.matrix_power(chain.matrix, 3)
    np.testing.assert_allclose(np.bincount(chain.correct, after_four), point.correct_demes[3])


@pytest.mark.parametrize(("topology", "demes", "error"), [("hypercube", 8, 0), ("ring", 14, 0), ("star", 13, 0.03)])
def test_cheap_quality(topology, demes, error):
    point = predicted(migration={"topology": topology, "migrants": 2}, demes={"count": demes})
    np.testing.assert_allclose(ruin.quality(point.point), point.quality, atol=error + 1e-12)


@pytest.mark.parametrize(
    ("override", "assumption"),
    [("ga.generations=5", "converges"), ("theory.model=section-iv", "complete graph"), ("ga.elites=1", "elites")],
)
def test_a_broken_assumption_is_named(override, assumption):
    with pytest.raises(NoModelError, match=assumption):
        skerry.predict(PAPER, [override])


def test_a_long_sweep_prints_a_row_for_each_point():
    lines = str(skerry.predict(PAPER, {"sweep": {"demes.size": list(range(32, 82))}})).splitlines()
    assert len(lines) < 60
    assert lines[3].split() == ["0", "32", "0.9757", "0.9768", "2.8153"]


def test_a_sweep_keeps_the_points_that_no_model_covers():
    covered, uncovered = skerry.predict(PAPER, {"sweep": {"ga.elites": [0, 1]}}).points
    assert covered.model is not None
    assert uncovered.model is None
    assert "elites" in uncovered.notes[0]
