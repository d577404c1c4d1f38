"""A complete file that is damaged is refused, by every reader. It never gives other numbers."""

import io
import json
import re
import shutil
import subprocess
import tracemalloc
import zlib
from contextlib import suppress

import h5py
import numpy as np
import pytest
from support.editing import edited
from support.ranks import assert_identical

import skerry
from skerry.display import json_values
from skerry.errors import ResultsFileError
from skerry.records.frames import write_tidy_csv

SWEEP = {
    "seed": 1,
    "replicates": 30,
    "epochs": 3,
    "problem": {"kind": "trap", "blocks": 6, "order": 3},
    "demes": {"count": 4},
    "sweep": {"demes.size": [12, 16]},
}
READERS = {
    "show": skerry.show,
    "compare": skerry.compare,
    "csv": lambda path: write_tidy_csv(skerry.open_results(path), io.StringIO()),
    "pandas": lambda path: skerry.open_results(path).to_pandas(),
    "xarray": lambda path: skerry.open_results(path).points[1].to_xarray(),
    "dataset": lambda path: skerry.open_results(path).points[1]["correct"],
    "pieces": lambda path: list(skerry.open_results(path).points[1].pieces("correct")),
    "merge": lambda path: skerry.merge([path], path.with_name("merged.h5")),
    "resume": lambda path: skerry.run(SWEEP, path, overrides={"replicates": 31}, resume=True),
}


@pytest.fixture
def path(tmp_path):
    skerry.run(SWEEP, tmp_path / "r.h5").close()
    return tmp_path / "r.h5"


def flip(path, place, bit=0):
    with path.open("r+b") as stream:
        stream.seek(place)
        byte = stream.read(1)[0]
        stream.seek(place)
        stream.write(bytes([byte ^ 1 << bit]))


def flip_in(path, name):
    with h5py.File(path) as file:
        place = file[name].id.get_offset()
    flip(path, place)


def summary(path):
    return json.dumps(json_values(skerry.show(path).to_json()))


def compress(path):
    if not shutil.which("h5repack"):
        pytest.skip("h5repack is not installed")
    subprocess.run(["h5repack", "-f", "GZIP=4", path, path.with_name("small.h5")], check=True)
    path.with_name("small.h5").replace(path)


@pytest.mark.parametrize("reader", READERS)
def test_every_reader_refuses_a_flipped_bit(path, reader):
    flip_in(path, "points/1/correct")
    before = path.read_bytes()
    with pytest.raises(ResultsFileError, match=r"damaged.*/points/1/correct does not match its checksum"):
        READERS[reader](path)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == before


@pytest.mark.parametrize("compressed", [False, True])
def test_no_flipped_bit_changes_the_summary(path, compressed):
    expected = summary(path)
    if compressed:
        compress(path)
    assert summary(path) == expected
    rng, refused = np.random.default_rng(1), 0
    for place, bit in rng.integers([path.stat().st_size, 8], size=(200, 2)).tolist():
        flip(path, place, bit)
        try:
            assert summary(path) == expected, (place, bit)
        except ResultsFileError:
            refused += 1
        flip(path, place, bit)
    assert refused > 10


def test_a_garbled_string_type_is_refused_before_it_can_crash_hdf5(path):
    places = [match.start() + 1 for match in re.finditer(b"\x19\x01[\x00\x01]\x00\x10\x00\x00\x00", path.read_bytes())]
    assert len(places) > 15
    for place in places:
        flip(path, place, 1)
        with suppress(ResultsFileError):  # Some are the labels of dimensions, which skerry does not read.
            assert skerry.show(path).complete
        flip(path, place, 1)


def replace_member(name, change):
    def spoil(file):
        file[name] = change(file.pop(name)[()])

    return spoil


SPOILS = {
    "experiment": replace_member("experiment", lambda text: text + b"\n"),
    "overrides": replace_member("overrides", lambda text: '{"seed": 2}'),
    "swept": replace_member("swept", lambda text: "[]"),
    "resolved": replace_member("points/0/resolved", lambda text: text.replace(b'"max"', b'"min"')),
    "shape": replace_member("points/0/correct", lambda values: values.reshape(30, 3, 6, 4)),
    "type": replace_member("points/0/best_fitness", lambda values: values.view("<i8")),
    "seed": lambda file: file.attrs.modify("seed", 2),
    "first replicate": lambda file: file["points/0"].attrs.modify("first_replicate", 1),
    "mark cleared": lambda file: file.attrs.modify("complete", 0),
    "mark lost": lambda file: file.attrs.pop("complete"),
    "dataset lost": lambda file: file.pop("points/0/correct"),
    "point lost": lambda file: file.pop("points/1"),
    "points swapped": lambda file: [file["points"].move(*names) for names in ("0x", "10", "x1")],
    "root's checksums lost": lambda file: file.pop("checksums"),
    "root's checksums zeroed": replace_member("checksums", np.zeros_like),
    "point's checksums lost": lambda file: file.pop("points/0/checksums"),
}


