"""Users' functions, called as the engine calls them."""

import functools
import math
import sys
from decimal import Decimal

import numba
import numpy as np
import pytest
from support.problem_kernels import problem_of, random_genomes, through_kernel

import skerry
from skerry.encodings.bits import to_text
from skerry.errors import FitnessError, SettingError
from skerry.experiment.stream_key import stream_key

GENOMES = random_genomes(40, 70)
WEIGHTS = np.arange(70.0)


def weighted(genome, data):
    return (genome * data["weights"]).sum() + data["bonus"]


class Weighted:
    def __call__(self, genome):
        return genome @ WEIGHTS + 2


def test_every_way_of_calling_gives_the_same_values_and_streams():
    data = {"weights": WEIGHTS.tolist(), "bonus": 2}
    forms = [
        {"function": weighted, "data": data},
        {"function": functools.partial(weighted, data=data)},
        {"function": Weighted()},
        {"function": Weighted(), "vectorized": True},
        {"function": numba.njit(weighted), "data": data},
    ]
    experiments = [skerry.load({"seed": 1, "problem": form | {"bits": 70}}) for form in forms]
    assert len({stream_key(experiment.points[0]) for experiment in experiments}) == 1
    expected = (GENOMES @ WEIGHTS + 2).tolist()
    assert all(experiment.problems[0].fitness(GENOMES).tolist() == expected for experiment in experiments)
    assert through_kernel(experiments[-1].problems[0], GENOMES)[0].tolist() == expected


def test_a_numba_function_shares_its_data_and_stops_at_the_first_fault():
    @numba.njit
    def function(genome, data):
        data[0] += 1
        if data[0] == 5:
            raise ValueError("the fifth")
        return math.inf if data[0] == 8 else 1.0

    calls = np.zeros(1)
    problem = problem_of(function=function, bits=70, data=calls)
    with pytest.raises(ValueError, match="the fifth"):
        through_kernel(problem, GENOMES)
    fitness, _ = through_kernel(problem, GENOMES)
    assert (calls[0], fitness[2], np.isnan(fitness).argmax()) == (8, math.inf, 3)


def test_a_numba_function_that_does_not_compile_fails_like_any_other():
    problem = problem_of(function=numba.njit(lambda genome: genome.no_such_method()), bits=70)
    assert problem.kernel() is None
    with pytest.raises(FitnessError, match="no_such_method"):
        problem.fitness(GENOMES)


def test_a_file_is_read_afresh_and_finds_its_neighbours(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "my_constants.py").write_text("BONUS = 5\n")
    (tmp_path / "x.toml").write_text('[problem]\nfunction = "random.py:f"\nbits = 70\n')
    hashes = set()
    for factor in (1, 2):
        (tmp_path / "random.py").write_text(f"from my_constants import BONUS\ndef f(x): return {factor} * BONUS\n")
        (problem,) = skerry.load(tmp_path / "x.toml").problems
        assert problem.fitness(GENOMES[:1]).tolist() == [5 * factor]
        hashes.add(problem.info.source_hash)
    assert len(hashes) == 2
    assert hasattr(sys.modules["random"], "shuffle")
    (tmp_path / "random.py").write_text("import sys\nsys.exit(3)\n")
    with pytest.raises(SettingError, match=r'(?s)random.py", line 2.*SystemExit: 3'):
        skerry.load(tmp_path / "x.toml")


@pytest.mark.parametrize("vectorized", [False, True])
@pytest.mark.parametrize("bad", [math.nan, math.inf, None, "3", 1j, (1.0, 2.0), np.ma.masked], ids=repr)
def test_an_unusable_value_names_the_genome_and_keeps_those_before(bad, vectorized):
    values = np.array([1.0, -math.inf, 2.0, 0], object)
    values[3] = bad
    answers = iter([values] if vectorized else values)
    problem, fitness = problem_of(function=lambda x: next(answers), bits=70, vectorized=vectorized), np.full(4, np.nan)
    with pytest.raises(FitnessError, match=f"(?s)returned .*{to_text(GENOMES[3])}"):
        problem.evaluate(GENOMES[:4], np.zeros(4, np.uint64), fitness, math.inf)
    assert fitness[:3].tolist() == [1, -math.inf, 2]


def test_which_infinity_is_a_penalty_depends_on_the_goal():
    assert problem_of(function=lambda x: math.inf, bits=70, goal="min").fitness(GENOMES)[0] == math.inf
    with pytest.raises(FitnessError, match="returned -inf"):
        problem_of(function=lambda x: -math.inf, bits=70, goal="min").fitness(GENOMES)


