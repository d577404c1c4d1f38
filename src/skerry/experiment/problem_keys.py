"""The keys of the [problem] section. Each kind of problem checks which of them it needs."""

from typing import Any

from skerry.experiment.values import FLAG, GENOME, NUMBER, PATH, Key, Kind, choice, list_of, whole

MOST_BITS = 10_000_000

PROBLEM_KEYS = {
    "problem.kind": Key(
        choice("trap", "onemax", "table", "nk", "maxsat", "knapsack", "ising", "maxcut", "python"), "The problem."
    ),
    "problem.blocks": Key(whole(1, MOST_BITS), "The number of blocks."),
    "problem.order": Key(whole(1, MOST_BITS), "The bits in a block."),
    "problem.bits": Key(whole(1, MOST_BITS), "The genome's length."),
    "problem.values": Key(list_of(NUMBER, "a list of numbers"), "The fitness of each genotype of a table."),
    "problem.file": Key(PATH, "The instance file, relative to the experiment file."),
    "problem.function": Key(Kind(Any, '"file.py:name" or "module:name"'), "The fitness function."),
    "problem.optimum": Key(GENOME, "The genome whose blocks are all correct."),
    "problem.deterministic": Key(FLAG, "Whether the function's values may be cached."),
    "problem.vectorized": Key(FLAG, "Whether the function takes a whole population."),
    "problem.goal": Key(choice("max", "min"), "Whether fitness is maximised or minimised."),
    "problem.target": Key(NUMBER, "A fitness at which a replicate stops, to 1e-9 relative."),
}
