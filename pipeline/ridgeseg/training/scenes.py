"""Turns plain prints into the scenes that blocknet must get right: pages, slaps, ghosts, blanks."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image

from ridgeseg.arrays import Field, Grey, Mask, Points, Rng, Size, as_grey
from ridgeseg.synthetic import fields, prints
from ridgeseg.synthetic.clutter import TRAINING_KINDS, Sheets
from ridgeseg.synthetic.fields import anywhere, between, feather, noise, step

Example = tuple[Grey, Mask]

PEN_AND_PRESS = ("text", "text", "handwriting", "handwriting", "rules", "rules", "tape")
PAPER_TEXTURES = ("grain", "grain", "specks", "stains")
# Clean, straight ridges look like these, and on a sensor or a card they are far likelier.
RIDGE_LIKE = ("hatching", "guilloche")
ROLLED_SIZE = (720, 720)
PRINTS_APART = np.ones((21, 21), np.uint8)


class Scenes:
    """Draws augmented examples. `variety` scales the chance of every change, from 0 to 1."""

    def __init__(self, rng: Rng, examples: Sequence[Example], stock: int) -> None:
        """`stock` is how many generated fingers, and sheets of each clutter, to keep."""
        self.rng = rng
        self.examples = examples
        self.sheets = Sheets(rng, tuple(k for k in TRAINING_KINDS if k not in RIDGE_LIKE), stock)
        self.generated = [
            prints.impression(rng, finger, size, prints.Conditions.random(rng))
            for finger in (prints.new_finger(rng) for _ in range(stock))
            for size in ((400, 320), (360, 300), (520, 440), (330, 260))
        ]
        self.variety = 1.0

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
        if self.chance(0.14):
            return int(rng.integers(400, 580)), int(rng.integers(480, 700))
        return int(rng.integers(290, 450)), int(rng.integers(240, 400))

    def draw(self, size: Size) -> Example:
        blank = self.chance(0.06)
        grey, mask = self._blank(size) if blank else self._placed(size)
        if not blank:
            if size[1] > 330 and self.chance(0.3 if size[1] > 470 else 0.03):
                grey, mask = self._side_by_side(size)
            if self.chance(0.15):
                self._damage(grey, mask)
            if self.chance(0.3 if size[1] > 440 else 0.15):
                self._ghost(grey, mask)
            if self.chance(0.8 if np.count_nonzero(mask) < 0.35 * mask.size else 0.05):
                self._neighbours(grey, mask)
        if self.chance(0.65 if blank else 0.22):
            self._clutter(grey, mask, blank)
        if self.chance(0.4 if blank else 0.1):
            paper = self.sheets.ink(self.rng, size, str(self.rng.choice(PAPER_TEXTURES)))
            grey *= 1 - paper * between(self.rng, 0.03, 0.3)
        if self.chance(0.08):
            self._frame(grey, mask)
        if self.chance(0.04):
            return self._archived(as_grey(grey)), mask
        return self._exposed(grey), mask

    def twin(self, example: Example) -> tuple[Example, Points]:
        """The same scene turned and moved, and the matrix that did it."""
        rng, (image, mask), size = self.rng, example, example[0].shape
        centre = np.array(size[::-1]) / 2 + rng.uniform(-16, 16, 2)
        degrees = rng.uniform(0, 360) if rng.random() < 0.6 else 90 * int(rng.integers(4))
        matrix = fields.placement(size, centre, degrees, 1, rng.random() < 0.5)
        matrix[:, 2] = matrix[:, 2].round()
        tone = float(rng.choice([255, 0, *[_paper(image, mask)] * 2]))
        sampling = int(rng.choice([cv2.INTER_LINEAR, cv2.INTER_CUBIC]))
        turned = cv2.warpAffine(image, matrix, size[::-1], flags=sampling, borderValue=tone)
        return (turned, fields.warp(mask, matrix, size)), matrix

    def _pick(self) -> Example:
        source = self.generated if self.chance(0.07) else self.examples
        return source[int(self.rng.integers(len(source)))]

    def _rolled(self) -> Example:
        """A print as broad as a rolled one or a palm, tiled from the inside of a small one."""
        rng, size = self.rng, ROLLED_SIZE
        image, mask = self._pick()
        for _ in range(20):  # sources that are all ridges tile best
            if mask[0, 0] == 0 or not mask.all():
                image, mask = self._pick()
        depth = cv2.distanceTransform(np.pad(mask[::4, ::4], 1), cv2.DIST_C, 3)[1:-1, 1:-1]
        reach, (x, y) = 4 * int(depth.max()) - 4, 4 * np.array(cv2.minMaxLoc(depth)[3])
        if reach < 40:
            return image, mask
        inside = image[y - reach : y + reach, x - reach : x + reach]
        matrix = fields.placement(inside.shape, anywhere(rng, size), rng.uniform(0, 360), 1, False)
        ridges = fields.warp(inside, matrix, size, cv2.BORDER_REFLECT)
        area = fields.blob(rng, size, np.array(size) / 2, tuple(rng.uniform(200, 380, 2)), 0.1)
        paper = np.float32(min(255, np.percentile(inside[::4, ::4], 97) * rng.uniform(1, 1.25)))
        ink = feather(area, between(rng, 1, 7)) * (1 - 0.5 * step(noise(rng, size, 150) - 0.7))
        return as_grey(paper + (ridges - paper) * ink), area

    def _blank(self, size: Size) -> tuple[Field, Mask]:
        rng = self.rng
        grey = np.full(size, rng.choice([255, 255, 240, 0, *rng.uniform(0, 255, 3)]), np.float32)
        if rng.random() < 0.4:
            grey += rng.uniform(5, 70) * noise(rng, size, between(rng, 120, 900))
        if rng.random() < 0.5:
            grey += between(rng, 1, 30) * noise(rng, size, rng.choice([1, 1, 2]))
        return grey, np.zeros(size, np.uint8)

    def _placed(self, size: Size) -> tuple[Field, Mask]:
        """One print, turned and zoomed, on one of the backgrounds that people pad with."""
        rng = self.rng
        image, mask = self._rolled() if self.chance(0.25 if min(size) > 420 else 0.05) else self._pick()
        degrees, zoom = 0.0, 1.0
        if self.chance(0.3):
            degrees = rng.uniform(0, 360) if rng.random() < 0.65 else 90 * int(rng.integers(4))
        elif self.chance(0.3):
            degrees = rng.normal(0, 10)
        if self.chance(0.55):
            zoom = between(rng, 0.6, 1.7) if rng.random() < 0.2 else between(rng, 0.85, 1.18)
        # Often flush with an edge, because how a print meets its sensor's edge matters most.
        slack = (np.array(size[::-1]) - zoom * np.array(image.shape[::-1])) / 2
        shift = np.clip(rng.uniform(-2, 2, 2), -1, 1) * slack + rng.normal(0, 50, 2) * self.chance(0.15)
        centre = (np.array(size[::-1]) - 1) / 2 + shift
        matrix = fields.placement(image.shape, centre, degrees, zoom, rng.random() < 0.5)
        matrix[:, 2] = matrix[:, 2].round()
        if rng.random() < 0.15:
            grey = fields.warp(image, matrix, size, cv2.BORDER_REPLICATE)
        else:
            paper = _paper(image, mask)
            tones = [255, 255, 0, paper, paper, paper, int(image[0, 0]), rng.uniform(0, 255)]
            grey = cv2.warpAffine(image, matrix, size[::-1], borderValue=float(rng.choice(tones)))
        return grey.astype(np.float32), fields.warp(mask, matrix, size)

    def _side_by_side(self, size: Size) -> tuple[Field, Mask]:
        """Two whole images on one page, one of them often pale."""
        rng, (height, width) = self.rng, size
        gap = int(rng.integers(8, 50))
        first = int((width - gap) * rng.uniform(0.4, 0.6))
        halves = [self._placed((height, first)), self._placed((height, width - gap - first))]
        page = np.float32(rng.choice([255, _paper(*halves[0])]))
        if rng.random() < 0.6:
            pale = halves[rng.integers(2)][0]
            pale += (page - pale) * rng.uniform(0.5, 0.82)
        (left, left_mask), (right, right_mask) = halves
        strip = np.zeros((height, gap), np.uint8)
        return np.hstack([left, strip + page, right]), np.hstack([left_mask, strip, right_mask])

    def _another(self, size: Size, centre: Points, zoom: float) -> tuple[Field, Mask]:
        """A second print as ink (0 to 1), to lay over a scene."""
        rng = self.rng
        image, mask = self._pick()
        degrees = rng.normal(0, 15) if rng.random() < 0.7 else rng.uniform(0, 360)
        matrix = fields.placement(image.shape, centre, degrees, zoom, rng.random() < 0.5)
        area = fields.warp(mask, matrix, size)
        white = np.float32(max(np.percentile(image[::4, ::4], 92), 1))
        ink = np.clip(1 - fields.warp(image, matrix, size) / white, 0, 1)
        return ink * feather(area, 2), area

    def _ghost(self, grey: Field, mask: Mask) -> None:
        """The faint remains of an earlier print that touch this one: background."""
        rng, moments = self.rng, cv2.moments(mask[::4, ::4], binaryImage=True)
        if moments["m00"] < 600:
            return
        turn = rng.uniform(0, 2 * np.pi)
        centre = 4 * np.array([moments["m10"], moments["m01"]]) / moments["m00"]
        centre += rng.uniform(40, 220) * np.array([np.cos(turn), np.sin(turn)])
        ink, area = self._another(grey.shape, centre, rng.uniform(0.85, 1.1))
        if np.count_nonzero(area & mask) < 2000:
            return
        ours = float(cv2.meanStdDev(grey - fields.blur(grey, 4), mask=mask)[1][0, 0])
        theirs = float(cv2.meanStdDev(grey * (ink - fields.blur(ink, 4)), mask=area)[1][0, 0])
        grey *= 1 - ink * min(0.6, rng.uniform(0.08, 0.36) * ours / (theirs + 1))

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
            ink, area = self._another(grey.shape, centre, rng.uniform(0.75, 1))
            reach = min(8 * float(room[rows[spot], columns[spot]]) - 15, 170)
            pad = fields.blob(rng, grey.shape, centre, (reach * 0.85, reach * 1.2), 0.05, 0.4)
            area &= pad & cv2.bitwise_not(cv2.dilate(mask, PRINTS_APART))
            if cv2.mean(grey, area)[0] > 90:  # ink would not show on a black page
                grey *= 1 - ink * feather(area, 2) * (between(rng, 0.15, 0.6) if rng.random() < 0.45 else 1)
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

    def _exposed(self, grey: Field) -> Grey:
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
