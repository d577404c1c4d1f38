"""Gray-coded integers and reals."""

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.problem_kernels import problem_of, random_genomes, through_kernel

from skerry.encodings.bits import all_genomes
from skerry.errors import SettingError
from skerry.problems.variables import Variables


def in_gray_order(bits):
    counting = np.arange(2**bits)
    return all_genomes(bits)[counting ^ (counting >> 1)]


@given(st.integers(-(10**12), 10**12), st.integers(0, 300))
def test_every_integer_has_one_code_or_two_and_its_neighbour_is_one_flip_away(low, span):
    variables = Variables({"type": "int", "low": low, "high": low + span})
    values = variables.decode(in_gray_order(variables.bits))[:, 0]
    assert (values[0], values[-1]) == (low, low + span)
    assert set(np.diff(values)) <= {0, 1}
    assert np.bincount(values - low).max() <= 2


def test_the_widest_integer_reaches_its_bounds():
    variables = Variables({"type": "int", "low": -5, "high": 2**31})
    assert [variables.values(variables.encode([x])) for x in (-5, 2**31)] == [[-5], [2**31]]


def test_reals_are_evenly_spaced_from_bound_to_bound():
    values = Variables({"low": -0.1, "high": 0.7, "bits": 5}).decode(in_gray_order(5))[:, 0]
    assert (values[0], values[-1]) == (-0.1, 0.7)
    assert values == pytest.approx(np.linspace(-0.1, 0.7, 32))


@given(st.floats(-5, 5), st.integers(-3, 9))
def test_encoding_finds_the_nearest_genome(x, n):
    variables = Variables({"x": [-5, 5], "n": {"type": "int", "low": -3, "high": 9}})
    assert variables.values(variables.encode({"n": n, "x": x})) == {"x": pytest.approx(x, abs=5.01 / 2**20), "n": n}


INTEGERS = {"type": "int", "low": -4, "high": 1000, "count": 9}
REALS = {"low": -1.5, "high": 1e3, "bits": 51, "count": 3}


def of_array(x):
    return x[1] * 3 + x[6] + x[-1] / 7


def of_names(v):
    return v["n"][6] * 3 + v["x"][1] + v["y"] / 7


@pytest.mark.parametrize(
    ("function", "variables"),
    [(of_array, [INTEGERS]), (of_array, [REALS, INTEGERS]), (of_names, {"n": INTEGERS, "x": REALS, "y": (0, 1)})],
)
def test_the_kernel_decodes_just_as_python_does(function, variables):
    plain = problem_of(function=function, variables=variables)
    genomes = random_genomes(50, plain.info.bits)
    compiled, _ = through_kernel(problem_of(function=numba.njit(function), variables=variables), genomes)
    assert compiled.tolist() == plain.fitness(genomes).tolist()
    assert len(set(compiled)) > 40


def test_named_variables_come_as_pythons_own_numbers():
    seen = []
    variables = {"n": {"type": "int", "low": 2, "high": 5}, "x": [0, 1]}
    problem_of(function=lambda v: seen.append(v) or 0, variables=variables).fitness(np.zeros((1, 22), np.uint8))
    assert repr(seen) == "[{'n': 2, 'x': 0.0}]"


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ([], "expected a list"),
        ([0, 1], "expected a list"),
        ([[1, 0]], "Swap them"),
        ([[0, 1, 2]], "a variable is"),
        ([[0, "many"]], "`high` to be a finite number"),
        ([{"low": 0, "high": 1, "bit": 3}], "Did you mean bits"),
        ([{"low": 0, "high": 1.5, "type": "int"}], "bounds must be integers"),
        ([{"low": 0, "high": 1, "name": "a"}, [0, 1]], "a name of its own"),
        ([{"low": 0, "high": 1, "count": 10**7}], "the limit is"),
    ],
)
def test_refusals(variables, message):
    with pytest.raises(SettingError, match=message):
        Variables(variables)
