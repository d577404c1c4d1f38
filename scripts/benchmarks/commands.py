"""The benchmark's section on the commands: each at a usual size, and with one dimension ten times as large."""

import argparse
import os
import resource
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

from measuring import Finding, one_core, print_findings, time_and_memory
from workloads import trap

import skerry
from skerry.experiment.source import to_toml

SWEEP = trap(15) | {"replicates": 200, "epochs": 5, "demes.count": 8, "sweep.demes.size": [28, 32, 36, 40]}
SWEEP |= {"migration.topology": "bi-ring", "migration.migrants": 6}
LARGER = {
    "replicates": {"replicates": 2000},
    "points": {"sweep.demes.size": list(range(28, 68))},
    "demes": {"demes.count": 80},
    "epochs": {"epochs": 50},
    "bits": trap(150),
}
PARTS = 4
Words = list[object]


class Inputs:
    """The files of an experiment with these `settings`, in a `folder` of their own."""

    def __init__(self, folder: Path, settings: dict, parts: int = PARTS) -> None:
        folder.mkdir()
        self.folder = folder
        self.settings = settings
        self._parts = parts
        self.experiment = folder / "x.toml"
        self.experiment.write_text(to_toml(settings))
        self.results = skerry.run(settings, folder / "r.h5").path

    def output(self, option: str, name: str) -> Words:
        return [option, self.folder / name, "--overwrite"]

    def merge(self) -> Words:
        paths = [self.folder / f"{number}.h5" for number in range(1, self._parts + 1)]
        for number, path in enumerate(paths, 1):
            skerry.run(self.settings, path, part=(number, self._parts), resume=True).close()
        return ["merge", *paths, *self.output("-o", "merged.h5")]

    def extend(self) -> Words:
        copy = shutil.copy(self.results, self.folder / "extended.h5")
        return ["run", self.experiment, "-o", copy, "--resume", "--set", f"epochs={2 * self.settings['epochs']}"]

    def compare(self) -> Words:
        # The model is only approximate, and a gap in it would be an exit code that counts as a failure here.
        return ["compare", self.results, "--tolerance", "1"]


GROWING: dict[str, Callable[[Inputs], Words]] = {
    "run --dry-run": lambda files: ["run", files.experiment, "--dry-run", *files.output("-o", "new.h5")],
    "show": lambda files: ["show", files.results],
    "show --csv": lambda files: ["show", files.results, "--csv"],
    "predict": lambda files: ["predict", files.experiment],
    "compare": Inputs.compare,
    "compare --report": lambda files: [*files.compare(), *files.output("--report", "r.html")],
    "analyze": lambda files: ["analyze", files.results],
    "analyze --report --tables": lambda files: [
        *["analyze", files.results, "--tables", files.folder / "tables"],
        *files.output("--report", "r.html"),
    ],
    "merge": Inputs.merge,
    "run --resume, for twice the epochs": Inputs.extend,
}
FIXED: dict[str, Callable[[Inputs], Words]] = {
    "init": lambda files: ["init", "paper", *files.output("-o", "paper.toml")],
    "slurm": lambda files: ["slurm", files.folder, "--overwrite"],
    "plan": lambda files: ["plan", files.experiment, "--set", "sweep=", "--quality", "0.9", "--cores", "8"],
    "verify": lambda files: ["verify"],
    "reproduce": lambda files: ["reproduce", *files.output("-o", "figures")],
}


def _cost(words: Words) -> tuple[float, float]:
    """The CPU seconds and the peak megabytes of a command."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    _, memory = time_and_memory(*map(str, words))
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, memory


def _growth(name: str, usual: Inputs, larger: dict[str, Inputs]) -> Finding:
    words_for = GROWING[name]
    _cost(words_for(usual))  # It may compile.
    seconds, memory = _cost(words_for(usual))
    axes = {axis: files for axis, files in larger.items() if axis != "parts" or name == "merge"}
    costs = {axis: _cost(words_for(files)) for axis, files in axes.items()}
    times = ", ".join(f"{axis} {taken / seconds:.1f}" for axis, (taken, _) in costs.items())
    most = max(peak for _, peak in costs.values())
    measured = f"{memory:.0f} MB. At ten times, the time grows by: {times}; and the memory by {most / memory:.1f}"
    return Finding(name, measured, seconds, "s of CPU")


def commands(folder: Path, options: argparse.Namespace) -> Iterator[Finding]:
    """Each command, start-up included, on a sweep of 4 points of 200 replicates, and at ten times its size."""
    rows = getattr(options, "rows", None)
    names = [name for name in (*GROWING, *FIXED) if not rows or name in rows]
    with one_core():
        usual = Inputs(folder / "usual", SWEEP)
        larger = {axis: Inputs(folder / f"more-{axis}", SWEEP | changes) for axis, changes in LARGER.items()}
        larger["parts"] = Inputs(folder / "more-parts", SWEEP, 10 * PARTS)
        for name in names:
            if name in GROWING:
                yield _growth(name, usual, larger)
            else:
                seconds, memory = min(_cost(FIXED[name](usual)) for _ in range(2))  # The first may compile.
                yield Finding(name, f"{memory:.0f} MB", seconds, "s of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=commands.__doc__)
    parser.add_argument("rows", nargs="*", help=f"any of: {'; '.join((*GROWING, *FIXED))}. By default all")
    with tempfile.TemporaryDirectory() as folder:
        print_findings(commands(Path(folder), parser.parse_args()))


if __name__ == "__main__":
    main()
