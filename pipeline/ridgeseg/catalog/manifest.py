"""The manifest's columns, and reading one back, perhaps after pandas has filtered it."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePath
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ridgeseg.catalog.naming import DATABASE_DPI
from ridgeseg.catalog.source import Listed, Source, Truth, as_text
from ridgeseg.errors import RidgesegError
from ridgeseg.storage import Entry, Folder, open_folder

FORMAT_VERSION = 1
SAMPLE = 16  # files looked at to recognise a collection that may have moved

IMAGE_COLUMNS = pa.schema(
    {
        "path": pa.string(),
        "record": pa.int32(),
        "status": pa.string(),
        "error": pa.string(),
        "database": pa.string(),
        "width": pa.int32(),
        "height": pa.int32(),
        "dpi": pa.float64(),
        "dpi_source": pa.string(),
        "format": pa.string(),
        **dict.fromkeys(("year", "db"), pa.int32()),
        "set": pa.string(),
        **dict.fromkeys(("finger", "impression", "finger_position", "case"), pa.int32()),
        **dict.fromkeys(("quality_class", "role"), pa.string()),
        "latent": pa.bool_(),
        **dict.fromkeys(("truth_path", "truth_foreground"), pa.string()),
        **dict.fromkeys(("size", "mtime_ns"), pa.int64()),
        "sha256": pa.string(),
        **dict.fromkeys(("path_bytes", "truth_path_bytes"), pa.binary()),
    }
)
# These are columns because pandas drops a file's metadata.
PLACE_COLUMNS = pa.schema(
    {
        "format_version": pa.int32(),
        **dict.fromkeys(("root", "root_absolute", "truth_root", "truth_root_absolute"), pa.string()),
    }
)
SCHEMA = pa.schema([*IMAGE_COLUMNS, *PLACE_COLUMNS])


def place_of(key: str, folder: Folder | None, holder: Folder) -> dict[str, str | None]:
    """A folder's place both relative to `holder` and absolute, so that either may move."""
    relative = absolute = folder.location if folder else None
    if folder and folder.is_local and holder.is_local:
        real, start = os.path.realpath(folder.location), os.path.realpath(holder.location)
        if PurePath(real).drive == PurePath(start).drive:
            relative = PurePath(os.path.relpath(real, start)).as_posix()
    return {key: _escaped(relative), f"{key}_absolute": _escaped(absolute)}


def _escaped(location: str | None) -> str | None:
    """NUL, which no path holds, marks a byte that is not UTF-8."""
    if location is None or as_text(location) == location:
        return location
    return "\0" + os.fsencode(location).decode("latin-1")


def find_place(stored: dict[str, Any], key: str, holder: Folder, names: list[str]) -> Folder | None:
    """The stored place that holds most of a sample of `names`; the relative one wins a tie."""
    places = []
    for text in filter(None, (stored.get(key), stored.get(f"{key}_absolute"))):
        location = os.fsdecode(text[1:].encode("latin-1")) if text[0] == "\0" else text
        is_relative = "://" not in location and not os.path.isabs(location) and holder.is_local
        places.append(
            open_folder(
                os.path.join(os.path.realpath(holder.location), location) if is_relative else location
            )
        )
    sample = names[:: len(names) // SAMPLE + 1]
    found = [sum(place.stat(name) is not None for name in sample) for place in places]
    return places[found.index(max(found))] if any(found) else None


def real_name(row: dict[str, Any], column: str = "path") -> str:
    exact = row.get(f"{column}_bytes")
    return os.fsdecode(exact) if exact else str(row[column])


def _rows(holder: Folder, name: str) -> Iterator[dict[str, Any]]:
    try:
        with holder.open(name) as stream:
            file = pq.ParquetFile(stream)
            if "path" not in file.schema_arrow.names:
                raise RidgesegError(f"{name} is not a manifest: it has no path column")
            # pandas turns whole numbers with gaps into floats, and text into categories.
            schema = pa.schema(
                [f for f in SCHEMA if f.name in file.schema_arrow.names and f.name != "mtime_ns"]
            )
            for batch in file.iter_batches(4096, columns=schema.names):
                yield from batch.select(schema.names).cast(schema).to_pylist()
    except pa.ArrowException as error:
        raise RidgesegError(f"{name} is not a readable manifest: {error}") from error


def _inside(name: str, manifest: str) -> str:
    if not name or "\0" in name or PurePath(name).anchor or ".." in PurePath(name).parts:
        raise RidgesegError(f"{manifest} lists {as_text(name)!r}, which is not a path inside its collection")
    return PurePath(name).as_posix()


def read_manifest(holder: Folder, name: str, wants_truth: bool) -> tuple[Folder, list[Source], Folder | None]:
    """The collection's root, its files as they are now, and the truth folder."""
    sources: dict[str, Source] = {}
    first: dict[str, Any] = {}
    for row in _rows(holder, name):
        first = first or row
        if (row.get("format_version") or 1) > FORMAT_VERSION:
            raise RidgesegError(f"{name} comes from a newer ridgeseg; upgrade to read it")
        if any(row.get(key) != first.get(key) for key in ("root_absolute", "truth_root_absolute")):
            raise RidgesegError(
                f"{name} mixes collections; make one manifest of a folder that holds them all"
            )
        if row["path"] is None:
            raise RidgesegError(f"{name} has a row without a path")
        file = _inside(real_name(row), name)
        source = sources.get(file) or sources.setdefault(file, Source(file, 0, 0))
        record = row.get("record")
        if any(listed.record == record for listed in source.listed):
            continue
        source.listed += (
            Listed(record, row.get("dpi"), row.get("dpi_source") or "option", row.get("sha256")),
        )
        source.database = row.get("database") if row.get("database") in DATABASE_DPI else None
        if wants_truth and row.get("truth_path"):
            mask = _inside(real_name(row, "truth_path"), name)
            source.truths += (Truth(record, mask, 0, 0, row.get("truth_foreground") == "black"),)
    if not sources:
        raise RidgesegError(f"{name} has no rows")
    root = _found(first, "root", holder, name, list(sources))
    masks = [truth.name for source in sources.values() for truth in source.truths]
    truth_root = _found(first, "truth_root", holder, name, masks) if masks else None
    for source in sources.values():
        _, source.size, source.mtime_ns = _as_now(root, source.name)
        if truth_root:
            source.truths = tuple(
                Truth(t.record, *_as_now(truth_root, t.name), t.black_is_foreground) for t in source.truths
            )
    return root, list(sources.values()), truth_root


def _as_now(folder: Folder, name: str) -> Entry:
    """A missing or forbidden file stays in the list, so that it ends as a failed row."""
    with suppress(PermissionError):
        if entry := folder.stat(name):
            return entry
    return Entry(name, 0, 0)


def _found(row: dict[str, Any], key: str, holder: Folder, manifest: str, names: list[str]) -> Folder:
    if key not in row:
        raise RidgesegError(f"{manifest} has no {key} column; keep every column when filtering a manifest")
    folder = find_place(row, key, holder, names)
    if folder is None:
        raise RidgesegError(
            f"the files of {manifest} are neither at {row[key]} beside it "
            f"nor at {row.get(key + '_absolute')}; "
            "move a manifest together with its collection, or make it again"
        )
    return folder
