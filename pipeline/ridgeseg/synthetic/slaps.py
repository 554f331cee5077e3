"""Generated slaps whose fingertips are known, built joint by joint from the bones of a hand."""

import cmath
import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from ridgeseg.arrays import WORKING_DPI, Field, Grey, Points, Rng, Size, as_grey
from ridgeseg.methods.outline import outlines
from ridgeseg.synthetic.fields import blob, feather, noise, step
from ridgeseg.synthetic.ridges import grow_ridges

PIXELS_PER_MM = WORKING_DPI / 25.4
PLATEN: Size = (1500, 1600)
SKIN: Size = (640, 480)  # the frame in which one joint is drawn, upright
PATTERNS = 24
RIDGE_PERIOD = 9.5


class Bones(NamedTuple):
    """One finger of an average right hand, in millimetres. y runs towards the wrist."""

    knuckle: complex  # where the finger leaves the palm
    length: float  # from there to its end
    width: float  # of its print


RIGHT_FINGERS = {
    2: Bones(-20 + 4j, 72, 14.5),
    3: Bones(0j, 79, 14.8),
    4: Bones(18.5 + 2j, 74, 14.2),
    5: Bones(35 + 10j, 60, 12.5),
}
THUMBS = {6: Bones(-14 + 0j, 58, 18), 1: Bones(14 + 0j, 58, 18)}


@dataclass(frozen=True)
class Pose:
    """What is put on the platen, and how."""

    code: int = 13  # 13 the right hand, 14 the left, 15 two thumbs
    angle: float = 0.0  # degrees anticlockwise; about 180 is upside down
    touching: bool = False  # the fingers are pressed together
    missing: int | None = None  # which finger, counted from 0 at the index
    pale: int | None = None  # likewise
    lower_joints: float = 0.5  # the chance that each leaves a print

    @classmethod
    def random(cls, rng: Rng) -> "Pose":
        code = int(rng.choice([13, 14, 15], p=[0.4, 0.4, 0.2]))
        return cls(
            code=code,
            angle=rng.uniform(-30, 30) + (180 if rng.random() < 0.1 else 0),
            touching=rng.random() < 0.35,
            missing=int(rng.integers(4)) if code != 15 and rng.random() < 0.2 else None,
            pale=int(rng.integers(2 if code == 15 else 4)) if rng.random() < 0.3 else None,
            lower_joints=rng.choice([0, 0.5, 1]),
        )


class Fingertip(NamedTuple):
    """The truth about one finger's top joint."""

    position: int
    outline: Points  # (n, 2) int32
    angle: float


class Slap(NamedTuple):
    """A generated slap at 500 dpi."""

    grey: Grey
    mask: Grey  # every joint that touched
    pose: Pose
    tips: list[Fingertip]


class _Joint(NamedTuple):
    """A joint's print, in millimetres in the upright hand."""

    position: int
    is_tip: bool
    centre: complex
    width: float
    length: float
    angle: float
    pale: bool


def random_slap(seed: int, pose: Pose | None = None) -> Slap:
    """The slap for a seed: in the given pose, or in one that the seed also decides."""
    rng = np.random.default_rng(seed)
    pose = pose or Pose.random(rng)
    joints = _joints(rng, pose)
    rotation = cmath.rect(PIXELS_PER_MM, -math.radians(pose.angle))
    shift, size = _framing(rng, [joint.centre * rotation for joint in joints if joint.is_tip])
    ink, mask, tips = np.zeros(size, np.float32), np.zeros(size, np.uint8), []
    wetness = rng.uniform(-0.6, 0.6)
    for joint in joints:
        angle = joint.angle + pose.angle
        outline = _press(rng, joint, joint.centre * rotation + shift, angle, wetness, ink)
        cv2.fillPoly(mask, [outline], 255)
        if joint.is_tip:
            tips.append(Fingertip(joint.position, outline, angle))
    grey = min(255, rng.uniform(215, 290)) * (1 - cv2.GaussianBlur(ink, (3, 3), 0.8))
    grain = np.resize(noise(rng, (512, 509)), size)
    return Slap(as_grey(grey + rng.uniform(0, 3) * grain), mask, pose, tips)


