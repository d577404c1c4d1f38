"""Learning a linkage tree from some genomes, by average-linkage clustering (UPGMA) of their bits.

The distance between two bits is 1 - I(a; b) / H(a, b). Bits that always agree, or always disagree, are at distance 0.
They make one leaf, which spares both the evaluations of their subsets and their rows in the matrix of distances.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.jit.compiler import inline, routine
from skerry.jit.lanes import popcount
from skerry.jit.machine import clock, lowest_bit, signed
from skerry.jit.memory import PADDING, words_for, zeros
from skerry.jit.streams import hash_words, shuffle
from skerry.jit.structs import Counts, Indices, Struct, UnsignedShorts, Word, Words

_NEVER = 0xFFFF
"""Further than any distance: those from 0 to 1 are held as the integers below this."""
_LOG_DIGITS = 24
UNFINISHED = -1
_PAIRS_BETWEEN_CLOCKS = 1 << 20
"""They take some milliseconds. A tree of under 700 leaves is never interrupted, and a larger one always advances."""


class Clustering(Struct):
    """Scratch space, which demes share. A node has the number of its first leaf.

    It keeps an unfinished tree until another is begun. No result depends on that, since a lost tree is begun again.
    """

    bits: int
    key: Word
    """That of the unfinished tree."""
    steps: int
    """How far it has got, or 0 if there is none. A step measures the distances from a leaf, or merges two nodes."""
    leaves: int
    chain_length: int
    n_log_n: Counts
    columns: Words
    """For each bit, the set of genomes in which it differs from the first genome."""
    shuffled: Indices
    slots: Indices
    """A hash table of the leaves, and later the counts of a counting sort."""
    first_bits: Indices
    last_bits: Indices
    next_bits: Indices
    """The bits of a node are a linked list. A merge joins two lists, so each subset is a run of the root's."""
    sizes: Indices
    ones: Indices
    chain: Indices
    merged: UnsignedShorts
    """_NEVER for a node that is now part of another, and otherwise 0."""
    distances: UnsignedShorts
    found: Indices
    """The first bit and the size of each subset."""


def n_log_n(most: int) -> NDArray[np.int64]:
    """n log2(n) in fixed point, for n from 0 to `most`. Repeated squaring gives the same digits on any machine."""
    n = np.arange(most + 1, dtype=np.int64)
    logarithm = np.frexp(n.clip(1))[1].astype(np.int64) - 1
    mantissa = n << (30 - logarithm)
    for _ in range(_LOG_DIGITS):
        mantissa = mantissa * mantissa >> 30
        digit = mantissa >> 31
        mantissa >>= digit
        logarithm = 2 * logarithm + digit
    return np.asarray(n * logarithm)


def _arrays(bits: int, genomes: int) -> dict[str, tuple[int, Any]]:
    lists = ("shuffled", "first_bits", "last_bits", "next_bits", "sizes", "ones", "chain")
    return dict.fromkeys(lists, (bits + PADDING, np.uint32)) | {
        "columns": (bits * words_for(genomes), np.uint64),
        "slots": (2 * bits + PADDING, np.uint32),
        "merged": (bits, np.uint16),
        "distances": (bits * bits, np.uint16),
        "found": (4 * bits, np.uint32),
    }


def clustering_bytes(bits: int, genomes: int) -> int:
    """The memory of `clustering` for so many `bits` and `genomes`."""
    return sum(length * np.dtype(dtype).itemsize for length, dtype in _arrays(bits, genomes).values())


def clustering(bits: int, genomes: int) -> Clustering:
    """The scratch space for trees over so many `bits`, from at most so many `genomes`."""
    arrays = {name: zeros(length, dtype) for name, (length, dtype) in _arrays(bits, genomes).items()}
    return Clustering(bits=bits, n_log_n=n_log_n(genomes), **arrays)


@inline
def _transpose(work: Clustering, genomes: Words, count: int) -> None:
    columns = work.columns
    length = (count + 63) >> 6
    words = (work.bits + 63) >> 6
    for i in range(work.bits * length):
        columns[i] = 0
    for i in range(1, count):
        member = np.uint64(1) << np.uint64(i & 63)
        for w in range(words):
            differing = genomes[i * words + w] ^ genomes[w]
            while differing:
                columns[(64 * w + lowest_bit(differing)) * length + (i >> 6)] |= member
                differing &= differing - np.uint64(1)


@inline
def _in_both(first: Words, second: Words, length: int) -> int:
    both = 0
    for w in range(length):
        both += popcount(first[w] & second[w])
    return both


@inline
def _find_leaves(work: Clustering, length: int, key: Word) -> int:
    """Gather the bits whose columns are equal, and count the leaves. Their random order later decides all ties."""
    slots = work.slots
    slot_count = 2 * work.bits
    shuffle(key, 0, slots, work.shuffled, work.bits)
    for slot in range(slot_count):
        slots[slot] = 0
    leaves = 0
    for i in range(work.bits):
        bit = work.shuffled[i]
        column = work.columns + bit * length
        ones = _in_both(column, column, length)
        slot = signed(hash_words(column, 1, length) >> np.uint64(1)) % slot_count
        while slots[slot]:
            leaf = slots[slot] - 1
            if work.ones[leaf] == ones == _in_both(column, work.columns + work.first_bits[leaf] * length, length):
                work.next_bits[work.last_bits[leaf]] = bit
                work.last_bits[leaf] = bit
                work.sizes[leaf] += 1
                break
            slot = (slot + 1) % slot_count
        else:
            work.first_bits[leaves] = work.last_bits[leaves] = bit
            work.sizes[leaves] = 1
            work.ones[leaves] = ones
            leaves += 1
            slots[slot] = leaves
    return leaves


