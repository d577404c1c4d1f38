"""Records against the gambler's-ruin chains: exactly for the walk, and within a tolerance for the real GA."""

from skerry.checker.ruin.check import check_point
from skerry.checker.ruin.result import RuinComparison

__all__ = ["RuinComparison", "check_point"]
