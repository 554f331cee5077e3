"""Marks that are not fingerprints. Each kind draws its ink, 0 (none) to 255, on an empty sheet."""

import string
from collections.abc import Callable
from importlib import resources

import cv2
import numpy as np

from ridgeseg.arrays import Field, Grey, Points, Rng, Size, as_grey
from ridgeseg.synthetic import fields
from ridgeseg.synthetic.fields import anywhere, between, noise, step

ALPHABETS = (string.ascii_uppercase, string.ascii_lowercase, string.digits + "-./", "ilmnuhrtIHMNE1")
FONTS = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_TRIPLEX, cv2.FONT_HERSHEY_SCRIPT_SIMPLEX)
# Pictures in the public domain that come with scikit-image.
PHOTOGRAPHS = ("astronaut", "brick", "camera", "chelsea", "clock_motion", "coffee", "grass", "gravel", "text")


def stroke(sheet: Grey, points: Points, thickness: float, ink: int = 255) -> None:
    fixed_point = (points * 8).astype(np.int32)
    cv2.polylines(sheet, [fixed_point], False, ink, max(1, round(thickness)), cv2.LINE_AA, 3)


def _axes(size: Size) -> tuple[Field, Field]:
    return np.arange(size[1], dtype=np.float32)[None], np.arange(size[0], dtype=np.float32)[:, None]


