"""States that are mostly zeros take little time and space to keep."""

import io
import os
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skerry.records.checkpoints import Checkpoints
from skerry.records.endings import SavedState, packed, unpacked
from skerry.records.zero_runs import BLOCK_BYTES, SparseCopy, SparseWriter

LENGTHS = st.sampled_from([0, 1, 7, BLOCK_BYTES - 1, BLOCK_BYTES, BLOCK_BYTES + 1, 2 * BLOCK_BYTES, 70_000])
PIECES = st.builds(lambda length, top: (np.arange(length) % top).astype(np.uint8), LENGTHS, st.sampled_from([1, 251]))
ARRAYS = st.lists(st.lists(PIECES, min_size=1, max_size=5).map(np.concatenate), max_size=3)


def mostly_zeros():
    """Two replicates of four demes, of which the middle two are taken, as a rank's part is."""
    demes = np.zeros((2, 4, 1 << 18), np.uint64)
    demes[..., [0, 100_000, -1]] = np.arange(1, 25).reshape(2, 4, 3)
    return demes[:, 1:3]


@given(ARRAYS)
def test_an_ending_keeps_its_arrays_apart(arrays):
    given = {str(number): array for number, array in enumerate(arrays)}
    [ending] = unpacked([packed(SavedState(range(2), given, given), "1")], "1")
    np.testing.assert_equal([ending.by_deme, ending.shared], [given, given])


@given(ARRAYS)
def test_a_sparse_copy_is_the_array(arrays):
    for array in arrays:
        np.testing.assert_array_equal(SparseCopy(array).dense(), array, strict=True)


@given(arrays=ARRAYS)
def test_a_file_with_holes_has_every_byte(tmp_path_factory, arrays):
    path = tmp_path_factory.mktemp("holes") / "file"
    pieces = [*(array.tobytes() for array in arrays), b"end"]
    with SparseWriter(io.FileIO(path, "w")) as stream:
        assert [stream.write(piece) for piece in pieces] == list(map(len, pieces))
    assert path.read_bytes() == b"".join(pieces)


@pytest.mark.parametrize(
    "array", [mostly_zeros(), np.array(5), np.zeros((3, 0)), np.array([True, False])], ids=range(4)
)
def test_any_array_survives_as_an_ending_and_as_a_sparse_copy(array):
    [ending] = unpacked([packed(SavedState(range(2), {"demes": array}, {"epoch": np.array(3)}), "1")], "1")
    np.testing.assert_array_equal(ending.by_deme["demes"], array, strict=True)
    assert ending.shared["epoch"] == 3
    sent = pickle.dumps(SparseCopy(array))
    np.testing.assert_array_equal(pickle.loads(sent).dense(), array, strict=True)
    assert len(sent) < 1000 + array.nbytes / 20


def test_the_zeros_of_a_checkpoint_take_no_disk_space(tmp_path):
    demes = mostly_zeros()
    probe = tmp_path / "probe"
    probe.touch()
    os.truncate(probe, demes.nbytes)
    if probe.stat().st_blocks:
        pytest.skip("this file system has no holes")
    checkpoints = Checkpoints(tmp_path / "r.h5", "run", "1")
    batch = (0, range(2))
    checkpoints.add(batch, 0, 0, {"demes": demes}, {})
    checkpoints.seal(batch, 0, 3)()
    assert checkpoints.scan() == {batch: 3}
    np.testing.assert_array_equal(checkpoints.read(batch)[0]["demes"], demes)
    [file] = (tmp_path / "r.h5.checkpoints").iterdir()
    assert 512 * file.stat().st_blocks < demes.nbytes / 10
