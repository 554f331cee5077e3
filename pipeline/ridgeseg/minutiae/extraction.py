"""`minutiae`: mindtct over a run, on the same shards, resume and failure rows as segmenting."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ridgeseg.batch.execution import Execution
from ridgeseg.batch.ledger import Ledger, parquet_file
from ridgeseg.batch.run_folder import MANIFEST, WORK, RunFolder, publish_output
from ridgeseg.batch.shards import Job, Parts
from ridgeseg.catalog.manifest import IMAGE_COLUMNS, read_manifest
from ridgeseg.catalog.prints import Print, Reader
from ridgeseg.catalog.selection import Collection
from ridgeseg.catalog.source import Truth, name_outputs
from ridgeseg.errors import BadImage, RidgesegError
from ridgeseg.evaluation.summary import Summary, count_rows, database_groups, numbers
from ridgeseg.evaluation.tables import Table, number
from ridgeseg.minutiae import nist, templates
from ridgeseg.minutiae.masking import find_minutiae
from ridgeseg.storage import Folder, Location

FORMAT_VERSION = 1
POINT = pa.struct(
    {"x": pa.int32(), "y": pa.int32(), "angle": pa.float64(), "kind": pa.string(), "quality": pa.int32()}
)
FLAT_SCHEMA = pa.schema([IMAGE_COLUMNS.field("path"), IMAGE_COLUMNS.field("record"), *POINT])


class Names(NamedTuple):
    """What a run calls its minutiae files, with masks or without."""

    points: str
    images: str
    templates: str
    parts: str

    @classmethod
    def of(cls, masked: bool) -> "Names":
        tag = "" if masked else "-no-mask"
        return cls(
            f"minutiae{tag}.parquet",
            f"minutiae{tag}-images.parquet",
            f"templates{tag}",
            f"{WORK}/minutiae{tag}",
        )


@dataclass(frozen=True)
class MinutiaeJob(Job):
    """The run's masks reach it as the reader's truth."""

    masked: bool
    schema = pa.schema(
        [
            *IMAGE_COLUMNS,
            *pa.schema(
                dict.fromkeys(("kept", "rejected"), pa.int32())
                | dict.fromkeys(("xyt_path", "iso_path"), pa.string())
            ),
            pa.field("minutiae", pa.list_(pa.field("element", POINT))),
            pa.field("stamp", pa.int64()),
        ]
    )

    @property
    def effort(self) -> float:
        return 0.25

    def work(self, item: Print, started: float) -> None:
        assert self.parts is not None
        row, grey = item.row, item.record.read().grey
        if item.listed is None or item.listed.sha256 != row["sha256"]:
            raise BadImage("the image has changed since it was segmented; run segment again")
        if self.masked and item.truth is None:
            raise BadImage("it has no mask; run segment again")
        mask = self.reader.truth_mask(item.truth, grey.shape) if item.truth else None
        found, rejected = find_minutiae(grey, mask, row["dpi"])
        files = {
            "xyt": templates.xyt(found, len(grey)),
            "iso": templates.iso(found, grey.shape, row["dpi"], row["finger_position"]),
        }
        for suffix, data in files.items():
            row[f"{suffix}_path"] = f"{Names.of(self.masked).templates}/{item.output_stem}.{suffix}"
            publish_output(self.parts.folder, row[f"{suffix}_path"], data)
        points = [
            dict(zip(POINT.names, (x, y, a, templates.KINDS[k], q), strict=True))
            for x, y, a, k, q in found.tolist()
        ]
        row |= {
            "kept": len(found),
            "rejected": rejected,
            "minutiae": points,
            "truth_path": None,
            "truth_foreground": None,
        }


def extract_minutiae(location: Location, masked: bool = True, execution: Execution | None = None) -> Summary:
    """Write a finished run's minutiae and templates; with `masked` false, the baseline's."""
    nist.require_nbis()
    run, names = RunFolder.finished(location), Names.of(masked)
    if not run.info.get("complete") or run.info["settings"]["method"] == "external":
        raise RidgesegError(f"{run.folder.location} is not a finished run of `segment`")
    with run.held():
        run.reserve(names[:3])
        collection = _collection(run, masked)
        job = MinutiaeJob(
            Reader(collection.root, run.folder),
            Parts(run.folder, names.parts, f"minutiae {FORMAT_VERSION}"),
            masked,
        )
        ledger = Ledger(
            job, names.images, collection, dict.fromkeys(("xyt_path", "iso_path"), names.templates)
        )
        reused = ledger.bring_up_to_date(execution or Execution())
        for name in ledger.released & ledger.unowned_outputs():
            run.folder.remove(name)
        _flatten(run.folder, names)
        with parquet_file(run.folder, names.images) as file:
            rows = file.read(["path", "error", "truth_path", "database", "kept", "rejected"])
    kept, rejected = numbers(rows["kept"]), numbers(rows["rejected"])
    lines = [
        [label, str(len(done)), number(kept[done].mean(), 1, 1), number(rejected[done].mean(), 1, 1)]
        for label, group in database_groups(rows["database"]).items()
        if len(done := group[~np.isnan(kept[group])])
    ]
    title = f"Minutiae per image, written to {names.points} and {names.templates}/"
    table = Table(title, ["database", "images", "kept", "rejected by the mask"], lines)
    return replace(count_rows(rows, {}), tables=[table], reused=reused)


def _collection(run: RunFolder, masked: bool) -> Collection:
    root, sources, _ = read_manifest(run.folder, MANIFEST, wants_truth=False)
    name_outputs(sources)
    by_path = {source.path: source for source in sources}
    for row in run.results(["path", "record", "mask_path"]).to_pylist() if masked else ():
        if row["mask_path"] and (mask := run.folder.stat(row["mask_path"])):
            by_path[row["path"]].truths += (Truth(row["record"], *mask, False),)
    return Collection(root, sources)


def _flatten(folder: Folder, names: Names) -> None:
    """From a row per image to a row per minutia."""
    with (
        parquet_file(folder, names.images) as file,
        folder.writing(names.points) as stream,
        pq.ParquetWriter(stream, FLAT_SCHEMA) as writer,
    ):
        for batch in file.iter_batches(2048, columns=["path", "record", "minutiae"]):
            owners = batch.select(["path", "record"]).take(pc.list_parent_indices(batch["minutiae"]))
            writer.write_batch(
                pa.record_batch([*owners.columns, *batch["minutiae"].flatten().flatten()], FLAT_SCHEMA)
            )
