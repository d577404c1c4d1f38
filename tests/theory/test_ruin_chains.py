"""Each chain against section V's matrix written out literally, and against the others."""

import itertools

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import skerry
from skerry.theory import ruin
from skerry.theory.ruin import GraphChain, Islands, success
from skerry.theory.ruin.chain import RuinChain
from skerry.theory.ruin.methods import predict_epochs, predict_long_run

P = 0.5585


def literal_matrix(islands):
    """Equations 15 to 17, an entry at a time."""
    demes = range(islands.count)
    edges = islands.edges.tolist()
    matrix = np.ones((2**islands.count,) * 2)
    for i, a in itertools.product(range(len(matrix)), demes):
        senders = [sender for sender, receiver in edges if receiver == a]
        copies = islands.migrants * sum(i >> k & 1 for k in senders)
        copies += (i >> a & 1) * (islands.sizes[a] - islands.migrants * len(senders))
        probability = success(copies, islands.sizes[a], islands.p)
        matrix[i] *= [probability if j >> a & 1 else 1 - probability for j in range(len(matrix))]
    return matrix


@st.composite
def any_islands(draw, p, spare):
    demes = draw(st.integers(2, 5))
    edges = draw(st.sets(st.sampled_from(list(itertools.permutations(range(demes), 2)))))
    edges = np.array(sorted(edges), int).reshape(-1, 2)
    migrants = draw(st.integers(1, 3))
    sizes = migrants * np.bincount(edges[:, 1], minlength=demes) + [draw(spare) for _ in range(demes)]
    return Islands(np.maximum(sizes, 1), edges, migrants, draw(p), 2, "binomial")


@st.composite
def balanced_islands(draw):
    """A cycle through all the demes, and others that share no edge with it."""
    demes = draw(st.integers(2, 10))
    edges = set(nx.cycle_graph(demes, nx.DiGraph).edges)
    for cycle in draw(st.lists(st.lists(st.integers(0, demes - 1), min_size=2, unique=True), max_size=4)):
        more = set(nx.cycle_graph(cycle, nx.DiGraph).edges)
        edges |= more if edges.isdisjoint(more) else set()
    sizes = np.array([draw(st.integers(16, 40)) for _ in range(demes)])
    p = draw(st.just(0.5) | st.floats(0.47, 0.65))
    return Islands(sizes, np.array(sorted(edges)), draw(st.floats(0.5, 3)), p, draw(st.integers(2, 5)))


@given(any_islands(p=st.floats(0.4, 0.7), spare=st.integers(0, 12)))
@settings(max_examples=40)
def test_matrix_and_step_are_section_v(islands):
    chain = GraphChain(islands)
    literal = literal_matrix(islands)
    np.testing.assert_allclose(chain.matrix, literal, atol=1e-14)
    np.testing.assert_allclose(chain.step(chain.initial), chain.initial @ literal, atol=1e-14)


@given(balanced_islands())
@settings(max_examples=40)
def test_balanced_graphs_end_as_one_pooled_population(islands):
    total = islands.sizes.sum()
    pooled = success(total / 2**islands.order, total, islands.p)
    assert GraphChain(islands).absorption().long_run == pytest.approx(pooled, abs=1e-9)
    assert ruin.martingale_long_run(islands) == pytest.approx(pooled, abs=1e-12)


def test_unbalanced_graphs_do_not():
    islands = Islands.at_rate(nx.DiGraph([(0, 1), (1, 2), (2, 0), (0, 2)]), 12, 0.25, p=P, order=3)
    assert ruin.martingale_long_run(islands) is None
    assert abs(GraphChain(islands).absorption().long_run - success(36 / 8, 36, P)) > 0.005


def test_demes_downstream_follow_their_source():
    islands = Islands.at_rate(nx.DiGraph([(0, 1), (1, 0), (1, 2), (2, 3)]), 16, 0.25, p=P, order=3)
    assert ruin.martingale_long_run(islands) == pytest.approx(GraphChain(islands).absorption().long_run, abs=1e-12)


@given(any_islands(p=st.sampled_from([0, 0.55, 1]), spare=st.integers(0, 1)))
@settings(max_examples=120)
def test_agreement_is_certain_exactly_when_every_state_can_reach_it(islands):
    moves = nx.DiGraph(literal_matrix(islands) > 0)
    last = len(moves) - 1
    certain = len(nx.ancestors(moves, 0) | nx.ancestors(moves, last) | {0, last}) == len(moves)
    assert (ruin.why_no_agreement(islands) is None) == certain


