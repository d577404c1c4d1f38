"""Where the pilots start: for each graph, the size and epochs that the gambler's-ruin chains find quickest."""

import math
from dataclasses import replace

import numpy as np

from skerry.planner.designs import MOST_DEMES, Design, Template
from skerry.planner.machine import Machine
from skerry.theory.ruin import first_success, quality

MOST_EPOCHS = 40
_TOPOLOGIES = ["complete", "hypercube", "torus", "bi-ring", "ring"]
_DEMES_PER_CORE = (1, 2, 3, 4, 8)
_STRETCHES = (1.1, 1.4, 2, 3, 5, 8)
"""Sizes to try, as multiples of the least that would do in the long run."""
_SMALLEST = 4
TINY = 12
"""Demes up to this size do better than the chains say, and one individual more or less matters to them."""
_SAMPLED_DEMES = 2048


def typical_generations(bits: int, size: float) -> float:
    """Roughly how long a deme takes to converge: by selection if it is large, and by drift if it is small."""
    return 1 / (1 / (7 * math.sqrt(bits)) + 1 / (4 * size))


def _pooled_size(template: Template, target: float) -> int:
    """The single population that would do. By the martingale, demes need as many individuals between them."""
    blocks = template.blocks
    p = template.given.get("theory.p", blocks.p or 0.5)
    sizes = np.unique(np.geomspace(_SMALLEST, 1e12, 600).round())
    enough = first_success(sizes, blocks.order, p) >= target
    return int(sizes[enough.argmax() if enough.any() else -1])


def _counts(cores: int, pooled: int) -> list[int]:
    """Tiny demes may pay, even many to a core. Beyond the cores, a count must load them evenly or suit a hypercube."""
    most = min(MOST_DEMES, 32 * cores, max(2, pooled))
    fewest = min(cores, most / 4) / 4
    powers = {2**k for k in range(most.bit_length())}
    between = {odd * power for odd in (3, 5) for power in powers if odd * power < cores}
    even = {cores * each for each in _DEMES_PER_CORE}
    return sorted(count for count in powers | between | even if max(2, fewest) <= count <= most)


def chain_quality(template: Template, design: Design, sampled_demes: int = 32 * _SAMPLED_DEMES) -> np.ndarray:
    return quality(template.point(design, {"seed": 0}), samples=max(4, sampled_demes // design.count))


def _rough_seconds(template: Template, design: Design, machine: Machine) -> float:
    assert design.epochs is not None
    lots = np.full((design.epochs, design.count), typical_generations(template.info.bits, design.size))
    return machine.seconds(machine.load(template.point(design, {"seed": 0}), lots * design.size, lots))


def _proposals(template: Template, pooled: Design, target: float, machine: Machine) -> tuple[float, list[Design]]:
    """The quickest size for the graph of `pooled`, and its time. If tiny demes might do, they come too."""
    smallest, quickest, designs = max(_SMALLEST, template.least_size(pooled)), math.inf, []
    for size in sorted({max(smallest, math.ceil(pooled.size * stretch)) for stretch in _STRETCHES}):
        design = replace(pooled, size=size, epochs=MOST_EPOCHS)
        if len(reached := np.flatnonzero(chain_quality(template, design, _SAMPLED_DEMES) >= target)):
            design = replace(design, epochs=int(reached[0]) + 1)
            if (seconds := _rough_seconds(template, design, machine)) >= quickest:
                break
            quickest, designs = seconds, [design]
    tiny = max(smallest, pooled.size - pooled.size % 2)
    if designs and tiny <= min(TINY, designs[0].size - 1):
        designs.append(replace(designs[0], size=tiny))
    return quickest, designs


def shortlist(template: Template, target: float, machine: Machine) -> list[Design]:
    """Designs for each graph on which the chain reaches the target, the quickest first."""
    pooled = _pooled_size(template, target)
    graphs = template.graphs(_counts(machine.cores, pooled), _TOPOLOGIES)
    starts = (Design(count, math.ceil(pooled / count), topology) for count, topology in graphs)
    found = sorted((_proposals(template, start, target, machine) for start in starts), key=lambda pair: pair[0])
    return [design for _, designs in found for design in designs]
