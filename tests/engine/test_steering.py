"""Python functions as the master agent."""

import numpy as np
import pytest

import skerry

SOURCE = {"preset": "agents", "seed": 1, "replicates": 3, "problem": {"kind": "onemax", "bits": 12}, "demes.count": 3}


def test_the_functions_see_the_statistics_and_decide():
    seen = []

    def stop(statistics):
        seen.append(statistics)
        return statistics.epoch == 5 + statistics.replicate

    results = skerry.run(
        SOURCE,
        migration_probability=lambda statistics: statistics.epoch % 2,
        edge_probability=lambda statistics: statistics.edges[:, 0] == 1,
        stop=stop,
    )
    record = results.points[0]
    assert (record["epochs_run"].tolist(), set(record["stop_reason"])) == ([5, 6, 7], {b"function"})
    assert record["migrated"][2].tolist() == [0, 1, 0, 1, 0, 1, 0]
    np.testing.assert_array_equal(record["edge_used"][2], np.outer(record["migrated"][2], record["edge_from"] == 1))
    for statistics in seen:
        at = (statistics.replicate, statistics.epoch - 1)
        np.testing.assert_array_equal(statistics.mean_fitness, record["mean_fitness"][at])
    assert skerry.compare(results).verdict == "no-model"


def test_a_constant_function_is_the_constant():
    plain = skerry.run(SOURCE | {"migration.probability": 0.4})
    steered = skerry.run(SOURCE | {"migration.probability": 0.4}, migration_probability=lambda statistics: 0.4)
    np.testing.assert_array_equal(plain.points[0]["best_genome"], steered.points[0]["best_genome"])


def test_resuming_needs_the_functions_again(tmp_path):
    assert not skerry.run(SOURCE, tmp_path / "r.h5", stop=lambda statistics: False, time_limit=0).complete
    with pytest.raises(skerry.InputError, match="functions for stop"):
        skerry.run(SOURCE, tmp_path / "r.h5", resume=True)
    assert skerry.run(SOURCE, tmp_path / "r.h5", resume=True, stop=lambda statistics: False).complete


@pytest.mark.parametrize("value", [1.5, None, "often", [0.5, 0.5], float("nan")])
def test_a_chance_that_is_none_is_refused(value):
    with pytest.raises(skerry.SkerryError, match="edge_probability function returned"):
        skerry.run(SOURCE, edge_probability=lambda statistics: value)
