"""The calls of a user's function that a rank knows of: its own, those of other ranks, and those of an earlier run.

Each is a row, which begins with its `CALL_FIELDS`. Rows are never removed, and what a deme may use of them follows from
those fields alone, so it makes no difference when they came. A deme that repeats the very call of a row, as after a
kill, counts it without making it. If the function is deterministic, the deme also gets for nothing any genome that it
has evaluated before, or that another deme had by the last exchange.
"""

import numpy as np
from numpy.typing import NDArray

from skerry.demes.state import DemeState, copy_strided
from skerry.experiment.history import CALL_FIELDS, Rows, row_words
from skerry.experiment.point import Point
from skerry.jit.compiler import inline, kernel, routine
from skerry.jit.machine import address_of, as_reals, as_words, present, signed
from skerry.jit.memory import zeros
from skerry.jit.streams import hash_words, word
from skerry.jit.structs import Counts, Indices, Reals, Struct, Words

REPLICATE, DEME, EPOCH, GENERATION, ORDER = range(len(CALL_FIELDS))
GENOME = len(CALL_FIELDS)
TABLE_ORDER = 1 << 62
"""The order of a table's first column. The trials of a local search come before it."""
_FIRST_CAPACITY = 1024


class History(Struct):
    genome_words: int
    row_words: int
    limit: int
    """A replicate keeps its calls until the end of the epoch in which it has made so many."""
    is_deterministic: bool
    delay: int

    rows: Words
    count: int
    capacity: int
    wanted: int
    """The free rows that a kernel has paused for."""
    slots: Indices
    """A hash table of row numbers, counted from 1. It is absent while no row could be of use."""
    slot_mask: int

    # The batch, as `Batch` has it.
    deme_states: Words
    state_words: int
    demes: int
    first_deme: int
    first_replicate: int
    spent: Counts
    """The evaluations of each replicate's earlier epochs, a `spent_step` apart."""
    spent_step: int

    call: Words
    """The `CALL_FIELDS` of the call in hand."""
    is_kept: bool


@inline
def _row(history: History, index: int) -> Words:
    return history.rows + index * history.row_words


@inline
def values_in(history: History, index: int) -> Reals:
    """A pointer to what the function gave, in the row of a `history` with this `index`."""
    return as_reals(_row(history, index) + (GENOME + history.genome_words))


@inline
def turn_to(history: History, deme: DemeState, progress: int) -> bool:
    """Make the generation of a `deme` the one in hand, and give whether the `history` is in use for it.

    `progress` is about the calls of the epoch so far, since one epoch could make any number.
    """
    if not present(history):
        return False
    index = signed(address_of(as_words(deme)) - address_of(history.deme_states)) // (8 * history.state_words)
    replicate, place = divmod(index, history.demes)
    history.call[REPLICATE] = history.first_replicate + replicate
    history.call[DEME] = history.first_deme + place
    history.call[GENERATION] = deme.generation
    history.is_kept = max(progress, history.spent[replicate * history.spent_step]) < history.limit
    return history.is_kept != 0


@inline
def lacks_room(history: History, rows: int) -> bool:
    """Whether the kernel has to return, so that Python can make room in a `history` for so many `rows`."""
    if history.count + rows <= history.capacity:
        return False
    history.wanted = rows
    return True


@inline
def _first_slot(history: History, call: Words, genome: Words, step: int) -> int:
    if history.is_deterministic:
        digest = word(hash_words(genome, step, history.genome_words), signed(call[REPLICATE]))
    else:  # One genome may be called for very often.
        digest = hash_words(call, 1, GENOME)
    return int(signed(digest) & history.slot_mask)


@inline
def _enter(history: History, index: int) -> None:
    row = _row(history, index)
    slot = _first_slot(history, row, row + GENOME, 1)
    while history.slots[slot]:
        slot = (slot + 1) & history.slot_mask
    history.slots[slot] = index + 1


def _enter_from(history: History, start: int) -> None:
    for index in range(start, history.count):
        _enter(history, index)


@routine
def add_call(history: History, order: int, genome: Words, step: int, values: Reals) -> None:
    """Add a row for a call in the generation in hand.

    Args:
        history: It has room.
        order: Of the call, within its generation.
        genome: Its first word.
        step: The distance between its words.
        values: What the function gave.
    """
    row = _row(history, history.count)
    history.call[ORDER] = order
    copy_strided(history.call, 1, row, 1, GENOME)
    copy_strided(genome, step, row + GENOME, 1, history.genome_words)
    start = GENOME + history.genome_words
    copy_strided(as_words(values), 1, row + start, 1, history.row_words - start)
    if present(history.slots):
        _enter(history, history.count)
    history.count += 1


