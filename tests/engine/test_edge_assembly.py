"""The edge assembly GA: what it finds, that its tours and lengths are true, and that only the seed decides them."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from support.pinned import digest
from support.tour_runs import coordinate_text, experiments, matrix_text, scattered, source_of

import skerry
from skerry.algorithms.edge_assembly.neighbours import tour_graph
from skerry.islands import archipelago

DIGESTS = {"plane": "286e9c651d80", "one-way": "78e003b154e4"}


def record_of(source):
    return skerry.run(source).points[0]


def instance_text(kind, cities, bound, seed):
    """A small bound makes for ties and duplicates."""
    rng = np.random.default_rng(seed)
    matrix = rng.integers(-1, bound, (cities, cities))
    points = rng.integers(0, bound, (cities, 2))
    if kind == "clusters":
        return coordinate_text(points + 10_000 * rng.integers(0, 2, (cities, 2)))
    if kind == "GEO":
        return coordinate_text(points / 5, kind)
    return matrix_text(matrix / 4) if kind == "ATSP" else matrix_text(matrix + matrix.T, kind)


KINDS = ["clusters", "GEO", "ATSP", "TSP"]


@pytest.mark.parametrize("name", DIGESTS)
def test_results_are_pinned_however_often_the_demes_pause(name, tmp_path, monkeypatch):
    source = experiments(tmp_path)[name]
    assert digest(source) == DIGESTS[name]
    monkeypatch.setattr(archipelago, "SLICE_SECONDS", 0)
    assert digest(source) == DIGESTS[name]


@settings(max_examples=15)
@given(
    kind=st.sampled_from(KINDS),
    cities=st.sampled_from([6, 17, 64, 129]),
    bound=st.sampled_from([2, 10, 1000]),
    size=st.sampled_from([1, 2, 7, 33]),
    schedule=st.sampled_from(["every-epoch", "random"]),
    seed=st.integers(0, 99),
)
def test_a_deme_shows_true_tours_and_lengths(kind, cities, bound, size, schedule, seed, tmp_path_factory):
    source = source_of(tmp_path_factory.mktemp("tours"), instance_text(kind, cities, bound, seed))
    source |= {"seed": seed, "epochs": 6, "demes.count": 2, "demes.size": size, "ga.generations": 5}
    experiment = skerry.load(source | {"record.populations": True, "migration.schedule": schedule})
    record = record_of(experiment)
    tours = record["population"].reshape(-1, cities)
    assert (np.sort(tours) == np.arange(cities)).all()
    lengths = experiment.problems[0].definition().fitness(tours).reshape(6, 2, size)
    assert np.array_equal(lengths.min(axis=2), record["best_fitness"][0])
    assert np.allclose(lengths.mean(axis=2), record["mean_fitness"][0], rtol=1e-12)
    assert np.array_equal(record["evaluations"][0, 1:], size * record["generations"][0, 1:])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("cities", [1, 2, 3, 4, 5])
def test_tiny_instances_are_solved(kind, cities, tmp_path):
    experiment = skerry.load(source_of(tmp_path, instance_text(kind, cities, 100, 1)) | {"epochs": 1})
    tours = np.array([[0, *rest] for rest in itertools.permutations(range(1, cities))])
    assert record_of(experiment)["best_ever_fitness"] == experiment.problems[0].definition().fitness(tours).min()


def test_a_planted_asymmetric_optimum_is_found(tmp_path):
    """Potentials hide a tour that is also the best assignment. Local search alone does not find it."""
    rng = np.random.default_rng(1)
    matrix = rng.integers(1, 300, (120, 120)) + rng.integers(0, 20, 120) + np.diag([9999] * 120)
    rows, columns = linear_sum_assignment(matrix)
    successors = np.roll(rows, -1)
    matrix[:, successors] = matrix[:, columns].copy()
    source = source_of(tmp_path, matrix_text(matrix)) | {"problem.target": int(matrix[rows, successors].sum())}
    assert record_of(source | {"epochs": 100})["stop_reason"][0] == b"target"
    assert record_of(source | {"epochs": 2, "demes.size": 1})["stop_reason"][0] == b"epochs"


def test_a_grid_with_duplicate_cities_is_solved_and_the_run_ends_by_itself(tmp_path):
    grid = 100 * np.indices((8, 8)).reshape(2, -1).T
    record = record_of(source_of(tmp_path, coordinate_text([*grid, *grid[:9], *[grid[27]] * 30])))
    assert record["stop_reason"][0] == b"stagnation"
    assert record["best_ever_fitness"] == 6400


def test_lists_have_the_nearest_and_lead_out_of_clusters(tmp_path):
    points = scattered(400, 2) + 50_000 * (np.arange(400) % 2)[:, None]
    problem = skerry.load(source_of(tmp_path, coordinate_text(points))).problems[0]
    graph = tour_graph(problem)
    assert np.array_equal(graph.neighbour_costs[:, :8], np.sort(problem.distances.matrix)[:, 1:9])
    assert all(len({city, *row}) == 17 for city, row in enumerate(graph.neighbours.tolist()))
    assert (graph.neighbours[::2] % 2).any()


def test_a_starting_tour_is_kept_and_an_immigrant_is_taken_in(tmp_path):
    source = source_of(tmp_path, coordinate_text(scattered(300, 2)))
    found = record_of(source | {"epochs": 3})
    start = {"genomes": [found["best_ever_genome"][0, 0].tolist()]}
    source |= {"epochs": 2, "demes.size": 4, "ga.generations": 1, "demes.initial": [start, "random"], "demes.count": 2}
    for migrants, arrives in ((1, True), (0, False)):
        first, second = record_of(source | {"migration.migrants": migrants})["best_fitness"][0, -1]
        assert first == found["best_ever_fitness"]
        assert (second == first) == arrives


def test_it_shares_a_graph_with_the_plain_ga(tmp_path):
    source = source_of(tmp_path, coordinate_text(scattered(100, 2))) | {"epochs": 2, "ga.generations": 2}
    best = record_of(source | {"ga.kind": ["eax", "genetic"], "demes.size": 8})["best_fitness"][0]
    assert best[1, 0] <= best[0, 0] < best[0, 1] / 2
    assert best[1, 1] <= best[0, 0]


def test_a_budget_is_overrun_by_little(tmp_path):
    source = source_of(tmp_path, coordinate_text(scattered(30, 2))) | {"stop.evaluations": 5000}
    assert 5000 <= record_of(source)["evaluations"].sum() <= 5050


@pytest.mark.parametrize(("key", "value"), [("problem.goal", "max"), ("migration.immigration", "replace-random")])
def test_what_it_cannot_do_is_refused(key, value, tmp_path):
    with pytest.raises(skerry.InputError, match=key):
        skerry.load(source_of(tmp_path, coordinate_text(scattered(5, 2))) | {key: value})
    with pytest.raises(skerry.InputError, match="needs the distances"):
        skerry.load({"problem.function": sum, "problem.permutation": 5, "ga.kind": "eax"})
