"""Composites that imitate photographs of crime-scene latents, as NIST's SD27 holds them.

The print that is meant lies near the middle, mostly under an examiner's marker arch, among other
prints, smudges, writing and rulers. Composites are drawn at 250 dpi, which is all that blocknet sees
and four times as quick, so lengths here are in those pixels.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ridgeseg.arrays import Field, Grey, Mask, Points, Rng, as_grey, as_mask
from ridgeseg.synthetic import fields
from ridgeseg.synthetic.clutter import Sheets, stroke
from ridgeseg.synthetic.fields import anywhere, between, blur, feather, half_plane, heading, noise, step
from ridgeseg.synthetic.touches import Development, Donors, dots, touch

LATENT_SIZE = (768, 800)  # at 500 dpi
SIZE = (384, 400)
MIDDLE = np.array(SIZE[::-1]) / 2
SURFACE_KINDS = ("grain", "grain", "specks", "stains", "stains", "scratches", "photograph")
WRITTEN_KINDS = ("text", "handwriting", "handwriting", "rules", "tape")


class Lift(NamedTuple):
    """A composite at 500 dpi. All three are uint8 of `LATENT_SIZE`."""

    image: Grey
    meant: Mask  # the print that the photograph was taken for
    readable: Mask  # that print and every other


class Latents:
    """Draws composites from real or generated prints, given at 500 dpi with their masks."""

    def __init__(self, rng: Rng, prints: Sequence[tuple[Grey, Mask]], kinds: tuple[str, ...], stock: int):
        """`stock` is how many sheets to keep of each of the `kinds` of clutter."""
        self.donors = Donors(prints)
        self.sheets = Sheets(rng, kinds, stock, scale=0.5)

    def draw(self, rng: Rng, with_print: bool = True) -> Lift:
        style, strength = Development.random(rng), min(1, between(rng, 0.4, 1.4))
        centre = MIDDLE + np.clip(rng.normal((0, 4), 40), -105, 105)
        radius = float(np.clip(72 * style.zoom**0.4 * np.exp(rng.normal(0, 0.21)), 38, 112))
        arched = rng.random() < 0.8

        deposit, meant, others = (np.zeros(SIZE, dtype) for dtype in (np.float32, np.uint8, np.uint8))
        for _ in range(rng.choice(3, p=[0.35, 0.4, 0.25])):
            smudge = touch(rng, self.donors, style, between(rng, 25, 100), clarity=0)
            _lay(deposit, smudge.deposit * between(rng, 0.4, 1.3), anywhere(rng, SIZE))
        if with_print:
            clarity = between(rng, 0.45, 1.6)
            for place, size, near in _rival_places(rng, centre, radius, arched):
                # A print that crowds the meant one is the poorer of the two, or it would be the one meant.
                limit = 0.8 * clarity if near else 1.4
                rival = touch(rng, self.donors, style, size, between(rng, min(0.3, limit), limit))
                _lay(deposit, rival.deposit * between(rng, 0.5, 1 if near else 1.3), place)
                _lay(others, rival.patch, place)
            target = touch(rng, self.donors, style, radius, clarity)
            _lay(meant, target.patch, centre)
            deposit *= 1 - rng.uniform(0.5, 1) * feather(meant, 7)
            _lay(deposit, target.deposit, centre)
        deposit = strength * np.minimum(deposit, 1)

        grey = self._surface(rng, style, strength, meant)
        if rng.random() < 0.93:
            grey *= 1 - deposit
        else:  # light powder or fluorescence on a dark ground
            grey *= rng.uniform(0.2, 0.7)
            grey += (1 - grey) * deposit
        grey *= _lighting(rng)
        hidden = self._surroundings(rng, grey, centre, radius)
        if arched:
            grey *= 1 - _arch(rng, centre, radius) * rng.uniform(0.5, 0.95)
        image = _photographed(rng, grey, strength)
        if rng.random() < 0.3:
            hidden |= _turned_frame(rng, image)
        return Lift(
            cv2.resize(image, LATENT_SIZE[::-1], interpolation=cv2.INTER_CUBIC),
            *(_doubled(mask & ~hidden) for mask in (meant, meant | others)),
        )

    def _ink(self, rng: Rng, kinds: Sequence[str]) -> Field:
        """A layer of one of `kinds`, or of any kind if those are not in stock."""
        stocked = [kind for kind in kinds if kind in self.sheets.kinds] or self.sheets.kinds
        return self.sheets.ink(rng, SIZE, str(rng.choice(stocked)))

    def _surface(self, rng: Rng, style: Development, strength: float, meant: Mask) -> Field:
        """The object that was touched, as reflectance from 0 to 1."""
        fibres = noise(rng, SIZE, rng.uniform(0.8, 2)) + rng.random() * noise(rng, SIZE, between(rng, 3, 12))
        mottle = noise(rng, SIZE, between(rng, 10, 40)) + noise(rng, SIZE, 70)
        surface = 1 - strength * (between(rng, 0.025, 0.13) * fibres + between(rng, 0.01, 0.1) * mottle)
        if rng.random() < (0.8 if style.dotted else 0.35):  # the developer also takes to the surface
            density = rng.uniform(-0.2, 0.4) + rng.uniform(0.05, 0.25) * noise(rng, SIZE, 60)
            spots = dots(rng, density, style.dot_size * rng.uniform(0.6, 1))
            surface *= 1 - strength * np.minimum(spots, 1) * rng.uniform(0.4, 1)
        layers = [(SURFACE_KINDS, 0.1, 3), (WRITTEN_KINDS, 0.65, 3), (self.sheets.kinds, 0.15, 2)]
        for kinds, faintest, most in layers:
            for _ in range(rng.integers(most)):
                ink = self._ink(rng, kinds)
                if rng.random() < 0.45:
                    ink *= step(half_plane(SIZE, anywhere(rng, SIZE, 0.15), rng.uniform(0, 2 * np.pi)))
                # Sparse marks may be black; dense ones that dark would leave nothing to read.
                limit = 1.0 if cv2.mean(ink, meant)[0] < 0.2 else 0.7 * strength
                surface *= 1 - ink * (limit * min(1, between(rng, faintest, 1.3)))
        if rng.random() < 0.42:
            surface *= 1 - _bars(rng) * rng.uniform(0.75, 0.97)
        return surface

    def _surroundings(self, rng: Rng, grey: Field, centre: Points, radius: float) -> Mask:
        """Paint the table beyond the object's edge, and a ruler or label. Returns what they hide."""
        hidden = np.zeros(SIZE, bool)
        for labelled in (False, False, True):
            if rng.random() > (0.45 if labelled else 0.25):
                continue
            turn = rng.uniform(0, 2 * np.pi)
            beyond = half_plane(SIZE, centre + heading(turn) * radius * rng.uniform(0.6, 2.6), turn)
            beyond += rng.choice([0, 0.5, 1, 6]) * noise(rng, SIZE, between(rng, 15, 90))
            if labelled:
                cover = rng.uniform(0.8, 1.2) * (1 - 0.93 * self._ink(rng, ("text",)))
                cover[np.abs(beyond - rng.uniform(0, 14)) < rng.uniform(0, 4)] = 0.05
            else:
                cover = rng.choice([0.03, 0.03, rng.random()]) * (1 + 0.1 * noise(rng, SIZE, 90))
            grey += (cover - grey) * step(beyond, between(rng, 0.5, 3))
            hidden |= beyond > 0
        return as_mask(hidden)


