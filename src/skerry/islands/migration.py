"""Who leaves a deme, and who makes room for those who arrive."""

from typing import get_args

import numpy as np

from skerry.experiment.point import Emigrants, Immigration
from skerry.ga.ranking import BEST, BY_GENOTYPE, WORST
from skerry.ga.selection import shuffle
from skerry.ga.state import EMIGRATION, IMMIGRATION, DemeState, copy_strided, population, stream
from skerry.islands.batch import Batch
from skerry.jit.compiler import inline
from skerry.jit.machine import call, present, signed
from skerry.jit.streams import below, word
from skerry.jit.structs import Words

_CHAMPION, _RANDOM = (get_args(Emigrants).index(name) for name in ("champion", "random"))
_REPLACE_RANDOM, _COMMON = (get_args(Immigration).index(name) for name in ("replace-random", "common-selection"))


@inline
def letter_at(batch: Batch, rank: int, place: int, replicate: int) -> Words:
    mail = batch.mail
    return mail.letters + (mail.starts[rank] + (place * batch.replicates + replicate) * mail.pitches[rank])


@inline
def all_alike(batch: Batch, deme: DemeState) -> bool:
    """Whether there is nothing to choose between a deme's residents."""
    return deme.converged != 0 and batch.shop.noisy == 0


@inline
def emigrate(batch: Batch, replicate: int, place: int, deme: DemeState) -> int:
    """Write a deme's letter, and give the number of its rows."""
    shop, breeder = batch.shop, batch.breeders[place]
    table, letter, length = population(shop, deme), letter_at(batch, 0, place, replicate), shop.words + 1
    alike = all_alike(batch, deme)
    rows = 1 if alike or breeder.emigrants == _CHAMPION else batch.migrants
    if not alike and breeder.emigrants != _RANDOM:
        call(shop.choose, shop, table, breeder.size, rows, BEST, BY_GENOTYPE)
    for row in range(rows):
        if alike:
            emigrant = 0
        elif breeder.emigrants == _RANDOM:
            emigrant = signed(below(word(stream(deme, EMIGRATION), row), np.uint64(breeder.size)))
        else:
            emigrant = shop.chosen[row]
        copy_strided(table + emigrant, shop.stride, letter + (1 + row * length), 1, length)
    letter[0] = rows
    return rows


@inline
def _is_live(batch: Batch, replicate: int, edge: int) -> bool:
    return (
        not present(batch.live_edges) or batch.live_edges[replicate * batch.edges + batch.mail.edge_numbers[edge]] != 0
    )


@inline
def immigrate(batch: Batch, replicate: int, place: int, deme: DemeState) -> None:
    """Take in the letters along the live edges, in the order of their senders' numbers."""
    shop, mail, size, migrants = batch.shop, batch.mail, batch.breeders[place].size, batch.migrants
    table, length, arrivals, berths = population(shop, deme), shop.words + 1, 0, shop.chosen
    for edge in range(mail.first_edge[place], mail.first_edge[place + 1]):
        arrivals += migrants * _is_live(batch, replicate, edge)
    if arrivals == 0:
        return
    if batch.immigration == _REPLACE_RANDOM:
        shuffle(stream(deme, IMMIGRATION), 0, shop.draws, berths, size)
    elif batch.immigration == _COMMON or all_alike(batch, deme):
        first = size if batch.immigration == _COMMON else 0
        deme.pool = max(size, first + arrivals)
        for i in range(arrivals):
            berths[i] = first + i
    else:
        call(shop.choose, shop, table, size, arrivals, WORST, BY_GENOTYPE)
    for edge in range(mail.first_edge[place], mail.first_edge[place + 1]):
        if _is_live(batch, replicate, edge):
            letter = letter_at(batch, mail.sender_ranks[edge], mail.sender_places[edge], replicate)
            step = 0 if letter[0] == 1 else length
            for w in range(length):
                row = table + w * shop.stride
                for i in range(migrants):
                    row[berths[i]] = letter[1 + w + i * step]
            berths += migrants
