"""What `compare` replays, what it refuses to, and how it says so."""

import json
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from support import pinned
from support.audits import PAPER
from support.editing import edited
from support.jobs import calls, function_experiment
from support.walks import plant

import skerry
from skerry import Verdict

FEW = PAPER | {"seed": 1, "replicates": 30}
SEARCH = {
    "seed": 1,
    "preset": "search",
    "problem.kind": "onemax",
    "problem.bits": 90,
    "epochs": 3,
    "ga.kind": "genetic",
}


@pytest.fixture
def paper(tmp_path):
    skerry.run(FEW, tmp_path / "r.h5").close()
    return tmp_path / "r.h5"


def point_shown(cli, code, *arguments):
    ended, output, errors = cli("compare", *arguments, "--json")
    assert ended == code, errors
    return json.loads(output)["points"][0]


def test_the_two_questions_are_answered_apart(paper):
    comparison = skerry.compare(paper)
    headline, audit, model = list(comparison.sections())[:3]
    (point,) = comparison.points
    assert headline.startswith("Agrees: the run follows its algorithm, and the model is within 0.1")
    assert "with a significant bias in epoch" in headline
    assert audit.startswith("Did this run follow the algorithm that its settings describe? Yes")
    assert "120 epochs of 30 replicates" in audit
    assert model.startswith("How far is the run from the theory? It is within")
    assert point.largest_gap < point.gap_bound < 0.15
    assert 1 in point.biased_epochs


def test_the_verdict_is_the_worse_of_the_two(paper):
    (point,) = skerry.compare(paper, tolerance=0.01).points
    assert (point.audit.verdict, point.verdict) == (Verdict.AGREES, Verdict.DISAGREES)
    comparison = skerry.compare(paper, overrides={"ga.crossover_rate": 0.9})
    (point,) = comparison.points
    assert (point.model_verdict, point.verdict) == (Verdict.AGREES, Verdict.DISAGREES)
    assert point.likely_cause.startswith("crossover")
    assert "--set changed ga.crossover_rate" in comparison.headline()
    assert "--set" not in skerry.compare(paper, overrides={"ga.crossover_rate": 1}).headline()


def test_no_p_value_is_shown_as_zero(cli, paper):
    shown = point_shown(cli, 1, paper, "--set", "migration.migrants=7")
    assert shown["audit"]["verdict"] == "disagrees"
    assert shown["audit"]["likely_cause"] == "migrants: the number of migrants per edge is 8, not 7"
    assert shown["audit"]["steps"] > 1000
    assert 0 < shown["audit"]["p_value"] < 1e-12
    assert "p-value below 1e-12" in cli("compare", paper, "--set", "ga.crossover_rate=0.5")[1].replace("\n", " ")


def test_records_that_the_engine_did_not_write_are_found(paper):
    with skerry.open_results(paper) as results:
        evaluations = results.points[0]["evaluations"][29, 1, 3]
    plant(paper, "evaluations", evaluations + 1, (29, 1, 3))
    audit = skerry.compare(paper).points[0].audit
    assert audit.cause.operator == "replay"
    assert "`evaluations` of replicate 29 in epoch 2" in audit.likely_cause


def test_a_released_file_is_audited():
    comparison = skerry.compare(Path(__file__).parents[1] / "fixtures" / "format-1.h5")
    assert [point.audit.verdict for point in comparison.points] == [Verdict.AGREES] * 3
    assert 'ga.kind = "walk"' in comparison.points[0].audit.coverage()


def test_a_point_with_no_model_takes_the_audits_verdict():
    with skerry.run(SEARCH) as results:
        (point,) = skerry.compare(results).points
        assert (point.model_verdict, point.verdict) == (Verdict.NO_MODEL, Verdict.AGREES)
        (point,) = skerry.compare(results, audit_time=0).points
        assert (point.audit, point.verdict) == (None, Verdict.NO_MODEL)


def test_the_work_is_bounded_however_long_the_run():
    with skerry.run(SEARCH | {"epochs": 3000, "demes.count": 2, "demes.size": 16, "ga.generations": 200}) as results:
        audit = skerry.compare(results).points[0].audit
    assert audit.verdict is Verdict.AGREES
    assert 0 < audit.epochs < 1000
    assert audit.generations <= 8000


def test_the_headline_counts_the_unchecked_points_of_a_sweep():
    with skerry.run(SEARCH | {"sweep": {"demes.size": list(range(8, 48))}}) as results:
        comparison = skerry.compare(results)
    assert comparison.verdict is Verdict.AGREES
    assert "8 of the 40 points went unchecked" in comparison.headline()
    assert sum("--audit-time" in (point.audit_reason or "") for point in comparison.points) == 8


