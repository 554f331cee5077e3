"""Opens a source, once, and describes each print in it as a manifest row."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ridgeseg.arrays import Grey, Mask, Size
from ridgeseg.catalog.manifest import real_name
from ridgeseg.catalog.naming import DATABASE_DPI, identify
from ridgeseg.catalog.source import Listed, Source, Truth, as_text
from ridgeseg.errors import BadImage
from ridgeseg.images import png
from ridgeseg.images.formats import open_records
from ridgeseg.images.masks import MaskTarget, read_mask
from ridgeseg.images.record import Record, check_size
from ridgeseg.images.resolution import check_dpi, choose_dpi
from ridgeseg.storage import Folder

Row = dict[str, Any]

MAX_FILE_BYTES = 2**30


@dataclass(slots=True)
class Print:
    row: Row  # the manifest's columns; `error` is set when the header already shows a fault
    record: Record
    output_stem: str
    truth: Truth | None
    known_database: str | None
    listed: Listed | None


@dataclass(frozen=True)
class Reader:
    root: Folder
    truth_root: Folder | None = None
    dpi: float | None = None
    reads_masks: bool = False  # otherwise our own masks are passed over

    def prints(self, source: Source) -> Iterator[Print]:
        """At least one failed print for a file that cannot be read; none for one that holds no print."""
        identity = identify(self.root.location, source.name, source.database)
        folder = source.path.rpartition("/")[0] or as_text(os.path.basename(self.root.location))
        sha256, records = self._open(source)
        listed = {entry.record: entry for entry in source.listed}
        if listed and None not in listed:  # a manifest names the records
            lost = BadImage("the file has no such record, or can no longer be read")
            have = {record.number: record for record in records}
            chosen = [have.get(number) or Record.unreadable("", lost, number) for number in listed]
        else:
            chosen = records
        for record in chosen:
            given = listed.get(record.number)
            if (
                given
                and given.dpi
                and not self.dpi
                and (given.sha256 == sha256 or given.dpi_source == "option")
            ):
                known = given.dpi_source in ("tag", "default") and identity.database
                dpi, dpi_source = (
                    (DATABASE_DPI[known], "database") if known else (given.dpi, given.dpi_source)
                )
            else:
                dpi, dpi_source = choose_dpi(self.dpi, DATABASE_DPI.get(identity.database or ""), record.dpi)
            truth = source.truth_for(record.number, len(records))
            row = identity._asdict() | {
                "path": source.path,
                "record": record.number,
                "status": "ok",
                "database": identity.database or folder,
                "dpi": dpi,
                "dpi_source": dpi_source,
                "format": record.format or None,
                "latent": identity.role == "latent" or (record.latent and not identity.role),
                "size": source.size,
                "mtime_ns": source.mtime_ns,
                "sha256": sha256,
            }
            if record.finger_position is not None:
                row["finger_position"] = record.finger_position
            if source.path != source.name:
                row["path_bytes"] = os.fsencode(source.name)
            if truth:
                row |= _truth_columns(truth)
            _check_header(row, record, dict(source.fatal).get(record.number))
            yield Print(
                row, record, source.output_stem(record.number, len(records)), truth, identity.database, given
            )

    def _open(self, source: Source) -> tuple[str | None, list[Record]]:
        sha256 = None
        try:
            if cause := dict(source.fatal).get(None):
                raise BadImage(cause)
            if source.size > MAX_FILE_BYTES:
                raise BadImage(f"the file is over the limit of {MAX_FILE_BYTES:,} bytes")
            data = self.root.read(source.name)
            sha256 = hashlib.sha256(data).hexdigest()
            return sha256, [] if png.is_our_mask(data) and not self.reads_masks else open_records(data)
        except BadImage as error:
            return sha256, [Record.unreadable("", error)]
        except OSError as error:
            return None, [Record.unreadable("", BadImage(f"cannot read the file: {error.strerror or error}"))]

    def truth_mask(self, truth: Truth, size: Size) -> Mask:
        assert self.truth_root is not None
        try:
            data = self.truth_root.read(truth.name)
            mask = read_mask(data, truth.name, truth.black_is_foreground, MaskTarget(size, 500))
        except (BadImage, OSError) as error:
            reason = getattr(error, "strerror", None) or error
            raise BadImage(f"unusable truth mask {as_text(truth.name)}: {reason}") from error
        return mask


def read_again(root: Folder, row: Row) -> Grey:
    """The pixels behind a row of results, provided that its file is still the same."""
    data = root.read(real_name(row))
    if hashlib.sha256(data).hexdigest() != row["sha256"]:
        raise BadImage("the image has changed since it was segmented")
    return open_records(data)[(row["record"] or 1) - 1].read().grey


def fail(row: Row, error: Exception) -> None:
    cause = str(error) if isinstance(error, BadImage) else f"{type(error).__name__}: {error}"
    row.update(status="failed", error=as_text(cause))


def _truth_columns(truth: Truth) -> Row:
    text = as_text(truth.name)
    return {
        "truth_path": text,
        "truth_path_bytes": None if text == truth.name else os.fsencode(truth.name),
        "truth_foreground": "black" if truth.black_is_foreground else "white",
    }


def _check_header(row: Row, record: Record, fatal: str | None) -> None:
    try:
        if fatal:
            raise BadImage(fatal)
        if record.size is None:
            record.read()  # raises the cause
        else:
            check_size(record.size)
            row["height"], row["width"] = record.size
        check_dpi(row["dpi"])
    except BadImage as error:
        fail(row, error)