def _rival_places(rng: Rng, centre: Points, radius: float, arched: bool) -> list[tuple[Points, float, bool]]:
    """Other prints: each one's centre, its radius, and whether it crowds the meant print."""
    places = []
    for _ in range(rng.choice(5, p=[0.28, 0.32, 0.2, 0.12, 0.08])):
        size = radius * between(rng, 0.55, 1.2)
        below = rng.random() < 0.25  # where the finger's next joint falls
        turn = rng.normal(np.pi / 2, 0.3) if below else rng.uniform(0, 2 * np.pi)
        apart = between(rng, 0.7, 1.15 if below else 1.9)
        place = centre + heading(turn) * (0.9, 1.15) * (radius + size) * apart
        # With no arch to point the print out, it is the one that the photographer centred.
        if arched or np.hypot(*(place - MIDDLE)) > np.hypot(*(centre - MIDDLE)) + 40:
            places.append((place, size, apart < 1.05))
    return places


def _bars(rng: Rng) -> Field:
    """The heavy parallel rules of a cheque or a form, which often cross the print."""
    distance = half_plane(SIZE, anywhere(rng, SIZE, 0.25), rng.uniform(0, np.pi))
    bars = np.zeros(SIZE, np.float32)
    for _ in range(rng.integers(1, 4)):
        half_width = between(rng, 0.8, 11)
        bars = np.maximum(bars, step(half_width - np.abs(distance), 0.7))
        distance += half_width + between(rng, 5, 40)
    return bars


