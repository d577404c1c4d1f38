"""`ga.kind = "tabu"`: its moves against the definition of the cost, and whole runs."""

import numpy as np
import pytest
from support.algorithm_runs import AWKWARD_TABU
from support.qap_instances import all_assignments, costs, random_matrices, written
from support.stopped_runs import stops_survived

import skerry
from skerry.algorithms.tabu import search
from skerry.algorithms.tabu.members import Members, breed, members
from skerry.algorithms.tabu.model import entry_type, swap_model
from skerry.errors import SettingError
from skerry.jit.compiler import kernel
from skerry.jit.machine import call
from skerry.jit.memory import zeros
from skerry.jit.structs import Indices, Struct, Word, Words, field_names

TABU = {"ga.kind": "tabu", "seed": 3}


def run(source):
    with skerry.run(source) as results:
        names = ("best_ever_fitness", "stop_reason", "evaluations", "best_fitness")
        return {name: results.points[0][name] for name in names}


class Stepping(Struct):
    step: search.SearchStep
    memory: Words


def take_step(job: Stepping, random: Word) -> None:
    call(job.step, search.as_search(job.memory), random)


def search_states(problem, runs, steps):
    """After each step: the search's fields, its current and best assignments, and its four matrices."""
    n = problem.facilities
    dtype = entry_type(problem)
    memory = zeros(search.search_words(n, dtype), np.uint64)
    job = Stepping(step=search.search_step(swap_model(problem, dtype), dtype), memory=memory)
    names = field_names(search.TabuSearch)
    current, start, best = memory[len(names) :].view(np.uint32)[: 3 * n].reshape(3, n)
    tables = memory[job.step.data.tables_offset :].view(dtype).reshape(4, n, -1)[:, :, :n]
    rng = np.random.default_rng(1)
    start[:] = rng.permutation(n)
    memory.view(np.int64)[[names.index("runs_left"), names.index("move")]] = runs, -1
    for random in rng.integers(2**64, size=steps, dtype=np.uint64):
        kernel(take_step)(job, random)
        yield dict(zip(names, memory.view(np.int64).tolist(), strict=False)), current.copy(), best.copy(), tables.copy()


def swapped(assignment, pairs):
    neighbours = np.tile(assignment, (len(pairs[0]), 1))
    neighbours[np.arange(len(neighbours)), pairs[0]] = assignment[pairs[1]]
    neighbours[np.arange(len(neighbours)), pairs[1]] = assignment[pairs[0]]
    return neighbours


@pytest.mark.parametrize("symmetric", [(), (0,), (1,)])
@pytest.mark.parametrize(("n", "largest", "dtype"), [(34, 9, "int16"), (18, 3000, "int32"), (10, 10**6, "int64")])
def test_each_move_is_the_best_allowed_swap_and_all_deltas_stay_exact(tmp_path, n, largest, dtype, symmetric):
    matrices = random_matrices(n, 1, largest=largest, symmetric=symmetric)
    matrices[1] += 500  # No delta changes, but the gradient of the narrowest type wraps round.
    problem = skerry.load(TABU | {"problem": written(tmp_path, matrices)}).problems[0]
    assert entry_type(problem) == dtype
    pairs = np.tril_indices(n, -1)
    least_allowed = None
    moves = 0
    for fields, current, best, (_, deltas, bans, _) in search_states(problem, 9, 6 * n):
        if fields["move"] < 0:
            continue
        cost, best_cost = costs(matrices, [current, best])
        assert fields["excess"] == cost - best_cost >= 0
        assert fields["move"] == 0 or cost == least_allowed
        neighbours = costs(matrices, swapped(current, pairs))
        assert np.array_equal(deltas[pairs], neighbours - cost)
        is_free = bans[:, current] <= fields["move"]
        assert fields["move"] == 0 or not is_free.all()
        least_allowed = neighbours[(is_free | is_free.T)[pairs] | (neighbours < best_cost)].min()
        moves += 1
    assert moves > 3 * n


def test_facilities_that_are_alike_are_never_swapped(tmp_path):
    matrices = random_matrices(12, 2)
    is_first_kind = np.arange(12) < 5
    matrices[0] = np.outer(is_first_kind, is_first_kind)
    problem = skerry.load(TABU | {"problem": written(tmp_path, matrices)}).problems[0]
    path = [current for fields, current, _, _ in search_states(problem, 1, 44) if fields["move"] >= 0]
    assert len(path) > 15
    assert ((np.diff(path, axis=0) != 0) @ is_first_kind.astype(int) == 1).all()


class Breeding(Struct):
    params: Members
    table: Words
    child: Indices


def breed_once(job: Breeding, key: Word) -> None:
    breed(job.params, job.table, 2, key, job.child)


