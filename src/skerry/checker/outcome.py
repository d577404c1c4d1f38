"""How a check comes out: its verdict, and its p-value as a reader sees it."""

from collections.abc import Iterable
from enum import StrEnum

_LEAST_SHOWN = 1e-12
"""Further out than this, the tests' approximations to their tails mean little."""


class Verdict(StrEnum):
    """In rising order of precedence: a file's verdict is the last of these that any point has."""

    NO_MODEL = "no-model"
    AGREES = "agrees"
    INCONCLUSIVE = "inconclusive"
    DISAGREES = "disagrees"

    @property
    def heading(self) -> str:
        return "Unchecked" if self is Verdict.NO_MODEL else self.capitalize()

    @property
    def exit_code(self) -> int:
        return {"agrees": 0, "disagrees": 1, "no-model": 2, "inconclusive": 3}[self]


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """Of `verdicts`, the one that takes precedence."""
    return max(verdicts, key=list(Verdict).index)


def p_value_figure(p_value: float) -> str:
    """A `p_value` to three digits, or a bound on one that is tiny."""
    return f"{p_value:.3g}" if p_value >= _LEAST_SHOWN else f"below {_LEAST_SHOWN:g}"


def p_value_text(p_value: float) -> str:
    """A `p_value` within a sentence."""
    return f"p-value {p_value_figure(p_value)}"
