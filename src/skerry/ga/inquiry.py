"""Scoring a deme with a user's function, a few genomes at a time.

The unscored genomes are copied into `shop.questions`. A jitted function answers at once; for any other the kernel
returns, and finds the answers waiting when it is called again. A deme can be saved between any two lots.
"""

import numpy as np

from skerry.ga.memo import note, remembered
from skerry.ga.state import NOISE, SCORED, Breeder, DemeState, Workshop, population, scores, stream
from skerry.jit.compiler import inline
from skerry.jit.lanes import LANES, gather, splat, store
from skerry.jit.machine import call, clock
from skerry.jit.streams import word
from skerry.jit.structs import Reals, Words

_LOT_SECONDS = 0.01


@inline
def _is_new(shop: Workshop, deme: DemeState, genome: Words, score: Reals, asked: int) -> bool:
    """Whether the memo lacks a genome's score. The twin of a genome in this lot finds it there next time round."""
    slot = note(shop, deme, genome)
    score[0] = remembered(shop, deme, slot)[0]
    if shop.claimed[slot] or not np.isnan(score[0]):
        return False
    shop.claimed[slot], shop.asked_slots[asked] = 1, slot
    return True


@inline
def _ask(shop: Workshop, deme: DemeState, size: int) -> None:
    table, askers, limit, cached, asked = population(shop, deme), shop.askers, shop.limit, shop.memo_slots > 0, 0
    score = scores(shop, table)
    for i in range(size):
        if np.isnan(score[i]) and (not cached or _is_new(shop, deme, table + i, score + i, asked)):
            askers[asked] = i
            asked += 1
            if asked == limit:
                break
    shop.asked = asked
    for w in range(shop.words if asked else 0):
        row, questions = table + w * shop.stride, shop.questions + w * shop.stride
        for j in range(0, asked, LANES):
            store(questions, j, gather(row, askers + j, 1))
    for j in range(0, asked, LANES):
        store(shop.answers, j, splat(np.nan))
    for j in range(0 if shop.evaluate else asked):  # A function that takes `rng` is always called from Python.
        shop.noise_keys[j] = word(stream(deme, NOISE), askers[j])


@inline
def _take_answers(shop: Workshop, deme: DemeState) -> None:
    score, answers, askers, sign = scores(shop, population(shop, deme)), shop.answers, shop.askers, shop.sign
    least, taken = 0.0 if shop.needs_positive else -np.inf, 0
    for j in range(shop.asked):
        value = sign * answers[j]
        if least <= value < np.inf:
            score[askers[j]] = value
            taken += 1
        # From Python, NaN only means that there was no time for it.
        elif shop.fault < 0 and (shop.evaluate or not np.isnan(value)):
            shop.fault = j
    for j in range(shop.asked if shop.memo_slots else 0):
        shop.claimed[shop.asked_slots[j]] = 0
        remembered(shop, deme, shop.asked_slots[j])[0] = score[askers[j]]
    deme.evaluations += taken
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
