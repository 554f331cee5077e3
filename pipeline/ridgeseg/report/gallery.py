"""Small outlined pictures of the prints that most deserve a look."""

import base64
from typing import NamedTuple

import cv2
import numpy as np
import pyarrow as pa

from ridgeseg import pictures
from ridgeseg.arrays import Grey, Mask
from ridgeseg.batch.partitions import take
from ridgeseg.columns import from_table
from ridgeseg.errors import BadImage, reason
from ridgeseg.evaluation.statistics import numbers
from ridgeseg.images.resolution import resize_mask
from ridgeseg.runs.folder import Run
from ridgeseg.runs.results import Result
from ridgeseg.stages.finishing import stored_mask
from ridgeseg.stages.prints import mask_target, read_truth, records_again
from ridgeseg.storage import Folder

SHOWN, SIDE = 10, 360


class Card(NamedTuple):
    row: Result
    jpeg: str | None  # base64
    problem: str | None = None


def galleries(run: Run, with_images: bool) -> dict[str, list[Card]]:
    results = run.results()
    chosen = {
        "Largest pixel error": _lowest(results, -numbers(results["err_pixel"])),
        "Least confident": _lowest(results, numbers(results["confidence"])),
    }
    root, truth_root = run.find_root(), run.find_truth_root()
    return {
        title: [_card(row, run.folder, root, truth_root) if with_images else Card(row, None) for row in found]
        for title, found in chosen.items()
        if found
    }


def _lowest(results: pa.Table, values: Grey) -> list[Result]:
    order = np.argsort(values, kind="stable")[:SHOWN]
    return from_table(take(results, order[~np.isnan(values[order])].tolist()), Result)


def _card(row: Result, run: Folder, root: Folder | None, truth_root: Folder | None) -> Card:
    try:
        record = records_again(root, row.path, row.facts)[row.record]
        grey, name, target = (
            record.read().grey,
            str(row.segmentation.mask_path),
            mask_target(row.facts, record),
        )
        masks: list[Mask] = [stored_mask(run.read(name), name, target)]
    except (BadImage, OSError) as error:
        return Card(row, None, reason(error))
    if (truth := read_truth(truth_root, row.score.truth.again(), target).mask) is not None:
        masks.append(truth)
    height, width = (max(1, round(side * SIDE / max(grey.shape))) for side in grey.shape)
    small = cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)
    picture = pictures.overlay(small, *(resize_mask(mask, (height, width)) for mask in masks))
    jpeg = cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
    return Card(row, base64.b64encode(jpeg.tobytes()).decode())
