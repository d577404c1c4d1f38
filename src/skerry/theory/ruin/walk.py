"""The gambler's ruin: the probability that one population converges to the correct block (section II)."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skerry.errors import InputError

Supply = Literal["mean", "binomial"]


def _drift(p: float) -> float:
    """|log(q/p)|, without cancellation near p = 1/2."""
    return float(2 * np.arctanh(abs(2 * p - 1)))


def success(copies: ArrayLike, size: ArrayLike, p: float) -> NDArray[np.float64]:
    """Equation 2: the probability that a walk reaches `size` before 0.

    Only negative exponents are formed, so no size overflows.

    Args:
        copies: The correct copies from which the walk starts. They need not be integers.
        size: The size of the population.
        p: The probability that the walk steps up.
    """
    x, n = np.asarray(copies, float), np.asarray(size, float)
    if not 0 <= p <= 1:
        raise InputError(f"p = {p} is not a probability")
    if not np.all((x >= 0) & (x <= n) & (n > 0)):
        raise InputError("a deme's size must be positive, and its correct copies between 0 and that size")
    if p == 0.5:
        return np.asarray(x / n)
    if p in (0, 1):
        return np.asarray((x > 0) & ((p == 1) | (x == n)), float)
    drift = _drift(p)
    probability = np.expm1(-drift * x) / np.expm1(-drift * n)
    return np.asarray(np.abs(probability) * (1 if p > 0.5 else np.exp(-drift * (n - x))))


def pooled_success(probabilities: ArrayLike, sizes: ArrayLike, p: float, times: ArrayLike = 1) -> NDArray[np.float64]:
    """The success of one population made of independent parts, each of which is wholly correct or wholly wrong.

    Equation 2 is linear in (q/p)^copies, whose mean is a product over the parts, so nothing has to be summed over the
    possible numbers of copies.

    Args:
        probabilities: The probability that each part is correct, along the last axis.
        sizes: The individuals in each part.
        p: The probability that the walk steps up.
        times: How many times each part occurs.
    """
    f, n, times = np.broadcast_arrays(np.asarray(probabilities, float), np.asarray(sizes, float), times)
    total = np.sum(times * n, axis=-1)
    if p == 0.5:
        return np.asarray(np.sum(times * f * n, axis=-1) / total)
    if p < 0.5:
        return 1 - pooled_success(1 - f, n, 1 - p, times)
    with np.errstate(divide="ignore"):
        drift = _drift(p)
        log_mean = np.sum(times * np.log1p(f * np.expm1(-drift * n)), axis=-1)
    return np.asarray(np.clip(np.expm1(log_mean) / np.expm1(-drift * total), 0, 1))


def first_success(size: ArrayLike, order: int, p: float, supply: Supply = "mean") -> NDArray[np.float64]:
    """The probability that a random population converges to the correct block.

    Args:
        size: The size of the population, n.
        order: The bits in a block, k.
        p: The probability that the walk steps up.
        supply: "mean" starts the walk from n/2^k copies, as the paper does. "binomial" averages over the number of
            copies, as its footnote does.
    """
    n = np.asarray(size, float)
    share = 0.5**order
    if supply == "mean":
        return success(n * share, n, p)
    return pooled_success(share, 1, p, times=n[..., None])
