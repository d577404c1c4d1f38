"""QUBO files: the layouts and conventions of the Biq Mac library and of the OR-Library."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.problem_kernels import from_file

import skerry
from skerry.encodings.bits import all_genomes
from skerry.errors import InputError
from skerry.problems.solutions import describe

SPARSE = "3 4\n1 1 -3\n1 2 2\n2 3 -2.5\n3 3 1\n"
SEVERAL = "2\n2 1\n1 2 7\n" + SPARSE


def experiment(folder, text, **settings):
    (folder / "q.txt").write_text(text)
    return {"problem": {"kind": "qubo", "file": str(folder / "q.txt"), **settings}}


def loaded(folder, text, **settings):
    return skerry.load(experiment(folder, text, **settings))


@given(st.integers(1, 6), st.integers(0, 10**6))
def test_every_layout_gives_the_quadratic_form_and_one_fingerprint(tmp_path_factory, size, seed):
    rng = np.random.default_rng(seed)
    triangle = np.triu(rng.integers(-3, 4, (size, size))) / 4
    matrix = triangle + np.triu(triangle, 1).T
    ends = [rng.permutation(pair) for pair in rng.permutation(np.transpose(np.triu_indices(size)))]
    sparse = f"{size} {len(ends)}\n" + "".join(f"{i + 1} {j + 1} {matrix[i, j]}\n" for i, j in ends)
    dense = f"{size}\n" + "".join(" ".join(map(str, row)) + "\n" for row in matrix)
    problems = [from_file(tmp_path_factory.mktemp("q"), "qubo", text) for text in (sparse, dense, "1\n" + sparse)]
    genomes = all_genomes(size)
    assert np.array_equal(problems[0].fitness(genomes), np.einsum("gi,ij,gj->g", genomes, matrix, genomes))
    assert len({problem.info.fingerprint for problem in problems}) == 1
    assert [problem.info.goal for problem in problems] == ["min", "min", "max"]


@pytest.mark.parametrize(
    ("text", "settings", "best", "ones"),
    [
        (SPARSE, {}, -4, [2, 3]),
        (SPARSE, {"goal": "max"}, 1, [3]),
        (SEVERAL, {"instance": 1}, 14, [1, 2]),
        (SEVERAL, {"instance": 2, "goal": "min"}, -4, [2, 3]),
    ],
)
def test_the_layout_implies_the_goal_unless_one_is_given(tmp_path, text, settings, best, ones):
    with skerry.run(experiment(tmp_path, text, **settings) | {"epochs": 1, "seed": 1}) as results:
        record = results.points[0]
        assert (record["best_ever_fitness"] == best).all()
    point = loaded(tmp_path, text, **settings).points[0]
    genome = np.isin(np.arange(point.problem.bits) + 1, ones)
    assert describe(point, genome, best) == {"value": best, "ones": ones}


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (SEVERAL, {}, "holds 2 instances"),
        (SEVERAL, {"instance": 3}, "holds only 2"),
        (SPARSE, {"instance": 2}, "holds only 1"),
        ("3" + SEVERAL[1:], {"instance": 1}, "line 8: the file ends after 2 of its 3 instances"),
        ("1" + SEVERAL[1:], {}, "line 4: the file goes on"),
        (SEVERAL.replace("3 4\n", ""), {"instance": 1}, "line 4: instance 2 must begin"),
        (SPARSE.replace("3 3 1", "2 1 2"), {}, "line 5: line 3 has this entry already"),
        (SPARSE.replace("1 1 -3", "0 1 -3"), {}, "line 2: found 0, and expected a variable"),
        (SPARSE.replace("3 4", "3 5"), {}, "ends after 4 of its 5"),
        (SPARSE[4:], {}, "line 1: the first line has 3 numbers"),
        ("3\n1 2 3\n0 1 1\n0 0 1\n", {}, "line 2: the matrix must be symmetric"),
        ("2 1\n1 2 9e15\n", {}, "add up to less than"),
    ],
)
def test_a_faulty_file_or_choice_is_refused(tmp_path, text, settings, message):
    with pytest.raises(InputError, match=message):
        loaded(tmp_path, text, **settings)
