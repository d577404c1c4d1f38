"""An instance cut out of an OR-Library file has the layout of Biq Mac's, and the opposite goal."""

import pytest

import skerry

SPARSE = "3 4\n1 1 -3\n1 2 2\n2 3 -2.5\n3 3 1\n"


def goal_of(path, text, **settings):
    path.write_text(text)
    return skerry.load({"problem": {"kind": "qubo", "file": str(path), **settings}}).problems[0].info.goal


@pytest.mark.parametrize("name", ["bqp50-1.txt", "orlib_BQP250_3", "gka1a.dat"])
def test_an_instance_that_both_libraries_have_needs_a_goal(tmp_path, name):
    with pytest.raises(skerry.InputError, match=r'problem\.goal is missing.*"max" if .* OR-Library'):
        goal_of(tmp_path / name, SPARSE)
    assert [goal_of(tmp_path / name, SPARSE, goal=goal) for goal in ("max", "min")] == ["max", "min"]


@pytest.mark.parametrize(
    ("name", "text", "goal"),
    [
        ("bqp50-1.sparse", SPARSE, "min"),
        ("gka1a.mat", "3\n1 2 0\n2 1 0\n0 0 1\n", "min"),
        ("bqp50.txt", "1\n" + SPARSE, "max"),
        ("mine.txt", SPARSE, "min"),
    ],
)
def test_any_other_file_implies_its_goal(tmp_path, name, text, goal):
    (folder := tmp_path / "bqp").mkdir()
    assert goal_of(folder / name, text) == goal
