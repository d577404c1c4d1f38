"""A batch of replicates on one rank of a crew, taken through its epochs step by step."""

import hashlib
from collections.abc import Callable, Mapping
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from skerry.errors import FitnessError
from skerry.experiment.point import Immigration, Point
from skerry.ga.setup import Shape, make_breeder, make_workshop
from skerry.ga.state import HEADER, UNSCORED, DemeState
from skerry.islands import steps
from skerry.islands.batch import FUNCTION, LEDGER_WORDS, RUNNING, STOP_REASONS, TALLY_WORDS, Batch, Ledger, Log
from skerry.islands.crew import Crew
from skerry.islands.placement import Placement
from skerry.islands.recording import close_epoch
from skerry.islands.schedule import judge
from skerry.islands.steering import REPORTED, IslandStatistics, Steering
from skerry.islands.transport import Transport
from skerry.jit.compiler import kernel
from skerry.jit.packing import aligned_zeros, to_text, unpack
from skerry.jit.streams import CERTAIN, threshold
from skerry.jit.structs import field_names
from skerry.problems.problem import Problem, UserFunction

Arrays = dict[str, NDArray[Any]]
Answerer = Callable[[NDArray[np.uint8], NDArray[np.uint64], NDArray[np.float64], float], None]
"""As `UserFunction.evaluate`."""
STATE_VERSION = 1
"""Raised by any change to what `snapshot` gives, since a checkpoint of another version cannot be used."""
_VOTES = 5
_STOP_REASON, _EPOCHS_RUN = (field_names(Ledger).index(name) for name in ("stop_reason", "epochs_run"))
_BEST_EVER, _STAGE, _EVALUATIONS = map(field_names(DemeState).index, ("best_ever", "stage", "evaluations"))


def _discord_weights(point: Point) -> NDArray[np.uint64]:
    """Weights that sum to zero, modulo 2^64, over each connected part of the graph and are otherwise arbitrary."""
    edges = point.migration.edges if point.steered else point.migration.usable_edges
    arbitrary = np.frombuffer(hashlib.shake_128().digest(8 * len(edges)), np.uint64)
    weights = np.zeros(len(point.demes), np.uint64)
    np.add.at(weights, edges[:, 0], arbitrary)
    np.subtract.at(weights, edges[:, 1], arbitrary)
    return weights