@inline
def _measure(work: Clustering, a: int, count: int) -> None:
    """Fill in the distances from a leaf to the earlier ones. Entropies are scaled by `count`, which cancels."""
    f = work.n_log_n
    leaves = work.leaves
    distances = work.distances
    length = (count + 63) >> 6
    column = work.columns + work.first_bits[a] * length
    in_a = np.int64(work.ones[a])
    entropy_a = f[count] - f[in_a] - f[count - in_a]
    distances[a * leaves + a] = _NEVER
    for b in range(a):
        in_b = np.int64(work.ones[b])
        both = _in_both(column, work.columns + work.first_bits[b] * length, length)
        joint = f[count] - f[both] - f[in_a - both] - f[in_b - both] - f[count - in_a - in_b + both]
        mutual = entropy_a + f[count] - f[in_b] - f[count - in_b] - joint
        distance = int((joint - max(mutual, 0)) / joint * (_NEVER - 1))
        distances[a * leaves + b] = distances[b * leaves + a] = distance


@inline
def _nearest(work: Clustering, leaves: int, node: int) -> int:
    row = work.distances + node * leaves
    merged = work.merged
    least = np.uint16(_NEVER)
    for other in range(leaves):
        least = min(least, np.uint16(row[other] | merged[other]))
    other = 0
    while row[other] | merged[other] != least:
        other += 1
    return other


@inline
def _merge(work: Clustering, leaves: int, kept: int, gone: int) -> None:
    distances = work.distances
    size = work.sizes[kept] + work.sizes[gone]
    share = work.sizes[gone] / size
    work.merged[gone] = _NEVER
    for other in range(leaves):
        if work.merged[other] == 0 and other != kept:
            old = np.int64(distances[kept * leaves + other])
            mean = old + int(share * (distances[gone * leaves + other] - old))
            distances[kept * leaves + other] = distances[other * leaves + kept] = mean
    work.next_bits[work.last_bits[kept]] = work.first_bits[gone]
    work.last_bits[kept] = work.last_bits[gone]
    work.sizes[kept] = size


@inline
def _note_subset(work: Clustering, number: int, node: int) -> None:
    work.found[2 * number] = work.first_bits[node]
    work.found[2 * number + 1] = work.sizes[node]


@inline
def _merge_next(work: Clustering) -> int:
    """Merge two nodes, and give the one that is kept. In the end that is node 0.

    Following a chain of nearest neighbours until two are mutual takes O(n^2) for all the merges together.
    """
    leaves = work.leaves
    chain = work.chain
    length = work.chain_length
    if length == 0:
        chain[0] = 0
        length = 1
    while True:
        last = int(np.int64(chain[length - 1]))
        nearest = _nearest(work, leaves, last)
        row = work.distances + last * leaves
        if length > 1 and row[chain[length - 2]] == row[nearest]:
            break
        chain[length] = nearest
        length += 1
    work.chain_length = length - 2
    partner = int(np.int64(chain[length - 2]))
    _merge(work, leaves, min(last, partner), max(last, partner))
    return min(last, partner)


@inline
def _begin_tree(work: Clustering, genomes: Words, count: int, key: Word) -> None:
    _transpose(work, genomes, count)
    work.leaves = _find_leaves(work, (count + 63) >> 6, key)
    work.key = key
    work.steps = work.chain_length = 0
    for leaf in range(work.leaves):
        work.merged[leaf] = 0


@inline
def _write_tree(work: Clustering, count: int, order: Indices, subsets: Indices) -> None:
    places = work.shuffled
    bit = work.first_bits[0]
    for place in range(work.bits):
        order[place] = bit
        places[bit] = place
        bit = work.next_bits[bit]
    starts = work.slots
    for size in range(work.bits + 1):
        starts[size] = 0
    for number in range(count):
        starts[work.found[2 * number + 1] + 1] += 1
    for size in range(work.bits):
        starts[size + 1] += starts[size]
    for number in range(count):
        size = work.found[2 * number + 1]
        subsets[2 * starts[size]] = places[work.found[2 * number]]
        subsets[2 * starts[size] + 1] = size
        starts[size] += 1


@routine
def learn_tree(
    work: Clustering, genomes: Words, count: int, key: Word, order: Indices, subsets: Indices, deadline: float
) -> int:
    """Learn a linkage tree, and give the number of its subsets. The root, which has all bits, is not among them.

    It gives UNFINISHED if the deadline passes. The same call then goes on with the tree.

    Args:
        work: Scratch space.
        genomes: They lie one after the other.
        count: How many there are, at least 1.
        key: Of the stream that decides ties. No other tree has it.
        order: It gets all the bits, in an order in which each subset is a run.
        subsets: It gets the start and the length of each run, the shortest first.
        deadline: By `clock`.
    """
    if work.steps == 0 or work.key != key:
        _begin_tree(work, genomes, count, key)
    leaves = work.leaves
    pairs = 0
    for step in range(work.steps, 2 * leaves - 1):
        if pairs > _PAIRS_BETWEEN_CLOCKS:
            pairs = 0
            if clock() > deadline:
                work.steps = step
                return UNFINISHED
        pairs += leaves
        if step < leaves:
            _measure(work, step, count)
            _note_subset(work, step, step)
        else:
            _note_subset(work, step, _merge_next(work))
    work.steps = 0
    _write_tree(work, 2 * leaves - 2, order, subsets)
    return 2 * leaves - 2