def test_an_audit_that_finishes_no_epoch_is_inconclusive(tmp_path, monkeypatch):
    monkeypatch.setattr("skerry.runner.replay.time", time)  # An epoch takes 3.5 s or more, and is allowed 0.3 s.
    source = function_experiment(tmp_path, sweep__seed=[1, 2])
    skerry.run(source, tmp_path / "r.h5").close()
    (tmp_path / "slow").write_text("0.02")
    first, second = skerry.compare(tmp_path / "r.h5", replay=source, audit_time=0.03).points
    assert (first.verdict, first.audit.epochs) == (Verdict.INCONCLUSIVE, 0)
    assert "--audit-time" in second.audit_reason


@pytest.mark.parametrize("name", ["plain", "noisy"])
def test_a_function_is_run_only_with_replay(cli, tmp_path, name):
    source = function_experiment(tmp_path, problem__function=f"fitness.py:{name}", ga__kind="genetic")
    cli("run", source, "-o", tmp_path / "r.h5", "--set", "problem.bits=30")
    before = calls(tmp_path)
    shown = point_shown(cli, 2, tmp_path / "r.h5")
    assert shown["audit"] is None
    assert "--replay" in shown["audit_reason"]
    assert calls(tmp_path) == before
    shown = point_shown(cli, 0, tmp_path / "r.h5", "--replay", source)
    assert shown["audit"]["verdict"] == "agrees"
    assert bool(shown["audit"]["left_out"]) == (name == "noisy")


def test_another_function_is_refused_and_not_blamed_on_the_engine(tmp_path):
    source = function_experiment(tmp_path)
    skerry.run(source, tmp_path / "r.h5").close()
    code = tmp_path / "fitness.py"
    code.write_text(code.read_text().replace("% 17", "% 19"))
    with pytest.raises(skerry.InputError, match="has changed"):
        skerry.compare(tmp_path / "r.h5", replay=source)
    with pytest.raises(skerry.InputError, match=r"its problem\.\w+ is not"):
        skerry.compare(tmp_path / "r.h5", replay=SEARCH)


def test_noise_that_cannot_be_replayed_is_not_blamed_on_the_engine():
    def unseeded(genome):
        return genome.sum() + np.random.default_rng().normal()

    source = {"problem.function": unseeded, "problem.bits": 20, "epochs": 2}
    with skerry.run(source) as results:
        (point,) = skerry.compare(results, replay=source).points
    assert point.verdict is Verdict.NO_MODEL
    assert "`rng`" in point.audit_reason


def test_an_instance_that_has_moved_needs_replay(tmp_path):
    shutil.copy(pinned.FOLDER / "random.cnf", tmp_path / "a.cnf")
    source = {"seed": 1, "epochs": 2, "problem.kind": "maxsat", "problem.file": str(tmp_path / "a.cnf")}
    with skerry.run(source) as results:
        assert skerry.compare(results).verdict is Verdict.AGREES
        (tmp_path / "a.cnf").rename(tmp_path / "b.cnf")
        assert "--replay" in skerry.compare(results).points[0].audit_reason
        moved = source | {"problem.file": str(tmp_path / "b.cnf")}
        assert skerry.compare(results, replay=moved).verdict is Verdict.AGREES


def test_a_run_with_callbacks_needs_them_again():
    with skerry.run(pinned.EXPERIMENTS["steered"], **pinned.CALLBACKS) as results:
        assert "give them to compare()" in skerry.compare(results).points[0].audit_reason


@pytest.mark.parametrize(
    ("key", "value"), [("ga.elites", 9999), ("migration.migrants", 500), ("ga.tournament_size", 0)]
)
def test_settings_that_no_run_could_have_never_reach_the_kernels(paper, key, value):
    with edited(paper) as file:
        stored = json.loads(file["points/0"].pop("resolved")[()])
        stored["settings"] |= {key: value, "ga.mutation_rate": 0.01, "ga.generations": 5}
        file["points/0/resolved"] = json.dumps(stored)
    (point,) = skerry.compare(paper).points
    assert point.audit is None
    assert key in point.audit_reason


def test_another_stream_version_is_not_replayed(paper):
    with edited(paper) as file:
        file.attrs["stream_version"] = 99
    (point,) = skerry.compare(paper).points
    assert "stream version 99" in point.audit_reason
    assert point.headline().startswith("Agrees: the run was not audited, and the model is within")


@pytest.mark.parametrize("seconds", [-1, np.inf, np.nan])
def test_a_senseless_audit_time_is_refused(paper, seconds):
    with pytest.raises(skerry.InputError, match="audit_time"):
        skerry.compare(paper, audit_time=seconds)