@pytest.mark.parametrize("demes", [2, 3, 7])
@pytest.mark.parametrize(
    ("reduced", "rate"), [(ruin.maximal_rate_chain, None), (ruin.complete_chain, None), (ruin.complete_chain, 0.023)]
)
def test_counting_chains_equal_section_v(demes, reduced, rate):
    islands = Islands.at_rate(nx.complete_graph(demes), 25, rate, p=P, order=4)
    small = reduced(islands)
    full = GraphChain(islands)
    np.testing.assert_allclose(small.correct_demes(6), full.correct_demes(6), atol=1e-12)
    assert vars(small.absorption()) == pytest.approx(vars(full.absorption()), abs=1e-11)


def test_isolated_demes_equal_section_v():
    islands = Islands(np.array([10, 30, 30, 50]), np.empty((0, 2), int), 0, P, 4)
    np.testing.assert_allclose(ruin.exact_chain(islands).correct_demes(3), GraphChain(islands).correct_demes(3))


def test_section_iv_is_right_for_two_epochs_and_then_drifts():
    islands = Islands.at_rate(nx.complete_graph(4), 50, 0.02, p=P, order=4)
    printed = ruin.section_iv_chain(islands)
    exact = ruin.complete_chain(islands)
    gaps = ruin.mean_quality(exact.correct_demes(3)) - ruin.mean_quality(printed.correct_demes(3))
    assert np.abs(gaps[:2]).max() < 1e-12 < 0.01 < gaps[2]
    assert printed.matrix.shape == (8, 8)
    assert (printed.absorption().long_run, exact.absorption().long_run) == pytest.approx((0.749, 0.947), abs=5e-4)


@pytest.mark.parametrize(("p", "rate"), [(P, 0.1), (0.5, 0.01)])
def test_iterative_solution_equals_elimination(p, rate):
    graph = nx.compose(nx.cycle_graph(10, nx.DiGraph), nx.gnp_random_graph(10, 0.2, seed=1, directed=True))
    chain = GraphChain(Islands.at_rate(graph, 40, rate, p=p, order=4))
    assert vars(chain.absorption()) == pytest.approx(vars(RuinChain.absorption(chain)), rel=1e-10)
    waits = chain.fundamental_matrix.sum(axis=1)
    assert chain.absorption().expected_epochs == pytest.approx(1 + chain.initial[1:-1] @ waits, rel=1e-10)


def test_sixteen_demes_need_no_matrix():
    chain = GraphChain(Islands.at_rate(nx.cycle_graph(16), 10, p=P, order=4))
    assert chain.absorption().long_run == pytest.approx(success(10, 160, P), abs=1e-9)
    with pytest.raises(skerry.InputError, match="32 GiB"):
        _ = chain.matrix


@pytest.mark.parametrize("demes", [4, 10])
def test_a_wait_beyond_double_precision_is_not_guessed(demes):
    islands = Islands.at_rate(nx.path_graph(demes, nx.DiGraph), 200, 0.02, p=P, order=6)
    end = predict_long_run(islands, GraphChain(islands))
    assert (end.long_run, end.expected_epochs) == (pytest.approx(islands.first[0]), None)
    assert "too long" in end.reason


@pytest.mark.parametrize("graph", [nx.cycle_graph(13, nx.DiGraph), nx.cycle_graph(13), nx.path_graph(13)])
def test_upstream_demes_give_the_early_quality(graph):
    islands = Islands.at_rate(graph, 30, 0.2, p=P, order=4)
    whole = ruin.mean_quality(GraphChain(islands).correct_demes(6))
    np.testing.assert_allclose(ruin.early_quality(islands, 6), whole, atol=1e-12)


def test_sampling_matches_the_chain_within_its_error_bars():
    islands = Islands.at_rate(nx.DiGraph(nx.complete_graph(13).edges - {(0, 5)} | {(12, 0)}), 24, 1 / 24, p=P, order=5)
    chain = GraphChain(islands)
    sampled = predict_epochs(islands, 5, None, until_agreement=True)
    exact = chain.absorption()
    estimate = predict_long_run(islands, None, sampled.sample)
    gaps = np.abs(sampled.quality - ruin.mean_quality(chain.correct_demes(5)))
    assert np.all(gaps <= 4 * sampled.quality_error + 1e-12)
    assert 0 < sampled.quality_error[-1] < 0.002
    assert abs(estimate.long_run - exact.long_run) < 4 * estimate.long_run_error < 0.01
    assert abs(estimate.expected_epochs - exact.expected_epochs) < 4 * estimate.expected_epochs_error < 0.5


def test_more_migrants_than_room_are_refused():
    with pytest.raises(skerry.InputError, match="room"):
        Islands.at_rate(nx.cycle_graph(4), 30, 0.6, p=P, order=4)
