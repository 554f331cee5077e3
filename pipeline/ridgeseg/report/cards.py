"""One print as the page shows it: outlined, with figures that describe the very mask that is drawn."""

import base64
from contextlib import suppress
from dataclasses import dataclass, field

import cv2
import numpy as np

from ridgeseg import pictures
from ridgeseg.arrays import Grey, Mask
from ridgeseg.batch.rows import digest_of_file
from ridgeseg.catalog.truth import black_is_foreground
from ridgeseg.errors import BadImage, reason
from ridgeseg.evaluation.measures import compare
from ridgeseg.images import authorship
from ridgeseg.images.masks import MaskTarget, two_levels
from ridgeseg.images.resolution import resize_mask, shrunk
from ridgeseg.report.source import ReportedRun
from ridgeseg.report.truth import scored_truth, share_of
from ridgeseg.runs.results import EDITED, Result
from ridgeseg.stages.finishing import stored_mask
from ridgeseg.stages.prints import mask_target, records_again

SIDE, JPEG_QUALITY = 560, 65  # most live-scan prints keep their own size
MASK_GREYS = np.array([200, 255], np.uint8)  # background and print, where there is no image


@dataclass
class Card:
    """A print's caption and picture."""

    name: str
    error: float | None  # of the mask that is drawn, in pixels
    confidence: float | None
    flags: list[str]
    is_seen: bool  # in training
    jpeg: str | None = None  # base64
    shows_truth: bool = False
    remarks: list[str] = field(default_factory=list)  # whatever a reader would otherwise get wrong

    @property
    def figures(self) -> str:
        """The caption's numbers, as one line."""
        parts = []
        if self.error is not None:
            parts.append(f"pixel error {100 * self.error:.1f} %")
        if self.confidence is not None:
            parts.append(f"confidence {self.confidence:.3f}")
        if self.is_seen:
            parts.append("seen in training")
        return ", ".join(parts)


def print_name(path: str, record: int | None) -> str:
    """What the page calls a print."""
    return f"{path} #{record}" if record else path


def card_of(run: ReportedRun, row: Result, image: Grey | None = None) -> Card:
    """The card of one row. Another tool's mask is drawn on `image`, if that is given."""
    flags = (row.shape.flags or "").split(",")
    card = Card(
        print_name(row.path, row.record),
        row.score.measures.err_pixel,
        None if row.shape.edited else row.segmentation.confidence,
        [flag for flag in flags if flag],
        bool(row.segmentation.seen_in_training),
    )
    try:
        if row.error:
            raise BadImage(row.error)
        picture = _external_picture(run, row, card, image) if run.is_external else _picture(run, row, card)
    except (BadImage, OSError) as error:
        card.remarks.append(f"No picture: {reason(error)}.")
    else:
        colours = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
        jpeg = cv2.imencode(".jpg", colours, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
        card.jpeg = base64.b64encode(jpeg.tobytes()).decode()
    return card


def image_of(run: ReportedRun, row: Result) -> Grey | None:
    """The print behind a row of `segment`, if it is within reach."""
    with suppress(BadImage, OSError):
        return records_again(run.root, row.path, row.facts)[row.record].read().grey
    return None


def _truth_to_draw(run: ReportedRun, row: Result, target: MaskTarget, card: Card) -> Mask | None:
    if row.score.measures.err_pixel is None:
        return None
    try:
        truth = scored_truth(run.truth_root, row, target)
    except BadImage as error:
        card.remarks.append(f"The truth is not drawn: {error}.")
        return None
    card.shows_truth = True
    return truth


def _is_as_recorded(data: bytes, mask: Mask, row: Result) -> bool:
    if row.current_mask_digest:
        return digest_of_file(data) == row.current_mask_digest
    return authorship.is_as_written(data) and share_of(mask) == row.shape.foreground_fraction  # release 0.1.0


def _picture(run: ReportedRun, row: Result, card: Card) -> Grey:
    record, name = records_again(run.root, row.path, row.facts)[row.record], str(row.segmentation.mask_path)
    data, target = run.folder.read_if_there(name), mask_target(row.facts, record)
    if data is None:
        raise BadImage("its mask is missing")
    mask, truth = stored_mask(data, name, target), _truth_to_draw(run, row, target, card)
    if not _is_as_recorded(data, mask, row):
        card.error = None if truth is None else compare(mask, truth).err_pixel
        is_restored = digest_of_file(data) == row.segmentation.mask_digest
        card.confidence, card.flags = None, [] if is_restored else [EDITED]
        card.remarks.append("Changed since the run was measured, so the tables have the earlier mask.")
    return _outlined(record.read().grey, mask, truth)


def _external_picture(run: ReportedRun, row: Result, card: Card, image: Grey | None) -> Grey:
    if image is None and (overlay := _stored_overlay(run, row)) is not None:
        card.shows_truth = card.error is not None
        return shrunk(overlay, SIDE)
    record = records_again(run.root, row.path, row.facts)[row.record]
    mask = two_levels(record.read(), black_is_foreground(row.path, run.info.settings.get("foreground")))
    truth = _truth_to_draw(run, row, mask_target(row.facts, record), card)
    return _outlined(MASK_GREYS[np.sign(mask)] if image is None else image, mask, truth)


def _stored_overlay(run: ReportedRun, row: Result) -> Grey | None:
    data = run.folder.read_if_there(row.pictures.overlay_path) if row.pictures.overlay_path else None
    if data is None or digest_of_file(data) != row.pictures.overlay_digest:
        return None
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB)


def _outlined(image: Grey, mask: Mask, truth: Mask | None) -> Grey:
    small = shrunk(image, SIDE)
    small_truth = None if truth is None else resize_mask(truth, small.shape)
    return pictures.overlay(small, resize_mask(mask, small.shape), small_truth)