@inline
def _first_difference(history: History, row: Words) -> int:
    field = 0
    while field < GENOME and row[field] == history.call[field]:
        field += 1
    return field


@inline
def is_repeat(history: History, index: int) -> bool:
    """Whether the row of a `history` with this `index` is the very call that was last looked for."""
    return _first_difference(history, _row(history, index)) == GENOME


@routine
def find_call(history: History, order: int, genome: Words, step: int) -> int:
    """The index of a row that answers a call in the generation in hand, or -1.

    Args:
        history: Where to look.
        order: Of the call, within its generation.
        genome: Its first word.
        step: The distance between its words.
    """
    if not present(history.slots):
        return -1
    call = history.call
    call[ORDER] = order
    found = -1
    slot = _first_slot(history, call, genome, step)
    while history.slots[slot]:
        index = history.slots[slot] - 1
        row = _row(history, index)
        slot = (slot + 1) & history.slot_mask
        w = 0
        while w < history.genome_words and row[GENOME + w] == genome[w * step]:
            w += 1
        if w < history.genome_words:
            continue
        field = _first_difference(history, row)
        if field == GENOME:
            return int(index)
        is_exchanged = field == DEME and signed(row[EPOCH]) + history.delay < signed(call[EPOCH])
        if history.is_deterministic and (is_exchanged or (field > DEME and row[field] < call[field])):
            found = index
    return found


class CallHistory:
    """Python's side of the history of a `point` whose genomes have so many `genome_words`. It owns the memory."""

    def __init__(self, point: Point, genome_words: int) -> None:
        self.struct = History(
            genome_words=genome_words,
            row_words=row_words(point.problem),
            limit=point.history_calls,
            is_deterministic=point.settings["problem.deterministic"],
            delay=point.migration.delay,
            call=zeros(GENOME, np.uint64),
        )
        self._expected = min(point.history_calls, point.budget or 0)
        self._taken = 0
        """The rows before this one have been given out, or came from elsewhere."""

    def start(self, first_replicate: int, known: Rows | None) -> None:
        """Begin a batch at its `first_replicate`, with the rows that are `known` from an earlier run."""
        self.struct.first_replicate = first_replicate
        self.struct.count = self.struct.wanted = self._taken = 0
        self._is_indexed = self.struct.is_deterministic or known is not None
        # Rows cost nothing until they are written, but all of an index is soon in use.
        self._resize(_FIRST_CAPACITY + (0 if self._is_indexed else self._expected))
        if known is not None:
            self.add(known)

    def _resize(self, capacity: int) -> None:
        history = self.struct
        rows = zeros((capacity, history.row_words), np.uint64)
        if history.count:
            rows[: history.count] = history.rows[: history.count]
        history.rows = rows
        history.capacity = capacity
        history.slot_mask = (1 << (2 * capacity - 1).bit_length()) - 1
        history.slots = zeros(history.slot_mask + 1, np.uint32) if self._is_indexed else None
        self._index_from(0)

    def _index_from(self, start: int) -> None:
        if self._is_indexed and start < self.struct.count:
            kernel(_enter_from)(self.struct, start)

    def reserve(self, rows: int) -> None:
        """Make room for so many more `rows`."""
        if (needed := self.struct.count + rows) > self.struct.capacity:
            self._resize(2 * needed)

    def grow(self) -> bool:
        """Make the room that a kernel has paused for, and give whether one had."""
        if not (wanted := self.struct.wanted):
            return False
        self.reserve(wanted)
        self.struct.wanted = 0
        return True

    def add(self, rows: Rows) -> None:
        """Add some `rows` from elsewhere. This rank's own must have been taken."""
        self.reserve(len(rows))
        history = self.struct
        start = history.count
        self._taken = history.count = start + len(rows)
        history.rows[start : history.count] = rows
        self._index_from(start)

    def take(self) -> Rows:
        """The calls that this rank has made since it was last asked."""
        history = self.struct
        rows: Rows = history.rows[self._taken : history.count].copy()
        if not self._is_indexed:
            history.count = 0
        self._taken = history.count
        return rows

    def blank_rows(self, genomes: NDArray[np.uint64], places: NDArray[np.uint32]) -> Rows | None:
        """Rows with no values yet for a table of `genomes`, from these `places` of the generation in hand, if kept."""
        history = self.struct
        if not history.is_kept:
            return None
        rows = np.zeros((len(places), history.row_words), np.uint64)
        rows[:, :GENOME] = history.call
        rows[:, ORDER] = places + np.uint64(TABLE_ORDER)
        rows[:, GENOME : GENOME + history.genome_words] = genomes.T
        return rows
