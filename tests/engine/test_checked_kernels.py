"""Mistakes with raw pointers are caught: by the types of calls, and by the guards of checked mode."""

import numba
import numpy as np
import pytest

import skerry
from skerry.algorithms.base import Steps
from skerry.algorithms.kinds import ALGORITHMS
from skerry.algorithms.walk import Walk
from skerry.demes.state import DONE, Context, DemeState, algorithm_state, population
from skerry.jit import internals
from skerry.jit.compiler import bind, kernel
from skerry.jit.machine import call
from skerry.jit.memory import CHECKED, zeros
from skerry.jit.structs import Kernel, Reals, Struct, Words

checked = pytest.mark.skipif(not CHECKED, reason="SKERRY_CHECKED is off")


class Job(Struct):
    write: Kernel[[int]]
    place: int


def write_word(words: Words, place: int) -> None:
    words[place] = 1


def write_real(reals: Reals, value: float) -> None:
    reals[0] = value


def run_job(job: Job) -> None:
    call(job.write, job.place)


def test_a_kernel_of_another_signature_or_with_other_data_is_refused():
    with pytest.raises(TypeError, match=r"Job.write takes Kernel\[int64\], not Kernel\[float64\]"):
        Job(write=bind(write_real, np.zeros(1)))
    with pytest.raises(TypeError, match="data takes uint64"):
        bind(write_word, np.zeros(1))


def test_a_call_with_other_arguments_does_not_compile():
    def wrong(job: Job) -> None:
        call(job.write, 0.5)

    with pytest.raises(numba.TypingError, match=r"cannot be called with \(float64\)"):
        kernel(wrong)


@checked
@pytest.mark.parametrize("place", [-1, 40, 75])
def test_a_write_beside_an_array_is_caught(place):
    job = Job(write=bind(write_word, zeros(40, np.uint64)), place=39)
    kernel(run_job)(job)
    job.place = place
    with pytest.raises(IndexError, match=r"out of bounds.*Job\.write"):
        kernel(run_job)(job)


def past_the_table(params: Job, ctx: Context, deme: DemeState) -> None:
    population(ctx, deme)[ctx.individual_words * ctx.stride + 3] = 0
    deme.stage = DONE


def past_its_state(params: Job, ctx: Context, deme: DemeState) -> None:
    algorithm_state(ctx, deme)[3] = 0
    deme.stage = DONE


@checked
@pytest.mark.parametrize("advance", [past_the_table, past_its_state])
def test_an_algorithm_that_writes_outside_its_part_of_a_deme_is_caught(monkeypatch, advance):
    class Careless(Walk):
        def steps(self, ctx):
            return Steps(advance=bind(advance, Job()))

    monkeypatch.setitem(ALGORITHMS, "walk", Careless)
    with pytest.raises(IndexError, match=r"out of bounds.*deme_states"):
        skerry.run({"problem": {"kind": "onemax", "bits": 9}, "ga.kind": "walk"})


def test_without_numbas_private_loader_the_public_path_is_left():
    assert internals.load_cached(object(), None) is None