def _joints(rng: Rng, pose: Pose) -> list[_Joint]:
    """Where each joint lands. Fingers fan out from their knuckles, or close up until they touch."""
    scale, pressure, fan = rng.uniform(0.85, 1.12), rng.uniform(0.9, 1.12), rng.uniform(-1.5, 3.5)
    joints: list[_Joint] = []
    previous: _Joint | None = None
    for index, (position, bones) in enumerate((THUMBS if pose.code == 15 else RIGHT_FINGERS).items()):
        width = bones.width * scale * pressure * rng.normal(1, 0.04)
        length = width * rng.uniform(1.35, 1.6) if pose.code == 15 else width * rng.uniform(1.45, 1.85)
        angle = (
            rng.normal(0, 5)
            if pose.code == 15
            else (1.3 - index) * fan * (not pose.touching) + rng.normal(0, 1.5)
        )
        up = cmath.rect(1, -math.radians(angle + 90))
        centre = bones.knuckle * scale + up * (bones.length * scale + rng.normal(0, 2) - length / 2)
        if previous is not None:
            nearest = previous.centre.real + (previous.width + width) / 2 + rng.uniform(-1, 0.4)
            centre = complex(nearest if pose.touching else max(centre.real, nearest + 1.5), centre.imag)
        previous = _Joint(position, True, centre, width, length, angle, index == pose.pale)
        if index != pose.missing:
            joints += [previous, *_lower_joints(rng, previous, up, pose.lower_joints, scale)]
    if pose.code == 14:
        return [
            j._replace(position=j.position + 5, centre=-j.centre.conjugate(), angle=-j.angle) for j in joints
        ]
    return joints


def _lower_joints(rng: Rng, tip: _Joint, up: complex, chance: float, scale: float) -> list[_Joint]:
    """The middle and lowest joints below a tip. The crease above each may close up altogether."""
    joints, end = [], tip.centre - up * tip.length / 2
    for _ in range(2):
        room, crease = rng.uniform(19, 25) * scale, rng.uniform(-1, 4)
        if rng.random() < chance:
            width, centre = tip.width * rng.uniform(0.65, 1), end - up * (room + crease) / 2
            joints.append(tip._replace(is_tip=False, centre=centre, width=width, length=room - crease))
        end -= up * room
    return joints


def _framing(rng: Rng, centres: list[complex]) -> tuple[complex, Size]:
    """The shift that puts every tip in the image, and the image's size. Lower joints may run off it."""
    points = np.array([(centre.real, centre.imag) for centre in centres])
    needed = np.ptp(points, axis=0) + 30 * PIXELS_PER_MM
    sides = np.maximum(needed, PLATEN[::-1]).astype(int)
    shift = 15 * PIXELS_PER_MM - points.min(0) + rng.random(2) * (sides - needed)
    return complex(*shift), (int(sides[1]), int(sides[0]))


@cache
def _pattern(number: int) -> Field:
    return grow_ridges(np.random.default_rng(number), SKIN)


def _straight_ridges(rng: Rng) -> Field:
    """A lower joint's ridges, which cross it nearly straight."""
    y, x = np.ogrid[: SKIN[0], : SKIN[1]]
    across = (y + rng.normal(0, 0.3) * x).astype(np.float32) + 6 * noise(rng, SKIN, 90)
    return np.sin(across * np.float32(2 * np.pi / RIDGE_PERIOD))


def _press(rng: Rng, joint: _Joint, centre: complex, angle: float, wetness: float, ink: Field) -> Points:
    """Adds a joint's print to `ink` (0 to 1), and returns its outline."""
    middle = np.array(SKIN[::-1]) / 2
    radii = joint.width * PIXELS_PER_MM / 2, min(joint.length * PIXELS_PER_MM / 2, middle[1] - 10)
    contact = blob(rng, SKIN, middle, radii, wobble=0.025 if joint.is_tip else 0.06, tilt=0)
    ridges = _pattern(int(rng.integers(PATTERNS))) if joint.is_tip else _straight_ridges(rng)
    pressure = 0.7 * wetness + 0.2 * noise(rng, SKIN, 70) - 0.8 * (1 - feather(contact, 12))
    strength = rng.uniform(0.12, 0.3) if joint.pale else rng.uniform(0.65 if joint.is_tip else 0.3, 0.9)
    local = strength * step(ridges + pressure + 0.3 * noise(rng, SKIN, 2.5), 0.55) * (contact > 0)

    matrix = cv2.getRotationMatrix2D(middle.tolist(), angle, 1)
    matrix[:, 2] += (centre.real, centre.imag) - middle
    outline = cv2.transform(max(outlines(contact), key=len), matrix).reshape(-1, 2)
    left, top = np.maximum(outline.min(0), 0)
    window = ink[top : max(0, outline[:, 1].max()), left : max(0, outline[:, 0].max())]
    if window.size:
        matrix[:, 2] -= left, top
        np.maximum(window, cv2.warpAffine(local.astype(np.float32), matrix, window.shape[::-1]), out=window)
    return outline
