"""Takes pruned prints out of everything that later commands made from a run."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from ridgeseg.batch.outbox import remove_ours
from ridgeseg.batch.partitions import parquet_file, take
from ridgeseg.batch.rows import Output
from ridgeseg.batch.stage import PrintKey
from ridgeseg.catalog.layout import HOME, names_of_run
from ridgeseg.errors import CannotWrite
from ridgeseg.evaluation.table_files import FOLDER_ENDING, INDEX, our_tables
from ridgeseg.runs.folder import Run
from ridgeseg.runs.results import LEDGER
from ridgeseg.runs.reviews import REVIEWS, holding_reviews
from ridgeseg.storage import Folder
from ridgeseg.storage.hold import Hold

PAGE_MARK = b'<meta name="generator" content="ridgeseg">'
SIDES = ("", "probe_", "gallery_")  # the prefixes of the columns by which a table names a print
LONGEST_EDIT_SECONDS = 120  # one that runs the method again on a large image


def is_our_page(folder: Folder, name: str) -> bool:
    return PAGE_MARK in (folder.head(name, 256) or b"")


def forget_prints(hold: Hold, pruned: set[PrintKey]) -> None:
    """Drop their rows from later tables, delete the files that those rows record, and delete reports."""
    folder, run = hold.folder, Run(hold.folder.location)
    run.load()
    hidden = (
        name
        for name in folder.names_under(HOME)
        if not name.startswith((f"{LEDGER.parts}/", f"{HOME}/work/"))
    )
    for table in (*run.info.reserved, *hidden):
        if not table.endswith(".parquet") or not folder.stat(table):
            continue
        if table == REVIEWS:  # a review page may be saving to it at this moment
            with holding_reviews(folder, LONGEST_EDIT_SECONDS) as own:
                _prune_table(own, table, pruned)
        else:
            _prune_table(hold, table, pruned)
    top = folder.scan("")
    for name in top.folders:
        if name.endswith(FOLDER_ENDING):  # their labels may be the names of subjects' folders
            _check(hold, hold.remove(tables := [*our_tables(folder, name), f"{name}/{INDEX}"]))
            hold.tidy(tables)
    pages = (entry.name for entry in top.files if entry.name.endswith(".html"))
    _check(hold, hold.remove(name for name in pages if is_our_page(folder, name)))


def _prune_table(hold: Hold, name: str, pruned: set[PrintKey]) -> None:
    ours = names_of_run(hold.folder)
    removed: list[str] = []
    with (
        hold.writing(name) as stream,
        parquet_file(hold.folder, name) as file,
        pq.ParquetWriter(stream, file.schema_arrow) as writer,
    ):
        for group in range(file.num_row_groups):
            rows = file.read_row_group(group, use_threads=False)
            gone = _rows_naming(rows, pruned)
            outputs = [o for o in _outputs(take(rows, sorted(gone))) if o.name.partition("/")[0] in ours]
            _check(hold, remove_ours(hold, outputs))
            removed += (output.name for output in outputs)
            writer.write_table(take(rows, [row for row in range(len(rows)) if row not in gone]))
    hold.tidy(removed)


def _rows_naming(rows: pa.Table, pruned: set[PrintKey]) -> set[int]:
    found = set()
    for side in SIDES:
        if {f"{side}path", f"{side}record"} <= set(rows.column_names):
            keys = zip(rows[f"{side}path"].to_pylist(), rows[f"{side}record"].to_pylist(), strict=True)
            found |= {row for row, key in enumerate(keys) if key in pruned}
    return found


def _outputs(rows: pa.Table) -> Iterator[Output]:
    """The files that the rows record. Those of release 0.1.0 name them without a digest."""
    if "leftovers" in rows.column_names:
        yield from (Output(**output) for own in rows["leftovers"].to_pylist() for output in own or ())
    for column in rows.column_names:
        if column.endswith("_path") and column.removesuffix("path") not in (*SIDES, "truth_", "mask_"):
            digest = column.removesuffix("path") + "digest"
            digests = rows[digest].to_pylist() if digest in rows.column_names else [None] * len(rows)
            yield from (Output(n, d) for n, d in zip(rows[column].to_pylist(), digests, strict=True) if n)


def _check(hold: Hold, errors: dict[str, OSError]) -> None:
    for error in errors.values():
        raise CannotWrite.to(hold.folder.location, error)
