"""Runs in the background, to be watched, signalled and killed."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil
from support.ranks import ENVIRONMENT, PATIENCE, on_ranks

import skerry
from skerry.experiment.source import to_toml

# It logs each call. A call takes the seconds in the file `slow`, and waits while the log has as many calls as the file
# `hold` says. Its values are the same either way.
FITNESS = """
import math, os, time
from pathlib import Path

HERE = Path(__file__).parent

def number_in(name, default):
    try:
        return float((HERE / name).read_text())
    except FileNotFoundError:
        return default

def plain(genome):
    with (HERE / "calls").open("a") as log:
        while os.fstat(log.fileno()).st_size >= number_in("hold", math.inf):
            time.sleep(0.01)
        log.write("x")
    if seconds := number_in("slow", 0):
        time.sleep(seconds)
    return float(genome @ range(len(genome)) % 17)

def noisy(genome, rng):
    return plain(genome) + rng.normal()
"""


def function_experiment(folder, **settings):
    """Write X.toml, and the fitness function beside it. Double underscores in a keyword stand for dots."""
    usual = {"seed": 5, "epochs": 2, "problem.kind": "python", "problem.function": "fitness.py:plain"}
    usual |= {"problem.bits": 24, "demes.count": 2, "demes.size": 8, "ga.generations": 10}
    usual |= {"preset": "search", "ga.kind": "genetic"}
    (folder / "fitness.py").write_text(FITNESS)
    (folder / "X.toml").write_text(to_toml(usual | {key.replace("__", "."): value for key, value in settings.items()}))
    return folder / "X.toml"


def calls(folder):
    return (folder / "calls").stat().st_size if (folder / "calls").exists() else 0


def until(condition, timeout=PATIENCE, pause=0.03):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return value


def finished(path):
    """The replicates that a file, which may be in progress or not yet there, marks as finished."""
    if not path.exists():
        return 0
    with skerry.open_results(path) as results:
        return sum(int(record.finished.sum()) for record in results.points)


def calls_kept(path):
    """The calls in the history of a file, which may be in progress."""
    with skerry.open_results(path) as results:
        return sum(len(record.history()) for record in results.points)


class Job:
    def __init__(self, ranks, process):
        self.ranks, self.process = ranks, process

    def rank(self, number):
        """The process of a rank, once it has started."""

        def find():
            assert self.process.poll() is None, self.process.communicate()
            for child in psutil.Process(self.process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    variables = child.environ()
                    if variables.get("PMI_RANK", variables.get("OMPI_COMM_WORLD_RANK")) == str(number):
                        return child
            return None

        return until(find) if self.ranks else psutil.Process(self.process.pid)

    def wait_for(self, condition):
        def met():
            ended = self.process.poll() is not None
            value = condition()
            assert value or not ended, self.process.communicate()
            return value

        return until(met)

    def end(self):
        """Wait, and give the exit code and the standard error."""
        errors = self.process.communicate(timeout=PATIENCE)[1]
        return self.process.returncode, errors


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextmanager
def started(ranks, *command, cwd=None):
    """A job in the background. On leaving, whatever is left of it has been killed."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    line = on_ranks(ranks, *command)
    with subprocess.Popen(line, cwd=cwd, env=ENVIRONMENT, text=True, start_new_session=True, **streams) as process:
        try:
            yield Job(ranks, process)
        finally:
            if process.poll() is None:
                children = psutil.Process(process.pid).children(recursive=True)
                for child in children:
                    with suppress(psutil.Error):
                        child.kill()
                os.killpg(process.pid, signal.SIGKILL)
                until(lambda: all(map(has_ended, children)))


def release(folder):
    (folder / "hold").unlink(missing_ok=True)


@contextmanager
def under_way(folder, count, ranks, *command, slack=0):
    """A job that has called the `FITNESS` in a folder `count` times.

    It is held after `slack` more calls until its `release`, so it cannot end first, however late the test acts.
    """
    enough = calls(folder) + count
    (folder / "hold").write_text(str(enough + slack))
    with started(ranks, *command, cwd=folder) as job:
        job.wait_for(lambda: calls(folder) >= enough)
        yield job
    release(folder)
