"""`export`: a stage whose table and files lie in a folder of the user's, outside the run."""

import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.util import find_spec

from ridgeseg.batch.execution import Execution
from ridgeseg.batch.graph import run_stage
from ridgeseg.batch.ledger import Ledger
from ridgeseg.batch.outbox import Outbox
from ridgeseg.batch.partitions import Chunk, chunks_of
from ridgeseg.batch.rows import outputs_of
from ridgeseg.batch.stage import Bench, Totals
from ridgeseg.catalog.layout import HOME, is_run, names_of_run
from ridgeseg.columns import digest_of
from ridgeseg.errors import BadImage, RidgesegError
from ridgeseg.evaluation.summary import Summary
from ridgeseg.export.ansi_nist import as_transaction
from ridgeseg.export.coco import ANNOTATIONS, write_coco
from ridgeseg.export.finger_images import as_iso, as_png, as_wsq
from ridgeseg.runs.folder import Run, read_columns
from ridgeseg.runs.versions import code_digest
from ridgeseg.stages import regions
from ridgeseg.stages.fingers import FingerRow, OpenPrint, count_prints, output_stem
from ridgeseg.stages.later import opened
from ridgeseg.stages.regions import AfterRegions, Finger, update_regions
from ridgeseg.storage import Folder, Location, open_folder
from ridgeseg.storage.ahead import File
from ridgeseg.storage.hold import Hold, holding

# Each format's other names, in lower case and without punctuation.
FORMATS = {
    "png": (),
    "wsq": (),
    "iso": ("iso19794", "iso197944", "isoiec197944", "197944", "fir"),
    "coco": ("cocojson", "json"),
    "an2": ("an2k", "ansi", "nist", "ansinist", "ansinistitl", "eft"),
}
FILE_PER_FINGER = {"png": (".png", as_png), "wsq": (".wsq", as_wsq), "iso": (".fir", as_iso)}


@dataclass(frozen=True, slots=True)
class Exported(FingerRow):
    """One file of an export."""

    file_path: str | None = None
    file_digest: str | None = None


@dataclass(frozen=True)
class ExportStage(AfterRegions[Exported]):
    """Writes each print's fingers in one format."""

    format: str

    @property
    def ledger(self) -> Ledger[Exported]:
        name = _hidden_name(self.run, self.format)
        return Ledger(f"{name}.parquet", name, Exported)

    @cached_property
    def key(self) -> int:
        return digest_of(self.code, self.format)

    @property
    def effort(self) -> float:
        return 0.05

    def files_for(self, row: Finger, out: Folder) -> list[File]:
        return [File(out, self._name_for(row))]

    def _name_for(self, finger: Finger) -> str:
        """Of the file that holds this finger."""
        if self.format in FILE_PER_FINGER:
            return _beside_its_file(f"{finger.stem}{FILE_PER_FINGER[self.format][0]}", finger.path)
        return _beside_its_file(f"{output_stem(finger.origin.mask_file)}.an2", finger.path)

    def work(self, inputs: Sequence[Finger], earlier: Sequence[Exported], bench: Bench) -> Iterator[Exported]:
        yield from super().work(inputs, earlier, bench)
        # In a run, any PNG that ridgeseg wrote may be replaced. Here it may be another run's, or an input.
        for name in bench.outbox.in_the_way.keys() - outputs_of(earlier):
            raise BadImage(
                f"{name} is in the way, and this run's export did not write it; move it and run again"
            )

    def work_on(self, inputs: Sequence[Finger], image: OpenPrint, outbox: Outbox) -> Iterator[Exported]:
        def written(finger: Finger, data: bytes) -> Exported:
            digest = outbox.write(name := self._name_for(finger), data)
            return Exported(
                finger.path, finger.record, region=finger.region, file_path=name, file_digest=digest
            )

        first = inputs[0]
        if first.region is None:
            yield Exported(first.path, first.record)
        elif self.format in FILE_PER_FINGER:
            _, encode = FILE_PER_FINGER[self.format]
            for finger in inputs:
                yield written(finger, encode(finger.crop(image), finger))
        else:
            yield written(first, as_transaction(inputs, image))

    def conclude(self, hold: Hold, totals: Totals) -> Summary:
        rows = read_columns(
            hold.folder, self.ledger.table, Exported, ["path", "error", "region", "file_path"]
        )
        summary, files = count_prints(rows, totals), len(rows) - rows["file_path"].null_count
        remarks = [f"Files in {hold.folder.location}: {files}."]
        if empty := len(rows) - files - (len(rows) - rows["error"].null_count):
            remarks.append(f"Images with an empty mask, and so no file: {empty}.")
        return replace(summary, remarks=remarks)


def _beside_its_file(name: str, path: str) -> str:
    """In a run, a container's prints share a folder such as card.an2, which others would take for a file."""
    return ".record".join(name.rsplit("/", 1)) if name.count("/") > path.count("/") else name


def _hidden_name(run: Folder, format: str) -> str:
    """Each run has its own, so that exporting one never replaces or removes the files of another."""
    return f"{HOME}/export-{format}-{digest_of(run.location):012x}"


def export_fingers(run: Location, format: str, out: Location, execution: Execution | None = None) -> Summary:
    """Write a finished run's fingers for another system, after finding any regions that are missing.

    Args:
        run: A run folder made by `segment`.
        format: png, wsq or iso for a file per finger, an2 for a file per print, or coco for one file.
        out: A folder. No file in it is replaced unless an export of this run wrote it.
        execution: Where the work runs; by default on this machine's cores.

    Returns:
        Counts, and the first few failures.
    """
    format, target = _known_format(format), open_folder(out)
    _check_target(Run.finished(run).folder, target)
    with opened(run, execution, __name__) as open_run, holding(target, HOME) as hold:
        runner, folder = open_run.runner, open_run.run.folder
        runner.require(target)
        found = update_regions(open_run)
        if format == "coco":
            count = runner.call(write_coco, hold, folder, _hidden_name(folder, format))
            return replace(
                found, tables=[], remarks=[f"Outlines in {target.location}/{ANNOTATIONS}: {count}."]
            )
        stage = ExportStage(open_run.require_images(), folder, code_digest("export"), format)
        return run_stage(runner, hold, stage, runner.call(_copied_regions, folder, hold))


def _known_format(text: str) -> str:
    spelled = re.sub(r"[^a-z0-9]", "", text.lower())
    format = next((name for name, others in FORMATS.items() if spelled in (name, *others)), None)
    if format is None:
        raise RidgesegError(f"unknown format {text!r}; choose from {', '.join(FORMATS)}")
    if format == "wsq" and find_spec("_wsq") is None:
        raise RidgesegError("writing WSQ needs a C compiler here, then `pip install wsq`")
    return format


def _check_target(run: Folder, target: Folder) -> None:
    inside = run.name_of(target)
    if is_run(target) or (inside and inside.partition("/")[0] in names_of_run(run)):
        raise RidgesegError(f"{target.location} belongs to a run; give the export a folder of its own")


def _copied_regions(run: Folder, out: Hold) -> list[Chunk]:
    """A stage's input must lie in the folder that it writes to. The copy goes when the command ends."""
    with run.open(regions.LEDGER.table) as source, out.creating(copy := out.scratch("input.parquet")) as file:
        shutil.copyfileobj(source, file)
    return chunks_of(out.folder, copy) or []
