"""Plans from pilots alone."""

import numpy as np
import pytest
from scipy import stats

import skerry
from skerry.planner.designs import Design
from skerry.planner.target_search import DesignRuns

ONEMAX = {"seed": 1, "problem.kind": "onemax", "problem.bits": 60}


@pytest.mark.parametrize("budget", [8, 50, 777, 20_000])
@pytest.mark.parametrize(
    "settings",
    [
        {"problem.target": 24},
        {"problem.target": 25, "ga.generations": 3, "ga.restart": 1},
        {"problem.target": 25, "preset": "converge"},
        {"problem.target": 22, "preset": "agents", "problem.deterministic": True},
    ],
)
def test_the_budget_is_never_overrun_and_calls_are_counted_truly(budget, settings):
    calls = []

    def ones(genomes):
        calls.append(len(genomes))
        return genomes.sum(axis=1)

    experiment = {"seed": 1, "problem": {"function": ones, "bits": 24, "vectorized": True}}
    plan = skerry.plan(experiment, budget=budget, cores=4, overrides=settings)
    assert 0 < sum(calls) == plan.function_calls == plan.pilot_evaluations <= budget
    assert "theory does not apply" in str(plan)


def test_the_recommendation_beats_a_wasteful_design(tmp_path):
    wasteful = ONEMAX | {"demes.size": 128, "ga.generations": 20}
    plan = skerry.plan(wasteful, tmp_path / "p.toml", target=60, budget=2_000_000, cores=2, evaluation_time=1)
    low, high = plan.recommended.seconds_interval
    assert low < plan.recommended.seconds < high < np.inf
    assert "fresh runs" in str(plan)

    def cost(source):
        with skerry.run(source, overrides={"seed": 2, "replicates": 30, "problem.target": 60}) as results:
            assert set(results.points[0]["stop_reason"]) == {b"target"}
            spent = results.points[0]["evaluations"]
            return np.max([part.sum(axis=2) for part in np.array_split(spent, 2, axis=2)], axis=0).sum() / 30

    assert low < cost(tmp_path / "p.toml") < min(high, cost(wasteful) / 2)


def test_a_huge_budget_is_not_spent_for_its_own_sake():
    assert skerry.plan(ONEMAX, target=45, budget=1e15).pilot_evaluations < 5_000_000


def test_with_no_success_the_design_stays(tmp_path):
    own = ONEMAX | {"migration.edges": [[0, 1], [1, 2]], "demes.size": [10, 20, 30]}
    plan = skerry.plan(own, tmp_path / "p.toml", target=61, budget=30_000)
    assert plan.recommended is None
    assert "No pilot reached" in str(plan)
    assert skerry.load(tmp_path / "p.toml").points[0].settings == skerry.load(own, plan.overrides).points[0].settings
    assert plan.settings["demes.size"] == [10, 20, 30]


def test_the_interval_covers_a_constant_rate_of_success():
    def covers(successes):
        low, high = DesignRuns(Design(1, 4, "none"), successes=successes).interval(total=50)
        return low <= 10 <= high

    coverage = sum(stats.poisson.pmf(successes, 5) for successes in range(40) if covers(successes))
    assert 0.95 <= coverage < 0.99
