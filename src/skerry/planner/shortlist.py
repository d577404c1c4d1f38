"""Where the pilots start: for each graph, the size and epochs that the gambler's-ruin chains find quickest."""

import math
from dataclasses import replace

import numpy as np

from skerry.planner.designs import Design, Template
from skerry.planner.machine import Machine
from skerry.theory.ruin import first_success, quality

MOST_EPOCHS = 40
MOST_DEMES = 1024
_TOPOLOGIES = ["complete", "hypercube", "torus", "bi-ring", "ring"]
_DEMES_PER_CORE = (1, 2, 3, 4, 8)
_STRETCHES = (1.1, 1.4, 2, 3, 5, 8)
"""Sizes to try, as multiples of the least that would do in the long run."""
_SMALLEST = 4
_SAMPLED_DEMES = 2048


def typical_generations(bits: int, size: int) -> float:
    """Roughly how long a deme takes to converge: by selection if it is large, and by drift if it is small."""
    return 1 / (1 / (6 * math.sqrt(bits)) + 1 / (8 * size))


def _pooled_size(template: Template, target: float) -> int:
    """The single population that would do. By the martingale, demes need as many individuals between them."""
    blocks = template.facts.blocks
    assert blocks is not None
    sizes = np.unique(np.geomspace(_SMALLEST, 1e12, 600).round())
    enough = first_success(sizes, blocks.order, template.given.get("theory.p", blocks.p)) >= target
    return int(sizes[enough.argmax() if enough.any() else -1])


def _counts(cores: int, pooled: int) -> list[int]:
    """Those that load the cores evenly, and powers of two for the hypercube. Tiny demes may pay, even several a core."""
    most = min(MOST_DEMES, max(2, pooled))
    even = {cores * each for each in _DEMES_PER_CORE} | {cores // part for part in (2, 3, 4)}
    powers = {2**k for k in range(1, most.bit_length()) if cores / 8 <= 2**k <= 32 * cores or 2 ** (k + 2) > most}
    return sorted(count for count in even | powers if 1 < count <= min(most, 32 * cores))


def chain_quality(template: Template, design: Design, sampled_demes: int = 32 * _SAMPLED_DEMES) -> np.ndarray:
    return quality(template.point(design, {"seed": 0}), samples=max(4, sampled_demes // design.count))


def _rough_seconds(template: Template, design: Design, machine: Machine) -> float:
    assert design.epochs is not None
    lots = np.full((design.epochs, design.count), typical_generations(template.facts.bits, design.size))
    return machine.seconds(machine.load(template.point(design, {"seed": 0}), lots * design.size, lots))


def _quickest(template: Template, least: Design, target: float, machine: Machine) -> tuple[float, Design] | None:
    best = None
    for size in sorted({math.ceil(least.size * stretch) for stretch in _STRETCHES}):
        design = replace(least, size=max(size, least.degree + 1, _SMALLEST), epochs=MOST_EPOCHS)
        if not template.allows(design):
            continue
        if len(reached := np.flatnonzero(chain_quality(template, design, _SAMPLED_DEMES) >= target)):
            design = replace(design, epochs=int(reached[0]) + 1)
            seconds = _rough_seconds(template, design, machine)
            if best and seconds >= best[0]:
                break
            best = seconds, design
    return best


def shortlist(template: Template, target: float, machine: Machine) -> list[Design]:
    """A design for each graph on which the chain reaches the target, the quickest first."""
    pooled = _pooled_size(template, target)
    graphs = template.graphs(_counts(machine.cores, pooled), _TOPOLOGIES)
    starts = (Design(count, math.ceil(pooled / count), topology) for count, topology in graphs)
    found = filter(None, (_quickest(template, start, target, machine) for start in starts))
    return [design for _, design in sorted(found, key=lambda pair: pair[0])]
