"""Running the examples of a page in order, as a reader would: `python examples.py PAGE` does so in the current folder.

A `sh` or `python` block is run, but one whose first line is `# NAME.toml` or `# NAME.py` is saved under that name.
"""

import random
import re
import shlex
import subprocess
import sys
from contextlib import nullcontext, redirect_stdout
from pathlib import Path

from markdown_it import MarkdownIt


def blocks(page):
    fences = (token for token in MarkdownIt().parse(page.read_text(encoding="utf-8")) if token.type == "fence")
    return [(token.info, token.content, token.map[0] + 1) for token in fences if token.info in ("sh", "python", "toml")]


def try_examples(page, folder):
    """Each page has a process of its own, since examples import modules, set up logging and catch signals."""
    from support.ranks import launch

    done = launch(None, sys.executable, "-P", __file__, page, cwd=folder)
    assert done.returncode == 0, done.stderr[-4000:]


def shell(line):
    """A plain skerry command runs in this process, which spares a second of imports each time."""
    words = shlex.split(line, comments=True)
    if words[:1] != ["skerry"] or re.search(r"[|&;<$*`]|>>|2>", line):
        subprocess.run(line, shell=True, check=True)
        return
    from skerry.cli.app import main

    words, output = (words[:-2], Path(words[-1])) if words[-2:-1] == [">"] else (words, None)
    with output.open("w") if output else nullcontext(sys.stdout) as stream, redirect_stdout(stream):
        try:
            main(words[1:])
        except SystemExit as ending:
            if ending.code:
                raise subprocess.CalledProcessError(ending.code, line) from None


def follow(page):
    from skerry.problems import loading

    draws = random.Random(page.name)
    loading._draw_seed = lambda: draws.getrandbits(48)  # An example with no seed then has the same outcome every time.
    sys.path.insert(0, "")
    session = {"__name__": "__main__"}
    for language, code, line in blocks(page):
        try:
            if name := re.match(r"# (\S+\.(?:toml|py))\n", code):
                Path(name[1]).write_text(code, encoding="utf-8")
            elif language == "python":
                exec(compile("\n" * line + code, page, "exec"), session)
            elif language == "sh":
                for command in code.replace("\\\n", " ").splitlines():
                    shell(command)
        except Exception as error:
            error.add_note(f"in the example at {page}, line {line}")
            raise


if __name__ == "__main__":
    follow(Path(sys.argv[1]))
