"""Running an experiment, alone or on every rank of an MPI job."""

import os
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from numpy.typing import ArrayLike

from skerry.errors import InputError, SkerryError
from skerry.experiment.source import Overrides
from skerry.islands.steering import IslandStatistics, Steering
from skerry.islands.world import World, world
from skerry.problems.loading import Experiment, ExperimentSource, load
from skerry.problems.problem import BuiltIn, UserFunction
from skerry.records.reader import Results
from skerry.records.storage import output_path
from skerry.runner.agenda import Agenda, Part, parse_part
from skerry.runner.clerk import Clerk
from skerry.runner.dispatch import Dispatch
from skerry.runner.opening import Opened, Output, input_files, open_output
from skerry.runner.progress import Progress
from skerry.runner.sizing import check_memory
from skerry.runner.stopping import Duration, StopRequest, seconds
from skerry.runner.worker import Worker, deal_checkpoints


def load_everywhere(everyone: World, source: ExperimentSource, overrides: Overrides, steering: Steering) -> Experiment:
    """Load the experiment on every rank, and refuse it if any rank could not run it."""

    def load_and_check() -> Experiment:
        experiment = load(source, overrides, study=everyone.is_root)
        points = tuple(replace(point, steered=steering.names) for point in experiment.points)
        whole = Agenda.draw_up(points, experiment.problems, [[range(p.replicates)] for p in points], [], everyone.size)
        for point, size in zip(points, whole.sizes, strict=True):
            steering.check(point)
            check_memory(point, size, everyone.ranks_on_node)
        for problem in dict.fromkeys(experiment.problems):
            if isinstance(problem, BuiltIn | UserFunction):
                problem.kernel()  # A function that does not compile is bad input too.
        return replace(experiment, points=points)

    return everyone.everywhere(load_and_check)


def _carry_out(
    experiment: Experiment, output: Output, steering: Steering, request: StopRequest, progress: bool, stack: ExitStack
) -> None:
    everyone = world()
    opened: Opened | None = None

    def begin() -> Agenda | None:
        nonlocal opened
        opened = open_output(experiment, output, everyone.size, everyone.library, stack)
        if opened is None:
            return None
        return Agenda.draw_up(opened.points, experiment.problems, opened.fresh, [*opened.saved], everyone.size)

    if (agenda := everyone.on_root(begin)) is None:
        return
    clerk = Clerk(opened, Progress(opened.finished, opened.total, progress, stack)) if opened else None
    dispatch = Dispatch(everyone, request, clerk)
    try:
        saved = deal_checkpoints(everyone, agenda, opened.checkpoints if opened else None)
        Worker(everyone, agenda, experiment.problems, steering, dispatch).work(saved, output.checkpoint_interval)
    except BaseException as error:
        if everyone.size > 1:
            dispatch.crash(error)
        if opened:
            with suppress(SkerryError):
                opened.writer.close()
        raise

    def end() -> None:
        assert opened is not None
        opened.writer.close()
        if dispatch.failure:
            raise dispatch.failure

    everyone.on_root(end)


def run(
    source: ExperimentSource,
    output: str | os.PathLike[str] | None = None,
    *,
    overrides: Overrides = None,
    overwrite: bool = False,
    resume: bool = False,
    part: Part | None = None,
    time_limit: Duration | StopRequest | None = None,
    checkpoint_interval: Duration = 60,
    progress: bool = False,
    migration_probability: Callable[[IslandStatistics], float] | None = None,
    edge_probability: Callable[[IslandStatistics], ArrayLike] | None = None,
    stop: Callable[[IslandStatistics], bool] | None = None,
) -> Results | None:
    """Run an experiment and give its results. Under mpirun every rank calls this, and only the root gets them.

    With no `output` the results last as long as the object does. After the time limit or a USR1 they are not
    `complete`, and `resume` goes on from there. The last three arguments let functions of the islands' statistics take
    the master agent's decisions; they are called on the root, between epochs.
    """
    everyone, steering = world(), Steering(migration_probability, edge_probability, stop)
    if resume and output is None:
        raise InputError("resume needs the output file to go on with.")
    interval, share = seconds(checkpoint_interval, "--checkpoint-interval"), parse_part(part)
    with ExitStack() as stack:
        request = time_limit if isinstance(time_limit, StopRequest) else stack.enter_context(StopRequest(time_limit))
        experiment = load_everywhere(everyone, source, overrides, steering)
        if output is None:
            path, interval = Path(stack.enter_context(tempfile.TemporaryDirectory()), "results.h5"), float("inf")
        else:
            path = output_path(output)
        target = Output(path, overwrite, resume, share, output is not None, interval, input_files(source, experiment))
        _carry_out(experiment, target, steering, request, progress, stack)
        return Results(path) if everyone.is_root else None
