"""The memory that a deme's kernels work on.

All of a deme's state is one run of words, so that saving it is a copy: a `DemeState`, the best genome ever evaluated,
the population, and the memo of a deterministic function. The population is a table (see `jit.packing`) with one more
row, of scores. A score is a fitness with its sign chosen so that more is better; NaN marks one not yet known.
"""

from skerry.jit.compiler import inline
from skerry.jit.lanes import LANES, inside, load, splat, store, top_bits
from skerry.jit.machine import as_reals, as_words, clock, viewed_as
from skerry.jit.streams import word
from skerry.jit.structs import Bytes, Counts, Indices, Reals, Struct, Word, Words, field_names

# Where a deme stands in its epoch.
SCORED, UNSCORED, DONE = range(3)
# The purposes of random streams.
SEEDING, SELECTION, MATING, CROSSING, CROSSOVER, MUTATION, WALKING, NOISE, EMIGRATION, IMMIGRATION = range(10)
_PURPOSES = 16
UNTIL_CONVERGED = -1
_WORK_BETWEEN_CLOCKS = 4096


class DemeState(Struct):
    stage: int
    key: Word
    """Of this replicate, deme and epoch."""
    generation: int
    quota: int
    """The generations due in this epoch, or UNTIL_CONVERGED."""
    pool: int
    """The deme's size, plus any immigrants who wait for a common selection."""
    evaluations: int
    best_ever: float
    best_since_restart: float
    converged: bool
    """At the end of the last epoch."""
    walk_block: int
    walk_steps: int
    walk_copies: int
    memo_side: int
    memo_count: int


HEADER = len(field_names(DemeState))
as_deme = viewed_as(DemeState)


class Breeder(Struct):
    """One deme's size and operators. An operator is the address of its kernel, and a chance is out of `CERTAIN`."""

    size: int
    quota: int
    max_generations: int
    elites: int
    select: int
    tournament_size: int
    both_children: bool
    mates_in_pool: bool
    cross: int
    cuts: int
    crossover_chance: int
    mutate: int
    mutation_chance: int
    fewest_toggles: int
    toggle_chances: Counts
    """The cumulative chances of `fewest_toggles` and more."""
    toggle_choices: int
    one_chance: int
    genotype_chances: Counts
    starters: Words
    """A table of the genomes that the deme starts with."""
    starter_count: int
    emigrants: int


class Workshop(Struct):
    """What all the demes on a rank share: the problem, the shape of a deme's state, and scratch space."""

    bits: int
    words: int
    stride: int
    table_offset: int
    sign: float
    goal: float
    """The score that counts as reaching the target. It is NaN if there is none."""
    noisy: bool
    """Whether equal genomes may have different scores."""
    evaluate: int
    """The problem's kernel, or 0 if only Python can call it."""
    data: Words
    score: int
    """For a user's function, the kernel that finds out what to ask of it."""
    remember: int
    """For a deterministic function, the kernel that keeps the memo."""

    # For a problem with blocks.
    walk: int
    walk_chance: int
    blocks: int
    order: int
    block_masks: Words
    optimum: Words

    choose: int
    """The kernel `ranking.choose`, which is large and has several callers."""
    lane_lists: Indices

    # Scratch space, which holds nothing from one generation to the next. `spare` is a second population table.
    spare: Words
    parents: Indices
    draws: Indices
    draw_room: int
    chosen: Indices
    tied: Indices
    scratch: Words

    # For a user's function: see `memo` and `inquiry`.
    memo_offset: int
    memo_slots: int
    claimed: Bytes
    needs_positive: bool
    limit: int
    """The most genomes to ask for at once."""
    asked: int
    askers: Indices
    asked_slots: Indices
    questions: Words
    noise_keys: Words
    answers: Reals
    fault: int
    """The first answer that cannot be used, or -1."""

    deadline: float
    credit: int
    """The work that may be done before the next look at the clock."""


@inline
def stream(deme: DemeState, purpose: int) -> Word:
    return word(deme.key, deme.generation * _PURPOSES + purpose)


@inline
def best_genome(deme: DemeState) -> Words:
    return as_words(deme) + HEADER


@inline
def population(shop: Workshop, deme: DemeState) -> Words:
    return as_words(deme) + shop.table_offset


@inline
def scores(shop: Workshop, table: Words) -> Reals:
    return as_reals(table + shop.words * shop.stride)


@inline
def copy_strided(source: Words, source_step: int, target: Words, target_step: int, count: int) -> None:
    """Copy one individual: out of a table, into one, or between two."""
    for w in range(count):
        target[w * target_step] = source[w * source_step]


@inline
def copy_table(shop: Workshop, source: Words, target: Words, count: int) -> None:
    stride = shop.stride
    for w in range(shop.words + 1):
        for i in range(w * stride, w * stride + count, LANES):
            store(target, i, load(source, i))


@inline
def identical(shop: Workshop, table: Words, count: int) -> bool:
    for w in range(shop.words):
        row, differences = table + w * shop.stride, splat(0)
        for i in range(0, count, LANES):
            differences |= (load(row, i) ^ row[0]) & inside(i, count)
        if top_bits(differences == 0) != (1 << LANES) - 1:
            return False
    return True


@inline
def out_of_time(shop: Workshop, work: int) -> bool:
    """Account for some work, and now and then look at the clock."""
    shop.credit -= work
    if shop.credit > 0:
        return False
    shop.credit = _WORK_BETWEEN_CLOCKS
    return bool(clock() > shop.deadline)
