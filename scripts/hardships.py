"""Real prints made harder: drier, unevenly pressed, or with the remains of an earlier print.

None changes the right mask. They are written apart from the dry copies that the classifiers train
on, but imitate the same skin, so they flatter those classifiers more than a real dry finger would.
"""

from collections.abc import Callable

import cv2
import numpy as np

from fvc_data import Print
from ridgeseg.arrays import Field, Grey, Mask, Rng, as_grey
from ridgeseg.images.resolution import resize_mask, to_working
from ridgeseg.synthetic.fields import blur, feather, noise, step

Hardship = Callable[[Grey, Mask, Rng], Grey]
WIDER_THAN_A_RIDGE = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (15, 15))


def at_500_dpi(item: Print) -> tuple[Grey, Mask]:
    """A print and its reference mask at the resolution that the hardships are drawn for."""
    image = to_working(item.image, item.dpi)
    return image, resize_mask(item.reference, image.shape)


def bare_sensor(image: Grey, mask: Mask) -> Field:
    """The image as if no finger were on it: the valleys' level, or the background's if that is lighter."""
    valleys = blur(cv2.morphologyEx(image, cv2.MORPH_CLOSE, WIDER_THAN_A_RIDGE).astype(np.float32), 4)
    return valleys if mask.all() else np.maximum(valleys, np.median(image[mask == 0]))


def _with_ink(share: Field | float, image: Grey, mask: Mask) -> Grey:
    """The print with this share of its ink left. The background keeps all its dirt and noise."""
    return as_grey(image + (bare_sensor(image, mask) - image) * (1 - share) * feather(mask, 3))


def pale(image: Grey, mask: Mask, rng: Rng) -> Grey:
    """Ridges at 40 % of their depth."""
    return _with_ink(0.4, image, mask)


def broken(image: Grey, mask: Mask, rng: Rng) -> Grey:
    """Ridges in dots and dashes, with half their length gone."""
    return _with_ink(0.85 * step(noise(rng, image.shape, 4), 0.6), image, mask)


def thin(image: Grey, mask: Mask, rng: Rng) -> Grey:
    """Only the crests touch: ridges lose two pixels of their width, and a fifth of their depth."""
    share = feather(mask, 3)
    crests = as_grey(image + share * (cv2.dilate(image, np.ones((3, 3), np.uint8)) - image))
    return _with_ink(0.8, crests, mask)


def uneven(image: Grey, mask: Mask, rng: Rng) -> Grey:
    """Pressed on one side, so that the ridges fade to a quarter of their depth at the other."""
    angle, (y, x) = rng.uniform(0, 2 * np.pi), np.indices(image.shape)
    along = x * np.cos(angle) + y * np.sin(angle)
    return _with_ink(np.interp(along, np.percentile(along[mask > 0], [10, 90]), [1, 0.25]), image, mask)


DRYNESS: dict[str, Hardship] = {"pale": pale, "broken": broken, "thin": thin, "uneven": uneven}


def with_ghost(
    later: tuple[Grey, Mask], earlier: tuple[Grey, Mask], contrast: float, overlap: float, rng: Rng
) -> tuple[Grey, Mask]:
    """A print on a wider sensor, over the ridges of another.

    `later` and `earlier` are images with their masks. `contrast` is the ghost's ridge depth over the
    print's, and `overlap` the share of the narrower one's width that both cover.
    """
    image, mask = later
    ink, own_ink = (
        (cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, WIDER_THAN_A_RIDGE) * feather(area, 2))
        for grey, area in (earlier, later)
    )
    ink *= contrast * np.percentile(own_ink[mask > 0], 90) / np.percentile(ink[earlier[1] > 0], 90)
    (left, top, width, height), (x, y, ghost_width, ghost_height) = map(cv2.boundingRect, (mask, earlier[1]))
    ghost_left = left + width - overlap * min(width, ghost_width)
    shift = [[1, 0, ghost_left - x], [0, 1, top - y + (height - ghost_height) / 2 + rng.normal(0, 25)]]
    added = max(0, int(ghost_left + ghost_width) + 20 - image.shape[1])
    # The added strip continues the background, and fades in so that it has no edge of its own.
    tone = np.median(image[mask == 0] if not mask.all() else bare_sensor(image, mask))
    rim = blur(np.median(np.where(mask, bare_sensor(image, mask), image)[:, -9:], axis=1, keepdims=True), 5)
    strip = tone + (rim - tone) * np.exp(-np.arange(added) / 40)
    page, truth = np.hstack([image, strip]), np.pad(mask, ((0, 0), (0, added)))
    ghost = cv2.warpAffine(ink, np.array(shift, float), page.shape[::-1])
    # A ghost darkens the valleys, as it does the background, but not ridges that are darker than it.
    ghost = (ghost - np.pad(own_ink, ((0, 0), (0, added)))).clip(0)
    flip = slice(None, None, rng.choice([-1, 1]))
    return as_grey(page - ghost)[:, flip].copy(), truth[:, flip].copy()
