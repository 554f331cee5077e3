"""`explain`: every stage of one image's segmentation, in one picture."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from skimage.exposure import rescale_intensity
from skimage.util import montage

from ridgeseg import pictures
from ridgeseg.analysis.one_image import Outcome, segment_pixels
from ridgeseg.analysis.segmenter import Segmenter
from ridgeseg.arrays import Field, Grey, Size
from ridgeseg.catalog.planner import plan_in_memory
from ridgeseg.catalog.selection import Selection, locate
from ridgeseg.errors import BadImage, RidgesegError
from ridgeseg.images import png
from ridgeseg.images.resolution import resize_mask
from ridgeseg.stages.prints import Print, open_prints
from ridgeseg.storage import Location, open_parent

SIDE, CAPTION, GAP, MOST_COLUMNS = 340, 26, 10, 4
LEAST_WIDTH = 240  # room for a caption
INK = (30, 35, 40)


def explain(selection: Selection, out: Location, segmenter: Segmenter, record: int = 1) -> None:
    """Segment one print, and draw each stage side by side.

    Args:
        selection: One file.
        out: The PNG to write. It replaces only a picture that ridgeseg drew.
        segmenter: How to segment.
        record: Which of the file's prints, from 1.
    """
    holder, name = open_parent(out)
    existing = holder.head(name)
    if existing is not None and (not png.is_ours(existing) or png.is_our_mask(existing)):
        raise RidgesegError(f"{out} exists and is not a picture that ridgeseg drew; choose another --out")
    item = _chosen_print(selection, record)
    outcome = segment_pixels(item.record.read(), item.claims, segmenter)
    model = outcome.model
    panels = _panels(outcome, f"{segmenter.method.name}" + (f" ({model.name})" if model else ""))
    rows = -(-len(panels) // MOST_COLUMNS)
    sheet = montage(
        [_captioned(title, picture) for title, picture in panels.items()],
        fill=(255, 255, 255),
        grid_shape=(rows, -(-len(panels) // rows)),
        padding_width=GAP,
        channel_axis=-1,
    )
    holder.publish(name, png.encode_picture(sheet, None))


def _chosen_print(selection: Selection, record: int) -> Print:
    collection = locate(selection)
    plan = plan_in_memory(collection)
    if (files := len({planned.path for planned in plan})) != 1:
        raise RidgesegError(f"explain takes one image, and {selection.input} holds {files}")
    found = list(open_prints(collection.root, plan))
    if not 1 <= record <= len(found):
        raise RidgesegError(f"{selection.input} holds {len(found)} prints, so it has no record {record}")
    try:
        found[record - 1].check()
    except BadImage as error:
        raise RidgesegError(f"{selection.input}: {error}") from error
    return found[record - 1]


def _panels(outcome: Outcome, label: str) -> dict[str, Grey]:
    decision, scale = outcome.decision, SIDE / max(outcome.working.shape)
    height, width = (max(1, round(side * scale)) for side in outcome.working.shape)
    size = height, width
    image = cv2.resize(outcome.working, (width, height), interpolation=cv2.INTER_AREA)
    panels = {f"input to {label}": cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)}
    panels |= {title: _coloured(values, size) for title, values in decision.stages().items()}
    if decision.chain and decision.chain.curves is not None and decision.chain.scores is not None:
        curves, scores = decision.chain.curves, decision.chain.scores
        panels["curve: first (blue) to last (orange)"] = _evolution(image, curves * scale)
        panels[f"best log PL: {scores[0]:.2f} to {scores[-1]:.2f}"] = _plot(scores, size)
    else:
        panels["before post-processing"] = pictures.overlay(image, resize_mask(decision.raw(), size))
    panels[f"mask, confidence {decision.confidence:.3f}"] = pictures.overlay(
        image, resize_mask(outcome.mask, size)
    )
    return panels


def _coloured(values: Field, size: Size) -> Grey:
    """Dark for the lowest value and yellow for the highest, one square to a cell."""
    levels = rescale_intensity(values.astype(np.float32), out_range="uint8")
    enlarged = cv2.resize(levels, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return cv2.cvtColor(cv2.applyColorMap(enlarged, cv2.COLORMAP_VIRIDIS), cv2.COLOR_BGR2RGB)


def _evolution(image: Grey, curves: Field) -> Grey:
    picture = cv2.cvtColor(image // 2 + 127, cv2.COLOR_GRAY2RGB)
    colours = np.linspace(pictures.TRUTH_COLOUR, pictures.MASK_COLOUR, len(curves))
    for curve, colour in zip(curves, colours, strict=True):
        cv2.polylines(picture, [(curve * 16).astype(np.int32)], True, colour.tolist(), 1, cv2.LINE_AA, 4)
    return picture


def _plot(scores: Field, size: Size) -> Grey:
    height, width = size
    canvas = Image.new("RGB", (width, height), (245, 247, 249))
    pen, margin = ImageDraw.Draw(canvas), 24
    x = np.linspace(margin, width - margin, len(scores))
    y = np.interp(scores, (scores[0], scores[-1] + 1e-9), (height - margin, margin))
    pen.line([(margin, margin), (margin, height - margin), (width - margin, height - margin)], INK)
    pen.line(np.column_stack([x, y]).ravel().tolist(), pictures.MASK_COLOUR, 2)
    pen.text(
        (width - margin, height - 6), f"{len(scores) - 1} iterations", INK, ImageFont.load_default(13), "rs"
    )
    return np.asarray(canvas)


def _captioned(title: str, picture: Grey) -> Grey:
    canvas = Image.new("RGB", (max(picture.shape[1], LEAST_WIDTH), len(picture) + CAPTION), "white")
    canvas.paste(Image.fromarray(picture), (0, CAPTION))
    ImageDraw.Draw(canvas).text((0, 4), title, INK, ImageFont.load_default(15))
    return np.asarray(canvas)
