"""Hitting times, improvements and generations: against a function's own log, and however the run is cut up."""

from itertools import combinations, zip_longest

import numpy as np
import pytest
from support import pinned
from support.ranks import PATIENCE, assert_identical, datasets
from support.recorded_runs import EXPERIMENTS

import skerry
from skerry.encodings.kinds import encoding_of
from skerry.experiment.point import ProblemInfo
from skerry.islands import archipelago
from skerry.islands.diversity import Distance, distance_for, diversity
from skerry.jit.compiler import kernel
from skerry.jit.structs import Struct, Words
from skerry.records.layout import GENERATION_COLUMNS
from skerry.runner import sizing

GA = {"preset": "converge", "seed": 2, "ga.kind": "genetic", "ga.generations": 3, "ga.mutation_rate": "1/L"}
GA |= {"epochs": 6, "demes.count": 3, "demes.size": 7, "migration.migrants": 1}
WEIGHTS = np.arange(30) % 7 + 1.0


def logged(source, fitness=WEIGHTS.__matmul__):
    """The record of a run, and its function's arguments in the order of the calls."""
    calls = []

    def function(x):
        calls.append(x.copy())
        return float(fitness(x))

    record = skerry.run(GA | {"problem.function": function} | source).points[0]
    return record, calls[len(calls) - record["evaluations"].sum() :]


def in_turns(record, calls):
    """The order in which the demes would have made these calls side by side. The history says whose each was."""
    history = record.history()
    assert sorted(history.genome) == sorted("".join(map(str, x)) for x in calls)
    for _, epoch in history.groupby(history.epoch.clip(1)):
        for turn in zip_longest(*(own.genome for _, own in epoch.groupby("deme"))):
            yield from (np.array(list(genome), int) for genome in turn if genome is not None)


def improvements(record, row=0):
    kept = ~np.isnan(record["improvement_fitness"][row])
    return list(
        zip(record["improvement_evaluations"][row, kept], record["improvement_fitness"][row, kept], strict=True)
    )


def new_bests(values, sign=1):
    found = []
    for count, value in enumerate(values, 1):
        if value is not None and (not found or sign * value > sign * found[-1][1]):
            found.append((count, value))
    return found


@pytest.mark.parametrize(
    "changes",
    [
        {"problem.target": 100},
        {"problem.target": 30, "problem.goal": "min", "demes.size": [4, 13, 7], "ga.elites": 2},
        {"problem.target": 104, "problem.deterministic": True, "ga.mutation_rate": 0.02, "epochs": 70},
        {"ga.kind": ["gomea", "genetic", "genetic"], "ga.generations": [9, 1, 3], "ga.restart": 1},
    ],
)
def test_improvements_are_exact_to_the_call(changes, monkeypatch):
    monkeypatch.setattr(sizing, "_LONGEST_WINDOW", 2)  # So the root must read earlier epochs back.
    record, calls = logged({"problem.bits": 30} | changes)
    sign = record.point.problem.sign
    expected = new_bests([WEIGHTS @ x for x in in_turns(record, calls)], sign)
    assert improvements(record) == expected
    hits = [count for count, value in expected if sign * value >= sign * changes.get("problem.target", np.inf)]
    assert bool(hits) == ("problem.target" in changes)
    assert record["evaluations_to_target"][0] == min(hits, default=-1)
    assert record["total_evaluations"][0] == len(calls)


def test_only_feasible_solutions_count():
    source = {"problem.bits": 30, "problem.constraints": lambda x: [x.sum() - 8.0], "epochs": 12, "seed": 3}
    record, calls = logged(source | {"record.generations": True})
    expected = new_bests([WEIGHTS @ x if x.sum() <= 8 else None for x in in_turns(record, calls)])
    assert expected[0][0] > 21
    assert improvements(record) == expected
    assert np.isnan(record["generation_best"][0, 0])
    assert np.nanmax(record["generation_best"]) == expected[-1][1]


