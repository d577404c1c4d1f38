"""Where the search for a quality starts: for each graph, the size and epochs that the chains find quickest."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from skerry.planner.designs import MOST_DEMES, Design, Template
from skerry.planner.machine import Machine
from skerry.theory.ruin import first_success, quality

MOST_EPOCHS = 40
_TOPOLOGIES = ["complete", "hypercube", "torus", "bi-ring", "ring"]
_SAMPLED_DEMES = 2048
"""Where a chain has to be sampled, these give a quality to about 0.01, which is enough for a start."""


def typical_generations(bits: int, size: float) -> float:
    """Roughly how long a deme of this `size` takes to converge on so many `bits`.

    Selection takes time in proportion to the root of the length, and drift to the size. The two factors are rough: they
    only order the first designs, scale times between nearby sizes, and turn a budget into replicates.
    """
    return 1 / (1 / (7 * math.sqrt(bits)) + 1 / (4 * size))


def least_size(template: Template, design: Design) -> int:
    """Room for two pairs, a tournament of the `template`, and a migrant from each neighbour in the `design`."""
    return max(4, design.degree + 1, int(template.given.get("ga.tournament_size", 2)))


def chain_quality(template: Template, design: Design, demes: int = 32 * _SAMPLED_DEMES) -> NDArray[np.float64]:
    """The quality by epoch that the chains give a `design` in a `template`, sampling so many `demes` if need be."""
    return quality(template.point(design), samples=max(4, demes // design.count))


def _counts(cores: int, pooled: int) -> list[int]:
    """Tiny demes may pay, even many to a core. Beyond the cores, a count must load them evenly or suit a hypercube."""
    most = min(MOST_DEMES, 32 * cores, max(2, pooled))
    powers = {2**k for k in range(most.bit_length())}
    between = {odd * power for odd in (3, 5) for power in powers if odd * power < cores}
    even = {cores * each for each in (1, 2, 3, 4, 8)}
    return sorted(count for count in powers | between | even if max(2, min(cores, most / 4) / 4) <= count <= most)


def _proposals(template: Template, pooled: Design, target: float, machine: Machine) -> tuple[float, list[Design]]:
    """The time of the quickest size for a graph, and that design. Also the smallest, which the chains underrate."""
    quickest = math.inf
    designs: list[Design] = []
    smallest = max(least_size(template, pooled), pooled.size - pooled.size % 2)
    for size in sorted({max(smallest, math.ceil(pooled.size * 2 ** (step / 2))) for step in range(7)}):
        reached = chain_quality(template, replace(pooled, size=size, epochs=MOST_EPOCHS), _SAMPLED_DEMES) >= target
        if reached.any():
            design = replace(pooled, size=size, epochs=int(reached.argmax()) + 1)
            batches = np.full((reached.argmax() + 1, design.count), typical_generations(template.info.bits, size))
            if (seconds := machine.seconds(machine.load(template.point(design), batches * size, batches))) >= quickest:
                break
            quickest = seconds
            designs = [design, replace(design, size=smallest)] if design.count > 1 else [design]
    return quickest, list(dict.fromkeys(designs))


def shortlist(template: Template, target: float, machine: Machine) -> list[Design]:
    """Designs for each graph of a `template` whose chain reaches the `target`, the quickest on a `machine` first."""
    blocks = template.blocks
    sizes = np.unique(np.geomspace(4, 1e12, 600).round())
    enough = first_success(sizes, blocks.order, template.given.get("theory.p", blocks.p or 0.5)) >= target
    # In the chains, demes need at least as many individuals between them as a single population does.
    pooled = int(sizes[enough.argmax() if enough.any() else -1])
    graphs = template.graphs(_counts(machine.cores, pooled), _TOPOLOGIES)
    starts = (Design(count, math.ceil(pooled / count), topology) for count, topology in graphs)
    found = sorted((_proposals(template, start, target, machine) for start in starts), key=lambda pair: pair[0])
    return [design for _, designs in found for design in designs]
