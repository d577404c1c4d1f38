"""Scoring a deme with a user's function, a few genomes at a time.

The unscored genomes are copied into `shop.questions`. A jitted function answers at once; for any other the kernel
returns, and finds the answers waiting when it is called again. A deme can be saved between any two lots.
"""

import numpy as np

from skerry.ga.memo import note, remembered
from skerry.ga.state import NOISE, SCORED, Breeder, DemeState, Workshop, copy_strided, population, scores, stream
from skerry.jit.compiler import inline
from skerry.jit.machine import call, clock
from skerry.jit.streams import word

_LOT_SECONDS = 0.01


@inline
def _ask(shop: Workshop, deme: DemeState, size: int) -> None:
    table, key, asked = population(shop, deme), stream(deme, NOISE), 0
    score = scores(shop, table)
    for i in range(size):
        if asked == shop.limit:
            break
        if not np.isnan(score[i]):
            continue
        if shop.memo_slots:
            slot = note(shop, deme, table + i)
            score[i] = remembered(shop, deme, slot)[0]
            # The twin of a genome in this lot finds its score in the memo next time round.
            if shop.claimed[slot] or not np.isnan(score[i]):
                continue
            shop.claimed[slot], shop.asked_slots[asked] = 1, slot
        copy_strided(table + i, shop.stride, shop.questions + asked, shop.stride, shop.words)
        shop.askers[asked], shop.noise_keys[asked], shop.answers[asked] = i, word(key, i), np.nan
        asked += 1
    shop.asked = asked


@inline
def _take_answers(shop: Workshop, deme: DemeState) -> None:
    score = scores(shop, population(shop, deme))
    for j in range(shop.asked):
        value = shop.sign * shop.answers[j]
        if shop.memo_slots:
            shop.claimed[shop.asked_slots[j]] = 0
        if value < np.inf and not (shop.needs_positive and value < 0):
            score[shop.askers[j]] = value
            deme.evaluations += 1
            if shop.memo_slots:
                remembered(shop, deme, shop.asked_slots[j])[0] = value
        # From Python, NaN only means that there was no time for it.
        elif shop.fault < 0 and (shop.evaluate or not np.isnan(value)):
            shop.fault = j
    shop.asked = 0


def inquire(shop: Workshop, breeder: Breeder, deme: DemeState) -> None:
    """Go on until the deme is SCORED, Python has questions to answer, the time is up, or there is a fault."""
    while True:
        if shop.asked:
            _take_answers(shop, deme)
            if shop.fault >= 0 or clock() > shop.deadline:
                return
        _ask(shop, deme, breeder.size)
        if shop.asked == 0:
            deme.stage = SCORED
        if shop.asked == 0 or not shop.evaluate:
            return
        start = clock()
        call(shop.evaluate, shop.data, shop.questions, shop.stride, shop.asked, shop.answers)
        pace = max(clock() - start, 1e-9) / shop.asked
        shop.limit = max(1, int(min(2.0 * shop.limit, _LOT_SECONDS / pace, float(shop.stride))))
