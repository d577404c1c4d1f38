"""What `skerry run` prints, and how tables look."""

import numpy as np
from support.jobs import calls, function_experiment, started
from support.ranks import REFERENCE

import skerry
from skerry.display import column_table


def test_a_column_of_integral_reals_has_no_decimals():
    table = column_table("Tours", {"length": np.array([21282.0, 7.0]), "mean": [3.0, 2.5], "cost": [None, 1.0]})
    assert "<td>21,282</td><td>3.0000</td><td>-</td></tr><tr><td>7</td><td>2.5000</td><td>1</td>" in table.to_html()
    assert table.to_csv().splitlines()[1] == "21282.0,3.0,"


def test_a_stopped_run_prints_its_best_so_far(cli, tmp_path):
    experiment = function_experiment(tmp_path, epochs=1000)
    (tmp_path / "slow").write_text("0.001")
    with started(None, "skerry", "run", experiment, cwd=tmp_path) as job:
        job.wait_for(lambda: calls(tmp_path) > 400)
        job.process.terminate()
        assert job.end()[0] == 75
    code, output, errors = cli("run", experiment, "--resume", "--time-limit", 0)
    assert code == 75
    assert "Best solution" in output
    assert "--resume" in errors


def test_a_part_prints_no_summary_of_its_own(cli):
    code, output, errors = cli("run", REFERENCE / "ring.toml", "--set", "replicates=2", "--part", "1/2")
    assert (code, output) == (0, "")
    assert "ring.h5 is complete" in errors


def test_the_progress_of_a_lone_search_has_its_calls_and_its_best_across_resumes(
    tmp_path, monkeypatch, caplog, whole_epochs
):
    monkeypatch.setattr("skerry.runner.progress._FIRST_LINE", -1.0)
    caplog.set_level("INFO", "skerry.runner.progress")
    for _ in range(12):
        best = skerry.optimize(
            lambda x: x @ x,
            variables=[(1, 2)] * 3,
            constraints=lambda x: 1.5 - x[0],
            goal="min",
            budget=500,
            seed=1,
            time_limit=0,
            output=tmp_path / "r.h5",
            resume=True,
        )
    assert len(best.summary.generations) > 1
    assert caplog.messages[-1].endswith(f", {best.evaluations} evaluations, best {best.best_fitness:.12g}")
