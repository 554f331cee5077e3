"""`train --truth RUN`: pairs the input with the masks that a person has accepted or corrected."""

from collections import defaultdict
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from ridgeseg.catalog.places import content_hash
from ridgeseg.catalog.plan import Planned, Truth
from ridgeseg.catalog.planner import plan_in_memory
from ridgeseg.catalog.selection import Collection
from ridgeseg.errors import RidgesegError
from ridgeseg.runs.folder import Run
from ridgeseg.runs.reviews import MaskRow, reviewed_rows
from ridgeseg.training.worker_tasks import Failure


class ReviewedPlan(NamedTuple):
    """What there is to train on."""

    collection: Collection  # with the run as its truth folder
    plan: list[Planned]  # only files with a reviewed print
    changed: list[Failure]  # prints that are no longer the ones that were reviewed


def plan_reviewed(collection: Collection, run: Run) -> ReviewedPlan:
    """A mask goes with the file that has the name and the very bytes of the one that was reviewed."""
    rows, location = reviewed_rows(run), run.folder.location
    if not rows:
        raise RidgesegError(
            f"no mask in {location} has been accepted or corrected; do so with `ridgeseg review`, "
            f"or give --truth {location}/masks to learn from them all"
        )
    plan = plan_in_memory(replace(collection, truth_root=None))
    by_base_name = defaultdict(list)  # the input may be a folder above or below the run's
    for index, planned in enumerate(plan):
        by_base_name[_base_name(planned.path)].append(index)
    hash_of = cache(lambda name: content_hash(collection.root, name))

    changed: list[Failure] = []
    for row in rows:
        namesakes = [i for i in by_base_name[_base_name(row.path)] if plan[i].record in (None, row.record)]
        namesakes.sort(key=lambda i: plan[i].path != row.path)
        same = next((i for i in namesakes if hash_of(plan[i].name) == row.sha256), None)
        if same is not None:
            plan[same] = _with_mask(plan[same], row)
        elif namesakes and plan[namesakes[0]].path == row.path:
            changed.append(Failure(row.path, "it is not the image that was reviewed"))
    if not (paired := [planned for planned in plan if planned.truths]):
        raise RidgesegError(
            f"no image in {collection.root.location} is one of the {len(rows)} reviewed in {location}"
        )
    return ReviewedPlan(replace(collection, truth_root=run.folder), paired, changed)


def _base_name(path: str) -> str:
    return path.rpartition("/")[2]


def _with_mask(planned: Planned, row: MaskRow) -> Planned:
    """The file with one more truth, and with any resolution that the user gave the run."""
    if row.dpi_source == "option" and planned.edits.dpi is None:
        planned = replace(planned, edits=replace(planned.edits, dpi=row.dpi))
    return replace(planned, truths=(*planned.truths, Truth.named(row.record, row.mask_path or "", False)))
