"""Cantú-Paz, "Markov chain models of parallel genetic algorithms" (2000): demes as gambler's ruins."""

from skerry.theory.ruin.chain import Absorption, RuinChain, mean_quality
from skerry.theory.ruin.consensus import martingale_long_run, why_no_agreement
from skerry.theory.ruin.counting import complete_chain, maximal_rate_chain, section_iv_chain
from skerry.theory.ruin.graph import GraphChain
from skerry.theory.ruin.islands import Islands
from skerry.theory.ruin.methods import exact_chain, quality
from skerry.theory.ruin.prediction import RuinPrediction, predict_point
from skerry.theory.ruin.upstream import early_quality
from skerry.theory.ruin.walk import first_success, success

__all__ = [
    "Absorption",
    "GraphChain",
    "Islands",
    "RuinChain",
    "RuinPrediction",
    "complete_chain",
    "early_quality",
    "exact_chain",
    "first_success",
    "martingale_long_run",
    "maximal_rate_chain",
    "mean_quality",
    "predict_point",
    "quality",
    "section_iv_chain",
    "success",
    "why_no_agreement",
]
