import os
import random
import signal

import pytest
from hypothesis import settings

# The tests run side by side, and some start many ranks, so BLAS threads would only fight them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Kernels then run between guards, here and in the ranks that the tests start.
os.environ.setdefault("SKERRY_CHECKED", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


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
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("skerry.problems.loading._draw_seed", lambda: draws.getrandbits(48))
        yield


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