def _lighting(rng: Rng) -> Field:
    """Uneven light, and in a third of lifts a surface so dark that ridges span a few grey levels."""
    light = 1 - rng.uniform(0, 0.7) * step(noise(rng, SIZE, between(rng, 90, 400)), 1.5)
    if rng.random() < 0.33:
        edge = noise(rng, SIZE, 170) + 0.12 * noise(rng, SIZE, between(rng, 6, 30)) + rng.uniform(0.3, 2.5)
        light *= 1 - rng.uniform(0.4, 0.82) * step(edge, between(rng, 0.04, 1))
    return light


def _arch(rng: Rng, centre: Points, radius: float) -> Field:
    """The marker stroke, from 0 to 1, that an examiner draws over a print with its top at the tip."""
    wide, high = radius * 0.6 + rng.uniform(45, 125), radius + rng.uniform(25, 130)
    if rng.random() < 0.1:
        turn = np.linspace(0, rng.uniform(5, 6.5), 50) + rng.uniform(0, 7)
        path = wide * np.cos(turn) + 1j * high * np.sin(turn)
    else:
        along = np.linspace(-rng.uniform(0.85, 1.35), rng.uniform(0.85, 1.35), 50)
        path = wide * along + 1j * high * (np.abs(along) ** rng.uniform(1.8, 3.6) - 1)
        path = path[path.imag < rng.uniform(20, 170)]
    tilt = rng.normal(0, 0.17) if rng.random() < 0.9 else rng.uniform(0, 2 * np.pi)
    path = path * np.exp(1j * tilt) + complex(*(centre + rng.normal(0, 17, 2)))
    sheet = np.zeros(SIZE, np.uint8)
    stroke(sheet, np.stack([path.real, path.imag], 1), between(rng, 4, 18))
    return sheet * np.float32(1 / 255)


def _photographed(rng: Rng, grey: Field, strength: float) -> Grey:
    grey = blur(grey, between(rng, 0.3, 0.75))
    if rng.random() < 0.6:  # examiners stretch the contrast
        low, high = np.percentile(grey[::8, ::8], [0.5, 99])
        grey = np.maximum(grey - np.float32(0.8 * low), 0) / np.float32(max(high - 0.8 * low, 0.2))
    black, white = rng.uniform(0, 22 if rng.random() < 0.8 else 80), rng.uniform(170, 280)
    sensor_noise = between(rng, 0.7, 4) * strength * noise(rng, SIZE)
    return as_grey(black + (white - black) * grey + sensor_noise)


def _turned_frame(rng: Rng, image: Grey) -> Mask:
    """Paint the flat corners left by turning a scan so that its print is upright. Returns them."""
    matrix = fields.placement(SIZE, MIDDLE + rng.normal(0, 12, 2), rng.uniform(-45, 45), 1, False)
    corners = ~fields.warp(np.full(SIZE, 255, np.uint8), matrix, SIZE) > 127
    image[corners] = rng.choice([0, 255, 192, int(rng.integers(256))])
    return as_mask(corners)


def _doubled(mask: Mask) -> Mask:
    return cv2.resize(mask, LATENT_SIZE[::-1], interpolation=cv2.INTER_NEAREST)


def _lay(page: Field, tile: Field, centre: Points) -> None:
    """Put `tile` on `page` about `centre`, keeping the greater value and dropping what falls outside."""
    left, top = (centre - len(tile) / 2).astype(int)
    view = page[max(top, 0) : max(top + len(tile), 0), max(left, 0) : max(left + len(tile), 0)]
    np.maximum(view, tile[max(-top, 0) :, max(-left, 0) :][: view.shape[0], : view.shape[1]], out=view)
