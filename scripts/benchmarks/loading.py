"""The memory and the processor time that loading a large instance takes, each in a new process. Prints a table."""

import multiprocessing
import resource
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from numpy.typing import NDArray

import skerry

COUNT = 10_000_000
DISTINCT = 100_000
"""A file repeats this many random lines, which is quicker to write and no easier to load."""


def written(path: Path, header: str, line: str, columns: list[NDArray[Any]], count: int = COUNT) -> Path:
    text = "".join(line % tuple(row) for row in np.column_stack(columns).tolist())
    with path.open("w") as stream:
        stream.write(header)
        stream.writelines([text] * (count // DISTINCT))
    return path


def instances(folder: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    rng = np.random.default_rng(0)
    literals = rng.integers(1, 10_001, (DISTINCT, 3)) * rng.choice([-1, 1], (DISTINCT, 3))
    weights = rng.integers(1, 1000, (DISTINCT, 2))
    ends = rng.integers(1, 100_001, (DISTINCT, 2))
    path = folder / "instance"
    file = written(path, f"p cnf 10000 {COUNT}\n", "%d %d %d 0\n", [literals])
    yield "CNF, 10 million clauses of 3", {"kind": "maxsat", "file": file}
    file = written(path, "", "%d %d %d %d 0\n", [weights[:, 0], literals])
    yield "WCNF, the same with 999 weights", {"kind": "maxsat", "file": file}
    file = written(path, f"100000 {COUNT}\n", "%d %d %d\n", [ends, rng.choice([-1, 1], DISTINCT)])
    yield "MaxCut, 10 million edges of ±1", {"kind": "maxcut", "file": file}
    file = written(path, f"{COUNT}\n", "%d %d %.3f\n", [ends, rng.normal(size=DISTINCT)])
    yield "Ising, 10 million Gaussian couplings", {"kind": "ising", "file": file}
    file = written(path, "200000 1000000\n", "%d %d\n", [weights], 200_000)
    yield "knapsack, 200,000 items", {"kind": "knapsack", "file": file}
    yield "NK, 2^20 bits with `k` = 3", {"kind": "nk", "bits": 2**20, "k": 3}


def compile_kernels(folder: Path) -> None:
    (folder / "tiny").write_text("1 1\n1 1\n")
    for problem in ({"kind": "nk", "bits": 2, "k": 1}, {"kind": "knapsack", "file": folder / "tiny"}):
        skerry.load({"problem": problem}).problems[0].kernel()


def row(name: str, settings: dict[str, Any], folder: Path) -> str:
    compile_kernels(folder)
    before = psutil.Process().memory_info().rss
    start = time.process_time()
    problem = skerry.load({"problem": settings}).problems[0]
    problem.kernel()
    seconds = time.process_time() - start
    held = psutil.Process().memory_info().rss - before
    peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return f"| {name} | {peak / 1e6:.0f} | {held / 1e6:.0f} | {problem.footprint().peak / 1e6:.0f} | {seconds:.1f} |"


def main() -> None:
    print("| instance | peak, MB | held, MB | counted by the dry run, MB | processor seconds |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, multiprocessing.Pool(1, maxtasksperchild=1) as pool:
        pool.apply(compile_kernels, [Path(folder)])
        for name, settings in instances(Path(folder)):
            print(pool.apply(row, [name, settings, Path(folder)]), flush=True)


if __name__ == "__main__":
    main()
