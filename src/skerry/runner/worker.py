"""One rank's share of a run: its tasks one after another. Whenever it waits, it evaluates for other ranks."""

from collections.abc import Callable, Sequence

import numpy as np

from skerry.experiment.callbacks import Callbacks
from skerry.experiment.coverage import is_modelled
from skerry.experiment.history import Rows
from skerry.islands.archipelago import Archipelago
from skerry.islands.placement import Placement
from skerry.parallel.group import RankGroup, split
from skerry.parallel.world import World
from skerry.problems.problem import Problem, UserFunction
from skerry.records.capacity import keeps_endings
from skerry.records.checkpoints import Checkpoints
from skerry.records.zero_runs import SparseCopy
from skerry.runner.batch_loop import BatchLoop
from skerry.runner.coordinator import Coordinator
from skerry.runner.schedule import Schedule, Task

WaitingState = dict[str, SparseCopy]
"""A checkpoint until its batch runs. An extended run has one for each replicate, and most of each may be zeros."""


def scatter_checkpoints(world: World, schedule: Schedule, checkpoints: Checkpoints | None) -> dict[Task, WaitingState]:
    """Give each rank of the `world` its demes of the batches that the `schedule` has as saved.

    Only the root has the `checkpoints`, so ranks need no file system in common.
    """
    own = {}
    for task, _ in zip(schedule.tasks(), schedule.saved, strict=False):
        parts: list[WaitingState] | None = None
        if checkpoints:
            by_deme, shared = checkpoints.read((task.point, task.replicates))
            placement = Placement(len(schedule.points[task.point].demes), len(task.ranks))
            parts = [{} for _ in range(world.size)]
            for member, rank in enumerate(task.ranks):
                hosted = placement.hosted(member)
                demes = {name: array[:, hosted.start : hosted.stop] for name, array in by_deme.items()}
                parts[rank] = {name: SparseCopy(array) for name, array in (shared | demes).items()}
        if part := world.scatter(parts):
            own[task] = part
    return own


def scatter_calls(world: World, schedule: Schedule, known: Callable[[int, range], Rows] | None) -> dict[Task, Rows]:
    """Give each rank of the `world` the calls that the root has as `known`, for its tasks in the `schedule`."""
    if not any(point.history_calls for point in schedule.points):
        return {}
    parts: list[dict[Task, Rows]] = [{} for _ in range(world.size)]
    for task in schedule.tasks() if known else ():
        if known and schedule.points[task.point].history_calls and len(rows := known(task.point, task.replicates)):
            for rank in task.ranks:
                parts[rank][task] = rows
    return world.scatter(parts if known else None)


class Worker:
    """Runs this rank's tasks. Making one is collective.

    Args:
        world: All the ranks.
        schedule: Their tasks.
        problems: The problem of each point.
        callbacks: The user's functions for the master agent's decisions.
        coordinator: This rank's link with the others.
        checkpoint_interval: The seconds between two checkpoints of a batch.
        is_durable: Whether the results go to a file, from which a later run might go on.
    """

    def __init__(
        self,
        world: World,
        schedule: Schedule,
        problems: Sequence[Problem],
        callbacks: Callbacks,
        coordinator: Coordinator,
        checkpoint_interval: float,
        is_durable: bool,
    ) -> None:
        self._is_durable = is_durable
        self._rank = world.rank
        self._schedule = schedule
        self._problems = problems
        self._callbacks = callbacks
        self._coordinator = coordinator
        self._checkpoint_interval = checkpoint_interval
        self._groups = {size: split(world, size, links) for size, links in schedule.links().items()}
        self._has_helpers = world.size == 1 or len(schedule.hosts()) < world.size
        """Whether a queue, if there is one, is served by workers or by ranks that have no demes."""

    def _loop_for(self, index: int, group: RankGroup) -> BatchLoop:
        point = self._schedule.points[index]
        problem = self._problems[index]
        size = self._schedule.sizes[index]
        queue = self._coordinator.queue if isinstance(problem, UserFunction) else None
        if queue:
            queue.begin(index)
        archipelago = Archipelago(
            point,
            problem,
            size.replicates,
            size.window,
            group=group,
            callbacks=self._callbacks,
            in_python=bool(queue) and (self._has_helpers or point.settings.get("problem.parallel", 1) > 1),
            may_defer=bool(queue),
            keeps_endings=self._is_durable and keeps_endings(point),
        )
        return BatchLoop(archipelago, self._coordinator, problem, self._checkpoint_interval, is_modelled(point))

    def _agrees_to_stop(self, group: RankGroup, wants_to: bool) -> bool:
        votes = np.array([wants_to], np.uint64)
        self._coordinator.wait(group.allreduce(votes).is_done)
        return bool(votes[0])

    def _run_tasks(self, saved: dict[Task, WaitingState], known: dict[Task, Rows]) -> None:
        running = dict(self._groups)
        loops: dict[int, BatchLoop] = {}
        for task in self._schedule.tasks():
            if not running:
                return
            if self._rank not in task.ranks or not (group := running.get(len(task.ranks))):
                continue
            # Each group that this rank belongs to must hear of a stop. Even the shortest time limit allows some work.
            if self._agrees_to_stop(group, self._coordinator.stopping and bool(loops)):
                del running[group.size]
                continue
            if task.point not in loops:
                loops.clear()  # Free the last point's memory before taking more.
                loops[task.point] = self._loop_for(task.point, group)
            state = {name: copy.dense() for name, copy in saved.pop(task, {}).items()}
            loops[task.point].run(task, state or None, known.pop(task, None))

    def work(self, saved: dict[Task, WaitingState], known: dict[Task, Rows]) -> None:
        """Return once all ranks are done. This rank goes on from what was `saved`, with the calls that are `known`."""
        self._run_tasks(saved, known)
        self._coordinator.leave()
        for group in self._groups.values():
            group.free()
