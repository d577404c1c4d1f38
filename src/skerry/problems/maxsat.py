"""MAX-SAT, from DIMACS CNF files and from WCNF files with a `p` line or, as since 2022, without one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.experiment.problem_keys import MOST_BITS
from skerry.problems.instance_file import EXACT, InstanceFile
from skerry.problems.terms import SumOfTerms, Terms, weight_tables

MOST_CLAUSES = 20_000_000
_LAYOUT = (
    "A CNF file has a line `p cnf variables clauses`, then clauses that each end with 0. In a WCNF file each clause "
    "starts with its weight, or with `h` if it is hard, and the line is `p wcnf variables clauses top` or is left out."
)
# These start with a line break rather than ^, which makes the search many times faster.
_COMMENT = re.compile(r'\n[ \t"]*[cC][^\n]*')
_TRAILER = re.compile(r"\n *%")
_HEADER = re.compile(r"\s*+(p +(w?)cnf)\b", re.IGNORECASE)
_HARD = re.compile(r"\n *[hH](?= )")


@dataclass(frozen=True)
class _Header:
    length: int = 0
    """The numbers in it."""
    variables: int | None = None
    clauses: int | None = None
    weighted: bool = True
    top: float = np.inf
    """The weight from which a clause is hard."""


def _parse(file: InstanceFile) -> _Header:
    file.text = _COMMENT.sub("\n", "\n" + file.text)[1:]
    file.tidy()
    text = _TRAILER.split(file.text, maxsplit=1)[0]  # SATLIB ends its files with % and a 0 that is no clause.
    header = _HEADER.match(text)
    if header:
        text = text[: header.start(1)] + text[header.end(1) :]
    file.text = _HARD.sub("\ninf", "\n" + text)[1:]
    file.parse()
    if not header:
        if ".cnf" in file.path.name.lower():
            raise file.error_at(0, "the `p cnf` line must come before the first clause.")
        return _Header()
    line, weighted = file.line_of(header.start(1)), bool(header[2])
    length = int(np.count_nonzero(file.lines == line))
    if length not in (2, 2 + weighted):
        raise file.error(line, f"the `p` line has {length} number(s).")
    variables = int(file.wholes(0, "the number of variables", 1, MOST_BITS))
    clauses = int(file.wholes(1, "the number of clauses", 1, MOST_CLAUSES))
    top = float(file.numbers[2]) if length == 3 else np.inf
    file.require(np.array(top > 0), np.array(2), "a positive weight for hard clauses")
    return _Header(length, variables, clauses, weighted, top)


def _clause_ends(file: InstanceFile, header: _Header) -> NDArray[np.int64]:
    """The place of each clause's final 0."""
    ends = header.length + np.flatnonzero(file.numbers[header.length :] == 0)
    if header.weighted:
        # A zero that follows a clause's end is a weight, so in a run of zeros every other one is an end.
        zeros = np.concatenate([[header.length - 1], ends])
        run_starts = np.maximum.accumulate(np.where(np.diff(zeros, prepend=-3) > 1, zeros, -1))
        ends = zeros[(zeros - run_starts) % 2 == 0][1:]
    count, used = header.clauses or len(ends), len(file.numbers)
    if len(ends) >= count > 0 and header.clauses:
        if file.numbers[ends[count - 1] + 1 :].tolist() not in ([], [0]):
            raise file.surplus(int(ends[count - 1]) + 1, count, "clause")
        return ends[:count]
    if used > (ends[-1] + 1 if len(ends) else header.length):
        raise file.error_at(used, f"the file ends in clause {len(ends) + 1:,}, before its final 0.")
    if len(ends) < count:
        raise file.cut_short(len(ends), count, "clause")
    if count > MOST_CLAUSES:
        raise file.error_at(int(ends[MOST_CLAUSES]), f"the limit is {MOST_CLAUSES:,} clauses.")
    # With no count to check, a lost 0 would silently join two clauses.
    file.require(
        file.lines[ends] == file.lines[np.r_[0, ends[:-1] + 1]],
        np.r_[0, ends[:-1] + 1],
        "a weight, a whole clause and its 0 on one line",
    )
    return ends


def maxsat(settings: Mapping[str, Any], folder: Path) -> SumOfTerms:
    """The weight of the satisfied soft clauses. Each broken hard clause costs 1 more than all of them together."""
    file = InstanceFile(settings, folder, _LAYOUT)
    header = _parse(file)
    ends = _clause_ends(file, header)
    starts = np.concatenate([[header.length], ends[:-1] + 1])
    is_literal = np.arange(ends[-1] + 1) >= header.length
    is_literal[ends] = False
    weights, hard = np.ones(len(ends)), np.zeros(len(ends), bool)
    if header.weighted:
        is_literal[starts] = False
        hard = file.numbers[starts] >= header.top
        weights[~hard] = file.wholes(starts[~hard], "a weight", 0, int(EXACT))
    most = header.variables or MOST_BITS
    literals = file.wholes(np.flatnonzero(is_literal), "a literal", -most, most)
    soft_weight = float(weights[~hard].sum())
    if soft_weight >= EXACT:
        raise file.error_at(int(starts[weights.argmax()]), "the soft weights must add up to less than 2^53.")
    weights[hard] = soft_weight + 1

    # A term is a broken clause: all of its literals are false. An empty clause is always broken.
    lengths = ends - starts - header.weighted
    terms = Terms(
        literals=2 * (np.abs(literals) - 1) + (literals > 0),
        lengths=lengths[lengths > 0],
        tables=weight_tables(0.0 - weights[lengths > 0]),
        offset=soft_weight - float(weights[lengths == 0].sum()),
    )
    details = {
        "clauses": len(ends),
        "hard_clauses": int(hard.sum()),
        "soft_weight": int(soft_weight),
        "weighted": bool(np.any(weights[~hard] != 1)),
    }
    bits = header.variables or int(np.abs(literals).max(initial=1))
    return SumOfTerms(settings, bits, terms, negative=bool(hard.any()), source_hash=file.hash, details=details)
