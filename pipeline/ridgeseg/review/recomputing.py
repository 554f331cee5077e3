"""What the run's method made of a print, beyond what the run kept: its probability and its own mask."""

import os
from contextlib import suppress
from functools import lru_cache
from typing import Any

from ridgeseg import models
from ridgeseg.analysis.claims import Claims, Resolution
from ridgeseg.analysis.one_image import Outcome, segment_pixels
from ridgeseg.analysis.segmenter import Segmenter
from ridgeseg.arrays import WORKING_DPI, Grey, as_grey
from ridgeseg.batch.rows import digest_of_file
from ridgeseg.errors import BadImage, RidgesegError
from ridgeseg.images import png
from ridgeseg.images.formats import open_records
from ridgeseg.methods import METHODS
from ridgeseg.report.truth import target_of
from ridgeseg.review.live_run import LiveRun, Seen
from ridgeseg.review.pixels import pixels_of
from ridgeseg.runs.reviews import read_own_file
from ridgeseg.stages.finishing import PROBABILITIES, stated_dpi


def probability_of(live: LiveRun, seen: Seen) -> Grey:
    """The method's probability: uint8 at the image's size, 255 = certain. Raises `RidgesegError` if none."""
    with suppress(BadImage):
        data = read_own_file(live.folder, PROBABILITIES, seen.row.pictures.probability_path)
        if digest_of_file(data) == seen.row.pictures.probability_digest:
            stored = open_records(data)[0].read().grey
            if stored.shape == target_of(seen.row).size:
                return stored
    return _probability_again(live, seen.id, seen.row.facts.sha256, seen.row.segmentation.mask_key)


@lru_cache(maxsize=4)
def _probability_again(live: LiveRun, id: str, *_what_decides_it: object) -> Grey:
    try:
        outcome = _segment_again(live, live.look(id))
    except OutOfReach as error:
        raise RidgesegError(f"{error}; `segment --probabilities` stores what this needs") from error
    if outcome.decision.probability is None:
        raise RidgesegError(f"the method {live.run.info.settings['method']} gives no probability")
    return as_grey(255 * outcome.probability())


def computed_file(live: LiveRun, seen: Seen) -> bytes:
    """The very bytes that `segment` wrote for this print; any others would pass for a correction."""
    digest, kept = seen.mask_row.mask_digest, seen.review and seen.review.computed_mask
    if kept and digest in (None, digest_of_file(kept)):
        return kept
    advice = f"to go back, delete {seen.mask_row.mask_path} and run segment again"
    try:
        data = png.encode_mask(_segment_again(live, seen).mask, stated_dpi(seen.row.facts))
    except OutOfReach as error:
        raise RidgesegError(f"{error}; {advice}") from error
    if digest not in (None, digest_of_file(data)):
        raise RidgesegError(f"the method no longer gives the mask that it gave then; {advice}")
    return data


class OutOfReach(RidgesegError):
    """The run's method or model cannot be run here."""


def _segment_again(live: LiveRun, seen: Seen) -> Outcome:
    settings, row = live.run.info.settings, seen.row
    # A run may come from someone else, so no module that it names is ever imported.
    if (method := settings.get("method")) not in METHODS:
        raise OutOfReach(f"this page does not run your own method, {method}")
    model = _find_model(live, settings) if settings.get("model") else row.segmentation.model
    if model and not settings.get("model") and model not in models.shipped(method):
        raise OutOfReach(f"this release has no model called {model}")
    segmenter = Segmenter.checked(
        method, model, settings.get("parameters"), settings.get("seed", 0), settings.get("postprocess", True)
    )
    # The row records what was settled, so nothing is left to decide.
    claims = Claims(Resolution(row.facts.dpi or WORKING_DPI, "option"), None, row.facts.latent, True)
    return segment_pixels(pixels_of(live, row), claims, segmenter)


def _find_model(live: LiveRun, settings: dict[str, Any]) -> str:
    """A shipped model's name or a model file. A run records only the file's name and checksum."""
    name = os.path.basename(settings["model"])
    if name in models.shipped(settings["method"]):
        return name
    for folder in (os.getcwd(), os.path.dirname(live.folder.location), live.folder.location):
        with suppress(RidgesegError, OSError):
            path = os.path.join(folder, name)
            if models.load(settings["method"], path).checksum == settings.get("model_checksum"):
                return path
    raise OutOfReach(f"the run's model, {name}, is not in the run, beside it or in the current folder")
