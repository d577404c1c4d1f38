"""The keys of the [problem] section. Each kind of problem checks which of them it needs."""

from typing import Any

from skerry.experiment.values import FLAG, GENOME, NUMBER, PATH, Key, Kind, choice, integer, list_of, name_in

MOST_BITS = 10_000_000
MOST_VARIABLES = 150_000
MOST_POSITIONS = 65_535
MOST_NK_ENTRIES = 1 << 24
PROBLEM_KINDS = [
    *("trap", "onemax", "leading-ones", "jump", "table", "nk"),
    *("maxsat", "knapsack", "ising", "maxcut", "qubo", "tsp", "qap", "python"),
]
_GOAL = choice("max", "min")

PROBLEM_KEYS = {
    "problem.kind": Key(
        name_in(PROBLEM_KINDS),
        "The problem. A `function` implies `python`.",
    ),
    "problem.blocks": Key(integer(1, MOST_BITS), "The number of blocks."),
    "problem.order": Key(integer(1, MOST_BITS), "The bits in a block."),
    "problem.bits": Key(integer(1, MOST_BITS), "The genome's length."),
    "problem.values": Key(list_of(NUMBER, "a list of numbers"), "The fitness of each genotype of a table."),
    "problem.k": Key(
        integer(0, 24), "The other bits on which each bit's share of an NK landscape depends, or the width of a jump."
    ),
    "problem.neighbours": Key(choice("random", "adjacent"), "Which bits those are."),
    "problem.seed": Key(integer(0, 2**63 - 1), "Which NK landscape. It is 0 unless given, whatever the run's seed."),
    "problem.file": Key(PATH, "The instance file, relative to the experiment file."),
    "problem.instance": Key(
        integer(1, 10**9), "Which instance, counted from 1, of a knapsack or QUBO file that holds several."
    ),
    "problem.function": Key(Kind(Any, '"file.py:name" or "module:name"'), "The fitness function."),
    "problem.variables": Key(
        Kind(
            Any,
            "a list of [low, high] pairs, or of tables with `low` and `high` or with `choices`",
        ),
        "Reals, integers and choices, which the function is given in place of bits.",
    ),
    "problem.permutation": Key(
        integer(2, MOST_POSITIONS), "In place of bits: n, if the function takes a permutation of 0 to n - 1."
    ),
    "problem.constraints": Key(
        Kind(Any, '"file.py:name" or "module:name"'),
        "A function that returns numbers. A solution is feasible where all are at most 0.",
    ),
    "problem.data": Key(Kind(Any, "any value"), "What the function is given as its `data` argument."),
    "problem.optimum": Key(GENOME, "The genome whose blocks are all correct."),
    "problem.deterministic": Key(FLAG, "Whether a genome always has the same value, and so is evaluated only once."),
    "problem.vectorized": Key(FLAG, "Whether the function takes a whole population."),
    "problem.parallel": Key(
        integer(1, 100_000), "The ranks or workers that `search` is to [keep busy](slow-functions.md) with calls."
    ),
    "problem.goal": Key(
        _GOAL | list_of(_GOAL, "a list with one for each objective"), "Whether fitness is maximised or minimised."
    ),
    "problem.target": Key(
        NUMBER, "A fitness at which a replicate stops, to within 1e-9 of it relatively and 1e-4 at most."
    ),
}
