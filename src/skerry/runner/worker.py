"""One rank's share of a run: its tasks one after another, or else evaluations for another rank."""

from collections.abc import Sequence

import numpy as np

from skerry.experiment.coverage import is_modelled
from skerry.islands.archipelago import Archipelago
from skerry.islands.crew import Crew, disband, form_crew
from skerry.islands.placement import Placement
from skerry.islands.steering import Steering
from skerry.islands.world import World
from skerry.problems.problem import Problem, UserFunction
from skerry.records.checkpoints import Checkpoints
from skerry.runner.agenda import Agenda, Task
from skerry.runner.dispatch import Dispatch
from skerry.runner.parcels import Arrays
from skerry.runner.sharing import SharedEvaluation, serve
from skerry.runner.sizing import new_log
from skerry.runner.voyage import Voyage


def deal_checkpoints(world: World, agenda: Agenda, checkpoints: Checkpoints | None) -> dict[Task, Arrays]:
    """Give each rank its demes of the saved batches. Only the root reads, so ranks need no file system in common."""
    own = {}
    for task, _ in zip(agenda.tasks(), agenda.saved, strict=False):
        hands: list[Arrays] | None = None
        if checkpoints:
            by_deme, shared = checkpoints.read((task.point, task.replicates))
            placement = Placement(len(agenda.points[task.point].demes), len(task.ranks))
            hands = [{} for _ in range(world.size)]
            for member, rank in enumerate(task.ranks):
                hosted = placement.hosted(member)
                hands[rank] = {**shared, **{name: a[:, hosted.start : hosted.stop] for name, a in by_deme.items()}}
        if hand := world.deal(hands):
            own[task] = hand
    return own


class Worker:
    def __init__(
        self, world: World, agenda: Agenda, problems: Sequence[Problem], steering: Steering, dispatch: Dispatch
    ) -> None:
        self._rank, self._agenda, self._problems = world.rank, agenda, problems
        self._steering, self._dispatch = steering, dispatch
        self._crews = {size: form_crew(world, size, links, dispatch.poll) for size, links in agenda.links().items()}
        hosts = agenda.hosts()
        self._host = hosts.get(world.rank)
        self._helpers = [helper for helper, host in hosts.items() if host == world.rank]

    def _equip(self, index: int, crew: Crew) -> tuple[Archipelago, Arrays]:
        point, problem, answerer = self._agenda.points[index], self._problems[index], None
        # A vectorized function's values may depend on the shape of its argument, so its generations are never split.
        if self._helpers and isinstance(problem, UserFunction) and not problem.vectorized:
            answerer = SharedEvaluation(self._dispatch, self._helpers, index, problem)
        log = new_log(point, self._agenda.sizes[index], len(Placement(len(point.demes), crew.size).hosted(crew.member)))
        return Archipelago(point, problem, crew, log, self._steering, answerer), log

    def _run_tasks(self, saved: dict[Task, Arrays], checkpoint_interval: float) -> None:
        running, equipped, has_worked = dict(self._crews), None, False
        for task in self._agenda.tasks():
            if not running:
                return
            if self._rank not in task.ranks or not (crew := running.get(len(task.ranks))):
                continue
            # Each crew that this rank belongs to must hear of a stop. Even the shortest time limit allows some work.
            vote = np.array([self._dispatch.stopping and has_worked], np.uint64)
            crew.combine(vote, None)
            if vote[0]:
                del running[crew.size]
                continue
            if equipped != task.point:
                islands = log = None  # The last point's memory goes first.
                equipped, (islands, log) = task.point, self._equip(task.point, crew)
                modelled = is_modelled(self._agenda.points[task.point])
            assert islands is not None
            assert log is not None
            islands.start(task.replicates, saved.pop(task, None))
            Voyage(task, islands, log, self._dispatch, modelled).sail(checkpoint_interval)
            has_worked = True

    def work(self, saved: dict[Task, Arrays], checkpoint_interval: float) -> None:
        if self._host is None:
            self._run_tasks(saved, checkpoint_interval)
        else:
            serve(self._dispatch, self._host, self._problems)
        for helper in self._helpers:
            self._dispatch.send(helper, None)
        self._dispatch.leave()
        for crew in self._crews.values():
            disband(crew)