@pytest.mark.parametrize("one", [True, np.uint8(1), np.float16(1), np.array(1.0), Decimal(1)], ids=repr)
def test_any_real_number_will_do(one):
    assert problem_of(function=lambda x: one, bits=70).fitness(GENOMES[:1]).tolist() == [1]


@pytest.mark.parametrize("error", [KeyError("lost"), SystemExit(0)])
def test_an_exception_shows_only_the_functions_own_frames_and_the_unspoilt_genome(error):
    def spoiler(genome):
        genome[:] = 0
        raise error

    with pytest.raises(FitnessError, match=f"(?s)in spoiler.*{type(error).__name__}.*{to_text(GENOMES[0])}") as caught:
        problem_of(function=spoiler, bits=70).fitness(GENOMES)
    assert str(caught.value).count("File ") == 1


def test_a_vectorized_function_must_give_a_number_for_each_row():
    with pytest.raises(FitnessError, match=r"shape \(70,\) for 40 genome"):
        problem_of(function=lambda x: x.sum(axis=0), bits=70, vectorized=True).fitness(GENOMES)


def test_noise_follows_the_key_and_a_deadline_allows_one_call():
    problem = problem_of(function=lambda x, rng: rng.normal(), bits=70)
    fitness, late, keys = np.full(3, np.nan), np.full(3, np.nan), np.array([7, 8, 7], np.uint64)
    problem.evaluate(GENOMES[:3], keys, fitness, math.inf)
    problem.evaluate(GENOMES[:3], keys, late, 0)
    assert fitness[0] == fitness[2] == late[0] != fitness[1]
    assert np.isnan(late[1:]).all()


def trap(genome):
    ones = genome.reshape(-1, 4).sum(axis=1, dtype=int)
    return np.where(ones == 4, 4, 3 - ones).sum()


def converging(function, **keys):
    problem = {"function": function, "blocks": 20, "order": 4} | keys
    return skerry.load({"preset": "converge", "problem": problem}).points[0]


def test_p_of_a_hidden_trap_is_the_built_in_traps():
    optimum = random_genomes(1, 80)[0]
    point = converging(lambda x: -trap(x == optimum), goal="min", optimum=optimum)
    assert point.p == pytest.approx(problem_of(kind="trap", blocks=20, order=4).info.blocks.p, abs=1e-12)


def test_noise_lowers_p_as_equation_1_says():
    point = converging(lambda x, rng: trap(x[:20]) + 2 * rng.normal(), blocks=5)
    assert point.p == pytest.approx(0.5 * math.erfc(-1 / math.sqrt(2 * (2 * 4 * 1.215 + 2 * 4))), abs=0.015)


def test_wrong_claims_about_blocks_are_caught():
    with pytest.raises(SettingError, match="not a sum over adjacent blocks of 5"):
        converging(trap, blocks=16, order=5)
    with pytest.raises(SettingError, match="block 0 does at least as well with 1111"):
        converging(trap, optimum="0000" + "1" * 76)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"problem.blocks": 2, "problem.order": 4}, 0),
        ({"problem.blocks": 2, "problem.order": 4, "preset": "converge", "theory.p": 0.6}, 0),
        ({"problem.blocks": 2, "problem.order": 4, "preset": "converge"}, 1 + 2 * 16 + 8),
        ({"problem.bits": 4}, 0),
        ({"problem.bits": 4, "preset": "agents"}, 16),
    ],
)
def test_loading_calls_the_function_only_for_a_model_and_says_how_often(settings, expected):
    calls = []
    source = {"problem.function": lambda x: calls.append(x) or trap(x), "problem.deterministic": True} | settings
    skerry.load(source, study=False)
    points = skerry.load(source | {"sweep": {"demes.size": [4, 6]}}).points
    assert len(calls) == sum(point.problem.details.get("calls_before_run", 0) for point in points) == expected


def test_proportional_emigrants_refuse_a_negative_fitness_when_it_turns_up():
    source = {"seed": 1, "epochs": 2, "problem": {"function": lambda genome: genome.sum() - 50.0, "bits": 40}}
    with skerry.run(source | {"migration.emigrants": "rank"}) as results:
        assert results.complete
    with pytest.raises(skerry.SkerryError, match=r"needs 0 or more.*migration\.emigrants"):
        skerry.run(source | {"migration.emigrants": "proportional"})
