"""`quality`: NIST's NFIQ 2 score for each finger of a run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ridgeseg.arrays import Grey
from ridgeseg.batch.execution import Execution
from ridgeseg.batch.ledger import Ledger
from ridgeseg.batch.outbox import Outbox
from ridgeseg.batch.stage import Totals
from ridgeseg.catalog.layout import HOME
from ridgeseg.evaluation.statistics import database_groups, numbers, tally
from ridgeseg.evaluation.summary import Summary
from ridgeseg.evaluation.tables import Table, number
from ridgeseg.images.resolution import to_working, working_size
from ridgeseg.minutiae import nist
from ridgeseg.runs.folder import read_columns
from ridgeseg.runs.versions import code_digest
from ridgeseg.stages import regions
from ridgeseg.stages.fingers import FingerRow, OpenPrint, count_prints
from ridgeseg.stages.later import opened
from ridgeseg.stages.regions import AfterRegions, Finger, update_regions
from ridgeseg.storage import Location
from ridgeseg.storage.hold import Hold

LOW_QUALITY, LEAST_GOOD = "low-quality", 20
TALLEST, WIDEST = 1000, 800  # NFIQ 2 takes no larger image
LEAST_SIDE = 196  # nor does its minutiae extractor take a smaller


@dataclass(frozen=True, slots=True)
class Quality(FingerRow):
    """One finger's score, or the reason why it has none."""

    nfiq2: int | None = None
    reason: str | None = None
    flags: str | None = None
    scored_on: str | None = None  # image or crop


LEDGER = Ledger("quality.parquet", f"{HOME}/quality", Quality)


@dataclass(frozen=True)
class QualityStage(AfterRegions[Quality]):
    """Gives each finger its NFIQ 2 score."""

    @property
    def ledger(self) -> Ledger[Quality]:
        return LEDGER

    @property
    def effort(self) -> float:
        return 1.0

    def work_on(self, inputs: Sequence[Finger], image: OpenPrint, outbox: Outbox) -> Iterator[Quality]:
        for finger in inputs:
            row = Quality(finger.path, finger.record, region=finger.region, facts=finger.facts, flags="")
            if finger.region is None:
                yield replace(row, reason="the mask is empty, so there is no print to score")
            elif finger.kind == "palm":
                yield replace(row, reason="NFIQ 2 is made for fingers, and this is a palm")
            elif _is_the_whole_image(finger, image):
                yield _scored(replace(row, scored_on="image"), to_working(image.grey, image.dpi))
            else:
                yield _scored(
                    replace(row, scored_on="crop"), _fitted(to_working(finger.crop(image), image.dpi))
                )

    def conclude(self, hold: Hold, totals: Totals) -> Summary:
        columns = ["path", "error", "region", "database", "nfiq2", "reason", "flags"]
        rows = read_columns(hold.folder, LEDGER.table, Quality, columns)
        scores = numbers(rows["nfiq2"])
        lines = [
            [label, str(len(own)), *(number(value, 1, 0) for value in np.percentile(own, (0, 50, 100)))]
            for label, group in database_groups(rows["database"]).items()
            if len(own := scores[group][~np.isnan(scores[group])])
        ]
        header = ["database", "fingers", "worst", "median", "best"]
        low = rows["flags"].to_pylist().count(LOW_QUALITY)
        return replace(
            count_prints(rows, totals),
            tables=[Table(f"NFIQ 2, from 0 to 100, written to {LEDGER.table}", header, lines)],
            flags={LOW_QUALITY: low} if low else {},
            remarks=tally(rows, "reason").lines("No score", "reason"),
        )


def _is_the_whole_image(finger: Finger, image: OpenPrint) -> bool:
    """Whether the image is of this finger alone, so that its score must be the one that NIST's tool gives."""
    height, width = working_size(image.grey.shape, image.dpi)
    is_alone = finger.kind == "single" and "neighbour-removed" not in str(finger.flags)
    return is_alone and not finger.origin.edited and height <= TALLEST and width <= WIDEST


def _fitted(crop: Grey) -> Grey:
    """The middle of a crop that is too large for NFIQ 2."""
    top, left = max(0, (crop.shape[0] - TALLEST) // 2), max(0, (crop.shape[1] - WIDEST) // 2)
    return crop[top : top + TALLEST, left : left + WIDEST]


def _scored(row: Quality, picture: Grey) -> Quality:
    score = nist.nfiq2(picture)
    if score is not None:
        return replace(row, nfiq2=score, flags=LOW_QUALITY if score < LEAST_GOOD else "")
    if min(picture.shape) < LEAST_SIDE:
        return replace(row, reason="the print is too small for NFIQ 2", flags=LOW_QUALITY)
    reason = "NFIQ 2 finds too few clear ridges; the print may be smeared, wet, faint or partial"
    return replace(row, reason=reason, flags=LOW_QUALITY)


def measure_quality(run: Location, execution: Execution | None = None) -> Summary:
    """Write quality.parquet, with the NFIQ 2 score of each finger of a finished run.

    Args:
        run: A run folder made by `segment`.
        execution: Where the work runs; by default on this machine's cores.

    Returns:
        The range of scores by database, the first few fingers with no score, and the first few failures.
    """
    nist.require_nbis()
    with opened(run, execution, __name__) as open_run:
        open_run.run.reserve(open_run.hold, [LEDGER.table])
        update_regions(open_run)
        stage = QualityStage(
            open_run.require_images(), open_run.run.folder, code_digest("images", "minutiae")
        )
        return open_run.bring_up_to_date(stage, regions.LEDGER)
