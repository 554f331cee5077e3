"""Changes of image that must not change a print's mask, and images that hold no print.

The tests apply them to generated prints, and measure_blocknet.py to real ones. They are drawn here
with plain calls, apart from the scenes that blocknet trains on.
"""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ridgeseg.arrays import Grey, Mask, as_grey

Segmenter = Callable[..., Mask]
# Given a segmenter, an image and its plain mask: the mask now found, and the one that is right.
Change = Callable[[Segmenter, Grey, Mask], tuple[Mask, Mask]]


def paper(image: Grey, mask: Mask) -> int:
    return int(np.median(image[~mask])) if not mask.all() else 255


def toned(curve: Callable[[Grey], Grey], segment: Segmenter, image: Grey, mask: Mask) -> tuple[Mask, Mask]:
    return segment(as_grey(curve(image.astype(np.float32)))), mask


def padded(width: int, tone: int | None, segment: Segmenter, image: Grey, mask: Mask) -> tuple[Mask, Mask]:
    return segment(
        np.pad(image, width, constant_values=paper(image, mask) if tone is None else tone)
    ), np.pad(mask, width)


def rotated(degrees: float, segment: Segmenter, image: Grey, mask: Mask) -> tuple[Mask, Mask]:
    turned = Image.fromarray(image).rotate(
        degrees, Image.Resampling.BICUBIC, True, fillcolor=paper(image, mask)
    )
    return segment(np.asarray(turned)), np.asarray(Image.fromarray(mask).rotate(degrees, expand=True))


def at_1000_dpi(segment: Segmenter, image: Grey, mask: Mask) -> tuple[Mask, Mask]:
    doubled = cv2.resize(image, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    return segment(doubled, dpi=1000), mask.repeat(2, 0).repeat(2, 1)


def write_on(sheet: Grey) -> Grey:
    """A card's ruled lines, printed labels and handwriting, within 90 pixels of the edge."""
    picture, (height, width) = Image.fromarray(sheet), sheet.shape
    pen = ImageDraw.Draw(picture)
    pen.rectangle((8, 8, width - 9, height - 9), outline=10, width=4)
    pen.line((0, height - 60, width, height - 60), 10, 3)
    pen.text((24, 22), "3. RIGHT MIDDLE  FD-258 (REV. 12)", 10, ImageFont.load_default(26))
    pen.text((24, height - 48), "Signature of person fingerprinted, and date", 10, ImageFont.load_default(17))
    along = np.linspace(0, 1, 500)
    loops = [
        50 + 22 * np.sin(60 * along) * np.cos(9 * along),
        80 + (height - 170) * along + 11 * np.cos(60 * along),
    ]
    pen.line(np.column_stack(loops).ravel().tolist(), 40, 3)
    return np.asarray(picture)


def on_a_card(segment: Segmenter, image: Grey, mask: Mask) -> tuple[Mask, Mask]:
    return segment(write_on(np.pad(image, 100, constant_values=paper(image, mask)))), np.pad(mask, 100)


def in_a_row(contrasts: tuple[float, ...], segment: Segmenter, image: Grey, mask: Mask) -> tuple[Mask, Mask]:
    tone, gap = paper(image, mask), ((0, 0), (20, 20))
    copies = [
        np.pad(as_grey(tone + (image - np.float32(tone)) * c), gap, constant_values=tone) for c in contrasts
    ]
    return segment(np.hstack(copies)), np.tile(np.pad(mask, gap), len(contrasts))


def damaged(scar: bool, segment: Segmenter, image: Grey, mask: Mask) -> tuple[Mask, Mask]:
    depth = cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    _, deepest, _, centre = cv2.minMaxLoc(depth)
    axes = (int(0.8 * deepest), 5) if scar else (int(0.45 * deepest), int(0.35 * deepest))
    return segment(
        cv2.ellipse(image.copy(), centre, axes, 30, 0, 360, int(np.percentile(image, 95)), -1)
    ), mask


def with_a_ghost(segment: Segmenter, image: Grey, mask: Mask) -> tuple[Mask, Mask]:
    """The print's mirror image at a fifth of its contrast, half under it."""
    shift = int(mask.any(0).sum() * 0.5)
    room, ahead = ((0, 0), (0, shift)), ((0, 0), (shift, 0))
    ink = np.pad(((np.percentile(image[mask], 90) - image) * mask).clip(0)[::-1], ahead)
    page, expected = np.pad(image, room, constant_values=paper(image, mask)), np.pad(mask, room)
    return segment(as_grey(page - 0.2 * ink * ~expected)), expected


CHANGES: dict[str, Change] = {
    "inverted": partial(toned, lambda grey: 255 - grey),
    "low contrast (30 %)": partial(toned, lambda grey: 100 + 0.3 * grey),
    "rotated 37 degrees": partial(rotated, 37),
    "rotated 90 degrees": partial(rotated, 90),
    "rotated 180 degrees": partial(rotated, 180),
    "1000 dpi": at_1000_dpi,
    "padded by 7": partial(padded, 7, None),
    "padded by 100": partial(padded, 100, None),
    "on a large white page": partial(padded, 500, 255),
    "black frame": partial(padded, 20, 0),
    "ruled card with text and handwriting": on_a_card,
    "two prints": partial(in_a_row, (1, 1)),
    "four prints": partial(in_a_row, (1, 1, 1, 1)),
    "a separate pale print": partial(in_a_row, (1, 0.35)),
    "scar": partial(damaged, True),
    "pale patch": partial(damaged, False),
    "touching ghost": with_a_ghost,
}


def blanks(size: tuple[int, int]) -> dict[str, Grey]:
    white, noise = np.full(size, 255, np.uint8), np.random.default_rng(0).normal(size=size)
    return {
        "white": white,
        "black": ~white,
        "slight noise": as_grey(128 + 3 * noise),
        "strong noise": as_grey(180 + 15 * noise),
        "gradient": as_grey(np.add.outer(np.linspace(0, 100, size[0]), np.linspace(40, 150, size[1]))),
        "frame": np.pad(white, 15),
        "empty card": write_on(white),
    }
