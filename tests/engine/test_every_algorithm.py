"""Nothing but the seed decides any algorithm's results. Starting ranks is expensive, so all share the same jobs."""

import pytest
from support import tour_runs
from support.algorithm_runs import AWKWARD_ANNEAL, AWKWARD_TABU, experiments
from support.qap_instances import random_matrices, written
from support.ranks import assert_identical
from support.stopped_runs import run_module
from support.term_instances import instance

import skerry
from skerry.experiment.source import to_toml
from skerry.islands import archipelago


def write_experiment_files(folder):
    sources = tour_runs.experiments(folder)
    sources["anneal"] = AWKWARD_ANNEAL | {"problem": instance(folder, "wcnf", 70, 5)}
    sources["tabu"] = AWKWARD_TABU | {"problem": written(folder, random_matrices(13, 5))}
    for name, source in sources.items():
        (folder / f"{name}.toml").write_text(to_toml(source))


@pytest.mark.mpi
def test_ranks_stops_and_resumes_change_no_bit(tmp_path, monkeypatch):
    write_experiment_files(tmp_path)
    sources = experiments(tmp_path)
    for name, source in sources.items():
        skerry.run(source, tmp_path / f"{name}-alone.h5").close()

    monkeypatch.setattr(archipelago, "SLICE_SECONDS", 0)  # These stops then come within an epoch.
    for name, source in [*sources.items()] * 3:
        with skerry.run(source, tmp_path / f"{name}.h5", resume=True, time_limit=0) as results:
            assert not results.complete, name
    assert run_module("algorithm_runs", 3, tmp_path, stops=3) == ["False"] * len(sources)
    assert run_module("algorithm_runs", 2, tmp_path) == ["True"] * len(sources)

    for name in sources:
        assert_identical(tmp_path / f"{name}.h5", tmp_path / f"{name}-alone.h5")
