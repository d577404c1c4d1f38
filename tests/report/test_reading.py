"""What is read from a file, and what is written of it as tables."""

import csv
import io
import json

import h5py
import pytest

import skerry
from skerry.errors import ResultsFileError

MIXED = [["rank", "proportional"], ["proportional", "rank"]]
SWEEP = {
    "seed": 1,
    "replicates": 3,
    "epochs": 2,
    "problem": {"kind": "trap", "blocks": 4, "order": 3},
    "demes": {"count": 2, "size": 8},
    "sweep.ga.selection": MIXED,
}


def test_a_swept_list_is_json_in_every_table():
    with skerry.run(SWEEP) as results:
        comparison = skerry.compare(results, audit_time=0)
        for report in (skerry.Report(results, comparison), skerry.AnalysisReport(skerry.analyze(results))):
            rows = csv.DictReader(io.StringIO(report.tables["points"].to_csv()))
            assert [json.loads(row["ga.selection"]) for row in rows] == MIXED


def test_writing_in_what_was_read_does_not_change_the_next_reading(tmp_path):
    with skerry.run(SWEEP, tmp_path / "r.h5") as results:
        record = results.points[0]
        expected = record["best_fitness"].tolist()
        record["best_fitness"][...] = -1
        record.read("best_fitness", 0)[...] = -1
        assert record["best_fitness"].tolist() == expected


def test_a_damaged_part_is_not_said_to_be_of_another_experiment(tmp_path):
    parts = [skerry.run(SWEEP, tmp_path / f"{number}.h5", part=(number, 2)).path for number in (1, 2)]
    with h5py.File(parts[1], "r+") as file:
        file["points/1/resolved"] = file.pop("points/1/resolved")[()] + b" "
    with pytest.raises(ResultsFileError, match=r"^\S*2.h5 is damaged"):
        skerry.merge(parts, tmp_path / "r.h5")
