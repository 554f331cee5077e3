"""The outlines of a run's fingers as one COCO JSON file."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import cv2
import numpy as np
import pyarrow as pa

import ridgeseg
from ridgeseg.batch.partitions import parquet_file
from ridgeseg.batch.rows import digest_of_file
from ridgeseg.columns import conform, from_table
from ridgeseg.errors import RidgesegError
from ridgeseg.stages.regions import LEDGER, Finger
from ridgeseg.storage import Folder
from ridgeseg.storage.hold import Hold

ANNOTATIONS = "annotations.json"
FINGER, PALM = 1, 2
CATEGORIES = [{"id": FINGER, "name": "finger"}, {"id": PALM, "name": "palm"}]
BLOCK_BYTES = 2**20


def write_coco(out: Hold, run: Folder, receipt: str) -> int:
    """Write the file, and return how many outlines it holds.

    `receipt` names a hidden file with the digests of what this run last wrote, which alone may be replaced.
    """
    head = {
        "info": {"description": f"ridgeseg {ridgeseg.__version__}"},
        "licenses": [],
        "categories": CATEGORIES,
    }
    with out.creating(draft := out.scratch(ANNOTATIONS)) as file:
        file.write(json.dumps(head).removesuffix("}").encode())
        _write_list(file, "images", _images(run))
        count = _write_list(file, "annotations", _annotations(run))
        file.write(b"}\n")
    new = _digest(out.folder, draft)
    old = _digest(out.folder, ANNOTATIONS) if out.folder.stat(ANNOTATIONS) else new
    ours = (out.folder.read_if_there(receipt) or b"").decode(errors="replace").split()
    if old not in (new, *ours) or out.folder.is_folder(ANNOTATIONS):
        raise RidgesegError(
            f"{out.folder.location}/{ANNOTATIONS} is not as this run's export wrote it; move it and run again"
        )
    with out.writing(receipt) as file:  # first, so that a kill leaves whichever file is there known as ours
        file.write(f"{old} {new}".encode())
    with out.writing(ANNOTATIONS) as file:
        file.writelines(_blocks(out.folder, draft))
    return count


def _blocks(folder: Folder, name: str) -> Iterator[bytes]:
    with folder.open(name) as file:
        while block := file.read(BLOCK_BYTES):
            yield block


def _digest(folder: Folder, name: str) -> str:
    return digest_of_file("".join(map(digest_of_file, _blocks(folder, name))).encode())


def _write_list(file: BinaryIO, name: str, items: Iterable[dict[str, Any]]) -> int:
    """An item at a time, since a large run's would not fit in memory."""
    count = 0
    file.write(f',\n"{name}": ['.encode())
    for count, item in enumerate(items, 1):
        file.write((b",\n" if count > 1 else b"\n") + json.dumps(item).encode())
    file.write(b"]")
    return count


def _fingers(run: Folder) -> Iterator[tuple[int, Finger]]:
    """Each row that did not fail, with the id of its image."""
    image = 0
    with parquet_file(run, LEDGER.table) as file:
        for batch in file.iter_batches(256, use_threads=False):
            for finger in from_table(conform(pa.table(batch), Finger), Finger):
                if not finger.error:
                    image += finger.region in (None, 1)
                    yield image, finger


def _images(run: Folder) -> Iterator[dict[str, Any]]:
    for image, finger in _fingers(run):
        if finger.region in (None, 1):
            size = {"width": finger.facts.width, "height": finger.facts.height}
            yield {"id": image, "file_name": finger.path, **size, "record": finger.record}


def _annotations(run: Folder) -> Iterator[dict[str, Any]]:
    found = ((image, finger) for image, finger in _fingers(run) if finger.region)
    for number, (image, finger) in enumerate(found, 1):
        region = finger.as_region()
        # COCO measures from the first pixel's corner, where we measure from its centre.
        corners = (region.polygon if len(region.polygon) >= 3 else region.box) + np.float32(0.5)
        low, high = corners.min(0), corners.max(0)
        yield {
            "id": number,
            "image_id": image,
            "category_id": PALM if region.kind == "palm" else FINGER,
            "segmentation": [corners.ravel().astype(float).round(1).tolist()],
            "bbox": np.append(low, high - low).astype(float).round(1).tolist(),
            "area": round(cv2.contourArea(corners), 1),
            "iscrowd": 0,
            "region": region.number,
            "finger_position": region.finger_position,
            "angle": round(region.angle, 1),
        }
