"""The steps of a generation of the GA, in their order."""

import numpy as np

from skerry.checker.audit.bits import check_independent_bits
from skerry.checker.audit.crossover import check_crossover
from skerry.checker.audit.findings import AuditEvidence
from skerry.checker.audit.selection import Standings, check_mean, check_repeats, check_selection, copies_of
from skerry.experiment.genetic import GeneticSettings
from skerry.experiment.point import Point
from skerry.records.trace import TracedGenerations


def _check_succession(
    evidence: AuditEvidence, ga: GeneticSettings, steps: TracedGenerations, standings: Standings
) -> None:
    count, children, _ = steps.crossed.shape
    pairs = steps.parents.shape[1] // 2
    wanted = (children + 1) // 2 if ga.succession == "pairs" else children
    complaint = f"the number of children from a pair is {round(children / pairs)}, not {round(children / wanted)}"
    evidence.rule("succession", "children of a pair", np.full(count, pairs == wanted), complaint)
    if ga.succession != "standard":
        same = steps.selected.shape == steps.parents.shape and (steps.selected == steps.parents).all(axis=1)
        complaint = "parents are drawn again from a mating pool, and should mate as they were selected"
        evidence.rule("succession", "no mating pool", np.broadcast_to(same, count), complaint)
        return
    size = steps.bred.shape[1]
    complaint = f"selection draws {steps.selected.shape[1]}, and not a mating pool of {size}"
    if not evidence.rule(
        "succession", "size of the mating pool", np.full(count, steps.selected.shape[1] == size), complaint
    ):
        return
    pool = steps.before.scores.shape[1]
    probabilities = copies_of(steps.selected, pool) / size
    copies = copies_of(steps.parents, pool)
    in_pool = ((probabilities > 0) | (copies == 0)).all(axis=1)
    evidence.rule("succession", "parents are of the mating pool", in_pool, "a parent is not in the mating pool")
    complaint = "the mean rank of the parents is {measured}, and that of their mating pool {stated}"
    check_mean(evidence, ("succession", "rank", complaint), standings.rank, copies, probabilities)
    check_repeats(evidence, "succession", copies, probabilities, 2 * pairs * (2 * pairs - 1))


def _check_elites(evidence: AuditEvidence, ga: GeneticSettings, steps: TracedGenerations) -> None:
    count, children, _ = steps.crossed.shape
    kept = steps.bred[:, children:]
    complaint = f"the number of individuals that are kept unchanged is {kept.shape[1]}, not {ga.elites}"
    if evidence.rule("elites", "number", np.full(count, kept.shape[1] == ga.elites), complaint) and ga.elites:
        best = np.argsort(-steps.before.scores, axis=1, kind="stable")[:, : ga.elites, None]
        expected = np.take_along_axis(steps.before.genomes, best, axis=1)
        # Their order is free, so each genome is compared as one sorted item of bytes.
        ours, theirs = (np.sort(each.copy().view(f"S{8 * each.shape[2]}"), axis=1) for each in (kept, expected))
        complaint = "the individuals that are kept are not the best, with the first of equals"
        evidence.rule("elites", "the best are kept", (ours == theirs).all(axis=(1, 2)), complaint)


def check_generations(evidence: AuditEvidence, point: Point, ga: GeneticSettings, steps: TracedGenerations) -> None:
    """Hold some traced `steps` against the settings `ga` that a `point` states for them, and add to the `evidence`."""
    bits = point.problem.bits
    children = steps.crossed.shape[1]
    standings = Standings.of(steps.before.scores)
    _check_elites(evidence, ga, steps)
    _check_succession(evidence, ga, steps, standings)
    check_selection(evidence, standings, steps.selected, ga.selection, ga.tournament_size)
    parents = np.take_along_axis(steps.before.genomes, steps.parents[:, :, None], axis=1)
    check_crossover(evidence, ga, parents, steps.crossed, bits)
    flips = steps.bred[:, :children] ^ steps.crossed
    check_independent_bits(evidence, "mutation", "a bit flips", flips, bits, ga.mutation_rate)

    changed = steps.after.genomes ^ steps.bred
    if point.problem.kind == "knapsack":  # A repair may drop items.
        changed &= steps.after.genomes
    evidence.rule(
        "evaluation", "genomes stay as they were bred", ~changed.any(axis=(1, 2)), "evaluation changes a genome"
    )
    if len(later := np.flatnonzero(steps.continues)):
        same = np.zeros(len(later), bool)
        if steps.before.scores.shape == steps.after.scores.shape:
            ended, began = steps.after[later - 1], steps.before[later]
            same = (ended.genomes == began.genomes).all(axis=(1, 2)) & (ended.scores == began.scores).all(axis=1)
        evidence.rule(
            "succession",
            "children become the parents",
            same,
            "a generation does not begin with the last one's children",
        )
