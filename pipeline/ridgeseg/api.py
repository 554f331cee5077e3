"""Segmenting one image in memory."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ridgeseg.analysis.recipe import Claims, Recipe, Resolution
from ridgeseg.analysis.segmenting import segment_pixels
from ridgeseg.arrays import Grey
from ridgeseg.errors import BadImage
from ridgeseg.images.formats import open_records
from ridgeseg.images.grey import to_pixels
from ridgeseg.images.record import check_size
from ridgeseg.images.resolution import check_dpi, choose_dpi
from ridgeseg.methods import MethodChoice


def segment(
    image: ArrayLike,
    method: MethodChoice = "blocknet",
    model: str | PathLike[str] | None = None,
    dpi: float = 500,
    seed: int = 0,
    *,
    postprocess: bool = True,
    parameters: dict[str, Any] | None = None,
) -> NDArray[np.bool_]:
    """The fingerprint's mask: a bool array of the image's height and width, True = fingerprint.

    `image` is (height, width) grey or (height, width, 3 or 4) RGB(A), as uint8, uint16, or float
    from 0 to 1 or to 255. `model` is a shipped model's name or a file from `ridgeseg train`.
    `seed` and `parameters` matter to `mcmc` and `mcmc-ga` alone. Raises `RidgesegError`, a
    `ValueError`, on bad input.
    """
    samples = np.asarray(image)
    if samples.ndim != 2 and not (samples.ndim == 3 and 1 <= samples.shape[2] <= 4):
        raise BadImage(
            f"expected a (height, width) or (height, width, channels) array, not shape {samples.shape}"
        )
    check_size(samples.shape[:2])
    check_dpi(dpi)
    recipe = Recipe.checked(method, model, parameters, seed, postprocess)
    return segment_pixels(to_pixels(samples), Claims(Resolution(dpi, "option")), recipe).mask > 0


def read_images(path: str | PathLike[str]) -> list[tuple[Grey, float]]:
    """Each print in a file as upright 8-bit grey, with its resolution (500 without a plausible tag)."""
    records = open_records(Path(path).read_bytes())
    return [(record.read().grey, choose_dpi(None, None, record.dpi)[0]) for record in records]
