"""A deme's first population."""

import numpy as np

from skerry.ga.mutation import flip_bits
from skerry.ga.state import SEEDING, UNSCORED, Breeder, DemeState, Workshop, copy_strided, population, scores, stream
from skerry.jit.compiler import routine
from skerry.jit.lanes import LANES, splat, store
from skerry.jit.machine import present
from skerry.jit.streams import position, word


@routine
def seed(shop: Workshop, breeder: Breeder, deme: DemeState, starters: int) -> None:
    """Fill the deme with random individuals, of which the first `starters` give way to the supplied genomes."""
    table, size, key = population(shop, deme), breeder.size, stream(deme, SEEDING)
    for i in range(0, size, LANES):
        store(scores(shop, table), i, splat(np.nan))
    for w in range(shop.words):
        for i in range(0, size, LANES):
            store(table, w * shop.stride + i, splat(0))
    if present(breeder.genotype_chances):
        for i in range(size):
            table[i] = position(breeder.genotype_chances, 1 << shop.bits, np.int64(word(key, i) >> np.uint64(2)))
    else:
        flip_bits(shop, key, breeder.one_chance, table, size)
    for i in range(starters):
        copy_strided(breeder.starters + i, breeder.starter_count, table + i, shop.stride, shop.words)
    deme.stage, deme.pool, deme.best_since_restart = UNSCORED, size, -np.inf
