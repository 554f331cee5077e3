"""Pictures made from an image and its mask: cleaned, cropped and outlined."""

import cv2
import numpy as np

from ridgeseg.arrays import WORKING_DPI, Field, Grey, Mask, as_grey

FADE_PIXELS = 16  # lengths are at 500 dpi
TONE_PIXELS = 33
CROP_MARGIN = 16
MASK_COLOUR, TRUTH_COLOUR = (230, 97, 1), (0, 114, 178)  # orange and blue suit colour-blind eyes


def _at(pixels: float, dpi: float) -> int:
    return max(1, round(pixels * dpi / WORKING_DPI))


def depth_inside(mask: Mask) -> Field:
    """Each pixel's distance from the nearest one outside the mask; the image's edge is not outside."""
    return np.minimum(cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_5), np.float32(1e6))


def fade_background(image: Grey, mask: Mask, dpi: float) -> Grey:
    """The print untouched, and the background fading to one flat tone, so that there is no edge."""
    if not mask.any():
        return np.full_like(image, round(cv2.mean(image)[0]))
    outside = depth_inside(~mask)
    fade = _at(FADE_PIXELS, dpi)
    rim = ((outside > 0) & (outside <= fade)).view(np.uint8)
    flat = np.float32(cv2.mean(image, rim)[0])
    tone = cv2.blur(image, (_at(TONE_PIXELS, dpi),) * 2).astype(np.float32)
    # Texture goes first and shading more slowly, which leaves no halo.
    texture, shading = (_ease(1 - outside / reach) for reach in (fade, 4 * fade))
    return as_grey(flat + (tone - flat) * shading + (image - tone) * texture)


def _ease(share: Field) -> Field:
    share = share.clip(0, 1)
    return share * share * (3 - 2 * share)


def crop(image: Grey, mask: Mask, dpi: float) -> tuple[Grey, int, int]:
    """The mask's box with a margin, and the x and y of its corner."""
    x, y, width, height = cv2.boundingRect(mask)
    margin = _at(CROP_MARGIN, dpi)
    left, top = max(0, x - margin), max(0, y - margin)
    return image[top : y + height + margin, left : x + width + margin], left, top


def overlay(image: Grey, mask: Mask, truth: Mask | None = None) -> Grey:
    """RGB, with the mask outlined in orange and the truth in blue."""
    picture = cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
    for region, colour in ((truth, TRUTH_COLOUR), (mask, MASK_COLOUR)):
        if region is not None:
            borders = cv2.findContours(region, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
            cv2.drawContours(picture, borders, -1, colour, max(2, max(image.shape) // 300))
    return picture
