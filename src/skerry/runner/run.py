"""Running an experiment, alone or on every rank of an MPI job."""

import logging
import math
import secrets
import shutil
import signal
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from numpy.typing import ArrayLike

from skerry.errors import InputError, SkerryError
from skerry.experiment.callbacks import Callbacks, IslandStatistics
from skerry.experiment.mixing import unused_migration_key
from skerry.experiment.source import Overrides
from skerry.outputs import PathLike
from skerry.parallel.world import Comm, World, joined
from skerry.problems.loading import Experiment, ExperimentSource, gray_coded, load
from skerry.problems.problem import UserFunction
from skerry.problems.user import PythonFunction
from skerry.records.history import journal_beside, recorded_calls
from skerry.records.reader import Results
from skerry.records.storage import output_path
from skerry.records.summary import Summary, show
from skerry.records.writer import open_temporary
from skerry.runner.agreement import check_same_experiment, check_same_values
from skerry.runner.collector import ResultCollector
from skerry.runner.coordinator import Coordinator
from skerry.runner.evaluation_queue import EvaluationQueue, Journal
from skerry.runner.executors import Workers, executor_queue, worker_count
from skerry.runner.opening import OpenOutput, Output, input_files, open_output
from skerry.runner.progress import Progress
from skerry.runner.resuming import resumes_in_bits
from skerry.runner.schedule import Part, Schedule, parse_part
from skerry.runner.sharing import RankQueue
from skerry.runner.sizing import check_memory
from skerry.runner.stopping import Duration, StopRequest, seconds
from skerry.runner.width import idle_notice
from skerry.runner.worker import Worker, scatter_calls, scatter_checkpoints

_log = logging.getLogger(__name__)


def _load_everywhere(
    world: World, source: ExperimentSource, overrides: Overrides, callbacks: Callbacks, in_bits: bool
) -> Experiment:
    """Load the experiment on every rank, and refuse it if any rank could not run it, or holds another."""

    def load_and_check() -> Experiment:
        experiment = gray_coded(source, overrides) if in_bits else load(source, overrides, study=False)
        points = tuple(replace(point, steered=callbacks.names) for point in experiment.points)
        replicates = [[range(point.replicates)] for point in points]
        whole = Schedule.build(points, experiment.problems, replicates, [], world.size, world.crowded)
        for point, problem, size in zip(points, experiment.problems, whole.sizes, strict=True):
            callbacks.check(point)
            check_memory(point, problem, size, world.ranks_on_node)
        for problem in dict.fromkeys(experiment.problems):
            problem.kernel()  # Compiling comes before the file is made, and before any rank waits for this one.
        return replace(experiment, points=points)

    experiment = world.everywhere(load_and_check)
    check_same_experiment(world, experiment)
    if world.is_root and (key := unused_migration_key(experiment.raw.cases(), experiment.points)):
        _log.warning("%s does nothing, since there is one deme. Set demes.count for more.", key)
    return experiment


