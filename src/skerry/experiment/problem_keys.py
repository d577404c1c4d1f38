"""The keys of the [problem] section. Each kind of problem checks which of them it needs."""

from typing import Any

from skerry.experiment.values import FLAG, GENOME, NUMBER, PATH, Key, Kind, choice, integer, list_of, name_in

MOST_BITS = 10_000_000
MOST_NK_ENTRIES = 1 << 24
PROBLEM_KINDS = ["trap", "onemax", "table", "nk", "maxsat", "knapsack", "ising", "maxcut", "qubo", "python"]

PROBLEM_KEYS = {
    "problem.kind": Key(
        name_in(PROBLEM_KINDS),
        "The problem. A `function` implies `python`.",
    ),
    "problem.blocks": Key(integer(1, MOST_BITS), "The number of blocks."),
    "problem.order": Key(integer(1, MOST_BITS), "The bits in a block."),
    "problem.bits": Key(integer(1, MOST_BITS), "The genome's length."),
    "problem.values": Key(list_of(NUMBER, "a list of numbers"), "The fitness of each genotype of a table."),
    "problem.k": Key(integer(0, 24), "The other bits on which each bit's share of an NK landscape depends."),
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
            "a list of [low, high] pairs, or of tables with `low`, `high` and any of `type`, `bits`, `count`, `name`",
        ),
        "Bounded integers and reals, which the function is given in place of bits.",
    ),
    "problem.data": Key(Kind(Any, "any value"), "What the function is given as its `data` argument."),
    "problem.optimum": Key(GENOME, "The genome whose blocks are all correct."),
    "problem.deterministic": Key(FLAG, "Whether the function's values may be cached."),
    "problem.vectorized": Key(FLAG, "Whether the function takes a whole population."),
    "problem.goal": Key(choice("max", "min"), "Whether fitness is maximised or minimised."),
    "problem.target": Key(
        NUMBER, "A fitness at which a replicate stops, to within 1e-9 of it relatively and 1e-4 at most."
    ),
}
