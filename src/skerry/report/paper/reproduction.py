"""Running the paper's cases, and collecting their figures, claims and table."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from skerry.checker.defaults import TOLERANCE
from skerry.display import Result, Table
from skerry.errors import InputError
from skerry.outputs import PathLike, check_outputs, write_outputs
from skerry.parallel.world import Comm, joined
from skerry.records.reader import Results
from skerry.report.chart import Charts, checked_format
from skerry.report.page import Section, render_page
from skerry.report.paper.cases import CASES, experiment
from skerry.report.paper.claims import AS_WELL, Claim, claims
from skerry.report.paper.figures import NAMES, paper_charts
from skerry.report.paper.measures import Runs, measure
from skerry.runner.agreement import check_same_values
from skerry.runner.run import run

_PAPER = "Cantú-Paz, Markov chain models of parallel genetic algorithms (2000)"
_PAGE = "index.html"
_TABLE = "quality.csv"
_FEWEST_REPLICATES = 10
_MOST_REPLICATES = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class Reproduction(Result):
    """The paper's figures and conclusions, on fresh runs."""

    replicates: int
    seed: int
    runs: Runs
    claims: tuple[Claim, ...]

    @cached_property
    def charts(self) -> Charts:
        """From figure-02 to figure-11."""
        return paper_charts(self.runs)

    @property
    def table(self) -> Table:
        """Every case's quality in every epoch."""
        rows = [
            [*case.settings.values(), epoch, *values]
            for case, one in self.runs.items()
            for epoch, values in enumerate(zip(one.quality, one.error, one.predicted, strict=True), 1)
        ]
        return Table("Quality", [*CASES[0].settings, "epoch", "observed", "standard_error", "predicted"], rows)

    def _method(self) -> str:
        return (
            f"{len(self.runs)} settings, {self.replicates:,} replicates of each, seed {self.seed}. Each claim is a set "
            "of comparisons, which count for it or against it only where they are beyond chance. The theory is "
            f'"close" to runs within {TOLERANCE} in quality, as in skerry compare. One design does "as well" as '
            f"another within {AS_WELL}."
        )

    def _scores(self) -> Table:
        rows = [
            [number, one.statement, one.figures, one.outcome, one.supporting, one.contradicting, one.undecided]
            for number, one in enumerate(self.claims, 1)
        ]
        return Table("The paper's claims", ["", "claim", "figures", "outcome", "for", "against", "undecided"], rows)

    def _evidence(self) -> list[str]:
        return [f"{number}. {claim.evidence}" for number, claim in enumerate(self.claims, 1)]

    def sections(self) -> Iterable[str | Table]:
        return [f"{_PAPER}.\n{self._method()}", self._scores(), "\n".join(self._evidence())]

    def to_json(self) -> dict[str, Any]:
        points = [
            {"settings": one.point.settings, "quality": one.quality, "error": one.error, "predicted": one.predicted}
            for one in self.runs.values()
        ]
        assessed = [{**asdict(claim), "outcome": claim.outcome} for claim in self.claims]
        return {"replicates": self.replicates, "seed": self.seed, "claims": assessed, "points": points}

    def html(self) -> str:
        key = "Lines are theory. Marks are means of runs, with bars of two standard errors."
        sections = [
            Section("The figures", [key, *self.charts.values()]),
            Section("The conclusions", [self._scores(), *self._evidence()]),
        ]
        return render_page(_PAPER, Section("Figures 2 to 11, redrawn", [self._method()]), sections)

    def save(self, folder: PathLike, format: str = "png", *, overwrite: bool = False) -> None:
        """Write each figure, a page with them all, and the table.

        Args:
            folder: Where the files go.
            format: That of the figures: png, svg or pdf.
            overwrite: Whether existing files may be replaced.
        """
        texts = {Path(folder, _PAGE): self.html().encode(), Path(folder, _TABLE): self.table.to_csv().encode()}
        write_outputs(self.charts.files(folder, format) | texts, overwrite)

    __repr__ = Result.__str__


def reproduce(
    output: PathLike | None = None,
    *,
    replicates: int = 100,
    seed: int = 1,
    format: str = "png",
    overwrite: bool = False,
    progress: bool = False,
    comm: Comm = None,
) -> Reproduction | None:
    """Run the experiments of Cantú-Paz's paper, redraw its figures and test its conclusions.

    Under a launcher every rank must call this, and all but the root get None.

    Args:
        output: The folder for the figures, the page and the table. By default nothing is written.
        replicates: How many times each setting is run, from 10 to 10,000.
        seed: The seed of the runs.
        format: That of the figures: png, svg or pdf.
        overwrite: Whether existing files may be replaced.
        progress: Whether to show progress during the runs.
        comm: The ranks to run on: an mpi4py communicator, False for this process alone, or by default all that a
            launcher started.
    """
    format = checked_format(format)
    if not _FEWEST_REPLICATES <= replicates <= _MOST_REPLICATES:
        raise InputError(f"replicates = {replicates}: give {_FEWEST_REPLICATES} to {_MOST_REPLICATES:,}.")

    def conclude(results: Results | None) -> Reproduction | None:
        if results is None:
            return None
        with results:
            runs = measure(results)
        reproduction = Reproduction(replicates, seed, runs, claims(runs))
        if output is not None:
            reproduction.save(output, format, overwrite=overwrite)
        return reproduction

    with joined(comm) as world:
        check_same_values(world, {"the output": output})
        if output is not None:
            paths = [Path(output, name) for name in (_PAGE, _TABLE, *(f"{name}.{format}" for name in NAMES))]
            world.on_root(lambda: check_outputs(paths, overwrite))
        results = run(experiment(replicates, seed), progress=progress, comm=world)
        return world.everywhere(lambda: conclude(results))