def text(rng: Rng, size: Size) -> Grey:
    stretch = between(rng, 0.6, 1.5)
    sheet = np.zeros((size[0], int(size[1] / stretch)), np.uint8)
    tall = between(rng, 9, 80)
    font = int(rng.choice(FONTS)) | (cv2.FONT_ITALIC if rng.random() < 0.2 else 0)
    letters = list(ALPHABETS[rng.integers(len(ALPHABETS))] * 4 + string.ascii_letters + " " * 14)
    weight, fill = int(rng.integers(1, 3 + int(tall // 14))), rng.uniform(0.25, 1.3)
    for y in np.arange(tall, size[0], tall * rng.uniform(1.25, 2.4)):
        if rng.random() < fill:
            line = "".join(rng.choice(letters, int(rng.uniform(0.6, 2) * sheet.shape[1] / tall)))
            left = int(rng.uniform(-0.1, 0.25) * sheet.shape[1])
            cv2.putText(sheet, line, (left, int(y)), font, tall / 22, 255, weight, cv2.LINE_AA)
    return cv2.resize(sheet, size[::-1])


def small_print(rng: Rng, size: Size) -> Grey:
    """A close-set page, whose lines are about as far apart as ridges."""
    shrink, sheet = between(rng, 1.6, 5), np.zeros((size[0] * 2, size[1] * 2), np.uint8)
    letters = list(ALPHABETS[rng.choice([0, 1, 1, 1, 2])] * 2 + " " * 10)
    font, weight = int(rng.choice(FONTS)), int(rng.integers(1, 4))
    for y in np.arange(20, len(sheet), rng.uniform(24, 42)):
        line = "".join(rng.choice(letters, sheet.shape[1] // 10))
        cv2.putText(sheet, line, (0, int(y)), font, 1, 255, weight, cv2.LINE_AA)
    page = cv2.resize(sheet, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
    return _repeated(cv2.GaussianBlur(page, (0, 0), between(rng, 0.3, 1.2)), size, cv2.BORDER_WRAP)


def _repeated(tile: Grey, size: Size, border: int) -> Grey:
    return cv2.copyMakeBorder(tile, 0, size[0], 0, size[1], border)[: size[0], : size[1]].copy()


def handwriting(rng: Rng, size: Size) -> Grey:
    sheet = np.zeros(size, np.uint8)
    tall, slant = between(rng, 8, 110), rng.uniform(-0.2, 0.6)
    pen = between(rng, 1.5, 3 + tall / 6)
    for _ in range(rng.integers(3, 6 + int(300 // tall))):
        turns = int(rng.integers(6, 40))
        swings = rng.normal(0, 0.5, (turns, 2)) + np.outer((-1) ** np.arange(turns), [0, 0.6])
        path = cv2.resize(swings, (2, turns * 10), interpolation=cv2.INTER_CUBIC)
        path[:, 0] += np.linspace(0, turns * rng.uniform(0.25, 0.6), len(path)) - slant * path[:, 1]
        stroke(sheet, path * tall + anywhere(rng, size) - (size[1] / 5, 0), pen)
    return sheet


def rules(rng: Rng, size: Size) -> Grey:
    """The lines of a form or of ruled paper, some of them dashed."""
    sheet = np.zeros(size, np.uint8)
    for view in (sheet, sheet.T)[: rng.integers(1, 3)]:
        gap = between(rng, 22, 450)
        thickness = int(between(rng, 1, min(14, gap / 6)) + 0.5)
        dashes = np.arange(view.shape[1]) % rng.integers(8, 40) < (6 if rng.random() < 0.2 else 99)
        for y in np.arange(rng.uniform(0, gap), view.shape[0], gap).astype(int):
            view[y : y + thickness, dashes] = 255
    return sheet


def halftone(rng: Rng, size: Size) -> Grey:
    x, y = _axes(size)
    frequency = np.float32(2 * np.pi / between(rng, 4, 16))
    screen = np.cos(x * frequency) + np.cos(y * frequency)
    return as_grey(255 * step(screen + noise(rng, size, between(rng, 60, 400)) - rng.uniform(0, 1), 0.5))


def hatching(rng: Rng, size: Size) -> Grey:
    """Straight, evenly spaced lines, as on cheques and bar codes: periodic, but without flow."""
    x, _ = _axes(size)
    lines = np.cos(x * np.float32(2 * np.pi / between(rng, 4, 24)))
    if rng.random() < 0.3:
        lines = noise(rng, (1, size[1]), between(rng, 2, 8))
    area = fields.blob(rng, size, anywhere(rng, size, 0.2), (size[1] * rng.uniform(0.2, 1),) * 2, 0.3)
    return as_grey(step(lines - rng.uniform(0, 0.7), 0.4) * area)


def guilloche(rng: Rng, size: Size) -> Grey:
    """Interlaced waves, as in security printing."""
    sheet = np.zeros(size, np.uint8)
    x = np.arange(0, size[1] + 4, 4.0)
    length, gap, pen = between(rng, 40, 250), between(rng, 7, 30), between(rng, 1, 3)
    swing, drift = length * rng.uniform(0.08, 0.3), rng.choice([0, rng.uniform(0, 0.6)])
    for sign in (1, -1)[: rng.integers(1, 3)]:
        for i, y in enumerate(np.arange(-swing, size[0] + swing, gap)):
            wave = y + sign * swing * np.sin(2 * np.pi * x / length + drift * i)
            stroke(sheet, np.stack([x, wave], 1), pen)
    return sheet


def waves(rng: Rng, size: Size) -> Grey:
    """Engraved lines that run side by side in waves or rings. Unlike ridges, none ends or forks."""
    x, y = _axes(size)
    gap, length = between(rng, 5, 20), between(rng, 60, 600)
    if rng.random() < 0.25:
        x, y = x - size[1] / 2, y - size[0] / 2
        height = np.hypot(x, y) * (1 + rng.uniform(0, 0.08) * np.sin(rng.integers(3, 14) * np.arctan2(y, x)))
    else:
        drift = rng.choice([0, between(rng, 0.002, 0.03)])
        height = y + length * rng.uniform(0.02, 0.16) * np.sin(2 * np.pi * x / length + drift * y)
        height += rng.choice([0, 3]) * np.sin(x / between(rng, 8, 40))
    lines = np.cos(height * (2 * np.pi / gap)) - rng.uniform(0, 0.8)
    return as_grey(255 * step(lines, between(rng, 0.2, 1)))


def hair(rng: Rng, size: Size) -> Grey:
    """Hair, fur or bristles: strands that flow together, at no steady distance."""
    x, y = _axes(size)
    across = y + rng.uniform(5, 70) * noise(rng, size, between(rng, 250, 700))
    if rng.random() < 0.5:
        long, thick = between(rng, 30, 400), between(rng, 1.2, 5)
        fibres = sum(noise(rng, (1024, 40), s) * rng.uniform(0.3, 0.8) for s in (1, 3, 9))
        where = np.broadcast_to(x / long, size).astype(np.float32), (across / thick).astype(np.float32)
        strands = cv2.remap(np.asarray(fibres), *where, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
        return as_grey(255 * step(strands, between(rng, 0.8, 2.5)))
    sheet, pen, stray = np.zeros(size, np.uint8), between(rng, 1, 4), between(rng, 0.01, 0.3)
    for _ in range(int(between(rng, 80, 2000))):
        start, row = int(rng.integers(-300, size[1] - 30)), rng.integers(size[0])
        columns = np.arange(max(start, 0), min(start + int(rng.integers(340, 900)), size[1]), 12)
        path = across[row, columns] + (columns - columns[0]) * rng.normal(0, stray)
        stroke(sheet, np.stack([columns, path], 1), pen * rng.uniform(0.6, 1.4), int(rng.integers(30, 256)))
    return sheet


def photograph(rng: Rng, size: Size) -> Grey:
    """Everyday things, which no drawing imitates."""
    file = resources.files("skimage") / "data" / f"{rng.choice(PHOTOGRAPHS)}.png"
    picture = cv2.imdecode(np.frombuffer(file.read_bytes(), np.uint8), cv2.IMREAD_GRAYSCALE)
    assert picture is not None
    zoom = between(rng, 0.6, 2.5)
    return _repeated(255 - cv2.resize(picture, None, fx=zoom, fy=zoom), size, cv2.BORDER_REFLECT)


def grain(rng: Rng, size: Size) -> Grey:
    """Paper fibre, wood or brushed metal: noise, more or less drawn out one way."""
    scale, stretch = between(rng, 1.5, 9), between(rng, 1, 25)
    streaks = cv2.resize(noise(rng, (size[0], int(size[1] / stretch) + 2), scale), size[::-1])
    return as_grey(255 * step(streaks + 0.5 * noise(rng, size, 90) - 0.5, 2))


def specks(rng: Rng, size: Size) -> Grey:
    density = rng.uniform(0.3, 1) * noise(rng, size, between(rng, 30, 200)) - rng.uniform(1, 2.6)
    return as_grey(255 * step(noise(rng, size, between(rng, 2, 8)) + density, 0.4))


def stains(rng: Rng, size: Size) -> Grey:
    cloud = sum(noise(rng, size, s) * (s / 160) ** rng.uniform(0.3, 0.9) for s in (160, 50, 15, 5))
    return as_grey(255 * step(np.asarray(cloud) - rng.uniform(0, 1), between(rng, 0.2, 2)))


def scratches(rng: Rng, size: Size) -> Grey:
    """Sweeps of a brush or a cloth: bundles of nearly parallel arcs at uneven gaps."""
    sheet = np.zeros(size, np.uint8)
    for _ in range(rng.integers(2, 9)):
        path = cv2.resize(np.array([anywhere(rng, size) for _ in range(3)]), (2, 40), interpolation=2)
        for _ in range(int(between(rng, 1, 30))):
            part = path[rng.integers(15) : rng.integers(25, 40)] + rng.normal(0, 25, 2)
            stroke(sheet, part, between(rng, 1, 4), int(rng.integers(60, 255)))
    return sheet


def tape(rng: Rng, size: Size) -> Grey:
    """Strips of lifting tape, rulers and the edges of objects."""
    sheet = np.zeros(size, np.uint8)
    for _ in range(rng.integers(1, 4)):
        top, wide = int(rng.integers(size[0])), int(between(rng, 15, 400))
        sheet[top : top + wide] = between(rng, 10, 200)
        for edge in (top, top + wide):
            sheet[edge : edge + rng.integers(1, 6)] = rng.integers(100, 256)
        if rng.random() < 0.35:
            sheet[top : top + 40, np.arange(size[1]) % rng.integers(10, 32) < 3] = 255
    return sheet


def weave(rng: Rng, size: Size) -> Grey:
    """Cloth, plain or twill: threads that cross over and under."""
    x, y = _axes(size)
    gap, slack = between(rng, 3.5, 16), between(rng, 0.02, 0.5)
    warp = x / gap + slack * noise(rng, size, between(rng, 60, 300))
    weft = y / (gap * between(rng, 0.75, 1.35)) + slack * noise(rng, size, between(rng, 60, 300))
    across, down = np.abs(np.sin(np.pi * warp)), np.abs(np.sin(np.pi * weft))
    if rng.random() < 0.35:
        share = rng.uniform(0.25, 0.75)
        threads = across * down if rng.random() < 0.5 else share * across + (1 - share) * down
    else:
        repeat = rng.choice([2, 2, 3, 4])
        on_top = (np.floor(warp) + np.floor(weft)) % repeat < repeat // 2
        threads = np.where(on_top, across * rng.uniform(0.3, 1), down)
    return as_grey(255 * step(0.55 - threads + between(rng, 0.02, 0.25) * noise(rng, size, 3), 0.6))


def cracks(rng: Rng, size: Size) -> Grey:
    """Leather or crazed paint: a net of wandering lines."""
    return as_grey(255 * step(0.15 - np.abs(noise(rng, size, between(rng, 10, 50))), 0.12))


def symbols(rng: Rng, size: Size) -> Grey:
    """Stamps and logos: rings and boxes."""
    sheet = np.zeros(size, np.uint8)
    for _ in range(rng.integers(4, 25)):
        corners, radius = int(rng.choice([3, 4, 6, 40])), between(rng, 12, 160)
        turn = np.linspace(0, 2 * np.pi, corners + 1) + rng.uniform(0, 7)
        ring, centre = np.stack([np.cos(turn), np.sin(turn)], 1), anywhere(rng, size)
        for shrink in (1, 0.88, 0.6)[: rng.integers(1, 4)]:
            stroke(sheet, centre + ring * radius * shrink, between(rng, 2, 9))
    return sheet


KINDS: dict[str, Callable[[Rng, Size], Grey]] = {
    kind.__name__: kind
    for kind in (
        *(text, small_print, handwriting, rules, halftone, hatching, guilloche, waves, hair, photograph),
        *(grain, specks, stains, scratches, tape, weave, cracks, symbols),
    )
}
# No shipped model trains on these, so they measure how it copes with clutter that is new to it.
HELD_OUT_KINDS = ("cracks", "symbols")
TRAINING_KINDS = tuple(kind for kind in KINDS if kind not in HELD_OUT_KINDS)


class Sheets:
    """Clutter drawn once and reused at random angles and sizes, since drawing is the slow part."""

    SIZE = (900, 900)

    def __init__(self, rng: Rng, kinds: tuple[str, ...], per_kind: int, scale: float = 1) -> None:
        """`scale` is the resolution of the pictures that the sheets are for, as a share of 500 dpi."""

        def drawn(kind: str) -> Grey:
            sheet = KINDS[kind](rng, self.SIZE)
            return cv2.resize(sheet, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)

        self.kinds = kinds
        self._sheets = {kind: [drawn(kind) for _ in range(per_kind)] for kind in kinds}

    def ink(self, rng: Rng, size: Size, kind: str) -> Field:
        """One layer of ink, 0 to 1."""
        sheet = self._sheets[kind][rng.integers(len(self._sheets[kind]))]
        square = 90 * rng.integers(4) + rng.normal(0, 1.5)
        degrees = square if rng.random() < 0.5 else rng.uniform(0, 360)
        centre, zoom = anywhere(rng, size, 0.1), between(rng, 0.8, 1.4)
        matrix = fields.placement(sheet.shape, centre, degrees, zoom, rng.random() < 0.3)
        return fields.warp(sheet, matrix, size, cv2.BORDER_WRAP) * np.float32(1 / 255)
