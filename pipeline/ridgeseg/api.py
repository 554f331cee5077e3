"""One image in memory: its mask, what else is known of it, and its score against the truth."""

from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ridgeseg.analysis.claims import Claims, claimed_resolution
from ridgeseg.analysis.one_image import Outcome, segment_pixels
from ridgeseg.analysis.segmenter import Segmenter
from ridgeseg.analysis.settling import settle_resolution
from ridgeseg.arrays import Grey, Mask, as_mask
from ridgeseg.catalog.naming import DATABASE_DPI, identify
from ridgeseg.errors import BadImage
from ridgeseg.evaluation.measures import Measures, compare
from ridgeseg.evaluation.shape import describe
from ridgeseg.images.formats import open_records
from ridgeseg.images.grey import to_pixels
from ridgeseg.images.record import Pixels, check_size
from ridgeseg.images.resolution import check_dpi
from ridgeseg.methods import MethodChoice

if TYPE_CHECKING:
    from ridgeseg.regions import Region


@dataclass(frozen=True, eq=False)
class Analysis:
    """What `analyse` found in one image. `probability` and `regions` are computed when first read.

    Attributes:
        mask: (height, width) bool, True = fingerprint.
        confidence: From 0 to 1, the method's own opinion of its mask.
        flags: Reasons to look at the mask, such as "empty" or "uncertain"; usually none.
        dpi: The resolution at which the image was taken to be.
        dpi_source: "option" if it was given, "default" if the ridges fit 500 dpi or there are none,
            and "estimated" if they decided. An estimate suits a mask, but is no measurement.
        model: The model's name; None for a method that has none.
        latent: Whether the image was treated as a latent.
    """

    mask: NDArray[np.bool_] = field(repr=False)
    confidence: float
    flags: tuple[str, ...]
    dpi: float
    dpi_source: str
    model: str | None
    latent: bool
    _pixels: Pixels = field(repr=False)
    _outcome: Outcome = field(repr=False)

    @cached_property
    def probability(self) -> NDArray[np.float32]:
        """(height, width) float32: each pixel's probability of being fingerprint, before post-processing.

        A method that has no probabilities gives its mask as 0 and 1.
        """
        probability = self._outcome.probability()
        if self._pixels.opaque is not None:
            probability[self._pixels.opaque == 0] = 0
        return probability

    @cached_property
    def regions(self) -> "tuple[Region, ...]":
        """The fingers in the image, each with its position, box, polygon and angle."""
        from ridgeseg.regions import Capture, find_regions  # here, so that `segment` starts sooner

        capture, outcome = Capture(self.dpi, latent=self.latent), self._outcome
        return tuple(find_regions(self._pixels.grey, outcome.mask, capture, outcome.other_candidates()))

    def __getstate__(self) -> dict[str, Any]:
        """For pickle, as between a pool's processes: every result, and not the means of computing them."""
        public = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return public | {"probability": self.probability, "regions": self.regions}


def segment(
    image: ArrayLike,
    method: MethodChoice = "blocknet",
    model: str | PathLike[str] | None = None,
    dpi: float | None = None,
    seed: int = 0,
    *,
    postprocess: bool = True,
    parameters: dict[str, Any] | None = None,
) -> NDArray[np.bool_]:
    """The mask of the fingerprint in an image.

    Args:
        image: (height, width) grey or (height, width, 3 or 4) RGB(A), as uint8, uint16, or float
            from 0 to 1 or to 255. It is not changed.
        method: A method's name, "MODULE:FUNCTION", or a function that takes (height, width) uint8 grey
            at 500 dpi and returns a mask or a probability map of that size.
        model: A shipped model's name, or a file from `ridgeseg train`. Without one, `blocknet` chooses
            between "general" and "latent" from the picture, and the other methods use "general".
        dpi: The image's resolution, from 100 to 10,000. Without one it is 500, unless the ridges
            clearly contradict that; then they decide.
        seed: For the random moves of `mcmc` and `mcmc-ga`.
        postprocess: False gives the method's raw decision, with its holes and specks.
        parameters: Settings of `mcmc` and `mcmc-ga`, by name.

    Returns:
        (height, width) bool, True = fingerprint.

    Raises:
        RidgesegError: An argument is wrong. It is a `ValueError`.
    """
    segmenter = Segmenter.checked(method, model, parameters, seed, postprocess)
    return segment_pixels(_pixels_of(image), _claims_of(dpi), segmenter).mask > 0


