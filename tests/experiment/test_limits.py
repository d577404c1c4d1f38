"""Past a limit the refusal comes before the memory is spent, and a mishap with the output gives no traceback."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from skerry.cli.app import main
from skerry.experiment.topology import TOPOLOGIES, most_edges, named_edges

PAST_THE_LIMITS = """
import resource, psutil, skerry

trap = {"problem": {"kind": "trap", "blocks": 20, "order": 4}}
sweep = trap | {"sweep.seed": range(1000)}
skerry.load(trap)
cap = psutil.Process().memory_info().vms + (300 << 20)
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for source in [
    trap | {"sweep.seed": range(10**12)},
    sweep | {"demes.count": 10**6},
    sweep | {"migration.edges": [[0, 999_999]]},
    sweep | {"demes.count": 4000, "migration.topology": "complete"},
    sweep | {"demes.size": [32] * 20_000},
    {"problem": {"kind": "nk", "bits": 1000, "k": 13}, "sweep.problem.seed": range(1000)},
    "/dev/zero",
]:
    try:
        skerry.load(source)
    except skerry.InputError as refusal:
        print(refusal)
"""


def test_products_of_limits_are_refused_under_a_cap_on_memory():
    refusals = subprocess.check_output([sys.executable, "-c", PAST_THE_LIMITS], text=True).splitlines()
    causes = ["points", "demes.count", "demes.count", "edges", "entries in lists", "NK tables", "too large"]
    for cause, refusal in zip(causes, refusals, strict=True):
        assert cause in refusal
        assert "limit" in refusal


@pytest.mark.parametrize("name", TOPOLOGIES)
@pytest.mark.parametrize("count", [1, 2, 64])
def test_the_bound_on_edges_is_one(name, count):
    assert len(named_edges(name, count)) <= most_edges(name, count)


def init_into(output, **environment):
    command = [sys.executable, "-m", "skerry", "init"]
    done = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, env=os.environ | environment, check=False)
    return done.returncode, done.stderr.decode()


def test_a_closed_pipe_is_no_verdict():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        assert init_into(pipe) == (141, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_gets_one_line():
    with Path("/dev/full").open("w") as full:
        assert init_into(full) == (70, "skerry: [Errno 28] No space left on device\n")


def test_a_terminal_that_lacks_a_letter():
    assert init_into(subprocess.DEVNULL, PYTHONIOENCODING="ascii") == (0, "")


def test_a_function_that_prints_spoils_no_json(tmp_path, capsys):
    (tmp_path / "chatty.py").write_text("def ones(genome):\n    print('called')\n    return genome.sum()\n")
    (tmp_path / "x.toml").write_text(
        'preset = "agents"\nproblem = {function = "chatty.py:ones", bits = 1, deterministic = true}'
    )
    with pytest.raises(SystemExit):
        main(["predict", str(tmp_path / "x.toml"), "--json"])
    printed = capsys.readouterr()
    assert json.loads(printed.out)["points"][0]["states"] == 25
    assert "called" in printed.err
