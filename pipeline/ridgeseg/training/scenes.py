"""Turns plain prints into the scenes that blocknet must get right: pages, slaps, ghosts, blanks."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from ridgeseg.arrays import Field, Grey, Mask, Points, Rng, Size, as_grey
from ridgeseg.synthetic import fields, prints, skin
from ridgeseg.synthetic.clutter import TRAINING_KINDS, Sheets
from ridgeseg.synthetic.fields import anywhere, between, feather, noise, step

Example = tuple[Grey, Mask]

PEN_AND_PRESS = ("text", "text", "handwriting", "handwriting", "rules", "rules", "tape")
PAPER_TEXTURES = ("grain", "grain", "specks", "stains")
# Patterns as regular as ridges, and other things that have been taken for a print.
LOOKALIKES = (*("waves", "weave", "hair", "small_print", "photograph") * 2, "guilloche", "hatching")
SECURITY_PRINTING = ("waves", "waves", "guilloche")
BROAD_PIXELS = 140_000  # a print larger than this was rolled, or is no fingertip
PRINTS_APART, PALE_PRINTS_APART = (np.ones((side, side), np.uint8) for side in (21, 61))
GHOST_CONTRAST = (0.07, 0.31)  # as a share of the contrast of the print that it touches
GHOST_OVERLAP = 0.08  # a faint print with less of itself under another is a finger beside it


class Stock(NamedTuple):
    """What scenes are made of. Threads share it, and none changes it."""

    examples: Sequence[Example]
    generated: Sequence[Example]
    sheets: Sheets

    @classmethod
    def of(cls, rng: Rng, examples: Sequence[Example], count: int) -> "Stock":
        """`count` is how many generated fingers, and sheets of each clutter, to keep."""
        generated = [
            prints.impression(rng, finger, size, prints.Conditions.random(rng))
            for finger in (prints.new_finger(rng) for _ in range(count))
            for size in ((400, 320), (360, 300), (520, 440), (330, 260))
        ]
        return cls(examples, generated, Sheets(rng, TRAINING_KINDS, count))


class Scenes:
    """Draws augmented examples. `variety` scales the chance of every change, from 0 to 1."""

    def __init__(self, rng: Rng, stock: Stock, variety: float) -> None:
        self.rng = rng
        self.examples, self.generated, self.sheets = stock
        self.variety = variety

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability * self.variety

    def batch_size(self) -> Size:
        """Mostly sensor-sized, sometimes a tiny sensor, a swipe strip or a page."""
        rng = self.rng
        if self.chance(0.06):
            return int(rng.integers(48, 200)), int(rng.integers(48, 200))
        if self.chance(0.04):
            strip = int(rng.integers(400, 700)), int(rng.integers(64, 140))
            return strip if rng.random() < 0.6 else strip[::-1]
        if self.chance(0.12):
            return int(rng.integers(400, 580)), int(rng.integers(480, 700))
        return int(rng.integers(290, 450)), int(rng.integers(240, 400))

    def draw(self, size: Size) -> Example:
        """A scene and its mask, both uint8 of `size`."""
        blank = self.chance(0.09)
        grey, mask = self.blank(size) if blank else self._with_prints(size)
        if self.chance(0.65 if blank else 0.08):
            self._pattern(grey, mask, blank)
        if self.chance(0.35 if blank else 0.2):
            self._clutter(grey, mask, blank)
        if self.chance(0.4 if blank else 0.1):
            paper = self.sheets.ink(self.rng, size, str(self.rng.choice(PAPER_TEXTURES)))
            grey *= 1 - paper * between(self.rng, 0.03, 0.3)
        if self.chance(0.08):
            self._frame(grey, mask)
        image = self._archived(as_grey(grey)) if self.chance(0.04) else self.exposed(grey)
        if self.chance(0.25 if cv2.countNonZero(mask) > 0.7 * mask.size else 0.03):
            self._cut_and_pad(image, mask)
        return image, mask

    def twin(self, example: Example) -> tuple[Example, Points]:
        """The same scene turned and moved, at times on security printing, and the matrix that did it."""
        rng, (image, mask), size = self.rng, example, example[0].shape
        centre = np.array(size[::-1]) / 2 + rng.uniform(-16, 16, 2)
        degrees = rng.uniform(0, 360) if rng.random() < 0.6 else 90 * int(rng.integers(4))
        matrix = fields.placement(size, centre, degrees, 1, rng.random() < 0.5)
        matrix[:, 2] = matrix[:, 2].round()
        tone = float(rng.choice([255, 0, *[_paper(image, mask)] * 2]))
        sampling = int(rng.choice([cv2.INTER_LINEAR, cv2.INTER_CUBIC]))
        turned = cv2.warpAffine(image, matrix, size[::-1], flags=sampling, borderValue=tone)
        if rng.random() < 0.12:
            lines = self.sheets.ink(rng, size, str(rng.choice(SECURITY_PRINTING)))
            turned = as_grey(turned * (1 - lines * between(rng, 0.06, 0.25)))
        return (turned, fields.warp(mask, matrix, size)), matrix

    def pick(self) -> Example:
        source = self.generated if self.chance(0.07) else self.examples
        return source[int(self.rng.integers(len(source)))]

    def _with_prints(self, size: Size) -> tuple[Field, Mask]:
        rng = self.rng
        if self.chance(0.04) and (square := skin.inner_square(*self.pick())) is not None:
            return skin.photographed_finger(rng, square, self.sheets.ink(rng, size, "photograph"))
        if self.chance(0.06) and (square := skin.inner_square(*self.pick())) is not None:
            grey, mask = skin.broad_print(rng, square, size)
            if rng.random() < 0.6:
                skin.smudge(rng, grey, mask)
        elif size[1] > 330 and self.chance(0.3 if size[1] > 470 else 0.04):
            grey, mask = self._side_by_side(size)
        elif self.chance(0.3 if size[1] > 440 else 0.16):
            grey, mask = self.with_ghost(size)
        else:
            grey, mask = self._placed(size, self.pick())
        if self.chance(0.13):
            self._damage(grey, mask)
        if self.chance(0.6 if cv2.countNonZero(mask) < 0.35 * mask.size else 0.05):
            self._neighbours(grey, mask)
        return grey, mask

    def blank(self, size: Size) -> tuple[Field, Mask]:
        rng = self.rng
        grey = np.full(size, rng.choice([255, 255, 240, 0, *rng.uniform(0, 255, 3)]), np.float32)
        if rng.random() < 0.4:
            grey += rng.uniform(5, 70) * noise(rng, size, between(rng, 120, 900))
        if rng.random() < 0.5:
            grey += between(rng, 1, 30) * noise(rng, size, rng.choice([1, 1, 2]))
        return grey, np.zeros(size, np.uint8)

    def _placed(self, size: Size, example: Example, aside: Points | float = 0) -> tuple[Field, Mask]:
        """One print, turned and zoomed, on one of the backgrounds that people pad with."""
        rng, (image, mask) = self.rng, example
        degrees, zoom = 0.0, 1.0
        if self.chance(0.3):
            degrees = rng.uniform(0, 360) if rng.random() < 0.65 else 90 * int(rng.integers(4))
        elif self.chance(0.3):
            degrees = rng.normal(0, 10)
        if self.chance(0.55):
            zoom = between(rng, 0.6, 2.1) if rng.random() < 0.2 else between(rng, 0.85, 1.18)
        # Often flush with an edge, because how a print meets its sensor's edge matters most.
        slack = (np.array(size[::-1]) - zoom * np.array(image.shape[::-1])) / 2
        shift = np.clip(rng.uniform(-2, 2, 2), -1, 1) * slack + rng.normal(0, 50, 2) * self.chance(0.15)
        centre = (np.array(size[::-1]) - 1) / 2 + shift + aside
        matrix = fields.placement(image.shape, centre, degrees, zoom, rng.random() < 0.5)
        matrix[:, 2] = matrix[:, 2].round()
        if rng.random() < 0.15:
            grey = fields.warp(image, matrix, size, cv2.BORDER_REPLICATE)
        else:
            paper = _paper(image, mask)
            tones = [255, 255, 0, paper, paper, paper, int(image[0, 0]), rng.uniform(0, 255)]
            grey = cv2.warpAffine(image, matrix, size[::-1], borderValue=float(rng.choice(tones)))
        grey, area = grey.astype(np.float32), fields.warp(mask, matrix, size)
        if self.chance(0.6 if cv2.countNonZero(mask) > BROAD_PIXELS else 0.04):
            skin.smudge(rng, grey, area)
        return grey, area

    def _side_by_side(self, size: Size) -> tuple[Field, Mask]:
        """Two whole images on one page, one of them often pale."""
        rng, (height, width) = self.rng, size
        gap = int(rng.integers(8, 50))
        first = int((width - gap) * rng.uniform(0.4, 0.6))
        halves = [self._placed((height, part), self.pick()) for part in (first, width - gap - first)]
        page = np.float32(rng.choice([255, _paper(*halves[0])]))
        if rng.random() < 0.6:
            pale = halves[rng.integers(2)][0]
            pale += (page - pale) * rng.uniform(0.45, 0.82 if gap > 30 else 0.68)
        (left, left_mask), (right, right_mask) = halves
        strip = np.zeros((height, gap), np.uint8)
        return np.hstack([left, strip + page, right]), np.hstack([left_mask, strip, right_mask])

    def another(self, size: Size, example: Example, centre: Points, zoom: float) -> tuple[Field, Mask]:
        """A second print as ink (0 to 1), to lay over a scene about `centre`."""
        rng, (image, mask) = self.rng, example
        degrees = rng.normal(0, 15) if rng.random() < 0.6 else rng.uniform(0, 360)
        matrix = fields.placement(image.shape, centre, degrees, zoom, rng.random() < 0.5)
        matrix[:, 2] = centre - matrix[:, :2] @ fields.centroid(mask)
        area = fields.warp(mask, matrix, size)
        white = np.float32(max(np.percentile(image[::6, ::6], 92), 1))
        ink = np.clip(1 - fields.warp(image, matrix, size) / white, 0, 1)
        return ink * feather(area, 2), area

    def with_ghost(self, size: Size) -> tuple[Field, Mask]:
        """A print touched by the faint remains of an earlier one, which are background."""
        rng, example = self.rng, self.pick()
        towards = fields.heading(rng.uniform(0, 2 * np.pi))
        grey, mask = self._placed(size, example, aside=-towards * rng.uniform(0, 0.3) * size[::-1])
        earlier = example if rng.random() < 0.6 else self.pick()
        centre = fields.centroid(mask) + towards * rng.uniform(50, 310)
        ink, area = self.another(size, earlier, centre, rng.uniform(0.85, 1.1))
        if cv2.countNonZero(cv2.bitwise_and(area, mask)) <= GHOST_OVERLAP * cv2.countNonZero(area):
            return grey, mask
        ours = float(cv2.meanStdDev(grey - cv2.blur(grey, (11, 11)), mask=mask)[1][0, 0])
        if rng.random() < 0.5:  # the new touch wiped the old one away
            ink[mask > 0] = 0
        ink *= grey
        theirs = float(cv2.meanStdDev(ink - cv2.blur(ink, (11, 11)), mask=cv2.subtract(area, mask))[1][0, 0])
        strength = rng.uniform(*GHOST_CONTRAST) * ours / (theirs + 1)
        return grey - ink * min(0.45, strength), mask

    def _neighbours(self, grey: Field, mask: Mask) -> None:
        """More prints that do not touch the first, some pale: foreground."""
        rng = self.rng
        for _ in range(2):
            room = cv2.distanceTransform(~mask[::8, ::8], cv2.DIST_L2, 3)
            rows, columns = np.nonzero(room > min(16, 0.85 * room.max()))
            if room.max() < 12 or rng.random() < 0.3:
                return
            spot = rng.integers(len(rows))
            centre = 8.0 * np.array([columns[spot], rows[spot]])
            ink, area = self.another(grey.shape, self.pick(), centre, rng.uniform(0.75, 1))
            reach = min(8 * float(room[rows[spot], columns[spot]]) - 15, 170)
            contrast = between(rng, 0.17, 0.7) if rng.random() < 0.5 else 1
            apart = PRINTS_APART if contrast > GHOST_CONTRAST[1] else PALE_PRINTS_APART
            pad = fields.blob(rng, grey.shape, centre, (reach * 0.85, reach * 1.2), 0.05, 0.4)
            area &= pad & cv2.bitwise_not(cv2.dilate(mask, apart))
            if cv2.mean(grey, area)[0] > 90:  # ink would not show on a black page
                grey *= 1 - ink * feather(area, 2) * contrast
                mask |= area

    def _damage(self, grey: Field, mask: Mask) -> None:
        """Scars and pale patches: still foreground."""
        rng, size = self.rng, grey.shape
        radii = (rng.uniform(15, 60), rng.uniform(15, 50))
        if rng.random() < 0.45:
            radii = (rng.uniform(50, 200), rng.uniform(2, 10))
        patch = fields.blob(rng, size, anywhere(rng, size, 0.25), radii, 0.2)
        patch &= cv2.erode(mask, PRINTS_APART) if radii[1] > 10 else mask
        pale = rng.choice([255, np.percentile(grey[::4, ::4], 90)])
        grey += (np.float32(pale) - grey) * feather(patch, between(rng, 1, 9)) * min(1, rng.uniform(0.7, 1.3))

    def _pattern(self, grey: Field, mask: Mask, blank: bool) -> None:
        """A page or a cloth that is patterned all over, faintly enough that a print on it still shows."""
        rng = self.rng
        ink = self.sheets.ink(rng, grey.shape, str(rng.choice(LOOKALIKES)))
        strength = between(rng, 0.08, 0.95 if blank else 0.45)
        if rng.random() < 0.3:
            radii = tuple(rng.uniform(90, 300, 2))
            ink *= feather(fields.blob(rng, grey.shape, anywhere(rng, grey.shape, 0.2), radii, 0.1), 1)
        if rng.random() < 0.3:
            ink *= 1 - feather(mask, 3)
        grey *= 1 - ink * strength

    def _clutter(self, grey: Field, mask: Mask, blank: bool) -> None:
        rng = self.rng
        for _ in range(rng.integers(1, 4)):
            written = rng.random() < (0.7 if blank else 0.85)
            kind = str(rng.choice(PEN_AND_PRESS if written else self.sheets.kinds))
            ink = self.sheets.ink(rng, grey.shape, kind)
            if not written or rng.random() < 0.6:
                ink *= 1 - feather(mask, 3)
            strong = blank or (written and kind != "tape")
            grey *= 1 - ink * (min(1, rng.uniform(0.4, 1.3)) if strong else rng.uniform(0.05, 0.4))

    def _frame(self, grey: Field, mask: Mask) -> None:
        rng = self.rng
        thickness, tone = int(between(rng, 3, 50)), rng.choice([0, 0, rng.uniform(0, 50)])
        inset = int(rng.integers(40)) * (thickness < 9 and rng.random() < 0.5)
        for turns in range(4):
            if rng.random() < 0.85:
                np.rot90(grey, turns)[inset : inset + thickness] = tone
                if not inset:
                    np.rot90(mask, turns)[:thickness] = 0

    def _cut_and_pad(self, image: Grey, mask: Mask) -> None:
        """A print cut from its card through the ridges, then padded to a standard size."""
        rng = self.rng
        tone = rng.choice([255, 255, _paper(image, mask)])
        for turns in rng.choice(4, rng.integers(1, 3)):
            width = int(rng.uniform(0.02, 0.15) * min(mask.shape))
            np.rot90(image, turns)[:width] = tone
            np.rot90(mask, turns)[:width] = 0

    def exposed(self, grey: Field) -> Grey:
        """The scene as another sensor might record it."""
        rng, size = self.rng, grey.shape
        if self.chance(0.05):  # stark and clean, as generated or enhanced prints are
            low, high = np.percentile(grey[::4, ::4], [rng.uniform(5, 30), rng.uniform(55, 80)])
            grey = np.clip((grey - np.float32(low)) * np.float32(255 / max(high - low, 60)), 0, 255)
        if self.chance(0.12):
            grey = fields.blur(grey, rng.uniform(0.5, 1.3))
        if self.chance(0.15):
            grey *= 1 - rng.uniform(0.1, 0.45) * step(noise(rng, size, between(rng, 120, 500)), 1.5)
        if self.chance(0.15):
            grey += between(rng, 1, 9) * noise(rng, size, rng.choice([1, 1, 2.5]))
        levels = np.linspace(0, 1, 256, dtype=np.float32)
        if self.chance(0.45):
            levels **= between(rng, 0.65, 1.55)
        if self.chance(0.3):
            contrast = between(rng, 0.15, 1)
            levels = levels * contrast + (1 - contrast) * rng.random()
        elif self.chance(0.15):
            levels = levels * rng.uniform(1, 1.25) - rng.uniform(0, 0.12)
        if self.chance(0.22):
            levels = 1 - levels
        return cv2.LUT(as_grey(grey), as_grey(255 * levels))

    def _archived(self, image: Grey) -> Grey:
        """As old archives hold prints: at 250 dpi, or dithered to one bit, or both."""
        rng, (height, width) = self.rng, image.shape
        halved = rng.random() < 0.5
        if halved:
            image = cv2.resize(image, (width // 2, height // 2), interpolation=cv2.INTER_AREA)
        if not halved or rng.random() < 0.5:
            image = np.asarray(Image.fromarray(image).convert("1").convert("L"))
        return cv2.resize(image, (width, height))


def _paper(image: Grey, mask: Mask) -> float:
    """The median tone of the background."""
    background = image[::6, ::6][mask[::6, ::6] == 0]
    return float(np.median(background)) if background.size else 255.0
