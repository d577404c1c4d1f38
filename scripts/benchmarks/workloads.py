"""The experiments that are timed."""


def trap(blocks: int, order: int = 4) -> dict:
    return {"seed": 1, "problem.kind": "trap", "problem.blocks": blocks, "problem.order": order}


_ONE_DEME = {"epochs": 1, "demes.count": 1, "ga.selection": "tournament-with-replacement"}
W1 = trap(20) | _ONE_DEME | {"replicates": 200_000, "demes.size": 50, "ga.generations": 40}
W2 = trap(250) | _ONE_DEME | {"replicates": 2000, "demes.size": 1000, "ga.generations": 50}
W2 |= {"ga.crossover": "uniform", "ga.mutation_rate": 0.001}
W3 = W1 | {"replicates": 25_000, "epochs": 8, "demes.count": 8, "ga.generations": 5}
W3 |= {"migration.topology": "ring", "migration.migrants": 5}
WORKLOADS = {"W1": W1, "W2": W2, "W3": W3}

PAPER = trap(20) | {"replicates": 20_000, "epochs": 4, "demes.count": 8, "demes.size": 32}
PAPER |= {"migration.topology": "hypercube", "migration.migrants": 8}

# One replicate, so that every epoch pays for its own messages. Mutation keeps it from ending early.
LONE = W3 | {"replicates": 1, "demes.count": 64, "ga.mutation_rate": "1/L"}
LONE_LONG_EPOCHS = LONE | {"epochs": 2000, "ga.generations": 50}
LONE_SHORT_EPOCHS = LONE | {"epochs": 20_000}
