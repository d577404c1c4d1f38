"""The master agent's decisions: what kind of epoch comes next, along which edges, and whether a replicate has ended.

They follow from keyed streams and from totals that all ranks have, so each rank derives them with no further message.
"""

import numpy as np
from numpy.typing import NDArray

from skerry.islands.batch import (
    CONVERGED,
    EPOCHS,
    EVALUATIONS,
    EXHAUSTED,
    RUNNING,
    STAGNATION,
    TARGET,
    Batch,
    ReplicateState,
    epoch_key,
    replicate_at,
    replicate_field,
    totals_at,
)
from skerry.jit.compiler import inline, kernel
from skerry.jit.machine import present
from skerry.jit.streams import happens, word


@inline
def decide_epoch(batch: Batch, replicate: int) -> ReplicateState:
    """Decide whether a `replicate` of the `batch` begins this epoch with a restart, a migration or neither."""
    state = replicate_at(batch, replicate)
    key = epoch_key(batch, replicate, 0)
    running = state.stop_reason == RUNNING
    state.restarting = running and 0 < batch.restart <= state.epochs_without_gain_since_restart
    if state.restarting:
        state.last_restart = batch.epoch
        state.best_since_restart = -np.inf
        state.epochs_without_gain_since_restart = 0
    departure = batch.epoch - batch.delay
    due = happens(word(key, 0), batch.migration_threshold) if batch.random_schedule else departure > 1
    # Migrants from before a restart would undo it.
    state.migrating = running and due and departure > state.last_restart
    if present(batch.live_edges):
        live = batch.live_edges + replicate * batch.edges
        for edge in range(batch.edges):
            live[edge] = state.migrating != 0 and happens(word(key, edge + 1), batch.edge_thresholds[edge])
    return state


@inline
def _apply_totals(batch: Batch, replicate: int, state: ReplicateState) -> None:
    """Bring the `state` up to date with the totals that have just arrived, which are `batch.delay` epochs old."""
    totals = totals_at(batch, replicate)
    state.evaluations += totals.evaluations

    best = batch.best_scores[2 * replicate]
    state.epochs_without_gain = 0 if best > state.best else state.epochs_without_gain + 1
    state.best = best
    if batch.epoch - batch.delay >= state.last_restart:
        recent = batch.best_scores[2 * replicate + 1]
        has_gained = recent > state.best_since_restart
        state.epochs_without_gain_since_restart = 0 if has_gained else state.epochs_without_gain_since_restart + 1
        state.best_since_restart = recent

    if totals.genomes_hash != state.genomes_hash:
        state.epochs_settled = 0
    is_settled = totals.unconverged == 0 and totals.consensus_hash == 0
    state.epochs_settled = state.epochs_settled + 1 if is_settled else 0
    state.genomes_hash = totals.genomes_hash


def check_termination(batch: Batch) -> int:
    """Close the epoch in each replicate of a `batch`, from its group's totals, and count those that run on."""
    has_totals = batch.epoch > batch.delay
    running = 0
    for replicate in range(batch.replicates):
        state = replicate_at(batch, replicate)
        if state.stop_reason != RUNNING:
            continue
        state.epochs_run = batch.epoch
        if has_totals:
            _apply_totals(batch, replicate, state)
        if has_totals and totals_at(batch, replicate).at_target:
            state.stop_reason = TARGET
        elif batch.can_settle and state.epochs_settled > batch.delay:  # No other genome is on its way any more.
            state.stop_reason = CONVERGED
        elif state.is_exhausted:
            state.stop_reason = EXHAUSTED
        elif 0 < batch.budget <= state.evaluations:
            state.stop_reason = EVALUATIONS
        elif 0 < batch.stagnation <= state.epochs_without_gain:
            state.stop_reason = STAGNATION
        elif batch.epoch == batch.last_epoch:
            state.stop_reason = EPOCHS
        else:
            running += 1
    return running


def would_end(batch: Batch) -> NDArray[np.bool_]:
    """The running replicates of a `batch` that the totals in hand would end. Nothing is changed."""
    reasons = replicate_field(batch, "stop_reason")[: batch.replicates]
    before = batch.replicate_states.copy()
    was_running = reasons == RUNNING
    kernel(check_termination)(batch)
    has_ended = was_running & (reasons != RUNNING)
    batch.replicate_states[...] = before
    return np.asarray(has_ended)
