"""Writes corrections and acceptances into a run, each safely on disk before the page is answered."""

import io
import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from PIL import Image

from ridgeseg.arrays import Mask
from ridgeseg.catalog.layout import HOME
from ridgeseg.errors import BadImage, RidgesegError
from ridgeseg.images.masks import read_mask
from ridgeseg.review.live_run import LiveRun, Seen
from ridgeseg.review.pixels import target_of
from ridgeseg.runs.folder import Run
from ridgeseg.runs.reviews import REVIEWS, Review, read_reviews, write_reviews
from ridgeseg.stages.finishing import stated_dpi
from ridgeseg.storage.hold import Hold, holding
from ridgeseg.storage.local import LocalFolder

# Reviews exclude each other by a hold of their own, so that they go on while `segment` has the run.
REVIEW_HOME = f"{HOME}/review"
UNFOLLOWED = f"{REVIEW_HOME}/unfollowed"  # there from a correction until every table has followed it
PATIENCE_SECONDS = 1.0


class Busy(RidgesegError):
    """The run cannot be written to for now, most often because another command has it."""


@contextmanager
def _patiently(take: Callable[[], AbstractContextManager[Hold]]) -> Iterator[Hold]:
    """A hold, waited for a moment if another has it."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    with ExitStack() as stack:
        while True:
            try:
                hold = stack.enter_context(take())
                break
            except RidgesegError as error:
                if time.monotonic() > deadline:
                    raise Busy(str(error)) from error
                time.sleep(PATIENCE_SECONDS / 20)
        yield hold


@contextmanager
def reviewing(live: LiveRun) -> Iterator[Hold]:
    """The right to change the run's masks and reviews, with `live` up to date."""
    if REVIEWS not in live.run.info.reserved:
        run = Run.finished(live.folder.location)
        run.check_free([REVIEWS])
        with _patiently(run.held) as hold:
            run.reserve(hold, [REVIEWS])
    with _patiently(lambda: holding(live.folder, REVIEW_HOME)) as hold:
        live.refresh()
        yield hold
    live.refresh()


def encode_correction(mask: Mask, seen: Seen) -> bytes:
    """A 1-bit PNG without ridgeseg's mark, so that every command takes it for a person's work."""
    dpi, stream = stated_dpi(seen.row.facts), io.BytesIO()
    Image.fromarray(mask > 0).save(stream, "PNG", dpi=(dpi, dpi) if dpi else None)
    try:
        read_mask(stream.getvalue(), "mask.png", False, target_of(seen.row))
    except BadImage as error:
        raise RidgesegError("the mask would be in such fine pieces that it would pass for ridges") from error
    return stream.getvalue()


def replace_mask(live: LiveRun, hold: Hold, seen: Seen, data: bytes) -> None:
    """The order is such that a kill at any moment loses neither mask, and leaves no table behind for good."""
    if not seen.state.is_correction and not (seen.review and seen.review.computed_mask == seen.data):
        change_review(live, hold, seen, computed_mask=seen.data)
    _write(hold, UNFOLLOWED, os.urandom(8))
    _write(hold, seen.mask_row.mask_path or "", data)


def change_review(live: LiveRun, hold: Hold, seen: Seen, **changes: Any) -> None:
    reviews, key = read_reviews(live.run), seen.mask_row.key
    reviews[key] = replace(reviews.get(key) or Review(*key), **changes)
    write_reviews(hold, reviews)
    _flush_folder(hold, REVIEWS)


def _write(hold: Hold, name: str, data: bytes) -> None:
    with hold.writing(name) as file:
        file.write(data)
    _flush_folder(hold, name)


def _flush_folder(hold: Hold, name: str) -> None:
    """Until its folder is on disk too, a power cut could bring the old file back."""
    if isinstance(hold.folder, LocalFolder) and os.name == "posix":
        descriptor = os.open(os.path.dirname(hold.folder.path(name)), os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
