"""The master agent's decisions: what kind of epoch comes next, along which edges, and whether a replicate has ended.

They follow from keyed streams and from sums that all ranks have, so each rank derives them with no further message.
"""

import numpy as np

from skerry.islands.batch import (
    CONVERGED,
    EPOCHS,
    EVALUATIONS,
    RUNNING,
    STAGNATION,
    TARGET,
    Batch,
    Ledger,
    epoch_key,
    ledger_at,
    tally_at,
)
from skerry.jit.compiler import inline
from skerry.jit.machine import present
from skerry.jit.streams import happens, word


@inline
def decide(batch: Batch, replicate: int) -> Ledger:
    """Decide how a replicate's new epoch begins."""
    ledger, key = ledger_at(batch, replicate), epoch_key(batch, replicate, 0)
    running = ledger.stop_reason == RUNNING
    ledger.restarting = running and 0 < batch.restart <= ledger.epochs_stuck
    due = happens(word(key, 0), batch.migration_chance) if batch.random_schedule else batch.epoch > 1
    ledger.migrating = running and due and not ledger.restarting
    if ledger.restarting:
        ledger.best_since_restart, ledger.epochs_stuck = -np.inf, 0
    if present(batch.live_edges):
        live = batch.live_edges + replicate * batch.edges
        for edge in range(batch.edges):
            live[edge] = ledger.migrating != 0 and happens(word(key, edge + 1), batch.edge_chances[edge])
    return ledger


def judge(batch: Batch) -> int:
    """Close the epoch in each ledger, from the crew's tallies and peaks, and count the replicates that run on."""
    running = 0
    for replicate in range(batch.replicates):
        ledger, tally = ledger_at(batch, replicate), tally_at(batch, replicate)
        if ledger.stop_reason != RUNNING:
            continue
        best, best_since_restart = batch.peaks[2 * replicate], batch.peaks[2 * replicate + 1]
        ledger.epochs_without_gain = 0 if best > ledger.best else ledger.epochs_without_gain + 1
        ledger.epochs_stuck = 0 if best_since_restart > ledger.best_since_restart else ledger.epochs_stuck + 1
        ledger.best, ledger.best_since_restart = best, best_since_restart
        ledger.epochs_run = batch.epoch
        ledger.evaluations += tally.evaluations
        if tally.at_target:
            ledger.stop_reason = TARGET
        elif batch.can_settle and tally.unconverged == 0 and tally.discord == 0:
            ledger.stop_reason = CONVERGED
        elif 0 < batch.budget <= ledger.evaluations:
            ledger.stop_reason = EVALUATIONS
        elif 0 < batch.stagnation <= ledger.epochs_without_gain:
            ledger.stop_reason = STAGNATION
        elif batch.epoch == batch.last_epoch:
            ledger.stop_reason = EPOCHS
        else:
            running += 1
    return running
