"""Changing a results file on purpose."""

from contextlib import contextmanager

import h5py


def remove_checksums(file):
    """Make an open file as skerry 0.1.0 would have written it."""
    for group in [file, *file["points"].values()]:
        group.pop("checksums", None)
    file.attrs["complete"] = bool(file.attrs["complete"])


@contextmanager
def edited(path):
    """Open a file for changes that skerry will not take for damage."""
    with h5py.File(path, "r+") as file:
        remove_checksums(file)
        yield file
