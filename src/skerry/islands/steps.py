"""The kernels that take a whole batch through the steps of an epoch. Python comes in only between them."""

import numpy as np

from skerry.ga.epoch import advance
from skerry.ga.seeding import seed
from skerry.ga.state import DONE, SCORED
from skerry.islands.batch import RUNNING, Batch, deme_at, deme_key, ledger_at
from skerry.islands.migration import emigrate, immigrate
from skerry.islands.recording import record_emigrants
from skerry.islands.schedule import decide
from skerry.jit.machine import present

FINISHED, PAUSED, ASKING = range(3)


def send_off(batch: Batch) -> int:
    """Move on to the next epoch: decide what it is, and write the emigrants' letters. Gives the most rows in one.

    All emigrants are chosen here, before any arrive. It gives -1 if no replicate migrates.
    """
    batch.epoch += 1
    widest = -1
    for replicate in range(batch.replicates):
        ledger = decide(batch, replicate)
        for place in range(batch.demes):
            deme, rows = deme_at(batch, replicate, place), 0
            deme.key, deme.generation = deme_key(batch, replicate, place), 0
            if ledger.migrating:
                rows = emigrate(batch, replicate, place, deme) if batch.mail.sends[place] else 0
                widest = max(widest, rows)
            if present(batch.log.emigrants):
                record_emigrants(batch, replicate, place, rows)
    return widest


def open_epoch(batch: Batch) -> None:
    """Seed the demes, or give them their immigrants, and set their quota of generations."""
    shop, first = batch.shop, batch.epoch == 0
    batch.cursor = 0
    for replicate in range(batch.replicates):
        ledger = ledger_at(batch, replicate)
        if first:
            ledger.best = ledger.best_since_restart = -np.inf
        if ledger.stop_reason != RUNNING:
            continue
        for place in range(batch.demes):
            deme, breeder = deme_at(batch, replicate, place), batch.breeders[place]
            deme.stage, deme.pool, deme.walk_block = SCORED, breeder.size, 0
            deme.quota = 0 if first else 1 if ledger.migrating and batch.random_schedule else breeder.quota
            if first:
                deme.key, deme.best_ever = deme_key(batch, replicate, place), np.nan
            if batch.epoch != 1:  # The first epoch pays for the first population.
                deme.evaluations = 0
            if first or ledger.restarting:
                seed(shop, breeder, deme, first * breeder.starter_count)
            elif ledger.migrating:
                immigrate(batch, replicate, place, deme)


def breed(batch: Batch, deadline: float) -> int:
    """Advance the demes one by one, until all have FINISHED the epoch or the deadline has passed."""
    shop = batch.shop
    shop.deadline = deadline
    replicate, place = divmod(batch.cursor, batch.demes)
    while replicate < batch.replicates:
        deme = deme_at(batch, replicate, place)
        if deme.stage != DONE:
            advance(shop, batch.breeders[place], deme)
            if deme.stage != DONE:
                return ASKING if shop.asked else PAUSED
        batch.cursor += 1
        replicate, place = (replicate, place + 1) if place + 1 < batch.demes else (replicate + 1, 0)
    return FINISHED
