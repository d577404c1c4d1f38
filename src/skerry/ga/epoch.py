"""One deme's epoch: generation after generation, until its quota, convergence, the target, or the end of the slice."""

import numpy as np

from skerry.ga.ranking import BEST, BY_PLACE, first_with, top_score
from skerry.ga.state import (
    DONE,
    MATING,
    MUTATION,
    SCORED,
    SELECTION,
    UNSCORED,
    UNTIL_CONVERGED,
    Breeder,
    DemeState,
    Workshop,
    best_genome,
    copy_strided,
    copy_table,
    identical,
    out_of_time,
    population,
    scores,
    stream,
)
from skerry.jit.compiler import inline
from skerry.jit.lanes import LANES, load, store
from skerry.jit.machine import call
from skerry.jit.streams import fill_below
from skerry.jit.structs import Words


@inline
def _select(shop: Workshop, breeder: Breeder, deme: DemeState, table: Words, wanted: int) -> None:
    drawn = breeder.size if breeder.mates_in_pool else wanted
    call(breeder.select, shop, breeder, stream(deme, SELECTION), scores(shop, table), deme.pool, drawn)
    if breeder.mates_in_pool:
        parents, draws = shop.parents, shop.draws
        fill_below(stream(deme, MATING), 0, drawn, draws, wanted)
        for i in range(wanted):
            draws[i] = parents[draws[i]]
        for i in range(wanted):
            parents[i] = draws[i]


@inline
def _breed(shop: Workshop, breeder: Breeder, deme: DemeState, source: Words, target: Words) -> None:
    """Fill `target` with the children of `source`, followed by its elites."""
    children = breeder.size - breeder.elites
    pairs = (children + 1) >> 1 if breeder.both_children else children
    _select(shop, breeder, deme, source, 2 * pairs)
    call(breeder.cross, shop, breeder, deme, source, target, pairs)
    if breeder.mutate:
        call(breeder.mutate, shop, breeder, stream(deme, MUTATION), target, children)
    # A child goes before an equally good elite, so the elite can drift across a plateau.
    if breeder.elites == 1:
        shop.chosen[0] = first_with(scores(shop, source), top_score(scores(shop, source), deme.pool))
    elif breeder.elites:
        call(shop.choose, shop, source, deme.pool, breeder.elites, BEST, BY_PLACE)
    for i in range(breeder.elites):
        copy_strided(source + shop.chosen[i], shop.stride, target + (children + i), shop.stride, shop.words + 1)
    deme.stage, deme.generation, deme.pool = UNSCORED, deme.generation + 1, breeder.size


@inline
def _score_built_in(shop: Workshop, breeder: Breeder, deme: DemeState, table: Words) -> None:
    score = scores(shop, table)
    call(shop.evaluate, shop.data, table, shop.stride, breeder.size, score)
    if shop.sign < 0:
        for i in range(0, breeder.size, LANES):
            store(score, i, load(score, i) * -1.0)
    if not shop.walk:
        deme.evaluations += breeder.size - breeder.elites if deme.generation else breeder.size
    deme.stage = SCORED


@inline
def _note_best(shop: Workshop, deme: DemeState, table: Words) -> None:
    score = scores(shop, table)
    top = top_score(score, deme.pool)
    deme.best_since_restart = max(deme.best_since_restart, top)
    if not top <= deme.best_ever:  # It starts as NaN.
        deme.best_ever = top
        copy_strided(table + first_with(score, top), shop.stride, best_genome(deme), 1, shop.words)


@inline
def _is_over(shop: Workshop, breeder: Breeder, deme: DemeState, table: Words) -> bool:
    if deme.best_ever >= shop.goal:
        return True
    if deme.quota != UNTIL_CONVERGED:
        return deme.generation == deme.quota
    if shop.walk:
        return deme.walk_block == shop.blocks
    return deme.generation == breeder.max_generations or identical(shop, table, deme.pool)


@inline
def advance(shop: Workshop, breeder: Breeder, deme: DemeState) -> None:
    """Take the deme towards the end of its epoch. If it is not DONE on return, call again."""
    home = population(shop, deme)
    table, spare, away = home, shop.spare, False
    while True:
        if deme.stage == UNSCORED:
            if shop.score:
                call(shop.score, shop, breeder, deme)
            else:
                _score_built_in(shop, breeder, deme, table)
            if deme.stage == UNSCORED:
                break
            _note_best(shop, deme, table)
        if _is_over(shop, breeder, deme, table):
            deme.stage = DONE
            break
        if out_of_time(shop, breeder.size * shop.words):
            break
        if shop.walk:
            call(shop.walk, shop, breeder, deme)
            if deme.stage == SCORED:
                break
            continue
        if shop.remember:
            call(shop.remember, shop, deme, table)
        _breed(shop, breeder, deme, table, spare)
        if shop.score:
            # A user's function may raise or be dear, so the deme's own memory must be whole while it runs.
            copy_table(shop, spare, home, breeder.size)
            for i in range(breeder.size - breeder.elites):
                scores(shop, home)[i] = np.nan
        else:
            table, spare, away = spare, table, not away
    if away:
        copy_table(shop, table, home, breeder.size)
