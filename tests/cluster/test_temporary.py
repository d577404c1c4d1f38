"""A run without an output gives just what one with a file does, whether it stays in memory or outgrows it."""

import signal
import tempfile

import numpy as np
import pytest

import skerry
from skerry.records import writer
from skerry.records.in_memory import ResultsInMemory
from skerry.records.layout import columns

SEARCH = {
    "seed": 1,
    "replicates": 3,
    "epochs": 3000,
    "problem": {"kind": "onemax", "bits": 64},
    "demes": {"count": 4, "size": 4},
    "ga": {"generations": 1},
}
SWEEP = SEARCH | {"sweep": {"stop.stagnation": [1, 100, 1500]}}
OF_THE_MOMENT = ("created", "run_id", "seconds")


def lasting(results):
    return {name: value for name, value in results.provenance.items() if name not in OF_THE_MOMENT}


@pytest.mark.parametrize(("bound", "part"), [(None, None), (200_000, None), (0, None), (None, "2/2"), (None, "4/9")])
def test_temporary_results_are_those_of_a_file(tmp_path, monkeypatch, bound, part):
    kept = skerry.run(SWEEP, tmp_path / "r.h5", part=part)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    if bound is not None:
        monkeypatch.setattr(writer, "MOST_IN_MEMORY", bound)
    with kept, skerry.run(SWEEP, part=part) as results:
        assert isinstance(results, ResultsInMemory) == (bound is None)
        assert results.complete
        assert list(lasting(results).items()) == list(lasting(kept).items())
        assert (results.experiment, results.overrides, results.swept) == (kept.experiment, kept.overrides, kept.swept)
        assert results.to_pandas().equals(kept.to_pandas())
        for ours, theirs in zip(results.points, kept.points, strict=True):
            assert (ours.replicates, ours.epochs) == (theirs.replicates, theirs.epochs)
            assert ours.point.settings == theirs.point.settings
            assert list(ours.group) == list(theirs.group)
            for name in theirs.group:
                np.testing.assert_array_equal(ours[name], theirs[name], strict=True)
            for name in columns(ours.point):
                np.testing.assert_array_equal(ours.group[name], theirs[name])
        assert not list(scratch.iterdir())


def test_reading_and_summarising_make_no_file(monkeypatch):
    monkeypatch.delattr(writer, "lay_out")
    results = skerry.run(SEARCH | {"epochs": 200})
    record = results.points[0]
    record["epochs_run"][:] = 0
    assert record["epochs_run"].tolist() == [200] * 3
    assert "is complete" in str(skerry.show(results))
    assert skerry.optimize(lambda x: x.sum(), 20, target=20, seed=1).best_fitness == 20


def test_a_stopped_run_has_what_it_had_done(whole_epochs):
    def ask_to_stop(statistics):
        if statistics.epoch == 100:
            signal.raise_signal(signal.SIGUSR1)
        return False

    results = skerry.run(SEARCH | {"epochs": 10**8, "stop": {"stagnation": 10**8}}, stop=ask_to_stop)
    assert not results.complete
    assert not results.points[0].finished.any()
    assert results.points[0]["epochs_run"].max() == 101
    np.testing.assert_array_equal(results.points[0].group["epochs_run"], results.points[0]["epochs_run"])


@pytest.mark.parametrize("epochs", [100, 1000])
def test_a_short_run_lays_its_file_out_only_twice(tmp_path, monkeypatch, whole_epochs, epochs):
    lay_out, calls = writer.lay_out, []
    monkeypatch.setattr(writer, "lay_out", lambda *arguments: calls.append(0) or lay_out(*arguments))
    with skerry.run(SEARCH | {"epochs": epochs, "stop": {"stagnation": epochs}}, tmp_path / "r.h5") as results:
        assert results.points[0].epochs == epochs
    assert len(calls) == 2
