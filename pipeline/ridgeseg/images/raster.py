"""What Pillow reads: GIF, PGM and WebP, and the usual kinds of BMP, JPEG and JPEG 2000."""

import io
import warnings
from functools import partial

import numpy as np
from PIL import Image, UnidentifiedImageError

from ridgeseg.errors import BadImage
from ridgeseg.images.grey import over_white, to_pixels
from ridgeseg.images.levels import to_8_bits
from ridgeseg.images.record import MAX_PIXELS, Density, Pixels, Record
from ridgeseg.images.tags import picture, read_exif

GREY_MODES = ("1", "L", "I", "I;16", "I;16B", "F")


def records(data: bytes, format: str, density: Density | None = None) -> list[Record]:
    """The file's picture; of an animation, the first. `density` replaces the one that Pillow finds."""
    image = _open(data, format)
    if density is None and "dpi" in image.info:
        density = Density(*map(float, image.info["dpi"]))
    tags = read_exif(image.info.get("exif"))
    return [picture(format, (image.height, image.width), partial(decode, data, format), tags, density)]


def decode(data: bytes, format: str) -> Pixels:
    """The pixels as stored. Colour is dropped inside Pillow, where that takes the least memory."""
    image = _open(data, format)
    image.draft("L", None)  # a JPEG stores its luma, so its colour need not be decoded
    if not image.has_transparency_data:
        return to_pixels(np.asarray(image if image.mode in GREY_MODES else image.convert("L")))
    if "A" not in image.mode:
        image = image.convert("RGBA")
    return over_white(to_8_bits(np.asarray(image.convert("L"))), np.asarray(image.getchannel("A")))


def _open(data: bytes, format: str) -> Image.Image:
    try:
        with warnings.catch_warnings(action="ignore"):  # our own pixel limit applies
            return Image.open(io.BytesIO(data), formats=[format])
    except Image.DecompressionBombError as error:
        raise BadImage(f"the image is over the limit of {MAX_PIXELS:,} pixels") from error
    except UnidentifiedImageError as error:
        raise ValueError("the header is unreadable") from error
