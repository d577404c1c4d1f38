"""The epoch axis grows for the points that need it, at a cost in proportion to the file."""

from dataclasses import replace

import pytest
from support.ranks import PATIENCE, assert_identical

import skerry
from skerry.records.allocation import Usage, file_bytes, first_allocation, grown, trimmed

SEARCH = {
    "replicates": 4,
    "epochs": 2000,
    "problem": {"kind": "onemax", "bits": 64},
    "demes": {"count": 4, "size": 4},
    "ga": {"generations": 1},
}


def one_long_point(short, place):
    """A sweep in which one point never reaches its target."""
    cases = [{"seed": seed, "problem.target": 40} for seed in range(short)]
    cases.insert(place, {"seed": 99, "problem.target": 65})
    return SEARCH | {"sweep": {"cases": cases}}


def test_one_long_point_does_not_lengthen_the_others(tmp_path, whole_epochs):
    path, sizes = tmp_path / "r.h5", set()

    def watch(statistics):
        sizes.add(path.stat().st_size)
        return False

    # The last point runs after the long one has been written, and sees the file at its largest.
    with skerry.run(one_long_point(12, 6), path, stop=watch) as results:
        assert [record.epochs > 64 for record in results.points] == [False] * 6 + [True] + [False] * 6
    assert path.stat().st_size < max(sizes) < 1.5 * path.stat().st_size


def test_the_dry_run_finds_the_long_point(tmp_path):
    experiment = one_long_point(50, 25)
    skerry.run(experiment, tmp_path / "r.h5").close()
    size = (tmp_path / "r.h5").stat().st_size
    assert skerry.estimate(experiment, seconds=PATIENCE).file_bytes == pytest.approx(size, rel=0.1)
    hurried = skerry.estimate(experiment, seconds=1e-6)
    assert hurried.file_bytes > size
    assert "File size:        at most" in str(hurried)


def test_points_that_grow_in_turn_are_recorded_as_in_a_merged_file(tmp_path):
    sweep = SEARCH | {"seed": 1, "replicates": 2, "sweep": {"stop.stagnation": [300, 1, 100, 1, 600, 200]}}
    skerry.run(sweep, tmp_path / "r.h5").close()
    parts = [skerry.run(sweep, tmp_path / f"{i}.h5", part=(i, 2)).path for i in (1, 2)]
    skerry.merge(parts, tmp_path / "merged.h5").close()
    assert_identical(tmp_path / "r.h5", tmp_path / "merged.h5")


LENGTHS = {
    "all long": [1000] * 200,
    "ever longer": list(range(10, 2000, 10)),
    "ever shorter": list(range(2000, 10, -10)),
    "every fifth long": [2000, 5, 5, 5, 5] * 40,
    "one long, then many a little long": [2000] + [100] * 199,
}


@pytest.mark.parametrize("lengths", LENGTHS.values(), ids=LENGTHS)
def test_copying_stays_in_proportion_to_the_file(lengths):
    (point,) = skerry.load(SEARCH | {"seed": 1, "stop": {"stagnation": 9}}).points
    allocations = [first_allocation(point, range(4))] * len(lengths)
    usages = [Usage(0, finished=False)] * len(lengths)
    sizes, previous = [], None
    for index, length in enumerate(lengths):
        outgrew = allocations[index].epochs < length
        while allocations[index].epochs < length:
            usages[index] = replace(usages[index], epochs=allocations[index].epochs)
            allocations = grown(allocations, usages, index, allocations[index].epochs + 1, previous)
            sizes.append(file_bytes(allocations))
        usages[index] = Usage(length, finished=True)
        previous = index if outgrew else previous
    final = file_bytes(list(map(trimmed, allocations, usages)))
    assert max(sizes) < 2.5 * final
    assert sum(sizes) < 15 * final  # Growing each point alone would copy 100 times the file, or more.
