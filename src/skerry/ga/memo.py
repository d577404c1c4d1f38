"""A deme's memory of the genomes that it has seen lately, for a function that is declared deterministic.

There are two hash tables. All that the deme sees goes into the young one; when that is half full the old one is emptied
and the two change places. So the memo is bounded, holds at least the last generation, and depends on nothing but its
own deme's history. An entry is a genome, its score, and whether the slot is taken.
"""

import numpy as np

from skerry.ga.state import DemeState, Workshop, copy_strided, scores
from skerry.jit.compiler import inline, routine
from skerry.jit.machine import as_reals, as_words, signed
from skerry.jit.streams import word
from skerry.jit.structs import Reals, Words

_ROOMY_WORDS = 1 << 13


def memo_shape(words: int, pool: int) -> tuple[int, int]:
    """The slots in each table, a power of two with room for several generations, and the words that both take."""
    slots = 1 << (max(8 * pool, _ROOMY_WORDS // (words + 2)) - 1).bit_length()
    return slots, 2 * slots * (words + 2)


@inline
def _entry(shop: Workshop, deme: DemeState, side: int, slot: int) -> Words:
    return as_words(deme) + (shop.memo_offset + (side * shop.memo_slots + slot) * (shop.words + 2))


@inline
def _find(shop: Workshop, deme: DemeState, side: int, genome: Words) -> int:
    """The slot that has this column of a table, or else the free one where it belongs."""
    words, digest = shop.words, np.uint64(0)
    for w in range(words):
        digest = word(digest ^ genome[w * shop.stride], 0)
    slot = signed(digest >> np.uint64(1))
    while True:
        slot = (slot + 1) & (shop.memo_slots - 1)
        entry, w = _entry(shop, deme, side, slot), 0
        if entry[words + 1] == 0:
            return int(slot)
        while w < words and entry[w] == genome[w * shop.stride]:
            w += 1
        if w == words:
            return int(slot)


@inline
def remembered(shop: Workshop, deme: DemeState, slot: int) -> Reals:
    """Where the young table keeps the score of a slot."""
    return as_reals(_entry(shop, deme, deme.memo_side, slot) + shop.words)


@routine
def note(shop: Workshop, deme: DemeState, genome: Words) -> int:
    """The genome's slot in the young table. If it is new there, its score is the old table's, or else NaN."""
    words, young = shop.words, deme.memo_side
    slot = _find(shop, deme, young, genome)
    entry = _entry(shop, deme, young, slot)
    if entry[words + 1] == 0:
        old = _entry(shop, deme, 1 - young, _find(shop, deme, 1 - young, genome))
        copy_strided(genome, shop.stride, entry, 1, words)
        as_reals(entry)[words] = as_reals(old)[words] if old[words + 1] else np.nan
        entry[words + 1] = 1
        deme.memo_count += 1
    return slot


def remember_parents(shop: Workshop, deme: DemeState, table: Words) -> None:
    """Make room for a generation, and note those who are about to breed it: elites and immigrants are among them."""
    if 2 * (deme.memo_count + 2 * deme.pool) > shop.memo_slots:
        deme.memo_side, deme.memo_count = 1 - deme.memo_side, 0
        for slot in range(shop.memo_slots):
            _entry(shop, deme, deme.memo_side, slot)[shop.words + 1] = 0
    for i in range(deme.pool):
        remembered(shop, deme, note(shop, deme, table + i))[0] = scores(shop, table)[i]
