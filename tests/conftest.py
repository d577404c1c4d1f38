import gc
import itertools
import math
import os
import random
import signal
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

# The tests run side by side, and some start many ranks, so BLAS threads would only fight them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Kernels then run between guards, here and in the ranks that the tests start.
os.environ.setdefault("SKERRY_CHECKED", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
# Hypothesis also draws constants from the modules imported so far, so its examples would depend on the earlier tests.
providers._get_local_constants = providers.Constants


def pytest_collection_finish():
    gc.freeze()  # Every full collection would otherwise search all the libraries again.
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def usual_signals():
    """A command that ran in this process, or a shell's `&`, leaves signals ignored, and children would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGTERM, signal.SIGUSR1):
        signal.signal(number, signal.SIG_DFL)


@pytest.fixture(autouse=True)
def repeatable_seeds(request):
    """An experiment with no seed draws one. In this process, a test draws the same ones every time."""
    draws = random.Random(request.node.name)
    random.seed(request.node.name)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("skerry.problems.loading._draw_seed", lambda: draws.getrandbits(48))
        yield


@pytest.fixture(autouse=True)
def epoch_seconds():
    """The time that every epoch of a planner's pilot seems to take. For an audit's replay, time stands still.

    A function that the planner samples seems quick. So neither a plan nor the amount that is audited depends on how
    busy the machine is.
    """
    seconds = 1e-4
    steps = {"planner.pilots": seconds, "planner.surrogate": 1e-5, "runner.replay": 0}
    with pytest.MonkeyPatch.context() as patch:
        for module, step in steps.items():
            clock = itertools.count(step=step).__next__
            patch.setattr(f"skerry.{module}.time", SimpleNamespace(monotonic=clock, thread_time=clock))
        yield seconds


@pytest.fixture
def whole_epochs(monkeypatch):
    """No clock cuts an epoch short or has its results written early, so `time_limit=0` runs exactly one."""
    monkeypatch.setattr("skerry.islands.archipelago.SLICE_SECONDS", math.inf)
    monkeypatch.setattr("skerry.runner.batch_loop._FLUSH_SECONDS", math.inf)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command in an empty folder, and return its exit code, output and errors."""
    from skerry.cli.app import main

    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, arguments)))
        return ended.value.code or 0, *capsys.readouterr()

    return call