def analyse(
    image: ArrayLike,
    method: MethodChoice = "blocknet",
    model: str | PathLike[str] | None = None,
    dpi: float | None = None,
    seed: int = 0,
    *,
    postprocess: bool = True,
    parameters: dict[str, Any] | None = None,
) -> Analysis:
    """Segment an image, and say all that was found. The parameters and errors are those of `segment`.

    Returns:
        The mask with its probability, confidence, flags, resolution, model and regions.
    """
    segmenter = Segmenter.checked(method, model, parameters, seed, postprocess)
    pixels = _pixels_of(image)
    # The caller may reuse the array, as for a camera's next frame, before reading `regions`.
    pixels = pixels._replace(grey=pixels.grey.copy())
    outcome = segment_pixels(pixels, _claims_of(dpi), segmenter)
    flags = describe(outcome.mask, outcome.resolution.dpi, outcome.uncertain).flags
    return Analysis(
        mask=outcome.mask > 0,
        confidence=outcome.decision.confidence,
        flags=flags,
        dpi=outcome.resolution.dpi,
        dpi_source=outcome.resolution.source,
        model=outcome.model.name if outcome.model else None,
        latent=outcome.latent,
        _pixels=pixels,
        _outcome=outcome,
    )


def score(mask: ArrayLike, truth: ArrayLike) -> Measures:
    """How far a mask is from the truth.

    Args:
        mask: (height, width) of bool, 0 and 1, or 0 and 255. True or the higher value is fingerprint.
        truth: The same size, in any of those forms.

    Returns:
        The measures that results.parquet holds, such as `err_block`, `err_pixel` and `iou`.

    Raises:
        RidgesegError: An array is not a mask, or their sizes differ.
    """
    found, wanted = _mask_of(mask, "mask"), _mask_of(truth, "truth")
    if found.shape != wanted.shape:
        raise BadImage(f"mask has shape {found.shape} but truth has shape {wanted.shape}")
    return compare(found, wanted)


def read_images(path: str | PathLike[str]) -> list[tuple[Grey, float]]:
    """Each print in a file.

    Args:
        path: A file in any format that ridgeseg reads. Most hold one print; a transaction may hold many.

    Returns:
        For each print, its upright (height, width) uint8 grey and the resolution that `ridgeseg segment`
        would use: from its tag, its database's folder names or 500, unless the ridges contradict that.

    Raises:
        RidgesegError: The file is damaged, or not an image.
        OSError: The file cannot be opened.
    """
    file = Path(path).absolute()
    database = identify(str(file.parent), file.name).database
    prints = []
    for record in open_records(file.read_bytes()):
        pixels = record.read()
        claims = Claims(claimed_resolution(None, record.dpi, DATABASE_DPI.get(database or "")), database)
        prints.append((pixels.grey, settle_resolution(pixels, claims).dpi))
    return prints


def _pixels_of(image: ArrayLike) -> Pixels:
    if isinstance(image, str | PathLike):
        raise BadImage(f"expected an array, not the name {str(image)!r}; `read_images` reads a file")
    samples = np.asarray(image)
    if samples.ndim != 2 and not (samples.ndim == 3 and 1 <= samples.shape[2] <= 4):
        raise BadImage(
            f"expected a (height, width) or (height, width, channels) array, not shape {samples.shape}"
        )
    check_size(samples.shape[:2])
    return to_pixels(samples)


def _claims_of(dpi: float | None) -> Claims:
    if dpi is not None:
        check_dpi(dpi)
    return Claims(claimed_resolution(dpi, None, None))


def _mask_of(array: ArrayLike, name: str) -> Mask:
    values = np.asarray(array)
    if values.dtype.kind not in "buif":
        raise BadImage(f"{name} must be an array of bool or numbers, not {type(array).__name__}")
    if values.ndim != 2 or values.size == 0:
        raise BadImage(f"{name} must be a (height, width) array, not shape {values.shape}")
    foreground = values != 0
    levels = values[foreground]
    if not (np.all(levels == 1) or np.all(levels == 255)):
        raise BadImage(
            f"{name} holds values other than 0 and 1, or 0 and 255; "
            f"threshold it first, as in `{name} > {name}.max() / 2`"
        )
    return as_mask(np.ascontiguousarray(foreground))
