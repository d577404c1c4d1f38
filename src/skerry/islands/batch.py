"""The structs through which the kernels see a batch: some replicates of the demes that one rank hosts."""

from skerry.ga.state import Breeder, DemeState, Workshop, as_deme
from skerry.jit.compiler import inline
from skerry.jit.machine import prefetch, viewed_as
from skerry.jit.streams import word
from skerry.jit.structs import Bytes, Counts, Ints, Reals, Struct, Word, Words, field_names

STOP_REASONS = ("running", "epochs", "converged", "target", "evaluations", "stagnation", "function")
RUNNING, EPOCHS, CONVERGED, TARGET, EVALUATIONS, STAGNATION, FUNCTION = range(len(STOP_REASONS))
_FETCHED_WORDS = 256


class Ledger(Struct):
    """What is known of a replicate as a whole. Every rank of its crew keeps the same copy."""

    stop_reason: int
    epochs_run: int
    migrating: bool
    restarting: bool
    evaluations: int
    best: float
    epochs_without_gain: int
    best_since_restart: float
    epochs_stuck: int


class Tally(Struct):
    """A replicate's epoch, summed over its demes."""

    evaluations: int
    at_target: int
    unconverged: int
    discord: Word
    """A weighted sum of hashes, which is zero if demes that exchange migrants all hold the same genome."""


LEDGER_WORDS, TALLY_WORDS = len(field_names(Ledger)), len(field_names(Tally))
_as_ledger, _as_tally = viewed_as(Ledger), viewed_as(Tally)


class Log(Struct):
    """A window of epochs, with the names and shapes of the results file, for the hosted demes."""

    window: int
    correct: Bytes
    best_fitness: Reals
    mean_fitness: Reals
    generations: Ints
    evaluations: Counts
    converged: Bytes
    best_genome: Bytes
    population: Bytes
    individuals: int
    emigrants: Bytes
    migrated: Bytes
    restarted: Bytes
    edge_used: Bytes


class Mail(Struct):
    """Emigrants on their way. A letter is a count and then that many rows of genome and score.

    One row stands for as many clones as there are migrants. The letters of each rank lie together, by deme and then by
    replicate, exactly as they arrived; rank 0 in this numbering is the own one.
    """

    letters: Words
    starts: Counts
    """Where each rank's letters begin."""
    pitches: Counts
    """The words that each rank's letters take, which is few when all its demes send clones."""
    sends: Bytes
    """Whether a hosted deme has any edge to send along."""
    first_edge: Counts
    """For each hosted deme, where its incoming edges begin in the next three."""
    edge_numbers: Counts
    sender_ranks: Counts
    sender_places: Counts


class Batch(Struct):
    shop: Workshop
    breeders: list[Breeder]
    log: Log
    mail: Mail

    root_key: Word
    first_replicate: int
    replicates: int
    first_deme: int
    demes: int
    states: Words
    state_length: int
    ledgers: Words
    tallies: Words
    peaks: Reals
    """For each replicate, the best score ever and the best since the last restart."""
    discord_weights: Words
    cursor: int
    """The demes before this one, counted over all replicates, are known to be done."""

    epoch: int
    """The one under way. Epoch 0 makes and scores the first populations."""
    row: int
    """Its place in the log's window."""
    last_epoch: int
    budget: int
    stagnation: int
    restart: int
    can_settle: bool

    migrants: int
    immigration: int
    random_schedule: bool
    migration_chance: int
    edges: int
    edge_chances: Counts
    live_edges: Bytes
    """For each replicate and edge, if edges are used at random."""


@inline
def deme_at(batch: Batch, replicate: int, deme: int) -> DemeState:
    """Demes are visited in order, and a small one is done before the processor would think of fetching the next."""
    words, length = batch.states + (replicate * batch.demes + deme) * batch.state_length, batch.state_length
    for i in range(length, length + min(length, _FETCHED_WORDS), 8):
        prefetch(words + i)
    state: DemeState = as_deme(words)
    return state


@inline
def ledger_at(batch: Batch, replicate: int) -> Ledger:
    ledger: Ledger = _as_ledger(batch.ledgers + replicate * LEDGER_WORDS)
    return ledger


@inline
def tally_at(batch: Batch, replicate: int) -> Tally:
    tally: Tally = _as_tally(batch.tallies + replicate * TALLY_WORDS)
    return tally


@inline
def epoch_key(batch: Batch, replicate: int, agent: int) -> Word:
    """The key of an agent's streams in this epoch. Agent 0 is the master, and deme d is agent d + 1."""
    return word(word(word(batch.root_key, batch.first_replicate + replicate), agent), batch.epoch)


@inline
def deme_key(batch: Batch, replicate: int, deme: int) -> Word:
    return epoch_key(batch, replicate, batch.first_deme + deme + 1)
