"""Migration: when it happens, along which edges, who leaves, and who makes room."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from skerry.checker.audit.findings import AuditEvidence
from skerry.checker.audit.selection import Standings, check_mean
from skerry.experiment.point import Point
from skerry.records.trace import Individuals, TracedEpoch

Census = Counter[bytes]


def _keys(individuals: Individuals) -> list[bytes]:
    """Each individual's genome and score, as one value."""
    rows = np.column_stack([individuals.genomes, individuals.scores.view(np.uint64)])
    return list(rows.view(f"V{8 * rows.shape[1]}").ravel().tolist())


def _extremes(individuals: Individuals, count: int, sign: int) -> Census:
    """The best so many, or with a sign of -1 the worst. Of equals, the lowest genotypes come first."""
    order = np.lexsort((*individuals.genomes.T, -sign * individuals.scores))
    return Counter(_keys(individuals[order[:count]]))


def _share_out(residents: list[bytes], drawn: Census) -> list[float]:
    """For each resident, how often it was drawn. Identical ones cannot be told apart, and get equal shares."""
    identical = Counter(residents)
    return [drawn[key] / identical[key] for key in residents]


class MigrationAudit:
    """Holds traced epochs against the settings of a `point`, and adds to the `evidence`."""

    def __init__(self, evidence: AuditEvidence, point: Point, demes: int) -> None:
        """The first so many `demes` were traced."""
        self._evidence = evidence
        self._point = point
        edges = point.migration.edges
        into_traced = edges[:, 1] < demes
        self._edges = dict(
            zip(
                map(tuple, edges[into_traced].tolist()),
                point.migration.edge_probability[into_traced].tolist(),
                strict=True,
            )
        )
        self._draws: defaultdict[tuple[str, str, int, int], list[tuple[np.ndarray, list[float]]]] = defaultdict(list)
        """Random choices wait here, by operator, selection, tournament size and deme size, to be tested together."""

    def check(self, epochs: Sequence[TracedEpoch]) -> None:
        """Check all the traced `epochs`."""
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

    def _check_schedule(self, epoch: TracedEpoch) -> bool:
        """Gives whether the epoch began with the populations of the last."""
        migration = self._point.migration
        if epoch.restarted:
            self._evidence.rule("schedule", "no migration in a restart", not epoch.migrated, "a restart migrates too")
            return False
        if len(migration.edges) and migration.migrants:
            stated = float(epoch.epoch > 1) if migration.schedule == "every-epoch" else migration.probability
            stated = stated if epoch.migration_probability is None else epoch.migration_probability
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
        for deme, emigrants in epoch.emigrants.items():
            self._check_emigrants(deme, epoch.before[deme], emigrants)
        sent = {deme: Counter(_keys(emigrants)) for deme, emigrants in epoch.emigrants.items()}
        for deme, opened in enumerate(epoch.opened):
            self._check_immigrants(deme, epoch.before[deme], opened, senders[deme], sent)

    def _check_emigrants(self, deme: int, residents: Individuals, emigrants: Individuals) -> None:
        evidence = self._evidence
        policy = self._point.demes[deme].emigrants
        stated = self._point.migration.migrants
        complaint = f"the number of migrants along an edge is {len(emigrants):,}, not {stated:,}"
        evidence.rule("migrants", "number sent", len(emigrants) == stated, complaint)
        keys = _keys(residents)
        sent = Counter(_keys(emigrants))
        complaint = "a deme sends individuals that it did not hold at the end of the last epoch"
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
            self._draws[group].append((residents.scores, _share_out(keys, sent)))

    def _check_immigrants(
        self, deme: int, before: Individuals, opened: Individuals, senders: list[int], sent: dict[int, Census]
    ) -> None:
        evidence = self._evidence
        policy = self._point.migration.immigration
        keys = _keys(before)
        residents = Counter(keys)
        now = Counter(_keys(opened))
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
            self._draws["replacement", "uniform", 0, len(before)].append((before.scores, _share_out(keys, victims)))

    def _check_arrivals(
        self, deme: int, residents: Census, now: Census, senders: list[int], sent: dict[int, Census], arrivals: Census
    ) -> bool:
        """Gives whether just the stated senders' emigrants have come, as far as can be seen."""
        strangers = (now - arrivals - residents).keys()
        unsent = strangers - arrivals.keys()
        other = next((sender for sender, emigrants in sent.items() if unsent and unsent <= emigrants.keys()), None)
        is_on_graph = bool(unsent) and all(any(key in emigrants for emigrants in sent.values()) for key in unsent)
        silent = [sender for sender in senders if sender not in sent or not sent[sender].keys() & now.keys()]
        rule = self._evidence.rule
        stale = "a deme takes in individuals that nobody sent in this epoch, as when migrants are stale"
        if not rule("migrants", "arrive as they were sent", is_on_graph or not unsent, stale):
            return False
        origin = "demes that have" if other is None else f"deme {other}, which has"
        if not rule(
            "graph", "no other edge is used", not unsent, f"deme {deme} takes in migrants from {origin} no edge to it"
        ):
            return False
        complaint = f"the edge from deme {min(silent, default=None)} to deme {deme} carries no migrants"
        if not rule("graph", "every edge carries migrants", not silent, complaint):
            return False
        came = (now & arrivals).total() + (now - arrivals - residents).total()
        complaint = f"deme {deme} takes in {came:,} migrants, not {arrivals.total():,}"
        return rule("migrants", "number taken in", arrivals <= now and not strangers, complaint)
