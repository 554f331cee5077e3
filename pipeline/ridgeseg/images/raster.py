"""PNG, BMP, JPEG, PGM, JPEG 2000 and WebP, through Pillow."""

import io
import warnings
from functools import partial

import numpy as np
from PIL import Image, UnidentifiedImageError

from ridgeseg.errors import BadImage
from ridgeseg.images.grey import ORIENTATION_TAG, to_pixels, upright, upright_size
from ridgeseg.images.record import MAX_PIXELS, Pixels, Record, square_dpi

PNG_DEPTH_AT = 24
DIRECT_MODES = ("1", "L", "LA", "RGB", "RGBA", "I", "I;16", "I;16B", "F")


def _open(data: bytes, format: str) -> Image.Image:
    try:
        with warnings.catch_warnings(action="ignore"):  # our own pixel limit applies
            return Image.open(io.BytesIO(data), formats=[format])
    except Image.DecompressionBombError as error:
        raise BadImage(f"the image is over the limit of {MAX_PIXELS:,} pixels") from error
    except UnidentifiedImageError as error:
        raise ValueError("the header is unreadable") from error


def records(data: bytes, format: str) -> list[Record]:
    image = _open(data, format)
    # Asking a PNG for its Exif would decode it, before the size limit is checked.
    has_exif = format != "PNG" or "exif" in image.info
    orientation = image.getexif().get(ORIENTATION_TAG, 1) if has_exif else 1
    size = upright_size((image.height, image.width), orientation)
    across, down = image.info.get("dpi", (0, 0))
    decode = partial(_decode, data, image, orientation)
    return [Record(format, size, decode, square_dpi(float(across), float(down)))]


def _decode(data: bytes, image: Image.Image, orientation: int) -> Pixels:
    if image.format == "PNG":
        _open(data, "PNG").verify()  # decoding alone skips the checksums
        if data[PNG_DEPTH_AT] == 16:  # Pillow keeps only the high byte of 16-bit colour
            import imagecodecs

            return to_pixels(upright(imagecodecs.png_decode(data), orientation))
    if "transparency" in image.info or image.mode not in DIRECT_MODES:
        image = image.convert("RGBA")
    return to_pixels(upright(np.asarray(image), orientation))
