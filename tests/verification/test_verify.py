"""`skerry verify` passes a sound installation, and no other."""

import json
from dataclasses import replace

import pytest
from support.faulty_kernels import KERNEL_FAULTS
from support.ranks import launch
from support.walks import plant

import skerry
from skerry.verification.cases import cases
from skerry.verification.checks import Verification, check_case

WALK = cases(1)[1]


@pytest.mark.mpi
def test_a_sound_installation_agrees_and_only_the_root_speaks():
    job = launch(2, "skerry", "verify", "--json")
    assert job.returncode == 0, job.stdout + job.stderr
    printed = json.loads(job.stdout)
    assert (printed["verdict"], printed["ranks"]) == ("agrees", 2)
    assert {(point["verdict"], point["fault_caught"]) for point in printed["points"]} == {("agrees", True)}
    *chains, audited = printed["points"]
    assert {point["basis"] for point in chains} == {"exact"}
    assert audited["audit"]["steps"] > 5000


@pytest.mark.parametrize("ranks", [1, 9, 500])
def test_a_walk_and_a_ga_have_a_sending_deme_for_every_rank(ranks):
    points = [skerry.load(case.experiment).points[0] for case in cases(ranks)]
    wide = [point for point in points if len(set(point.migration.usable_edges[:, 0])) >= ranks]
    assert {point.kind for point in wide} == {"walk", "genetic"}


def test_two_demes_mixed_up_in_the_record_fail_it(tmp_path):
    with skerry.run({**WALK.experiment, "seed": 1}, tmp_path / "walk.h5") as results:
        correct = results.points[0]["correct"]
    plant(results.path, "correct", correct[:, :, [1, 0, *range(2, 8)]])
    verification = Verification((check_case(WALK, skerry.open_results(results.path), 0.001),), ranks=1)
    assert verification.verdict == "disagrees"
    assert "Do not trust" in str(verification)


def test_a_fault_in_a_kernel_fails_the_full_size_case():
    case = cases(1)[-1]
    with KERNEL_FAULTS["ties go to the lower index"][1]:
        assert check_case(case, skerry.run({**case.experiment, "seed": 1}), 0.001).verdict == "disagrees"


def test_a_check_that_misses_its_planted_fault_is_inconclusive():
    harmless = replace(WALK, wrong_model={"migration.topology": "ring"})
    assert check_case(harmless, skerry.run({**WALK.experiment, "seed": 1}), 0.001).verdict == "inconclusive"
