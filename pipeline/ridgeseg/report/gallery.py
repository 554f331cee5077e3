"""Small outlined pictures of the prints that most deserve a look."""

import base64
from typing import NamedTuple

import cv2
import numpy as np
import pyarrow as pa

from ridgeseg import pictures
from ridgeseg.arrays import Grey, Mask
from ridgeseg.batch.run_folder import RunFolder
from ridgeseg.catalog.manifest import real_name
from ridgeseg.catalog.prints import Row, read_again
from ridgeseg.errors import BadImage
from ridgeseg.evaluation.summary import numbers
from ridgeseg.images.masks import MaskTarget, read_mask
from ridgeseg.images.resolution import resize_mask
from ridgeseg.storage import Folder

COLUMNS = [
    *("path", "path_bytes", "record", "sha256", "mask_path", "flags", "confidence", "err_pixel"),
    *("truth_path", "truth_path_bytes", "truth_foreground"),
]
SHOWN, SIDE = 10, 360


class Card(NamedTuple):
    row: Row
    jpeg: str | None  # base64
    problem: str | None = None


def galleries(run: RunFolder, with_images: bool) -> dict[str, list[Card]]:
    results = run.results(COLUMNS)
    chosen = {
        "Largest pixel error": _lowest(results, -numbers(results["err_pixel"])),
        "Least confident": _lowest(results, numbers(results["confidence"])),
    }
    rows = [row for found in chosen.values() for row in found]
    root = run.place("root", [real_name(row) for row in rows])
    truth_root = run.place("truth_root", [real_name(row, "truth_path") for row in rows if row["truth_path"]])
    return {
        title: [_card(row, run.folder, root, truth_root) if with_images else Card(row, None) for row in found]
        for title, found in chosen.items()
        if found
    }


def _lowest(results: pa.Table, values: Grey) -> list[Row]:
    order = np.argsort(values, kind="stable")[:SHOWN]
    rows: list[Row] = results.take(order[~np.isnan(values[order])]).to_pylist()
    return rows


def _card(row: Row, run: Folder, root: Folder | None, truth_root: Folder | None) -> Card:
    try:
        if root is None:
            raise BadImage("the collection is no longer where the run found it")
        grey = read_again(root, row)
        target = MaskTarget(grey.shape, row["dpi"], row["record"])
        masks: list[Mask] = [read_mask(run.read(row["mask_path"]), row["mask_path"], False, target)]
        if truth_root and row["truth_path"]:
            name = real_name(row, "truth_path")
            masks.append(read_mask(truth_root.read(name), name, row["truth_foreground"] == "black", target))
    except (BadImage, OSError) as error:
        return Card(row, None, str(getattr(error, "strerror", None) or error))
    height, width = (max(1, round(side * SIDE / max(grey.shape))) for side in grey.shape)
    small = cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)
    picture = pictures.overlay(small, *(resize_mask(mask, (height, width)) for mask in masks))
    jpeg = cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
    return Card(row, base64.b64encode(jpeg.tobytes()).decode())
