"""The image, mask and truth behind a print. Each function raises `BadImage`, saying why, if it has none."""

import threading
from contextlib import suppress
from functools import lru_cache

import cv2

from ridgeseg.arrays import WORKING_DPI, Grey, Mask
from ridgeseg.batch.rows import OK
from ridgeseg.catalog.plan import Facts, real_name
from ridgeseg.errors import BadImage
from ridgeseg.images.masks import MaskTarget
from ridgeseg.images.record import Pixels, Record
from ridgeseg.review.live_run import LiveRun, Seen
from ridgeseg.runs.results import Result
from ridgeseg.stages.finishing import stored_mask
from ridgeseg.stages.prints import read_truth, records_again
from ridgeseg.storage import Entry, Folder

# A file's place, its row's word on it, and its entry, by which a cache notices that it has changed.
ImageFile = tuple[Folder | None, str, Facts, Entry | None]

THUMBNAIL_SIDE = 360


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
    return live.root, row.path, facts, entry


@lru_cache(maxsize=4)
def _records(file: ImageFile) -> tuple[dict[int | None, Record], threading.Lock]:
    return records_again(*file[:3]), threading.Lock()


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
    return _small(_file_of(live, row), row.record)


def shrunk(image: Grey, side: int) -> Grey:
    """No larger than `side` either way."""
    scale = side / max(image.shape)
    if scale >= 1:
        return image
    height, width = (max(1, round(length * scale)) for length in image.shape)
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)


def target_of(row: Result) -> MaskTarget:
    return MaskTarget((row.facts.height or 0, row.facts.width or 0), row.facts.dpi or WORKING_DPI)


def mask_of(seen: Seen) -> Mask:
    if seen.data is None:
        raise BadImage(seen.problem or "it has no mask")
    return stored_mask(seen.data, seen.mask_row.mask_path or "", target_of(seen.row))


def truth_of(live: LiveRun, row: Result) -> Mask:
    used = row.score.truth
    if used.truth_path is None:
        raise BadImage("this print has no truth mask")
    target = target_of(row)._replace(record=row.record)
    if live.has_images:
        with suppress(BadImage, KeyError):  # truth for oblong pixels may have the size that is stored
            target = target._replace(stored_size=_records(_file_of(live, row))[0][row.record].stored_size)
    found = read_truth(live.truth_root, used.again(), target)
    # So a table cannot have any other picture on this machine shown as its truth.
    if found.mask is not None and used.truth_sha256 not in (None, found.used.truth_sha256):
        raise BadImage("the truth mask has changed since it was scored; run segment again")
    if found.mask is None:
        raise BadImage(found.error or "this print has no truth mask")
    return found.mask
