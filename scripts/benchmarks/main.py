"""Time skerry beside its rivals, and print a table of the figures. Run it on an otherwise idle machine."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

# One core means one thread, and BLAS reads this when it is loaded.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import assignments
import commands
import delays
import engine
import fronts
import idle
import permutations
import reals
import recording
import scaling
import solving
import starting
import tours
import waiting
import width_costs
from measuring import print_findings

SECTIONS = {
    section.__name__.replace("_", "-"): section
    for section in (
        engine.breeding,
        engine.cliffs,
        engine.problems,
        engine.functions,
        engine.ranks,
        engine.growth,
        engine.portability,
        waiting.chain,
        waiting.million,
        waiting.start_up,
        starting.start,
        commands.commands,
        scaling.scaling,
        scaling.stopping,
        solving.cuts,
        solving.hard_cuts,
        solving.optima,
        solving.traps,
        solving.pbo,
        reals.bbob,
        reals.differential,
        reals.constrained,
        permutations.permutations,
        tours.tours,
        assignments.assignments,
        fronts.fronts,
        idle.idling,
        width_costs.width,
        delays.delays,
        recording.overhead,
        recording.analysis,
    )
}


def main() -> None:
    listed = "\n".join(f"  {name:12} {section.__doc__.splitlines()[0]}" for name, section in SECTIONS.items())
    parser = argparse.ArgumentParser(
        "scripts/benchmark", description=__doc__, epilog=listed, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="by default, all of those below")
    parser.add_argument("--jax", type=Path, default=Path("../shared/bench/jax_ga.py"), help="the JAX rival's script")
    parser.add_argument("--instances", type=Path, default=Path("../shared/instances"), help="the public instance files")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no section {unknown.pop()}; there are {', '.join(SECTIONS)}")
    for path, option in ((options.jax, "--jax"), (options.instances, "--instances")):
        if not path.exists():
            print(f"{path} is missing, so the rows that need it are left out. See {option}.", file=sys.stderr)

    with tempfile.TemporaryDirectory() as folder:
        print_findings(each for name in options.sections or SECTIONS for each in SECTIONS[name](Path(folder), options))


if __name__ == "__main__":
    main()