class Archipelago:
    """Made once for a point, and used for batch after batch.

    `log` has the per-epoch arrays to fill, named and shaped as in the results file, for a window of epochs and the
    hosted demes. An `answerer` takes the place of a user's function's own `evaluate`.
    """

    def __init__(
        self,
        point: Point,
        problem: Problem,
        crew: Crew,
        log: Mapping[str, NDArray[Any]],
        steering: Steering,
        answerer: Answerer | None = None,
    ) -> None:
        self._point, self._problem, self._crew, self._log, self._steering = point, problem, crew, log, steering
        self._answerer = answerer or getattr(problem, "evaluate", None)
        self._send_off, self._open_epoch = kernel(steps.send_off), kernel(steps.open_epoch)
        self._breed, self._close_epoch, self._judge = kernel(steps.breed), kernel(close_epoch), kernel(judge)
        self.hosted = hosted = Placement(len(point.demes), crew.size).hosted(crew.member)
        shape, migration, (room, window) = Shape.of(point, problem), point.migration, log["migrated"].shape
        demes = point.demes[hosted.start : hosted.stop]
        breeders = {deme: make_breeder(point, deme) for deme in point.designs}
        self._shop = make_workshop(point, problem, shape, in_kernel=answerer is None)
        self._transport = Transport(point, crew, shape.words, room)
        # The crew's votes ride in front of the tallies, so that one reduction serves both.
        self._sums = np.zeros(_VOTES + room * TALLY_WORDS, np.uint64)
        self._batch = Batch(
            shop=self._shop,
            breeders=[breeders[deme] for deme in demes] if len(breeders) > 1 else [*breeders.values()] * len(demes),
            log=Log(window=window, individuals=max(point.sizes), **log),
            mail=self._transport.mail,
            root_key=point.stream_key,
            first_deme=hosted.start,
            demes=len(hosted),
            states=aligned_zeros(room * len(hosted) * shape.length, np.uint64).reshape(room, len(hosted), -1),
            state_length=shape.length,
            ledgers=np.zeros((room, LEDGER_WORDS), np.uint64),
            tallies=self._sums[_VOTES:],
            peaks=np.zeros((room, 2)),
            discord_weights=_discord_weights(point)[hosted.start : hosted.stop],
            last_epoch=point.epochs,
            budget=point.budget or 0,
            stagnation=point.stagnation or 0,
            restart=point.restart or 0,
            can_settle=point.can_settle,
            migrants=migration.migrants,
            immigration=get_args(Immigration).index(migration.immigration),
            random_schedule=migration.schedule == "random",
            edges=len(migration.edges),
            live_edges=np.zeros((room, len(migration.edges)), np.uint8) if "edge_used" in log else None,
        )
        self._set_chances(migration.probability, migration.edge_probability)
        self._memo_offset, self._count = shape.memo_offset, 0
        self.epoch = 0
        """The one under way."""
        self.is_routine = not (
            isinstance(problem, UserFunction)
            or point.may_end_early
            or point.restart
            or point.steered
            or migration.schedule == "random"
            or any(deme.generations is None for deme in point.designs)
        )
        """Whether all epochs take the same work, none can fail, and `judge` needs no meeting before it."""

    def _set_chances(self, probability: float, edge_probability: NDArray[np.float64]) -> None:
        self._batch.migration_chance = threshold(probability)
        if "edge_used" in self._log:
            self._batch.edge_chances = np.rint(edge_probability * CERTAIN).astype(np.int64)

    def start(self, replicates: range, saved: Mapping[str, NDArray[Any]] | None = None) -> None:
        """Begin a batch, or go on from a `snapshot` of it, with the epoch under way in row 0 of the log."""
        batch, self._count = self._batch, len(replicates)
        self.epoch = int(saved["epoch"]) if saved else 0
        batch.first_replicate, batch.replicates = replicates.start, len(replicates)
        batch.epoch, batch.row, batch.cursor = self.epoch, 0, 0
        if saved:
            for name, array in self._state(0).items():
                array[...] = saved[name]
        else:
            batch.ledgers[...] = batch.states[:, :, :HEADER] = batch.states[:, :, self._memo_offset :] = 0
            self._open_epoch(batch)

    def _state(self, row: int) -> Arrays:
        batch = self._batch
        emigrants = self._log["emigrants"][:, row] if "emigrants" in self._log else None
        parts = {"states": batch.states, "emigrants": emigrants, "ledgers": batch.ledgers, "live": batch.live_edges}
        return {name: array[: self._count] for name, array in parts.items() if array is not None}

    def snapshot(self) -> tuple[Arrays, Arrays]:
        """All that `start` needs: arrays that have the hosted demes on axis 1, and, from member 0, the shared ones."""
        shared = self._state(self._batch.row) | {"epoch": np.array(self.epoch)}
        by_deme: Arrays = {name: shared.pop(name) for name in ("states", "emigrants") if name in shared}
        return by_deme, shared if self._crew.member == 0 else {}

    def next_epoch(self, row: int) -> None:
        """Migrate or restart as the schedule says. The new epoch will be logged in this row."""
        self._batch.row, self.epoch = row, self.epoch + 1
        if (rows := self._send_off(self._batch)) >= 0:
            self._transport.deliver(self._count, rows)
        self._open_epoch(self._batch)

    def work(self, deadline: float) -> bool:
        """Breed until about the deadline. Once all hosted demes have finished the epoch, log it and give True."""
        if isinstance(self._problem, UserFunction):
            status = self._breed_with(self._problem, deadline)
        else:
            status = self._breed(self._batch, deadline)
        if status == steps.FINISHED and (self.epoch or self._steering.names):
            self._close_epoch(self._batch)
        return status == steps.FINISHED

    def _breed_with(self, function: UserFunction, deadline: float) -> int:
        shop, batch, bits = self._shop, self._batch, self._point.problem.bits
        questions, keys, answers = shop.questions, shop.noise_keys, shop.answers
        try:
            while (status := self._breed(batch, deadline)) == steps.ASKING:
                asked = shop.asked
                assert self._answerer is not None
                self._answerer(unpack(questions[:, :asked], bits), keys[:asked], answers[:asked], deadline)
        except (Exception, KeyboardInterrupt) as error:
            genome = unpack(questions[:, np.isnan(answers).argmax(), None], bits)[0]
            self._breed(batch, -np.inf)  # It takes in the answers that came before the failure.
            if isinstance(error, FitnessError | KeyboardInterrupt):
                raise
            raise function.failure(genome, error) from None
        if shop.fault < 0:
            return status
        genome, value = unpack(questions[:, shop.fault, None], bits)[0], float(answers[shop.fault])
        if value < 0 and shop.needs_positive:
            remedy = 'Use ga.selection = "rank" or a tournament, or shift the fitness.'
            raise FitnessError(
                f"the fitness of {to_text(genome)} is {value}, but proportional selection needs 0 or more. {remedy}"
            )
        raise function.failure(genome, value)

    def meet(self, *votes: bool) -> list[bool]:
        """Wait for the whole crew, sum the tallies, and tell for each vote whether any member cast it."""
        if self._crew.size == 1:
            return list(votes)
        point, sums = self._point, self._sums[: _VOTES + self._count * TALLY_WORDS]
        sums[: len(votes)] = votes
        self._crew.combine(sums, self._batch.peaks[: self._count] if point.stagnation or point.restart else None)
        return [count > 0 for count in sums[: len(votes)].tolist()]

    def judge(self) -> bool:
        """After the meeting at which all had finished the epoch: whether any replicate runs on."""
        running = self.epoch == 0 or self._judge(self._batch) > 0
        return self._steer() if running and self._steering.names else running

    def _steer(self) -> bool:
        """A steered batch has one replicate."""
        batch, point = self._batch, self._point

        def decide(reports: list[Arrays]) -> Any:
            joined = {name: np.concatenate([report[name] for report in reports]) for name in REPORTED}
            joined |= {name: joined[name].astype(np.int64) for name in ("generations", "converged")}
            statistics = IslandStatistics(batch.first_replicate, self.epoch, edges=point.migration.edges, **joined)
            return self._steering.orders(point, statistics)

        orders = self._crew.ask_leader({name: self._log[name][0, batch.row] for name in REPORTED}, decide)
        self._set_chances(orders.migration_probability, orders.edge_probability)
        if orders.stop:
            batch.ledgers[0, _STOP_REASON] = FUNCTION
        return not orders.stop

    def _best_so_far(self) -> tuple[NDArray[np.float64], NDArray[np.uint64]]:
        """Each deme's best score and genome, also among those of a generation that is only partly evaluated."""
        states, shop = self._batch.states[: self._count], self._shop
        scores = states[:, :, _BEST_EVER].view(np.float64).copy()
        genomes = states[:, :, HEADER : HEADER + shop.words].copy()
        partial = (states[:, :, _STAGE] == UNSCORED) & isinstance(self._problem, UserFunction)
        for replicate, place in np.argwhere(partial).tolist():
            table = states[replicate, place, shop.table_offset : self._memo_offset].reshape(-1, shop.stride)
            known = table[-1, : self._point.sizes[self.hosted[place]]].view(np.float64)
            if not np.isnan(top := np.fmax.reduce(known)) and not top <= scores[replicate, place]:
                scores[replicate, place] = top
                genomes[replicate, place] = table[:-1, np.argmax(known == top)]
        return scores, genomes

    def evaluations_under_way(self) -> int:
        """Those that the hosted demes have spent in the epoch under way."""
        running = self._batch.ledgers[: self._count, _STOP_REASON] == RUNNING
        return int(self._batch.states[: self._count, :, _EVALUATIONS][running].sum())

    def outcome(self) -> Arrays:
        """The datasets that have no epoch axis, as they stand."""
        ledgers, shop = self._batch.ledgers[: self._count], self._shop
        scores, genomes = self._best_so_far()
        return {
            "best_ever_fitness": scores * shop.sign,
            "best_ever_genome": genomes.view(np.uint8)[:, :, : -(-shop.bits // 8)],
            "epochs_run": ledgers[:, _EPOCHS_RUN].view(np.int64),
            "stop_reason": np.array(STOP_REASONS, "S")[ledgers[:, _STOP_REASON]],
        }
