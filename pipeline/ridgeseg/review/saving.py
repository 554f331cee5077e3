"""Writes corrections and acceptances into a run, each safely on disk before the page is answered."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from PIL import Image

from ridgeseg.arrays import Mask
from ridgeseg.errors import BadImage, RidgesegError
from ridgeseg.report.truth import target_of
from ridgeseg.review.live_run import LiveRun, Seen
from ridgeseg.runs.folder import Run
from ridgeseg.runs.reviews import (
    REVIEW_HOME,
    REVIEWS,
    Review,
    holding_reviews,
    patiently,
    read_reviews,
    write_reviews,
)
from ridgeseg.stages.finishing import stated_dpi, stored_mask
from ridgeseg.storage.hold import Hold
from ridgeseg.storage.local import LocalFolder

UNFOLLOWED = f"{REVIEW_HOME}/unfollowed"  # there from a correction until every table has followed it
PATIENCE_SECONDS = 1.0  # after that, the page says that it is waiting


@contextmanager
def reviewing(live: LiveRun) -> Iterator[Hold]:
    """The right to change the run's masks and reviews, with `live` up to date."""
    if REVIEWS not in live.run.info.reserved:
        run = Run.finished(live.folder.location)
        run.check_free([REVIEWS])
        with patiently(run.held, PATIENCE_SECONDS) as hold:
            run.reserve(hold, [REVIEWS])
    with holding_reviews(live.folder, PATIENCE_SECONDS) as hold:
        live.refresh()
        yield hold
    live.refresh()


def encode_correction(mask: Mask, seen: Seen) -> bytes:
    """A 1-bit PNG without ridgeseg's mark, so that every command takes it for a person's work."""
    dpi, stream = stated_dpi(seen.row.facts), io.BytesIO()
    Image.fromarray(mask > 0).save(stream, "PNG", dpi=(dpi, dpi) if dpi else None)
    try:
        stored_mask(stream.getvalue(), "mask.png", target_of(seen.row))
    except BadImage as error:
        raise RidgesegError("the mask would be in such fine pieces that it would pass for ridges") from error
    return stream.getvalue()


def replace_mask(live: LiveRun, hold: Hold, seen: Seen, data: bytes) -> None:
    """Put `data` in the mask's place, in such an order that a kill loses neither it nor the computed mask."""
    if not seen.state.is_correction and not (seen.review and seen.review.computed_mask == seen.data):
        _change_review(live, hold, seen, lambda review: replace(review, computed_mask=seen.data))
    _write(hold, UNFOLLOWED, os.urandom(8))
    _write(hold, seen.mask_row.mask_path or "", data)


def set_accepted(live: LiveRun, hold: Hold, seen: Seen, is_accepted: bool) -> None:
    """Record that the image and mask that were seen are accepted, or that they no longer are."""
    image, mask = (seen.row.facts.sha256, seen.state.digest) if is_accepted else (None, None)
    _change_review(
        live, hold, seen, lambda review: replace(review, accepted_sha256=image, accepted_digest=mask)
    )


def _change_review(live: LiveRun, hold: Hold, seen: Seen, change: Callable[[Review], Review]) -> None:
    reviews, key = read_reviews(live.run), seen.mask_row.key
    reviews[key] = change(reviews.get(key) or Review(*key))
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
