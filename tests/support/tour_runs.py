"""TSPLIB files for the tests, and short experiments on them."""

import numpy as np


def coordinate_text(points, metric="EUC_2D"):
    rows = [" ".join(map(str, [number, *point])) for number, point in enumerate(np.asarray(points).tolist(), 1)]
    header = ["TYPE: TSP", f"DIMENSION: {len(rows)}", f"EDGE_WEIGHT_TYPE: {metric}", "NODE_COORD_SECTION"]
    return "\n".join([*header, *rows, "EOF\n"])


def matrix_text(rows, kind="ATSP", layout="FULL_MATRIX"):
    header = [f"TYPE: {kind}", f"DIMENSION: {len(rows)}", "EDGE_WEIGHT_TYPE: EXPLICIT", f"EDGE_WEIGHT_FORMAT: {layout}"]
    return "\n".join([*header, "EDGE_WEIGHT_SECTION", *(" ".join(map(str, row)) for row in rows), "EOF\n"])


def source_of(folder, text, name="x"):
    (folder / f"{name}.tsp").write_text(text, encoding="utf-8")
    return {"seed": 1, "ga.kind": "eax", "problem.kind": "tsp", "problem.file": str(folder / f"{name}.tsp")}


def scattered(*shape, bound=1000):
    """Integers that are the same under every NumPy."""
    return (np.arange(1, 1 + np.prod(shape)) ** 3 % 100_003 * 7919 % 65_537 % bound).reshape(shape)


def experiments(folder):
    islands = {"replicates": 2, "epochs": 10, "demes.count": 3, "ga.generations": 6, "record.populations": True}
    plane = source_of(folder, coordinate_text(scattered(300, 2)), "plane") | islands
    one_way = source_of(folder, matrix_text(scattered(60, 60)), "one-way") | islands
    return {
        "plane": plane | {"demes.size": [5, 12, 40]},
        "one-way": one_way | {"demes.size": 9, "ga.restart": 2, "migration.immigration": "common-selection"},
    }
