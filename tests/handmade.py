"""Results written by hand, for tests of what is computed from them."""

import json

import pyarrow as pa
import pyarrow.parquet as pq

from ridgeseg.columns import conform
from ridgeseg.runs.results import Result


def scored(finger, error, impression=1, /, **columns):
    """The row of a print with this pixel error. Its content and truth go by its finger and impression."""
    name = f"{finger}_{impression}"
    row = {
        "path": f"{name}.png",
        "database": "db",
        "finger": finger,
        "sha256": f"print {name}",
        "method": "linear",
        "truth_path": f"{name}.png",
        "truth_sha256": f"truth {name}",
        "truth_fraction": 0.5,
        "blocks_foreground": 50,
        "blocks_background": 50,
        "err_pixel": error,
        "err_block": None if error is None else 2 * error,
        "iou": None if error is None else 1 - error,
        "time_segment": 0.001,
        "time_postprocess": 0.0,
        "time_total": 0.004,
    }
    return row | columns


def results(rows):
    names = dict.fromkeys(name for row in rows for name in row)
    return conform(pa.table({name: [row.get(name) for row in rows] for name in names}), Result)


def write_run(folder, rows, **info):
    """A run folder with these results, and no mask or image."""
    folder.mkdir(parents=True)
    pq.write_table(results(rows), folder / "results.parquet", row_group_size=100)
    stored = {"kind": "ridgeseg_run", "complete": True, "settings": {"method": rows[0]["method"]}}
    (folder / "run.json").write_text(json.dumps(stored | info))
    return folder


def cells(table):
    """A table's rows as dictionaries, by their labels."""
    return {tuple(row[: table.labels]): dict(zip(table.header, row, strict=True)) for row in table.rows}
