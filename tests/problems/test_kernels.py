"""Each built-in kernel against its definition, written plainly."""

from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.problem_kernels import from_file, problem_of, random_genomes, through_kernel

from skerry.encodings.bits import all_genomes

seeds = st.integers(0, 2**32)
lengths = st.sampled_from([1, 2, 7, 10, 63, 64, 65, 130, 300])
counts = st.sampled_from([1, 5, 32, 64, 67, 130])
term_counts = st.sampled_from([1, 3, 64, 65, 200, 1100])
weight_sets = st.sampled_from([["1"], ["1", "-1"], ["0", "2", "7"], [f"{x / 1000}" for x in range(-900, 900, 7)]])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("instances")


def check(problem, definition, count, seed):
    genomes = random_genomes(count, problem.info.bits, seed)
    fitness = problem.fitness(genomes)
    for row in {0, count // 2, count - 1}:
        assert fitness[row] == float(definition(genomes[row].tolist()))
    assert problem.fitness(genomes[::-1])[::-1].tolist() == fitness.tolist()
    if problem.info.bits <= 10:
        assert problem.info.values == tuple(problem.fitness(all_genomes(problem.info.bits)))


@pytest.mark.parametrize("order", [7, 32, 63, 64, 65, 128, 150])
def test_a_trap_misses_no_zero_in_blocks_that_span_words(order):
    genomes = 1 - np.eye(5 * order + 1, 5 * order, dtype=np.uint8)
    fitness = problem_of(kind="trap", blocks=5, order=order).fitness(genomes)
    assert fitness.tolist() == [4 * order] * (5 * order) + [5 * order]


@pytest.mark.parametrize("order", [1, 2, 4])
def test_a_trap_of_short_blocks_does_not_count_the_rest_of_its_last_word(order):
    for blocks in (1, 64 // order, 64 // order + 1, 1000):
        genomes = np.repeat(np.uint8([[0], [1]]), blocks * order, axis=1)
        fitness = problem_of(kind="trap", blocks=blocks, order=order).fitness(genomes)
        assert fitness.tolist() == [blocks * (order - 1), blocks * order]


@given(st.integers(1, 40), st.integers(1, 9), counts, seeds)
def test_trap(blocks, order, count, seed):
    def definition(genome):
        ones = [sum(genome[i : i + order]) for i in range(0, len(genome), order)]
        return sum(u if u == order else order - 1 - u for u in ones)

    check(problem_of(kind="trap", blocks=blocks, order=order), definition, count, seed)


@given(st.integers(1, 11), counts, seeds)
def test_table(bits, count, seed):
    values = np.random.default_rng(seed).normal(size=2**bits)
    problem = problem_of(kind="table", values=values)
    check(problem, lambda genome: values[sum(bit << j for j, bit in enumerate(genome))], count, seed)


@given(lengths, term_counts, st.sampled_from([1, 3, 10**6]), st.sampled_from([0, 0.3]), counts, seeds)
def test_maxsat(folder, bits, size, heaviest, hard_share, count, seed):
    rng = np.random.default_rng(seed)
    clauses = [(rng.integers(1, bits + 1, n) * rng.choice([-1, 1], n)).tolist() for n in rng.integers(0, 6, size)]
    weights = [None if rng.random() < hard_share else int(rng.integers(heaviest + 1)) for _ in clauses]
    top = sum(filter(None, weights)) + 1
    lines = [" ".join(map(str, [top if w is None else w, *c, 0])) for w, c in zip(weights, clauses, strict=True)]

    def definition(genome):
        met = [any(genome[abs(literal) - 1] == (literal > 0) for literal in clause) for clause in clauses]
        return sum(-top * (not m) if w is None else w * m for w, m in zip(weights, met, strict=True))

    check(from_file(folder, "maxsat", "\n".join([f"p wcnf {bits} {size} {top}", *lines])), definition, count, seed)


@given(lengths, term_counts, weight_sets, counts, seeds)
def test_ising_and_maxcut(folder, bits, size, weights, count, seed):
    rng = np.random.default_rng(seed)
    edges = [(*rng.integers(bits, size=2).tolist(), weights[rng.integers(len(weights))]) for _ in range(size)]

    def energy(genome):
        return -sum(Fraction(w) * (2 * genome[i] - 1) * (2 * genome[j] - 1) for i, j, w in edges)

    def cut(genome):
        return sum(Fraction(w) for i, j, w in edges if genome[i] != genome[j])

    check(from_file(folder, "ising", f"{size}\n" + "".join(f"{i} {j} {w}\n" for i, j, w in edges)), energy, count, seed)
    text = f"{bits} {size}\n" + "".join(f"{i + 1} {j + 1} {w}\n" for i, j, w in edges)
    check(from_file(folder, "maxcut", text), cut, count, seed)


@given(lengths, st.integers(0, 9), st.sampled_from(["random", "adjacent"]), counts, seeds)
def test_nk(bits, k, neighbours, count, seed):
    k = min(k, bits - 1)
    problem = problem_of(kind="nk", bits=bits, k=k, neighbours=neighbours, seed=seed)
    inputs, shares = (problem.terms.literals // 2).reshape(bits, k + 1).tolist(), problem.terms.tables
    assert all(row[0] == bit and len(set(row)) == k + 1 for bit, row in enumerate(inputs))
    assert neighbours == "random" or inputs[-1] == [bits - 1, *range(k)]

    def definition(genome):
        indices = [sum(genome[bit] << place for place, bit in enumerate(row)) for row in inputs]
        return sum(shares[bit, index] / 2**28 for bit, index in enumerate(indices)) / bits

    check(problem, definition, count, seed)


def test_nk_is_uniformly_random_and_depends_on_its_own_seed_alone():
    terms = problem_of(kind="nk", bits=4000, k=3).terms
    distances = (terms.literals.reshape(-1, 4)[:, 1:] // 2 - np.arange(4000)[:, None]) % 4000
    for sample in (distances / 4000, terms.tables / 2**28):
        assert np.histogram(sample, 4, (0, 1))[0] / sample.size == pytest.approx(0.25, abs=0.02)
    first, same, other = (problem_of(kind="nk", bits=20, k=2, seed=seed).info for seed in (1, 1, 2))
    assert first == same != other


@given(lengths, st.sampled_from([0, 0.01, 0.5, 2]), st.sampled_from([0, 1, 3]), st.sampled_from([1, 9]), seeds)
def test_knapsack_drops_its_worst_items_until_it_fits(folder, bits, fill, digits, count, seed):
    items = np.random.default_rng(seed).integers(0, 1000, (bits, 2)).tolist()
    capacity = int(fill * sum(weight for _, weight in items))
    text = f"{bits} {capacity}e-{digits}\n" + "".join(f"{v}e-{digits} {w}e-{digits}\n" for v, w in items)
    densities = [-1 if w > capacity else v / w if w else np.inf for v, w in items]
    ranked = sorted(range(bits), key=densities.__getitem__)
    problem, genomes = from_file(folder, "knapsack", text), random_genomes(count, bits, seed)
    fitness, repaired = through_kernel(problem, genomes)
    for genome, value, result in zip(genomes, fitness, repaired, strict=True):
        chosen = [i for i in ranked if genome[i]]
        while sum(items[i][1] for i in chosen) > capacity:
            chosen.pop(0)
        assert np.flatnonzero(result).tolist() == sorted(chosen)
        assert value == sum(items[i][0] for i in chosen) / 10**digits
    assert problem.fitness(repaired).tolist() == fitness.tolist()


@pytest.mark.parametrize(("capacity", "value"), [("0.3", 4), ("0.29999999999999993", 3)])
def test_decimal_weights_fit_exactly(folder, capacity, value):
    problem = from_file(folder, "knapsack", f"2 {capacity}\n1 0.1\n3 0.2\n")
    assert problem.fitness(np.ones((1, 2), np.uint8))[0] == value


@pytest.mark.parametrize("kind", ["knapsack", "maxcut"])
def test_threads_that_share_a_problem_get_their_own_genomes_fitness(folder, kind):
    rows = np.random.default_rng(0).integers(1, 1001, (1000, 2)).tolist()
    header = {"knapsack": "1000 100000\n", "maxcut": "1000 1000\n"}[kind]
    problem = from_file(folder, kind, header + "".join(f"{a} {b}\n" for a, b in rows))
    # This comes first, since a knapsack's repair may never end if its scratch space is shared.
    one, other = (problem.kernel().data for _ in range(2))
    assert one.tables is other.tables
    for scratch in {"knapsack": ["totals", "overfull"], "maxcut": ["slices", "truths"]}[kind]:
        assert not np.shares_memory(getattr(one, scratch), getattr(other, scratch))

    populations = [random_genomes(256, 1000, seed) for seed in range(4)]
    alone = [problem.fitness(genomes).tolist() for genomes in populations]
    with ThreadPoolExecutor(4) as threads:
        assert [fitness.tolist() for fitness in threads.map(problem.fitness, populations * 50)] == alone * 50
