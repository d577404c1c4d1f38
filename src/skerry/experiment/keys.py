"""Every setting: its key, what it takes and what it means. The manual's reference is made from this table."""

import re
from collections.abc import Mapping
from typing import Any, get_args

from skerry.errors import SettingError
from skerry.experiment import genetic, initial, point
from skerry.experiment.algorithms import ALGORITHM_SETTINGS
from skerry.experiment.operators import CROSSOVERS, MUTATIONS
from skerry.experiment.presets import PRESETS
from skerry.experiment.problem_keys import PROBLEM_KEYS
from skerry.experiment.topology import MOST_DEMES, TOPOLOGIES
from skerry.experiment.values import (
    FLAG,
    FUNCTION,
    PATH,
    PER_LENGTH,
    PROBABILITY,
    Key,
    Kind,
    choice,
    integer,
    list_of,
    name_in,
    plain,
    suggestion,
)

_SIZE = 100_000_000
_MANY = 1_000_000_000
_DEME = integer(0, MOST_DEMES).annotation
_PAIRS = Kind(list[tuple[_DEME, _DEME]], "a list of [from, to] pairs of demes, counted from 0")  # type: ignore[valid-type]

KEYS: dict[str, Key] = {
    "preset": Key(choice(*PRESETS), "The [defaults](#presets)."),
    "seed": Key(integer(0, 2**63 - 1), "The root of all random numbers. If it is missing, one is drawn and recorded."),
    "replicates": Key(integer(1, _MANY), "Independent runs of each point."),
    "epochs": Key(integer(1, _MANY), "The most epochs that a replicate runs."),
    **PROBLEM_KEYS,
    "demes.count": Key(
        integer(1, MOST_DEMES), "The number of demes. If it is missing, a list or the edges may imply it."
    ),
    "demes.size": Key(integer(1, _SIZE), "Individuals in a deme.", True),
    "demes.initial": Key(Kind(Any, initial.EXPECTED), "The first population.", True),
    "demes.paired": Key(
        FLAG, "Whether a replicate starts from the same populations at every point of a sweep, for paired tests."
    ),
    "ga.kind": Key(name_in(ALGORITHM_SETTINGS), "The algorithm. `walk` is the gambler's ruin of the theory.", True),
    "ga.selection": Key(choice(*get_args(genetic.Selection)), "`tournament` is without replacement.", True),
    "ga.tournament_size": Key(integer(1, 100_000), "Contestants in a tournament, for parents or for emigrants.", True),
    "ga.crossover": Key(choice(*CROSSOVERS) | FUNCTION, "How two parents are recombined.", True),
    "ga.crossover_rate": Key(PROBABILITY, "The probability that a pair of parents is crossed.", True),
    "ga.mutation": Key(choice(*MUTATIONS) | FUNCTION, "How a child is changed.", True),
    "ga.mutation_rate": Key(
        PROBABILITY | PER_LENGTH,
        "The probability that a gene mutates or, in a permutation, starts a move. "
        "For [your own](operators.md), that a child is given to it: 1 by default. A multiple of 1/L stops at 0.5.",
        True,
    ),
    "ga.repair": Key(choice("none") | FUNCTION, "Your [repair](operators.md), applied before each evaluation."),
    "ga.local_search": Key(choice("none") | FUNCTION, "What [improves](operators.md) every new individual."),
    "ga.elites": Key(integer(0, _SIZE), "The best individuals, kept unchanged in each generation.", True),
    "ga.succession": Key(
        choice(*get_args(genetic.Succession)),
        "`pairs` keeps both children of each pair; `vose` keeps one; `standard` does so from a drawn pool.",
        True,
    ),
    "ga.survivors": Key(
        choice(*get_args(genetic.Survivors)),
        "`generational`: children take their parents' place. `plus`: the best of both survive.",
        True,
    ),
    "ga.offspring": Key(integer(0, _SIZE), "With `plus`: the children in a generation; 0 for the deme's size.", True),
    "ga.level_size": Key(integer(2, 100_000), "For `gomea`: the most genomes in a level of the pyramid.", True),
    "ga.sweeps": Key(integer(8, _MANY), "The longest [anneal](anneal.md#settings): 32 per bit, to 50,000.", True),
    "ga.generations": Key(integer(1, _MANY) | choice("converge"), "Generations in an epoch.", True),
    "ga.max_generations": Key(integer(1, _MANY), "Where a deme that will not converge stops.", True),
    "ga.restart": Key(integer(0, _MANY), "Epochs without improvement after which all demes start afresh; 0 for never."),
    "migration.topology": Key(choice(*TOPOLOGIES), "The graph of the demes. From Python, also a networkx graph."),
    "migration.edges": Key(
        _PAIRS | PATH, "In place of a topology: directed edges, or an edge-list file, relative to the experiment file."
    ),
    "migration.migrants": Key(integer(0, _SIZE), "Individuals sent along each edge."),
    "migration.rate": Key(
        PROBABILITY | choice("max"),
        "In place of migrants: a fraction of the deme, to the nearest integer, halves up. "
        "`max` is the least size // (in-degree + 1) of any receiver.",
    ),
    "migration.emigrants": Key(
        choice(*get_args(point.Emigrants)),
        "The fittest, clones of the fittest one, or independent draws: uniform, or by that kind of selection.",
        True,
    ),
    "migration.immigration": Key(
        choice(*get_args(point.Immigration)),
        "Immigrants replace residents, join them for one selection, or each replace the worst if strictly better.",
    ),
    "migration.schedule": Key(
        choice(*get_args(point.MigrationSchedule)),
        "`every-epoch` starts each epoch but the first with a migration. Under `random` an epoch is either a "
        "migration and one generation, or local generations.",
    ),
    "migration.probability": Key(
        PROBABILITY, "Under the random schedule, the probability that an epoch is a migration."
    ),
    "migration.edge_probability": Key(
        PROBABILITY | list_of(PROBABILITY, "a list with one for each edge"),
        "The probability that an edge is used in a migration.",
    ),
    "migration.delay": Key(
        integer(0, 1000), "The epochs by which migrants and stopping rules are [delayed](delay.md)."
    ),
    "stop.evaluations": Key(
        integer(0, 10**18),
        "A budget for each replicate; 0 for none. It caps the calls of your function. "
        "With a built-in problem it is judged at the end of an epoch.",
    ),
    "stop.stagnation": Key(integer(0, _MANY), "Epochs without improvement after which a replicate stops; 0 for never."),
    "theory.p": Key(PROBABILITY, "The probability of a correct decision between two blocks, in place of equation 1."),
    "theory.supply": Key(
        choice("mean", "binomial"), "Correct copies in a first population: `mean` for the GA, `binomial` for the walk."
    ),
    "theory.model": Key(choice("auto", "section-iv", "printed"), "The system's own chain, or one as its paper has it."),
    "record.populations": Key(
        FLAG, "Store every genome after each epoch. It is on where the population chain applies."
    ),
    "record.improvements": Key(
        FLAG, "Store each improvement of the best so far. It is on, except in a large sample of brief runs."
    ),
    "record.generations": Key(FLAG, "Store the fitness and the diversity of every generation."),
    "record.history": Key(
        integer(0, _MANY) | FLAG,
        "The calls of your function that each replicate [keeps](slow-functions.md#the-history); true for a million.",
    ),
    "record.emigrants": Key(
        FLAG, "Store the genomes that each deme sends. It is on where the population chain applies."
    ),
}