class Job:
    """One run, on one of its ranks. Making one loads and checks the experiment, and is collective.

    Args:
        world: All the ranks.
        source: An experiment file, a mapping with the same keys, or what `load` gave.
        output: The results file, or None for temporary results.
        stack: It cleans up after the run.
        overrides: Settings to change.
        overwrite: Whether to replace an output that exists.
        resume: Whether to go on with an output that exists.
        callbacks: The user's functions for the master agent's decisions.
        part: Which part of a job array to run.
        checkpoint_interval: The most work that a kill can lose.
        workers: The processes or the executor that evaluate, for an experiment of one point on one rank.
    """

    def __init__(
        self,
        world: World,
        source: ExperimentSource,
        output: PathLike | None,
        stack: ExitStack,
        *,
        overrides: Overrides,
        overwrite: bool,
        resume: bool,
        callbacks: Callbacks,
        part: Part | None = None,
        checkpoint_interval: Duration = 60,
        workers: Workers = None,
    ) -> None:
        self._workers = workers
        self._worker_count = None if workers is None else worker_count(workers, world.size)
        self._world = world
        self._callbacks = callbacks
        self._stack = stack
        if world.size > 1:
            options = {"the output": output, "resume": resume, "overwrite": overwrite, "part": part}
            check_same_values(world, options | {"the callbacks": callbacks.names})
        if resume and output is None:
            raise InputError("resume needs the output file to go on with.")
        interval, share = world.everywhere(
            lambda: (seconds(checkpoint_interval, "--checkpoint-interval"), parse_part(part))
        )
        if output is None:
            # The folder is made only if the results outgrow the memory. Even an empty one waits for a busy disk.
            path = Path(tempfile.gettempdir(), f"skerry-{secrets.token_hex(16)}", "results.h5")
            stack.callback(shutil.rmtree, path.parent, ignore_errors=True)
            interval = math.inf
        else:
            path = output_path(output)
        in_bits = resume and world.on_root(lambda: resumes_in_bits(path))
        self._experiment = _load_everywhere(world, source, overrides, callbacks, in_bits)
        if world.is_root and (notice := idle_notice(self._experiment, world.size, self._worker_count)):
            _log.warning("%s", notice)
        inputs = input_files(source, self._experiment)
        self.output = Output(path, overwrite, resume, share, output is not None, interval, inputs)
        self.has_begun = False
        """Whether the output is this run's."""
        self._collector: ResultCollector | None = None

    @property
    def experiment(self) -> Experiment:
        return self._experiment

    @property
    def evaluations_under_way(self) -> int:
        """On the root: those of the epochs that a stop left unfinished, which the file does not count yet."""
        return self._collector.evaluations_under_way if self._collector else 0

    def run(self, request: StopRequest, progress: bool) -> None:
        """Work until the results are complete or there is a `request` to stop, showing `progress` if asked.

        All ranks return, or all raise.
        """
        world = self._world
        experiment = self._experiment
        output = self.output
        opened: OpenOutput | None = None

        def begin(should_stop: Callable[[], bool]) -> Schedule | None:
            nonlocal opened
            opened = open_output(experiment, output, world.size, world.library, should_stop, self._stack)
            if opened is None:
                return None
            saved = list(opened.saved)
            return Schedule.build(opened.points, experiment.problems, opened.fresh, saved, world.size, world.crowded)

        schedule = world.on_root_until(request.__bool__, begin)
        self.has_begun = True
        if schedule is not None:
            self._work(schedule, opened, request, progress)
        # A signal to one rank ends the calling program on all of them, or they would wait for it.
        for received in world.allgather(list(request.received)):
            request.share(received)
        world.interrupted = signal.SIGINT in request.received

    def _queue(self, schedule: Schedule, journal: Journal | None) -> EvaluationQueue | None:
        problems = self._experiment.problems
        if self._workers is not None:
            assert isinstance(problems[0], PythonFunction)
            assert journal
            return self._stack.enter_context(executor_queue(problems[0], self._workers, self._worker_count, journal))
        functions = {index: problem for index, problem in enumerate(problems) if isinstance(problem, UserFunction)}
        hosts = schedule.hosts() if functions and self._world.size > 1 else []
        return RankQueue(functions, self._world, hosts, journal) if hosts else None

    def _work(self, schedule: Schedule, opened: OpenOutput | None, request: StopRequest, progress: bool) -> None:
        world = self._world
        if opened:
            self._collector = ResultCollector(opened, Progress(opened.finished, opened.total, progress, self._stack))
        journal = opened.journal.append if opened else None
        coordinator = Coordinator(world, request, self._collector, journal, self._queue(schedule, journal))
        try:
            saved = scatter_checkpoints(world, schedule, opened.checkpoints if opened else None)
            known = scatter_calls(world, schedule, opened.journal.rows if opened else None)
            worker = Worker(
                world,
                schedule,
                self._experiment.problems,
                self._callbacks,
                coordinator,
                self.output.checkpoint_interval,
                self.output.durable,
            )
            worker.work(saved, known)
        except BaseException as error:
            if world.size > 1:
                coordinator.crash(error)
            if opened:
                with suppress(SkerryError):
                    opened.writer.close()
            raise

        def end() -> None:
            assert opened is not None
            opened.writer.close()
            if coordinator.failure:
                raise coordinator.failure

        world.on_root(end)

    def _in_memory(self) -> Results | None:
        return self._collector.writer.results_in_memory() if self._collector else None

    def summary_and_calls(self) -> tuple[Summary, list[bytes]]:
        """On the root: what has been written so far in brief, and the first point's history, in unsorted pieces."""
        with self._in_memory() or Results(self.output.path) as results:
            if self._collector and not self.output.durable:
                return show(results), self._collector.writer.appendix.calls.read(0)
            record = results.points[0]
            return show(results), [recorded_calls(record, journal_beside(record.path, record.run_id)).tobytes()]

    def results(self) -> Results:
        """On the root: the results, which outlast a temporary file."""
        if self.output.durable:
            return Results(self.output.path)
        return self._in_memory() or open_temporary(self.output.path)


def run(
    source: ExperimentSource,
    output: PathLike | None = None,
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
    comm: Comm = None,
) -> Results | None:
    """Run an experiment and give its results. Under mpirun every rank calls this, and only the root gets them.

    Args:
        source: An experiment file, a mapping with the same keys, or what `load` gave.
        output: The results file. Without one, the results last as long as the object does.
        overrides: Settings to change, as a mapping or as a list of "key=value".
        overwrite: Whether to replace an output that exists.
        resume: Whether to go on with an output that exists.
        part: Run only part I of N, given as (I, N) or "I/N", for `merge`.
        time_limit: Seconds, or a time such as "90m". After it, or after a USR1, the results are not `complete`.
        checkpoint_interval: The most work that a kill can lose.
        progress: Whether to show progress on standard error.
        migration_probability: From the islands' statistics, the probability that the next epoch is a migration.
        edge_probability: Likewise, the probability that each edge is used.
        stop: Likewise, whether the replicate ends. These three are called on the root, between epochs.
        comm: The ranks to run on: an mpi4py communicator, False for this process alone, or by default all that a
            launcher started.
    """
    callbacks = Callbacks(migration_probability, edge_probability, stop)
    with joined(comm) as world, ExitStack() as stack:
        if not isinstance(request := time_limit, StopRequest):
            request = stack.enter_context(world.everywhere(partial(StopRequest, request)))
        job = Job(
            world,
            source,
            output,
            stack,
            overrides=overrides,
            overwrite=overwrite,
            resume=resume,
            callbacks=callbacks,
            part=part,
            checkpoint_interval=checkpoint_interval,
        )
        job.run(request, progress)
        return job.results() if world.is_root else None