@pytest.mark.parametrize("spoil", SPOILS)
def test_text_attributes_and_structure_are_covered(path, spoil):
    with h5py.File(path, "r+") as file:
        SPOILS[spoil](file)
    with pytest.raises(ResultsFileError, match="damaged"):
        skerry.show(path)


def test_the_other_points_of_a_damaged_file_can_be_read(path):
    expected = skerry.show(path, [0]).points[0].quality
    flip_in(path, "points/1/finished")
    assert skerry.show(path, [0]).points[0].quality.tolist() == expected.tolist()
    with pytest.raises(ResultsFileError):
        skerry.show(path, [1])


def test_a_users_own_notes_are_no_damage(path):
    with h5py.File(path, "r+") as file:
        file.attrs["note"] = "for figure 3"
        file["points/0/ranking"] = [2, 1]
    with skerry.open_results(path) as results:
        assert (results.provenance["note"], results.points[0]["ranking"].tolist()) == ("for figure 3", [2, 1])


@pytest.mark.parametrize("group", ["/", "points/0"])
def test_notes_on_an_unfinished_file_do_not_spoil_its_checksums(path, group):
    noted = skerry.run(SWEEP, path.with_name("noted.h5"), time_limit=0).path
    with h5py.File(noted, "r+") as file:
        file[group].attrs.update({f"note {number}": "for figure 3" for number in range(30)})
    assert skerry.run(SWEEP, noted, resume=True).complete
    assert_identical(noted, path)


def test_a_merged_file_has_the_checksums_of_a_single_run(path):
    parts = [skerry.run(SWEEP, path.with_name(f"{i}.h5"), part=(i, 2)).path for i in (1, 2)]
    skerry.merge(parts, merged := path.with_name("merged.h5")).close()
    assert_identical(merged, path)
    flip_in(merged, "points/0/mean_fitness")
    with pytest.raises(ResultsFileError):
        skerry.show(merged)


@pytest.mark.parametrize("time_limit", [0, None])
def test_a_file_without_checksums_gains_them_when_it_is_resumed(path, time_limit):
    old = path.with_name("old.h5")
    skerry.run(SWEEP, old, overrides={"replicates": 30 if time_limit == 0 else 20}, time_limit=time_limit).close()
    with edited(old) as file:
        assert file.attrs["complete"] == (time_limit is None)
    assert skerry.run(SWEEP, old, resume=True).complete
    assert_identical(old, path)
    flip_in(old, "points/0/correct")
    with pytest.raises(ResultsFileError):
        skerry.show(old)


def test_a_kill_just_before_the_last_write_leaves_a_file_that_a_resume_completes(path):
    with h5py.File(path, "r+") as file:
        file["checksums"][()] = b"pending" + file["checksums"][()][7:]
    shown = skerry.show(path)
    assert (shown.complete, [point.finished for point in shown.points]) == (False, [30, 30])
    assert skerry.run(SWEEP, path, resume=True).complete


def test_a_replicate_of_any_size_is_checked_in_bounded_memory_as_the_manual_says(path):
    wide = {"problem": {"kind": "onemax", "bits": 20_000}, "demes": {"count": 2, "size": 2}, "ga": {"generations": 1}}
    with skerry.run(wide | {"seed": 1, "epochs": 500}, path, overwrite=True) as results:
        tracemalloc.start()
        results.points[0].read("correct", (0, 0, 0, 0))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    with h5py.File(path) as file:
        values = file["points/0/correct"][()]
        stored = json.loads(file["points/0/checksums"][()])["correct"]
    form = b"/points/0/correct |u1 [1, 500, 2, 20000]"
    assert stored == f"{zlib.crc32(form):08x} {zlib.crc32(values):08x}"
    assert peak < values.nbytes / 2