@pytest.mark.parametrize("goal", ["max", "min"])
def test_a_built_in_problem_dates_each_child(goal):
    source = {"problem.kind": "onemax", "problem.bits": 70, "problem.goal": goal, "record.populations": True}
    source |= {"ga.generations": 1, "epochs": 25, "demes.size": 9, "migration.topology": "none"}
    record = skerry.run(GA | source | {"migration.migrants": 0}).points[0]
    ones = np.unpackbits(record["population"][0], axis=-1).sum(axis=-1, dtype=int)
    ours = improvements(record)
    before = [value for count, value in ours if count <= 27][-1]
    later = new_bests([before, *[None] * 26, *ones.swapaxes(1, 2).ravel()], record.point.problem.sign)[1:]
    assert len(later) > 5
    assert [entry for entry in ours if entry[0] > 27] == later


def test_thinning_keeps_the_ends_and_the_hit_and_leaves_no_large_gap():
    ticks = iter(range(10**6))
    source = {"problem.bits": 30, "demes.count": 1, "demes.size": 50, "epochs": 40, "migration.migrants": 0}
    record, calls = logged(source | {"problem.target": 5020}, lambda x: next(ticks))
    counts, values = np.transpose(improvements(record))
    offset = values[0] - 1
    assert record["improvements_thinned"][0] == 1
    assert (len(counts), counts[0], counts[-1]) == (256, 1, len(calls))
    assert (values - counts == offset).all()
    assert record["evaluations_to_target"][0] == 5020 - offset
    assert (counts[1:] <= 1 + 1.06 * counts[:-1]).all()


def test_generations_are_those_of_the_populations():
    source = {"problem.kind": "onemax", "problem.bits": 70, "problem.goal": "min", "ga.generations": 1}
    source |= {"demes.size": [5, 8, 6], "record.populations": True, "record.generations": True}
    record = skerry.run(GA | source).points[0]
    assert record["generation_number"].tolist() == [list(range(7))]

    def apart(genomes):
        return np.mean([np.mean(a != b) for a, b in combinations(genomes, 2)])

    for epoch, padded in enumerate(np.unpackbits(record["population"][0], axis=-1, bitorder="little")[..., :70]):
        demes = [genomes[:size] for genomes, size in zip(padded, [5, 8, 6], strict=True)]
        fitness = np.concatenate(demes).sum(axis=1)
        expected = [epoch + 1, fitness.min(), fitness.mean(), fitness.std()]
        expected += [np.average(list(map(apart, demes)), weights=[5, 8, 6])]
        expected += [apart([deme[deme.sum(axis=1).argmin()] for deme in demes]), np.mean(fitness == fitness.min())]
        assert [record[name][0, epoch + 1] for name in GENERATION_COLUMNS] == pytest.approx(expected)


def test_generations_within_an_epoch_are_those_that_were_evaluated_and_long_runs_are_thinned():
    source = {"problem.bits": 30, "demes.count": 1, "demes.size": 2, "migration.migrants": 0, "epochs": 3}
    record, calls = logged(source | {"ga.generations": 701, "record.generations": True})
    numbers = [*range(0, 2103, 4), 2103]
    assert record["generation_number"][0].tolist() == numbers + [-1] * (1001 - len(numbers))
    means = (np.array(calls) @ WEIGHTS).reshape(-1, 2).mean(axis=1)
    assert record["generation_mean"][0, : len(numbers)].tolist() == means[numbers].tolist()


class Genomes(Struct):
    distance: Distance
    table: Words


def diversity_in(genomes: Genomes, count: int) -> float:
    return diversity(genomes.distance, genomes.table, count, count)


def diversity_of(problem, genomes):
    table = encoding_of(problem).pack(np.array(genomes))
    return kernel(diversity_in)(Genomes(distance=distance_for(problem, len(genomes)), table=table), len(genomes))


def test_the_diversity_of_numbers():
    ranges = [("real", -2, 6, False), ("real", 1, 100, True), ("choice", 0, 2, False), ("int", 3, 3, False)]
    tables = [dict(zip(("type", "low", "high", "log"), each, strict=True), count=1) for each in ranges]
    problem = ProblemInfo("python", 256, "min", "", details={"ranges": tables}, encoding="numbers")
    genomes = encoding_of(problem).arbitrary(np.random.default_rng(1).random((9, 4)))
    differences = [[(p[0] - q[0]) / 8, np.log10(p[1] / q[1]) / 2, p[2] != q[2], 0] for p, q in combinations(genomes, 2)]
    assert diversity_of(problem, genomes) == pytest.approx(np.sqrt(np.mean(np.square(differences))))