EXCLUSIVE = (("migration.migrants", "migration.rate"), ("migration.topology", "migration.edges"))


def unknown_key(key: str, value: Any) -> SettingError:
    """The error for a `key` that is no setting, quoting its `value` and suggesting what was meant."""
    if members := [known for known in KEYS if known.startswith(f"{key}.")]:
        return SettingError(key, value, f"that is a section. Its settings are {', '.join(members)}.")
    if re.fullmatch(r"(\w+\.)?(migration_)?(interval|period|frequency)", key):
        complaint = "no such setting. The migration interval is ga.generations, the generations in an epoch."
        return SettingError(key, value, complaint)
    last = key.rpartition(".")[2]
    # The commonest slip is the right name in the wrong section, which a search by spelling would miss.
    namesakes = [known for known in KEYS if known.rpartition(".")[2] == last]
    hint = suggestion(key, namesakes) or (f" Did you mean {namesakes[0]}?" if namesakes else suggestion(key, KEYS))
    return SettingError(key, value, "no such setting." + (hint or " `skerry init` writes a file that shows them."))


def _hint(key: str, text: str) -> str:
    if key == "migration.migrants" and "%" in text:
        return " A share of the deme is migration.rate."
    if text.strip().lower() in ("none", "null", "nil", "unset", "default"):
        return f" To remove the key, give it no value: --set {key}="
    if "," in text:
        return " Numbers take a decimal point and no commas, a list takes [brackets], and each setting its own --set."
    return suggestion(text.lower(), KEYS[key].kind.words)


def checked(key: str, value: Any) -> Any:
    """Convert a `value` to what the setting `key` takes, or raise an error that says what it takes."""
    if key not in KEYS:
        raise unknown_key(key, value)
    kind = KEYS[key].kind
    if kind.annotation is Any:
        return value
    value = plain(value)
    if isinstance(value, Mapping):
        value = {name: plain(item) for name, item in value.items()}
    if key == "migration.edges" and isinstance(value, str) and value.lstrip().startswith(("[", "(")):
        kind = _PAIRS  # A mistyped list is no file's name.
    validate = kind.adapter.validate_python
    try:
        if KEYS[key].per_deme and isinstance(value, list):
            return [validate(item) for item in value]
        return validate(value)
    except ValueError:
        hint = _hint(key, value) if isinstance(value, str) else ""
        listed = "; or a list with one for each deme" if KEYS[key].per_deme and isinstance(value, list) else ""
        raise SettingError(key, value, f"expected {kind.expected}{listed}.{hint}") from None


def layered(lower: Mapping[str, Any], upper: Mapping[str, Any]) -> dict[str, Any]:
    """`lower` with `upper` on top. Setting one of an exclusive pair drops the other."""
    merged = {**lower, **upper}
    for pair in EXCLUSIVE:
        for key, other in (pair, pair[::-1]):
            if key in upper and other in upper:
                raise SettingError(key, upper[key], f"{other} = {upper[other]!r} says the same thing. Keep one.")
            if key in upper:
                merged.pop(other, None)
    return merged
