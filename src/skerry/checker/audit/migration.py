"""Migration: when it happens, along which edges, who leaves, and who makes room."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from skerry.checker.audit.census import Census, keys_of, share_out
from skerry.checker.audit.findings import AuditEvidence
from skerry.checker.audit.selection import Standings, check_mean
from skerry.display import counted
from skerry.experiment.point import Point
from skerry.records.trace import Individuals, TracedEpoch


def _extremes(individuals: Individuals, count: int, sign: int) -> Census:
    """The best so many, or with a sign of -1 the worst. Of equals, the lowest genotypes come first."""
    order = np.lexsort((*individuals.genomes.T, -sign * individuals.scores))
    return Counter(keys_of(individuals[order[:count]]))


def _after_replacing_if_better(residents: Individuals, immigrants: list[Individuals]) -> list[bytes]:
    """The population once each immigrant in turn has met the worst resident, who is the first of equals."""
    keys = keys_of(residents)
    waiting = sorted((score, place) for place, score in enumerate(residents.scores.tolist()))
    for group in immigrants:
        for key, score in zip(keys_of(group), group.scores.tolist(), strict=True):
            worst, place = waiting[0]
            if score > worst:
                keys[place] = key
                heapq.heapreplace(waiting, (score, place))
    return keys


class MigrationAudit:
    """Holds traced epochs against the settings of a `point`, and adds to the `evidence`."""

    def __init__(self, evidence: AuditEvidence, point: Point, demes: Sequence[int]) -> None:
        """Check the migration into these `demes`, which are the traced ones."""
        self._evidence = evidence
        self._point = point
        edges = point.migration.edges
        into_traced = np.isin(edges[:, 1], demes)
        probabilities = point.migration.edge_probability[into_traced].tolist()
        self._edges = dict(zip(map(tuple, edges[into_traced].tolist()), probabilities, strict=True))
        self._draws: defaultdict[tuple[str, str, int, int], list[tuple[np.ndarray, list[float]]]] = defaultdict(list)
        """Random choices wait here, by operator, selection, tournament size and deme size, to be tested together."""

    def check(self, epochs: Sequence[TracedEpoch]) -> None:
        """Check all the traced `epochs`."""
        self._check_delay(epochs)
        # The first broken rule is blamed, and a wrong number of migrants can look like a wrong graph.
        self._evidence.rule("migrants", "number sent", [], "")
        for epoch in epochs:
            if epoch.epoch and self._check_schedule(epoch):
                self._check_migration(epoch)
        for (operator, selection, tournament_size, _), draws in self._draws.items():
            standings = Standings.of(np.array([scores for scores, _ in draws]))
            copies = np.array([copies for _, copies in draws])
            probabilities = standings.probabilities(selection, tournament_size)
            who = "emigrants" if operator == "emigrants" else "residents who make room"
            complaint = (
                f"the mean rank of the {who}, from 0 for the worst to 1 for the best, is {{measured}}, not {{stated}}"
            )
            check_mean(
                self._evidence,
                (operator, "rank", complaint),
                standings.rank,
                copies,
                probabilities,
                independent=operator == "emigrants",
            )

    def _could_send(self, deme: int, residents: Individuals, emigrants: Individuals) -> bool:
        sent = Counter(keys_of(emigrants))
        if self._point.demes[deme].emigrants == "best":
            return sent == _extremes(residents, len(emigrants), 1)
        if self._point.demes[deme].emigrants == "champion":
            return sent.keys() == _extremes(residents, 1, 1).keys()
        return sent.keys() <= set(keys_of(residents))

    def _check_delay(self, epochs: Sequence[TracedEpoch]) -> None:
        """The delay is at fault if another explains all the migrants and the stated one does not."""
        stated = self._point.migration.delay
        delays = {stated}.union(*(epoch.at_departure for epoch in epochs))
        if delays == {0}:
            return
        fits = {
            delay: [
                delay in epoch.at_departure and self._could_send(deme, epoch.at_departure[delay][deme], emigrants)
                for epoch in epochs
                for deme, emigrants in epoch.emigrants.items()
            ]
            for delay in sorted(delays)
        }
        if (measured := next((delay for delay, fit in fits.items() if all(fit)), None)) is not None:
            complaint = f"migrants arrive {counted(measured, 'epoch')} after they leave, not {stated:,}"
            self._evidence.rule("delay", "epochs on the way", fits[stated], complaint)

    def _check_schedule(self, epoch: TracedEpoch) -> bool:
        """Gives whether the epoch began with the populations of the last."""
        migration = self._point.migration
        if epoch.restarted:
            self._evidence.rule("schedule", "no migration in a restart", not epoch.migrated, "a restart migrates too")
            return False
        if len(migration.edges) and migration.migrants:
            departure = epoch.epoch - migration.delay
            stated = float(departure > 1) if migration.schedule == "every-epoch" else migration.probability
            stated = stated if epoch.migration_probability is None else epoch.migration_probability
            if departure <= epoch.last_restart:
                early = "migrants arrive before any can have come from the present populations"
                self._evidence.rule("delay", "none arrive early", not epoch.migrated, early)
                return True
            complaint = "an epoch begins with a migration {measured} of the time, not {stated}"
            self._evidence.count("schedule", "migrations", complaint, int(epoch.migrated), 1, stated)
        return True

    def _check_migration(self, epoch: TracedEpoch) -> None:
        senders = defaultdict[int, list[int]](list)
        for edge, stated in self._edges.items() if epoch.migrated and self._point.migration.migrants else ():
            # An edge that the run does not have counts as used, and is then seen to carry nobody.
            is_live = epoch.live_edges.get(edge, stated > 0)
            stated = (epoch.edge_probability or {}).get(edge, stated)
            complaint = "an edge is used in {measured} of the migrations, not {stated}"
            self._evidence.count("edges", "use", complaint, int(is_live), 1, stated)
            if is_live:
                senders[edge[1]].append(edge[0])
        if at_departure := epoch.at_departure.get(self._point.migration.delay):
            for deme, emigrants in epoch.emigrants.items():
                self._check_emigrants(deme, at_departure[deme], emigrants)
        sent = {deme: Counter(keys_of(emigrants)) for deme, emigrants in epoch.emigrants.items()}
        for deme, opened in epoch.opened.items():
            if self._point.migration.immigration == "replace-if-better":
                self._check_better_immigrants(deme, epoch, senders[deme], sent)
            else:
                self._check_immigrants(deme, epoch.before[deme], opened, senders[deme], sent)

    def _check_emigrants(self, deme: int, residents: Individuals, emigrants: Individuals) -> None:
        evidence = self._evidence
        policy = self._point.demes[deme].emigrants
        stated = self._point.migration.migrants
        complaint = f"the number of migrants per edge is {len(emigrants):,}, not {stated:,}"
        evidence.rule("migrants", "number sent", len(emigrants) == stated, complaint)
        keys = keys_of(residents)
        sent = Counter(keys_of(emigrants))
        complaint = "a deme sends individuals that it did not hold when they were due to leave"
        if not evidence.rule("migrants", "are residents of their sender", sent.keys() <= set(keys), complaint):
            return
        if policy == "best":
            complaint = "the emigrants are not their deme's best, with the lowest genotypes of equals"
            evidence.rule("emigrants", "are the best", sent == _extremes(residents, len(emigrants), 1), complaint)
        elif policy == "champion":
            complaint = "the emigrants are not all clones of their deme's best"
            evidence.rule("emigrants", "are the champion", sent.keys() == _extremes(residents, 1, 1).keys(), complaint)
        else:
            law = self._point.demes[deme]
            group = ("emigrants", law.emigrant_selection or "uniform", law.emigrant_tournament_size, len(residents))
            self._draws[group].append((residents.scores, share_out(keys, sent)))

    def _check_immigrants(
        self, deme: int, before: Individuals, opened: Individuals, senders: list[int], sent: dict[int, Census]
    ) -> None:
        evidence = self._evidence
        policy = self._point.migration.immigration
        keys = keys_of(before)
        residents = Counter(keys)
        now = Counter(keys_of(opened))
        arrivals = sum((sent.get(sender, Counter()) for sender in senders), Counter())
        if not self._check_arrivals(deme, residents, now, senders, sent, arrivals):
            return
        stayed = now - arrivals
        victims = residents - stayed
        stated = 0 if policy == "common-selection" else arrivals.total()
        complaint = f"the number of residents who make room for immigrants is {victims.total():,}, not {stated:,}"
        is_right = stayed <= residents and victims.total() == stated
        if not evidence.rule("replacement", "number replaced", is_right, complaint) or not stated:
            return
        if policy == "replace-worst":
            complaint = "the residents who make room are not the worst, with the lowest genotypes of equals"
            evidence.rule("replacement", "the worst make room", victims == _extremes(before, stated, -1), complaint)
        else:
            self._draws["replacement", "uniform", 0, len(before)].append((before.scores, share_out(keys, victims)))

    def _check_better_immigrants(
        self, deme: int, epoch: TracedEpoch, senders: list[int], sent: dict[int, Census]
    ) -> None:
        before = epoch.before[deme]
        now = keys_of(epoch.opened[deme])
        immigrants = [epoch.emigrants[sender] for sender in senders if sender in sent]
        unsent = set(now).difference(keys_of(before), *map(keys_of, immigrants))
        if self._check_origins(deme, unsent, sent):
            is_right = now == _after_replacing_if_better(before, immigrants)
            complaint = "immigrants do not replace the worst resident just when they are strictly better"
            self._evidence.rule("replacement", "only if better", is_right, complaint)

    def _check_origins(self, deme: int, unsent: set[bytes], sent: dict[int, Census]) -> bool:
        """Gives whether there are no `unsent` newcomers, who came from none of the stated senders."""
        other = next((sender for sender, emigrants in sent.items() if unsent and unsent <= emigrants.keys()), None)
        is_on_graph = bool(unsent) and all(any(key in emigrants for emigrants in sent.values()) for key in unsent)
        rule = self._evidence.rule
        stale = "a deme takes in individuals that nobody sent in this epoch, as when migrants are stale"
        if not rule("migrants", "arrive as they were sent", is_on_graph or not unsent, stale):
            return False
        origin = "demes that have" if other is None else f"deme {other}, which has"
        complaint = f"deme {deme} takes in migrants from {origin} no edge to it"
        return rule("graph", "no other edge is used", not unsent, complaint)

    def _check_arrivals(
        self, deme: int, residents: Census, now: Census, senders: list[int], sent: dict[int, Census], arrivals: Census
    ) -> bool:
        """Gives whether just the stated senders' emigrants have come, as far as can be seen."""
        strangers = (now - arrivals - residents).keys()
        if not self._check_origins(deme, strangers - arrivals.keys(), sent):
            return False
        rule = self._evidence.rule
        silent = [sender for sender in senders if sender not in sent or not sent[sender].keys() & now.keys()]
        complaint = f"the edge from deme {min(silent, default=None)} to deme {deme} carries no migrants"
        if not rule("graph", "every edge carries migrants", not silent, complaint):
            return False
        came = (now & arrivals).total() + (now - arrivals - residents).total()
        complaint = f"deme {deme} takes in {came:,} migrants, not {arrivals.total():,}"
        return rule("migrants", "number taken in", arrivals <= now and not strangers, complaint)
