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


def wavy_lines(size: tuple[int, int]) -> Grey:
    """Security printing, as ink from 0 to 255."""
    sheet, along = Image.new("L", (2 * size[1], 2 * size[0])), np.arange(0, 2 * size[1] + 8, 8)
    for top in range(-60, 2 * size[0] + 60, 21):
        line = np.column_stack([along, top + 40 * np.sin(along / 95 + top / 400)])
        ImageDraw.Draw(sheet).line(line.ravel().tolist(), 255, 5)
    return np.asarray(sheet.reduce(2))


def on_security_printing(segment: Segmenter, image: Grey, mask: Mask) -> tuple[Mask, Mask]:
    page = np.pad(image, 150, constant_values=paper(image, mask))
    return segment(as_grey(page * (1 - 0.15 / 255 * wavy_lines(page.shape)))), np.pad(mask, 150)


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
    "on security printing": on_security_printing,
    "two prints": partial(in_a_row, (1, 1)),
    "four prints": partial(in_a_row, (1, 1, 1, 1)),
    "a separate pale print": partial(in_a_row, (1, 0.35)),
    "scar": partial(damaged, True),
    "pale patch": partial(damaged, False),
    "touching ghost": with_a_ghost,
}


def _page_of_text(size: tuple[int, int], height: int) -> Grey:
    page, words = Image.new("L", size[::-1], 225), ["the", "of", "print", "in", "card", "a", "with", "index"]
    rng = np.random.default_rng(0)
    for top in range(10, size[0] - 10, height + 1):
        line = " ".join(rng.choice(words, size[1] // height))
        ImageDraw.Draw(page).text((10, top), line, 60, ImageFont.load_default(height))
    return cv2.GaussianBlur(np.asarray(page), (0, 0), 0.7)


def _hair(size: tuple[int, int]) -> Grey:
    """Strands combed round a distant crown."""
    sheet, rng = Image.new("L", (2 * size[1], 2 * size[0]), 50), np.random.default_rng(0)
    for _ in range(6 * max(size)):
        radius, start = max(size) * rng.uniform(1, 4.5), rng.uniform(0, 70)
        x, y = rng.normal(-max(size), 25, 2)
        box = (x - radius, y - radius, x + radius, y + radius)
        ImageDraw.Draw(sheet).arc(box, start, start + 25, int(rng.integers(20, 230)), int(rng.integers(2, 6)))
    return np.asarray(sheet.reduce(2))


def lookalikes(size: tuple[int, int]) -> dict[str, Grey]:
    """Pictures without a print whose lines are about as far apart as ridges."""
    y, x = np.indices(size)
    noise = np.random.default_rng(0).normal(0, 6, size)
    return {
        "security printing": as_grey(230 - 0.35 * wavy_lines(size)),
        "small print": _page_of_text(size, 10),
        "a paragraph": np.pad(_page_of_text((size[0] - 120, size[1] - 120), 11), 60, constant_values=225),
        "plain cloth": as_grey(140 + 45 * np.sin(x / 1.5) * np.sin(y / 1.5) + noise),
        "twill": as_grey(120 + 35 * np.sin((x + y) / 2.1) + 20 * np.sin(x / 0.7) + noise),
        "hair": _hair(size),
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
