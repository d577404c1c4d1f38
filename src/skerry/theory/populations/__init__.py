"""The population chain of Schaefer, Byrski and Smolka (2012), whose state is every island's population."""

from skerry.theory.populations.chain import PopulationChain
from skerry.theory.populations.limits import (
    FirstPassage,
    absorbing_states,
    convergence_rate,
    first_passage,
    probability_reached,
    stationary_distribution,
)
from skerry.theory.populations.operators import heuristic, merits, mixing, selection
from skerry.theory.populations.prediction import ExactPrediction, exact_chain, predict_point
from skerry.theory.populations.spaces import Populations
from skerry.theory.populations.theorem_two import Growth, InvariantMeasure, growth, infinite_trajectory

__all__ = [
    "ExactPrediction",
    "FirstPassage",
    "Growth",
    "InvariantMeasure",
    "PopulationChain",
    "Populations",
    "absorbing_states",
    "convergence_rate",
    "exact_chain",
    "first_passage",
    "growth",
    "heuristic",
    "infinite_trajectory",
    "merits",
    "mixing",
    "predict_point",
    "probability_reached",
    "selection",
    "stationary_distribution",
]
