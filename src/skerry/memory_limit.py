"""How much memory this process may take, and refusing work that needs more."""

import resource
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

from skerry.errors import InputError

BASE_BYTES = 250 << 20
"""About what a rank takes for Python and the libraries, before it holds any problem or deme."""
SMALL_BYTES = 2 * BASE_BYTES
"""Any rank is assumed to have this much memory."""


def _control_group_files() -> Iterator[Path]:
    """The files that may limit this process's memory: those of its control groups, of either version, and above."""
    groups: dict[str, PurePosixPath] = {}
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        groups |= dict.fromkeys(controllers.split(","), PurePosixPath(path))
    for line in Path("/proc/self/mountinfo").read_text(errors="replace").splitlines():
        mount, _, source = line.partition(" - ")
        root, place = mount.split(" ")[3:5]
        kind, *_, options = source.split(" ")
        if kind == "cgroup2":
            controller = ""
            name = "memory.max"
        elif kind == "cgroup" and "memory" in options.split(","):
            controller = "memory"
            name = "memory.limit_in_bytes"
        else:
            continue
        # A container mounts only its own part of the hierarchy.
        if controller in groups and groups[controller].is_relative_to(root):
            group = groups[controller].relative_to(root)
            yield from (Path(place) / folder / name for folder in (group, *group.parents))


def _memory_for_each(ranks: int, taken: int) -> int:
    """What each of this node's ranks may take, with what it has `taken`: by free memory, control group and ulimit."""
    limits = [psutil.virtual_memory().available + ranks * taken]
    for file in _control_group_files() if psutil.LINUX else ():
        if file.exists() and (text := file.read_text().strip()).isdigit():
            limits.append(int(text))
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    share = int(min(limits)) // ranks
    return share if address_space == resource.RLIM_INFINITY else min(share, address_space)


def memory_shortage(needed: int, taken: int, ranks_on_node: int = 1) -> str | None:
    """A sentence that says how far a rank's memory falls short, or None if it is enough.

    Args:
        needed: The most bytes that a rank will take.
        taken: How many of those it holds already.
        ranks_on_node: The ranks that share the node's memory.
    """
    if needed <= SMALL_BYTES or needed <= (limit := _memory_for_each(ranks_on_node, taken)):
        return None
    return f"a rank needs {needed / 1e9:,.1f} GB of memory and has {limit / 1e9:,.1f} GB."


def instances_refusal(shortage: str, instances: str, size: int) -> InputError:
    """The error for a `shortage` of memory that is caused by the named `instances`, which take `size` bytes."""
    return InputError(
        f"{shortage} {instances} take {size / 1e9:,.1f} GB, and every rank holds them all. "
        "Ask for more memory, run fewer ranks on each node, or sweep over fewer instances."
    )
