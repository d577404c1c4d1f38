"""Equations 1 and 2, and the two supplies."""

from decimal import Decimal

import numpy as np
import pytest
from scipy import stats

import skerry
from skerry.theory.ruin import first_success, success


def test_p_of_the_papers_trap():
    [predicted] = skerry.predict({"problem": {"kind": "trap", "blocks": 20, "order": 4}}).points
    assert predicted.p == pytest.approx(0.5585, abs=5e-5)


def test_p_of_onemax():
    [predicted] = skerry.predict({"preset": "converge", "problem": {"kind": "onemax", "bits": 100}}).points
    assert predicted.p == pytest.approx(stats.norm.cdf(1 / np.sqrt(2 * 99 * 0.25)))


@pytest.mark.parametrize("p", [0.1, 0.49, 0.5 - 1e-12, 0.5 + 1e-12, 0.5 + 1e-7, 0.5585, 0.99])
@pytest.mark.parametrize(("copies", "size"), [(1, 2), (3, 50), (49, 50), (1, 10**6), (999_990, 10**6)])
def test_equation_2_keeps_its_digits(p, copies, size):
    ratio = (1 - Decimal(p)) / Decimal(p)
    assert success(copies, size, p) == pytest.approx(float((1 - ratio**copies) / (1 - ratio**size)), rel=1e-11, abs=0)


@pytest.mark.parametrize(("p", "expected"), [(0, [0, 0, 1]), (0.5, [0, 0.25, 1]), (1, [0, 1, 1])])
def test_limits_of_p(p, expected):
    assert success([0, 2, 8], 8, p).tolist() == expected


@pytest.mark.parametrize("p", [0, 0.3, 0.5, 0.5 + 1e-10, 0.500001, 0.5585, 1])
@pytest.mark.parametrize(("size", "order"), [(2, 1), (31, 4), (10**6, 12)])
def test_binomial_supply_is_the_footnotes_sum(p, size, order):
    copies = np.arange(min(size, 1000) + 1)
    expected = stats.binom.pmf(copies, size, 0.5**order) @ success(copies, size, p)
    assert first_success(size, order, p, "binomial") == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(("copies", "size", "p"), [(-1, 4, 0.6), (5, 4, 0.6), (0, 0, 0.6), (1, 4, 1.5), (1, 4, np.nan)])
def test_impossible_walks_are_refused(copies, size, p):
    with pytest.raises(skerry.InputError):
        success(copies, size, p)
