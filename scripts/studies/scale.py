"""Sizes that are too slow for the tests. Each result must be identical to that of one process.

python scripts/studies/scale.py [hypercube] [sweep] [ranks] [parts] [cold]
"""

import resource
import sys
import tempfile
from collections import Counter
from pathlib import Path

import skerry

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from support.ranks import REFERENCE, assert_identical, launch

RING = REFERENCE / "ring.toml"


def same_on(ranks, folder, *settings, env=None):
    options = [word for setting in settings for word in ("--set", setting)]
    done = launch(ranks, "skerry", "run", RING, "-o", folder / "ranks.h5", *options, env=env, timeout=3600)
    assert done.returncode == 0, done.stderr
    skerry.run(RING, folder / "alone.h5", overrides=settings)
    assert_identical(folder / "ranks.h5", folder / "alone.h5")
    return done


def hypercube(folder):
    """A hypercube of 4,096 demes on 2 ranks"""
    same_on(2, folder, "demes.count=4096", "migration.topology=hypercube", "migration.rate=max", "replicates=20")


def sweep(folder):
    """A sweep of 1,000 points on 2 ranks"""
    same_on(2, folder, f"sweep.seed={list(range(100))}", f"sweep.demes.size={list(range(30, 40))}", "replicates=10")


def ranks(folder):
    """64 ranks: in small groups, as one group, and with a root that only writes"""
    cases = [f"{{demes.count = {demes}, replicates = 40}}" for demes in (1, 2, 8, 64, 100)] + ["{replicates = 3000}"]
    same_on(64, folder, f"sweep.cases=[{', '.join(cases)}]")


def parts(folder):
    """1,000 parts of 900 replicates, merged"""
    experiment, paths = skerry.load(RING, {"replicates": 900}), [folder / f"{i}.h5" for i in range(1, 1001)]
    for path in paths:
        skerry.run(experiment, path, part=f"{path.stem}/1000").close()
    skerry.merge(paths, folder / "merged.h5")
    skerry.run(experiment, folder / "alone.h5")
    assert_identical(folder / "merged.h5", folder / "alone.h5")


def cold(folder):
    """4 ranks with an empty cache, which compile each kernel once"""
    done = same_on(4, folder, env={"SKERRY_CACHE_DIR": str(folder), "NUMBA_DEBUG_CACHE": "1", "PYTHONUNBUFFERED": "1"})
    saved = Counter(line for line in done.stdout.replace("[cache]", "\n").splitlines() if "data saved" in line)
    assert set(saved.values()) == {1}, saved
    assert len(saved) == len(list(folder.rglob("*.nbi")))


def processor_seconds():
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


if __name__ == "__main__":
    studies = {study.__name__: study for study in (hypercube, sweep, ranks, parts, cold)}
    for name in sys.argv[1:] or studies:
        with tempfile.TemporaryDirectory() as scratch:
            start = processor_seconds()
            studies[name](Path(scratch))
            print(f"{studies[name].__doc__}: identical ({processor_seconds() - start:.0f} s of CPU in all)", flush=True)
