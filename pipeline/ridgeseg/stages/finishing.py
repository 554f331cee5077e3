"""What is done with a mask once there is one: it is measured, scored and drawn."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from ridgeseg import pictures
from ridgeseg.arrays import WORKING_DPI, Grey, Mask
from ridgeseg.batch.guard import cause_of
from ridgeseg.batch.outbox import Outbox
from ridgeseg.batch.rows import digest_of_file
from ridgeseg.catalog.layout import MASKS
from ridgeseg.catalog.plan import Facts, Truth
from ridgeseg.errors import BadImage
from ridgeseg.evaluation.measures import compare
from ridgeseg.evaluation.shape import describe
from ridgeseg.images import png
from ridgeseg.images.masks import MaskTarget, read_mask
from ridgeseg.runs.results import EDITED, OUTDATED_EDIT, Pictures, Result, Score, Segmentation, Shape
from ridgeseg.stages.prints import read_truth
from ridgeseg.storage import Folder

CLEANED, CROPS, OVERLAYS, PROBABILITIES = "cleaned", "crops", "overlays", "probabilities"
NO_PICTURES, NO_SCORE = Pictures(), Score()


class Masked(NamedTuple):
    """A print with the mask that now stands for it."""

    facts: Facts  # with the resolution and kind that the method settled on
    segmentation: Segmentation
    mask: Mask
    edit_digest: str | None = None  # set if the mask is a person's correction
    probability: bytes | None = None  # as a PNG, if it is wanted


def stated_dpi(facts: Facts) -> float | None:
    """The resolution to write into a file. An estimate is left out, lest it pass for a measurement."""
    return None if facts.dpi_source == "estimated" else facts.dpi


def stored_mask(data: bytes, name: str, target: MaskTarget) -> Mask:
    """A mask of the run, as we or an image editor saved it."""
    try:
        return read_mask(data, name, False, target._replace(record=None))
    except BadImage as error:
        raise BadImage(
            f"{name} has been changed, and {error}; mend it, or delete it to compute it again"
        ) from error


def with_correction(masked: Masked, data: bytes, target: MaskTarget) -> Masked:
    """With the file that a person saved in the mask's place."""
    mask = stored_mask(data, masked.segmentation.mask_path or "", target)
    return masked._replace(mask=mask, edit_digest=digest_of_file(data))


def shape_of(masked: Masked, before: Result | None) -> Shape:
    is_edited = masked.edit_digest is not None
    found = describe(
        masked.mask, masked.facts.dpi or WORKING_DPI, bool(masked.segmentation.uncertain) and not is_edited
    )
    flags = list(found.flags)
    if is_edited:
        flags.append(EDITED)
    if is_edited and before and before.facts.sha256:
        was_outdated = before.shape.mask_edit_digest == masked.edit_digest and OUTDATED_EDIT in str(
            before.shape.flags
        )
        if was_outdated or before.facts.sha256 != masked.facts.sha256:
            flags.append(OUTDATED_EDIT)
    box = found.bbox_x, found.bbox_y, found.bbox_width, found.bbox_height
    return Shape(is_edited, masked.edit_digest, ",".join(flags), found.foreground_fraction, *box)


@dataclass(frozen=True)
class Finishing:
    """A run's truth folder, and the kinds of picture that it was asked for."""

    truth_root: Folder | None
    kinds: tuple[str, ...]
    inherits_truth: bool  # the command named no truth, so each print keeps any that it was scored against

    def score(
        self, masked: Masked, truths: tuple[Truth, ...], before: Result | None, target: MaskTarget
    ) -> tuple[Score, Mask | None]:
        """The score, and the truth mask. Truth that cannot be used costs only the score."""
        if not truths and before is None:
            return NO_SCORE, None
        inherited = (
            before if self.inherits_truth and before and before.score.measures.iou is not None else None
        )
        found = read_truth(self.truth_root, inherited.score.truth.again() if inherited else truths, target)
        if found.mask is not None:
            return Score(found.used, compare(masked.mask, found.mask)), found.mask
        if inherited and inherited.current_mask_digest == (
            masked.edit_digest or masked.segmentation.mask_digest
        ):
            return inherited.score, None  # the truth is out of reach, but the score still holds
        return Score(found.used, score_error=found.error), None

    def draw(self, masked: Masked, image: Callable[[], Grey], truth: Mask | None, outbox: Outbox) -> Pictures:
        """A picture that cannot be written costs only the pictures."""
        if not self.kinds:
            return NO_PICTURES
        mask, dpi, drawn, image = masked.mask, masked.facts.dpi or WORKING_DPI, NO_PICTURES, cache(image)

        def write(kind: str, content: Grey | bytes) -> tuple[str, str]:
            name = kind + str(masked.segmentation.mask_path).removeprefix(MASKS)
            data = (
                content
                if isinstance(content, bytes)
                else png.encode_picture(content, stated_dpi(masked.facts))
            )
            return name, outbox.write(name, data)

        try:
            if masked.probability:
                name, digest = write(PROBABILITIES, masked.probability)
                drawn = replace(drawn, probability_path=name, probability_digest=digest)
            if CLEANED in self.kinds:
                name, digest = write(CLEANED, pictures.fade_background(image(), mask, dpi))
                drawn = replace(drawn, cleaned_path=name, cleaned_digest=digest)
            if CROPS in self.kinds and mask.any():
                crop, x, y = pictures.crop(image(), mask, dpi)
                name, digest = write(CROPS, crop)
                drawn = replace(drawn, crop_path=name, crop_digest=digest, crop_x=x, crop_y=y)
            if OVERLAYS in self.kinds:
                name, digest = write(OVERLAYS, pictures.overlay(image(), mask, truth))
                drawn = replace(drawn, overlay_path=name, overlay_digest=digest)
        except BadImage as error:
            return replace(drawn, picture_error=cause_of(error, str(masked.segmentation.mask_path)))
        return drawn
