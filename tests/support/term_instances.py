"""Random instances of each problem whose terms are known, with the oddities that files may have."""

import numpy as np

FORMS = ("maxcut", "ising", "qubo", "cnf", "wcnf", "nk")


def _clause(rng, bits):
    """A literal may be repeated, or stand beside its negation."""
    length = rng.choice([1, 2, 2, 3, 3, 3, 7])
    return " ".join(map(str, rng.integers(1, bits + 1, length) * rng.choice([-1, 1], length))) + " 0"


def instance(folder, form, bits, seed, density=2):
    """The `[problem]` section of one with about `density` terms for each bit. Edges may be loops, or repeated."""
    if form == "nk":
        return {"kind": "nk", "bits": bits, "k": min(density, bits - 1), "seed": seed}
    rng = np.random.default_rng(seed)
    count = density * bits
    ends = np.vstack([rng.integers(0, bits, (count - 1, 2)), [0, bits - 1]])
    if form == "qubo":
        ends = np.unique(np.sort(ends), axis=0)
    edges = [f"{i} {j} {rng.integers(-9, 10) / 2}" for i, j in ends + (form != "ising")]
    clauses = [_clause(rng, bits) for _ in range(count)]
    lines = {
        "maxcut": [f"{bits} {count}", *edges],
        "ising": [f"{count}", *edges],
        "qubo": [f"{bits} {len(edges)}", *edges],
        "cnf": [f"p cnf {bits} {count}", *clauses],
        "wcnf": [f"p wcnf {bits} {count} 30", *(f"{rng.integers(0, 40)} {clause}" for clause in clauses)],
    }[form]
    path = folder / f"{form}.txt"
    path.write_text("\n".join(lines))
    return {"kind": "maxsat" if "cnf" in form else form, "file": str(path)}