def test_permutations_differ_by_their_positions_and_tours_by_their_edges():
    def edges(tour):
        return set(map(frozenset, zip(tour, np.roll(tour, 1), strict=True)))

    genomes = np.random.default_rng(1).random((7, 9)).argsort()
    pairs = list(combinations(genomes, 2))
    expected = {"qap": [np.mean(a != b) for a, b in pairs], "tsp": [len(edges(a) - edges(b)) / 9 for a, b in pairs]}
    for kind, distances in expected.items():
        problem = ProblemInfo(kind, 9 * 16, "min", "", encoding="permutation")
        assert diversity_of(problem, genomes) == pytest.approx(np.mean(distances))


@pytest.mark.parametrize(
    "source",
    [
        EXPERIMENTS["cached"],
        {"seed": 1, "epochs": 3, "ga.kind": "anneal", "ga.generations": 40, "demes.count": 2, "demes.size": 5}
        | {"problem.kind": "maxcut", "problem.file": str(pinned.FOLDER / "maxcut.txt")},
    ],
)
def test_recording_generations_changes_no_result_and_pauses_change_no_record(source, tmp_path, monkeypatch):
    for name, is_on in {"off": False, "on": True}.items():
        skerry.run(source | {"record.generations": is_on}, tmp_path / f"{name}.h5")
    monkeypatch.setattr(archipelago, "SLICE_SECONDS", 0)
    skerry.run(source | {"record.generations": True}, tmp_path / "paused.h5")
    assert_identical(tmp_path / "on.h5", tmp_path / "paused.h5")
    off, on = datasets(tmp_path / "off.h5"), datasets(tmp_path / "on.h5")
    assert {name for name in off if off[name].tobytes() != on[name].tobytes()} == {"0/resolved", "0/checksums"}
    assert (np.nanmax(on["0/improvement_fitness"], axis=1) == on["0/best_ever_fitness"].max(axis=1)).all()
    assert (np.nanmax(on["0/generation_best"], axis=1) == on["0/best_ever_fitness"].max(axis=1)).all()


def test_paired_points_share_their_first_populations():
    source = GA | {
        "problem.kind": "nk",
        "problem.bits": 40,
        "problem.k": 2,
        "replicates": 4,
        "record.generations": True,
    }
    source |= {"sweep.migration.topology": ["ring", "complete"]}
    for paired in (True, False):
        one, other = (record["generation_mean"] for record in skerry.run(source | {"demes.paired": paired}).points)
        assert ((one[:, 0] == other[:, 0]) == paired).all()
        assert len(set(one[:, 0])) == 4
        assert (one[:, 1] != other[:, 1]).all()


def test_a_large_sample_of_brief_runs_keeps_no_improvements_unless_it_searches():
    source = GA | {"problem.kind": "onemax", "problem.bits": 8, "replicates": 5001, "epochs": 1}
    assert "improvement_fitness" not in skerry.run(source).points[0]
    assert "improvement_fitness" in skerry.run(source | {"problem.target": 8}).points[0]


def test_the_dry_run_counts_them(tmp_path):
    source = EXPERIMENTS["target"] | {"replicates": 40}
    sizes = [skerry.estimate(source | {"record.generations": on}, seconds=PATIENCE).file_bytes for on in (False, True)]
    assert sizes[1] - sizes[0] == pytest.approx(40 * 401 * 7 * 8, rel=0.5)


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_merging_changes_no_bit(name, tmp_path):
    parts = [skerry.run(EXPERIMENTS[name], tmp_path / f"{i}.h5", part=(i, 2)).path for i in (1, 2)]
    skerry.merge(parts, tmp_path / "merged.h5")
    skerry.run(EXPERIMENTS[name], tmp_path / "whole.h5")
    assert_identical(tmp_path / "whole.h5", tmp_path / "merged.h5")