def test_a_child_keeps_what_its_parents_share_and_takes_from_both():
    rng = np.random.default_rng(1)
    parents = np.tile(rng.permutation(40), (2, 1)).astype("<u2")
    rng.shuffle(parents[1, 10:])
    job = Breeding(params=members(2, 40), table=parents.view(np.uint64).T.copy(), child=zeros(40, np.uint32))
    inherited = np.zeros(2)
    for key in rng.integers(2**64, size=100, dtype=np.uint64):
        kernel(breed_once)(job, key)
        assert sorted(job.child) == list(range(40))
        assert np.array_equal(job.child[:10], parents[0, :10])
        inherited += (job.child == parents)[:, 10:].mean(axis=1) / 100
    assert inherited.min() > 0.4


@pytest.mark.parametrize("goal", ["min", "max"])
@pytest.mark.parametrize(("n", "factor"), [(1, 1), (2, 1), (3, 1), (5, 0), (8, 1), (8, 0.25), (8, np.pi * 1e-9)])
def test_it_ends_by_itself_at_the_optimum_that_enumeration_finds(tmp_path, n, factor, goal):
    matrices = random_matrices(n, n) * factor
    found = run(TABU | {"problem": written(tmp_path, matrices) | {"goal": goal}, "ga.generations": 10})
    optimum = getattr(costs(matrices, all_assignments(n)), goal)()
    assert found["best_ever_fitness"].item() == pytest.approx(optimum, rel=1e-12, abs=0)
    assert found["stop_reason"].astype(str) == "stagnation"


def planted(folder, side):
    """The flows are the edges of a grid, renumbered, so at best each has a length of 1."""
    cells = np.stack(np.divmod(np.arange(side**2), side), axis=1)
    distances = np.abs(cells[:, None] - cells).sum(axis=2)
    optimum = np.random.default_rng(1).permutation(side**2)
    flows = distances[np.ix_(optimum, optimum)] == 1
    return written(folder, [flows, distances]), optimum, int(flows.sum())


def test_the_defaults_find_a_planted_optimum(tmp_path):
    section, _, cost = planted(tmp_path, 7)
    found = run(TABU | {"problem": section | {"target": cost}, "replicates": 5, "stop.evaluations": 300_000})
    assert set(found["stop_reason"].astype(str)) == {"target"}


@pytest.mark.parametrize("immigration", ["common-selection", "replace-worst"])
def test_a_starting_genome_is_kept_and_migrates(tmp_path, immigration):
    section, optimum, cost = planted(tmp_path, 7)
    starts = [{"genomes": [optimum.tolist()]}, {}]
    source = TABU | {"problem": section, "demes.initial": starts, "ga.generations": 1, "epochs": 2}
    found = run(source | {"migration.immigration": immigration})
    assert (found["best_fitness"] == cost).tolist() == [[[True, False], [True, True]]]


def test_each_recorded_fitness_is_the_cost_of_its_genome(tmp_path):
    matrices = random_matrices(13, 2)
    with skerry.run(AWKWARD_TABU | {"problem": written(tmp_path, matrices)}) as results:
        for name in ("best", "best_ever"):
            genomes = results.points[0][f"{name}_genome"].view("<u2").reshape(-1, 13)
            assert (np.sort(genomes) == np.arange(13)).all()
            assert np.array_equal(costs(matrices, genomes), results.points[0][f"{name}_fitness"].ravel())


def test_steps_count_as_evaluations_and_an_unfinished_search_is_not_lost(tmp_path):
    source = TABU | {"problem": planted(tmp_path, 7)[0], "demes.size": 2, "ga.generations": 25}
    found = run(source | {"stop.evaluations": 150})
    assert found["stop_reason"].astype(str) == "evaluations"
    assert found["evaluations"].ravel().tolist() == [52, 50, 50]
    assert found["best_ever_fitness"].min() < 0.7 * found["best_fitness"].min()


@pytest.mark.parametrize(("n", "generations"), [(7, [30, 1, 300]), (260, [150, 1, 2])])
def test_it_can_be_saved_at_any_pause_and_go_on_elsewhere(tmp_path, monkeypatch, n, generations):
    source = AWKWARD_TABU | {
        "problem": written(tmp_path, random_matrices(n, 4, largest=3)),
        "ga.generations": generations,
    }
    experiment = skerry.load(source | {"epochs": 1 if n > 100 else 20})
    assert stops_survived(experiment, monkeypatch) > 30


def test_another_problem_is_refused():
    with pytest.raises(SettingError, match=r'needs the matrices of problem\.kind = "qap", and this is "python"'):
        skerry.load(TABU | {"problem": {"function": lambda order: 0, "permutation": 5}})
