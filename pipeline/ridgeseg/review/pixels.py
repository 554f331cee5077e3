"""The image, mask and truth behind a print. Each function raises `BadImage`, saying why, if it has none."""

import threading
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from ridgeseg.arrays import Grey, Mask
from ridgeseg.batch.rows import OK
from ridgeseg.catalog.plan import Facts, real_name
from ridgeseg.errors import BadImage
from ridgeseg.images.record import Pixels, Record
from ridgeseg.images.resolution import shrunk
from ridgeseg.report.truth import scored_truth, target_of
from ridgeseg.review.live_run import LiveRun, Seen
from ridgeseg.runs.results import Result
from ridgeseg.stages.finishing import stored_mask
from ridgeseg.stages.prints import records_again
from ridgeseg.storage import Entry, Folder

THUMBNAIL_SIDE = 360


class ImageFile(NamedTuple):
    """A file of the collection, as the key of a cache."""

    root: Folder | None
    path: str
    facts: Facts
    entry: Entry | None  # by which the cache notices that the file has changed


def _file_of(live: LiveRun, row: Result) -> ImageFile:
    if row.status != OK:  # the file may be one that crashes its decoder
        raise BadImage(row.error or "it failed")
    if not live.has_images:
        raise BadImage("`evaluate` is given masks alone, so this run has no images")
    entry = None
    with suppress(OSError):  # reading it then gives the cause
        entry = live.root.stat(real_name(row.path, row.facts.path_bytes)) if live.root else None
    # Only what tells one file from another is kept, so that a container's prints share one reading.
    facts = Facts(raw=row.facts.raw, sha256=row.facts.sha256, path_bytes=row.facts.path_bytes)
    return ImageFile(live.root, row.path, facts, entry)


@lru_cache(maxsize=4)
def _records(file: ImageFile) -> tuple[dict[int | None, Record], threading.Lock]:
    return records_again(file.root, file.path, file.facts), threading.Lock()


def _decode(file: ImageFile, record: int | None) -> Pixels:
    records, lock = _records(file)
    if record not in records:
        raise BadImage("the file has no such record")
    with lock:  # the prints of one file may share a decoder
        return records[record].read()


_decode_or_recall = lru_cache(maxsize=4)(_decode)


@lru_cache(maxsize=600)
def _small(file: ImageFile, record: int | None) -> Grey:
    return shrunk(_decode(file, record).grey, THUMBNAIL_SIDE)


def pixels_of(live: LiveRun, row: Result) -> Pixels:
    """The print, provided that its file is still the one that was segmented."""
    return _decode_or_recall(_file_of(live, row), row.record)


def small_image_of(live: LiveRun, row: Result) -> Grey:
    """Likewise, at the size of a thumbnail."""
    return _small(_file_of(live, row), row.record)


def mask_of(seen: Seen) -> Mask:
    """The mask as it was seen, which may be newer than its row."""
    if seen.data is None:
        raise BadImage(seen.problem or "it has no mask")
    return stored_mask(seen.data, seen.mask_row.mask_path or "", target_of(seen.row))


def truth_of(live: LiveRun, row: Result) -> Mask:
    """The truth that the row was scored against."""
    if row.score.truth.truth_path is None:
        raise BadImage("this print has no truth mask")
    target = target_of(row)
    if live.has_images:
        with suppress(BadImage, KeyError):  # truth for oblong pixels may have the size that is stored
            target = target._replace(stored_size=_records(_file_of(live, row))[0][row.record].stored_size)
    return scored_truth(live.truth_root, row, target)
