"""Composites that imitate crime-scene latents: one patch of ridges among smudges and clutter.

The patch and the ridge-free smudges are made by the same routine from the same tones, textures and
outlines, so that only periodic, flowing ridges tell them apart.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from ridgeseg.arrays import Field, Grey, Mask, Points, Rng, Size, as_grey, as_mask
from ridgeseg.synthetic import fields
from ridgeseg.synthetic.clutter import Sheets, stroke
from ridgeseg.synthetic.fields import anywhere, between, blob, blur, feather, noise, step
from ridgeseg.synthetic.ridges import lift_ridges

LATENT_SIZE = (768, 800)
TOUCH_SIZE = (560, 560)
SURFACE_KINDS = ("grain", "specks", "stains", "scratches")  # laid faintly, and more often
COMMON_KINDS = ("text", "text", "handwriting", "handwriting", "rules", "tape")


class Latents:
    """Draws composites from real or generated prints, given with their masks."""

    def __init__(self, rng: Rng, donors: Sequence[tuple[Grey, Mask]], sheets: Sheets) -> None:
        self.rng = rng
        self.sheets = sheets
        rim = np.ones((15, 15), np.uint8)  # a donor's own edge would be a seam to learn
        self.donors = [
            ((127 * lift_ridges(image)).astype(np.int8), cv2.erode(mask, rim, borderValue=0))
            for image, mask in donors
        ]

    def draw(self, with_print: bool = True) -> tuple[Grey, Mask]:
        rng, size = self.rng, LATENT_SIZE
        deposit, mask = np.zeros(size, np.float32), np.zeros(size, np.uint8)
        centre = np.clip(rng.normal(0.5, 0.11, 2), 0.22, 0.78) * size[::-1]
        strength = between(rng, 0.25, 1.15)
        for _ in range(rng.choice(4, p=[0.25, 0.35, 0.25, 0.15])):
            smudge, _ = self._touch(readable=False)
            _lay(deposit, smudge * min(1, strength * between(rng, 0.5, 2)), anywhere(rng, size))
        if with_print:
            if rng.random() < 0.25:  # part of a second print, cut by the picture's edge
                edge = anywhere(rng, size)
                axis = rng.integers(2)
                edge[axis] = -20 if centre[axis] > 390 else size[1 - axis] + 20
                _lay(deposit, self._touch(readable=True)[0] * min(1, strength), edge)
            touch, patch = self._touch(readable=True)
            _lay(mask, patch, centre)
            deposit *= 1 - rng.uniform(0.6, 1) * feather(mask, 25)
            _lay(deposit, touch * min(1, strength), centre)
        grey = self._surface(strength, mask)
        if rng.random() < 0.85:
            grey *= 1 - np.minimum(deposit, 1)
        else:  # light powder or fluorescence on a dark ground
            grey *= rng.uniform(0.2, 0.7)
            grey += (1 - grey) * np.minimum(deposit, 1)
        self._examiner_marks(grey, centre)
        return self._photographed(grey, strength), mask

    def _ridges(self) -> tuple[Field, Mask]:
        rng = self.rng
        ridges, area = self.donors[rng.integers(len(self.donors))]
        degrees = rng.normal(0, 25) if rng.random() < 0.7 else rng.uniform(0, 360)
        moments = cv2.moments(area[::8, ::8], binaryImage=True)
        middle = 8 * np.array([moments["m10"], moments["m01"]]) / max(moments["m00"], 1)
        matrix = fields.placement(
            area.shape, np.zeros(2), degrees, between(rng, 0.8, 1.25), rng.random() < 0.5
        )
        spread = 0.1 * np.sqrt(64 * moments["m00"])
        matrix[:, 2] = TOUCH_SIZE[0] / 2 - matrix[:, :2] @ (middle + rng.normal(0, spread, 2))
        turned = fields.warp(ridges * np.float32(1 / 127), matrix, TOUCH_SIZE)
        return turned, fields.warp(area, matrix, TOUCH_SIZE)

    def _touch(self, readable: bool) -> tuple[Field, Mask]:
        """What one touch deposits (0 to 1), and the patch of it that holds readable ridges."""
        rng, size = self.rng, TOUCH_SIZE
        middle = np.array(size) / 2
        radius, aspect = between(rng, 90, 215), between(rng, 0.6, 1)
        patch = blob(rng, size, middle, (radius * aspect**0.5, radius / aspect**0.4), rng.uniform(0.08, 0.3))
        ridges, available = self._ridges()
        patch = as_mask(feather(patch & available, 9) > 0.5)
        around = rng.uniform(0.8, 1.5) * radius
        pad = blob(rng, size, middle + rng.normal(0, 35, 2), (min(around, 180), min(1.3 * around, 215)), 0.2)
        contact = feather(patch | pad if rng.random() < 0.75 else patch, between(rng, 6, 22))
        contact = step(contact - 0.35 + 0.3 * noise(rng, size, 40) * np.minimum(contact * 3, 1), 0.33)

        # Where ridges end they turn into a texture of the same contrast but no flow.
        rough = noise(rng, size, between(rng, 2.5, 9))
        if rng.random() < 0.35:
            rough = 1.6 * cv2.filter2D(rough, -1, _drag(rng, between(rng, 5, 15)))
        texture = rng.uniform(0.05, 0.55) * rough
        if readable:
            if rng.random() < 0.3:
                ridges = cv2.filter2D(ridges, -1, _drag(rng, rng.uniform(2, 7)))
            worn = step(noise(rng, size, between(rng, 25, 80)) + rng.uniform(0.6, 2), 1)
            clarity = feather(patch, between(rng, 6, 16)) * (0.12 + 0.88 * worn) * between(rng, 0.6, 1.3)
            texture = ridges * clarity + texture * (1 - rng.uniform(0.2, 0.8) * clarity)
        pressure = rng.uniform(-0.5, 0.45) + rng.uniform(0.1, 0.5) * noise(rng, size, between(rng, 40, 130))
        powder = between(rng, 0.1, 0.6) * noise(rng, size, rng.uniform(1.5, 4.5))
        hardness = between(rng, 0.4, 1.8)
        if rng.random() < 0.2:  # ninhydrin develops the sweat pores, as rows of dots
            powder, pressure = rng.uniform(0.4, 0.7) * noise(rng, size, 4), 0.4 * pressure - 0.6
        developed = texture + pressure + powder - rng.uniform(0, 1.2) * (1 - contact)
        return (0.5 + 0.5 * np.tanh(developed * np.float32(1.2 / hardness))) * contact, patch

    def _surface(self, strength: float, mask: Mask) -> Field:
        """The object that was touched, as reflectance from 0 to 1."""
        rng, size = self.rng, LATENT_SIZE
        surface = 1 - rng.uniform(0, 0.5) ** 1.5 * step(noise(rng, size, between(rng, 150, 700)), 1.5)
        kinds = self.sheets.kinds
        pools = [[k for k in pool if k in kinds] or kinds for pool in (SURFACE_KINDS, COMMON_KINDS, kinds)]
        for pool, most in zip(pools, (3, 3, 3), strict=True):
            for _ in range(rng.integers(most)):
                kind = str(rng.choice(pool))
                ink = self.sheets.ink(rng, size, kind)
                if rng.random() < 0.4:
                    ink *= _half_plane(rng, size)
                # Sparse marks may be black; dense ones that dark would leave nothing to read.
                cover = cv2.mean(ink, mask)[0] if mask.any() else 0.0
                limit = 1.0 if cover < 0.16 else min(1, 0.8 * strength)
                surface *= 1 - ink * limit * min(1, between(rng, 0.3, 1.4))
        return surface

    def _examiner_marks(self, grey: Field, centre: Points) -> None:
        """The marker arch drawn over the print, and the black borders of the photograph."""
        rng, sheet = self.rng, np.zeros(LATENT_SIZE, np.uint8)
        if rng.random() < 0.65:
            turn = np.linspace(-rng.uniform(0.9, 2.2), rng.uniform(0.9, 2.2), 40)
            arch = rng.uniform(190, 380) * np.sin(turn) - 1j * rng.uniform(230, 420) * np.cos(turn)
            arch = arch * np.exp(1j * rng.normal(0, 0.4)) + complex(*(centre + rng.normal(0, 30, 2)))
            stroke(
                sheet, np.stack([arch.real, arch.imag], 1), between(rng, 5, 45), int(rng.integers(140, 256))
            )
        for turns in range(4):
            if rng.random() < 0.15:
                np.rot90(sheet, turns)[: int(between(rng, 3, 90))] = rng.integers(200, 256)
        grey *= 1 - sheet * np.float32(1 / 255)

    def _photographed(self, grey: Field, strength: float) -> Grey:
        rng = self.rng
        grey = blur(grey, between(rng, 0.45, 1.25))
        grey += between(rng, 0.01, 0.08) * strength * noise(rng, LATENT_SIZE, rng.choice([1, 2, 3]))
        black = rng.uniform(0, 70) * (rng.random() < 0.6)
        white = rng.uniform(140, 270)
        return as_grey(black + (white - black) * grey)


def _drag(rng: Rng, length: float) -> Field:
    """The blur of a finger that slid."""
    kernel = np.zeros((2 * int(length / 2) + 3,) * 2, np.uint8)
    turn = rng.uniform(0, np.pi)
    ends = np.outer([-0.5, 0.5], [np.cos(turn), np.sin(turn)]) * length + len(kernel) // 2
    stroke(kernel, ends, 1)
    return kernel.astype(np.float32) / np.float32(kernel.sum())


def _half_plane(rng: Rng, size: Size) -> Field:
    x, y = anywhere(rng, size, 0.15).astype(np.float32)
    turn = np.float32(rng.uniform(0, 2 * np.pi))
    across = (np.arange(size[1], dtype=np.float32) - x) * np.cos(turn)
    down = (np.arange(size[0], dtype=np.float32) - y) * np.sin(turn)
    return step(across + down[:, None])


def _lay(page: Field, tile: Field, centre: Points) -> None:
    """Add `tile` to `page` about `centre`, dropping what falls outside."""
    left, top = (centre - len(tile) / 2).astype(int)
    view = page[max(top, 0) : max(top + len(tile), 0), max(left, 0) : max(left + len(tile), 0)]
    view += tile[max(-top, 0) :, max(-left, 0) :][: view.shape[0], : view.shape[1]]
