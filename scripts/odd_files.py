"""Prints and masks in the odd forms in which people save them, for measurements and tests."""

import io
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image

from ridgeseg.arrays import Grey, Mask

Form = Callable[[Grey], bytes]


def saved(image: NDArray[Any] | Image.Image, format: str = "PNG", **options: Any) -> bytes:
    stream = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(stream, format, **options)
    return stream.getvalue()


def tiff(image: NDArray[Any], **options: Any) -> bytes:
    stream = io.BytesIO()
    tifffile.imwrite(stream, image, **options)
    return stream.getvalue()


def layer(colour: tuple[int, int, int], alpha: Grey) -> Grey:
    """One colour, painted on a transparent ground."""
    return np.dstack([*(np.full_like(alpha, channel) for channel in colour), alpha])


def wide(image: Grey, factor: int, offset: int = 0) -> NDArray[np.uint16]:
    return image.astype(np.uint16) * np.uint16(factor) + np.uint16(offset)


def squeezed(image: Grey, black: int, white: int) -> Grey:
    return np.round(black + image * ((white - black) / 255)).astype(np.uint8)


def faulty(samples: NDArray[Any], where: Any, value: float) -> NDArray[Any]:
    samples = samples.copy()
    samples[where] = value
    return samples


def _white_made_transparent(image: Grey) -> bytes:
    return saved(np.dstack([image, np.where(image >= 250, 0, 255).astype(np.uint8)]))


ODD_PRINTS: dict[str, Form] = {
    "black ink on a transparent ground": lambda i: saved(layer((0, 0, 0), ~i)),
    "white ink on a transparent ground": lambda i: saved(layer((255, 255, 255), ~i)),
    "premultiplied alpha": lambda i: tiff(layer((0, 0, 0), ~i), photometric="rgb", extrasamples=[1]),
    "white made transparent": _white_made_transparent,
    "alpha zero throughout": lambda i: saved(np.dstack([i, i, i, 0 * i])),
    "10 bits, one hot pixel": lambda i: saved(faulty(wide(i, 4), (9, 9), 65535)),
    "12 bits, a hot column": lambda i: saved(faulty(wide(i, 16), np.s_[:, 9], 65535)),
    "float, one hot pixel": lambda i: tiff(faulty(i / np.float32(255), (9, 9), 1e6)),
    "16 bits, from 30,000 to 31,020": lambda i: saved(wide(i, 4, 30_000)),
    "the same, with a dead pixel": lambda i: saved(faulty(wide(i, 4, 30_000), (9, 9), 0)),
    "signed 16 bits": lambda i: tiff((i.astype(np.int16) - 128) * 200),
    "32 bits": lambda i: tiff(i.astype(np.uint32) * 0x01010101),
    "float from -1 to 1": lambda i: tiff(i / np.float32(127.5) - 1),
    "8 bits, from 0 to 15": lambda i: saved(i >> 4),
    "the same, with a hot pixel": lambda i: saved(faulty(i >> 4, (9, 9), 255)),
    "8 bits, from 110 to 140": lambda i: saved(squeezed(i, 110, 140)),
    "8 bits, from 225 to 255": lambda i: saved(squeezed(i, 225, 255)),
    "blue channel alone": lambda i: saved(np.dstack([0 * i, 0 * i, i])),
    "CMYK TIFF": lambda i: saved(Image.fromarray(i).convert("CMYK"), "TIFF"),
    "CMYK JPEG": lambda i: saved(Image.fromarray(i).convert("CMYK"), "JPEG", quality=95),
    "GIF": lambda i: saved(i, "GIF"),
}


def _labelled(mask: Mask, labels: list[int]) -> Grey:
    """The mask cut into upright bands, each with its own label."""
    bands = np.array(labels, np.uint8)[np.arange(mask.shape[1]) * len(labels) // mask.shape[1]]
    return mask & bands


def _coloured(mask: Mask) -> Grey:
    colours = np.array([(0, 0, 0), (128, 0, 0), (0, 128, 0), (128, 128, 0), (0, 0, 128)], np.uint8)
    return colours[_labelled(mask, [1, 2, 3, 4])]


def _resized(mask: Mask, factor: float, interpolation: int) -> Grey:
    small = cv2.resize(mask, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    return cv2.resize(small, mask.shape[::-1], interpolation=interpolation)


def _soft(mask: Mask) -> Grey:
    return cv2.GaussianBlur(mask, (0, 0), 1.5)


def _specks(mask: Mask) -> Grey:
    specked = mask // 255
    specked[::40, ::40] *= 255
    return specked


EXACT_MASKS: dict[str, Form] = {
    "0 and 255": saved,
    "0 and 1": lambda m: saved(m // 255),
    "bilevel": lambda m: saved(m > 0),
    "bilevel fax": lambda m: saved(m > 0, "TIFF", compression="group4"),
    "RGB": lambda m: saved(np.dstack([m] * 3)),
    "16 bits": lambda m: saved(wide(m, 257)),
    "0 and 1 in 16 bits": lambda m: saved(wide(m // 255, 1)),
    "float": lambda m: tiff(m / np.float32(255)),
    "labels 1 to 4": lambda m: saved(_labelled(m, [1, 2, 3, 4])),
    "labels 1, 128 and 255": lambda m: saved(_labelled(m, [1, 128, 255])),
    "0 and 1 with a few 255s": lambda m: saved(_specks(m)),
    "coloured labels": lambda m: saved(_coloured(m)),
    "palette": lambda m: saved(Image.fromarray(_coloured(m)).quantize(8)),
    "black on a transparent layer": lambda m: saved(layer((0, 0, 0), m)),
    "white on a transparent layer": lambda m: saved(layer((255, 255, 255), m)),
    "translucent red on a transparent layer": lambda m: saved(layer((255, 0, 0), m // 3)),
}
LOSSY_MASKS: dict[str, Form] = {
    "JPEG, quality 90": lambda m: saved(m, "JPEG", quality=90),
    "JPEG, quality 30": lambda m: saved(m, "JPEG", quality=30),
    "red JPEG": lambda m: saved(np.dstack([m, 0 * m, 0 * m]), "JPEG", quality=75),
    "WebP": lambda m: saved(m, "WEBP", quality=60),
    "resized from a half, Lanczos": lambda m: saved(_resized(m, 1 / 2, cv2.INTER_LANCZOS4)),
    "resized from an eighth, bilinear": lambda m: saved(_resized(m, 1 / 8, cv2.INTER_LINEAR)),
    "resized, then JPEG": lambda m: saved(_resized(m, 1 / 3, cv2.INTER_CUBIC), "JPEG", quality=60),
    "soft brush": lambda m: saved(_soft(m)),
    "soft brush on a transparent layer": lambda m: saved(layer((0, 0, 0), _soft(m))),
}
