"""What a deme's epoch leaves in the log and in its replicate's tally."""

import numpy as np

from skerry.ga.ranking import BEST, BY_GENOTYPE
from skerry.ga.state import DemeState, Workshop, identical, population, scores
from skerry.islands.batch import RUNNING, Batch, deme_at, ledger_at, tally_at
from skerry.islands.migration import all_alike, letter_at
from skerry.jit.blocks import full_blocks
from skerry.jit.compiler import inline, routine
from skerry.jit.lanes import LANES, inside, load, splat, total, where
from skerry.jit.machine import as_bytes, call, lowest_bit, present
from skerry.jit.streams import word
from skerry.jit.structs import Bytes, Words


@routine
def _write_genome(genome: Words, step: int, target: Bytes, length: int) -> None:
    for i in range(length):
        target[i] = as_bytes(genome + (i >> 3) * step)[i & 7]


@inline
def _write_correct(shop: Workshop, genome: Words, correct: Bytes) -> None:
    carry, masks = np.uint64(0), shop.block_masks
    for w in range(shop.words):
        lasts, matches = masks[2 * w + 1], ~(genome[w * shop.stride] ^ shop.optimum[w])
        full, carry = full_blocks(matches, masks[2 * w], lasts, carry)
        while lasts:
            correct[0] = (full >> np.uint64(lowest_bit(lasts))) & np.uint64(1)
            lasts &= lasts - np.uint64(1)
            correct += 1


@inline
def _mean_score(shop: Workshop, table: Words, size: int) -> float:
    score, sums = scores(shop, table), splat(0.0)
    for i in range(0, size, LANES):
        sums += where(inside(i, size), load(score, i), 0.0)
    return float(total(sums) / size)


@inline
def _record_deme(batch: Batch, deme: DemeState, size: int, entry: int) -> None:
    shop, log = batch.shop, batch.log
    table, length, best = population(shop, deme), (shop.bits + 7) >> 3, 0
    deme.converged = identical(shop, table, size)
    if not all_alike(batch, deme):
        call(shop.choose, shop, table, size, 1, BEST, BY_GENOTYPE)
        best = shop.chosen[0]
    top = scores(shop, table)[best]
    mean = min(top, _mean_score(shop, table, size))  # Rounding must not lift it above the best.
    log.best_fitness[entry], log.mean_fitness[entry] = shop.sign * top, shop.sign * mean + 0.0
    log.converged[entry] = deme.converged
    _write_genome(table + best, shop.stride, log.best_genome + entry * length, length)
    if present(log.correct):
        _write_correct(shop, table + best, log.correct + entry * shop.blocks)
    if present(log.population):
        for i in range(size):
            _write_genome(table + i, shop.stride, log.population + (entry * log.individuals + i) * length, length)


@inline
def record_emigrants(batch: Batch, replicate: int, place: int, rows: int) -> None:
    """Log a deme's letter, or zeros if it sent none."""
    length, letter = (batch.shop.bits + 7) >> 3, letter_at(batch, 0, place, replicate)
    entry = (replicate * batch.log.window + batch.row) * batch.demes + place
    for i in range(batch.migrants):
        target = batch.log.emigrants + (entry * batch.migrants + i) * length
        if rows:
            _write_genome(letter + (1 + min(i, rows - 1) * (batch.shop.words + 1)), 1, target, length)
        else:
            for j in range(length):
                target[j] = 0


def close_epoch(batch: Batch) -> None:
    """Log every deme and tally every replicate. One that has ended repeats its state, at no cost."""
    shop, log = batch.shop, batch.log
    for replicate in range(batch.replicates):
        ledger, tally, row = ledger_at(batch, replicate), tally_at(batch, replicate), replicate * log.window + batch.row
        running, peaks = ledger.stop_reason == RUNNING, batch.peaks + 2 * replicate
        log.migrated[row] = ledger.migrating != 0 and batch.edges * batch.migrants > 0
        if present(log.restarted):
            log.restarted[row] = ledger.restarting
        if present(log.edge_used):
            for edge in range(batch.edges):
                log.edge_used[row * batch.edges + edge] = batch.live_edges[replicate * batch.edges + edge]
        tally.evaluations = tally.at_target = tally.unconverged = tally.discord = 0
        peaks[0] = peaks[1] = -np.inf
        for place in range(batch.demes):
            deme, entry = deme_at(batch, replicate, place), row * batch.demes + place
            _record_deme(batch, deme, batch.breeders[place].size, entry)
            log.generations[entry], log.evaluations[entry] = running * deme.generation, running * deme.evaluations
            tally.evaluations += deme.evaluations
            tally.at_target += deme.best_ever >= shop.goal
            tally.unconverged += deme.converged == 0
            peaks[0], peaks[1] = max(peaks[0], deme.best_ever), max(peaks[1], deme.best_since_restart)
            if deme.converged:
                digest = np.uint64(0)
                for w in range(shop.words):
                    digest = word(digest ^ population(shop, deme)[w * shop.stride], 0)
                tally.discord += batch.discord_weights[place] * digest
