"""`minutiae`: mindtct on each finger of a run, or on each whole image for the baseline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ridgeseg.arrays import WORKING_DPI, Points, Size
from ridgeseg.batch.execution import Execution
from ridgeseg.batch.ledger import Ledger
from ridgeseg.batch.outbox import Outbox
from ridgeseg.batch.stage import Totals
from ridgeseg.catalog.layout import HOME
from ridgeseg.catalog.plan import TruthUsed
from ridgeseg.columns import digest_of
from ridgeseg.evaluation.statistics import database_groups, numbers
from ridgeseg.evaluation.summary import Summary
from ridgeseg.evaluation.tables import Table, number
from ridgeseg.images.resolution import working_size
from ridgeseg.minutiae import nist, templates
from ridgeseg.minutiae.within_mask import Extracted, find_minutiae
from ridgeseg.regions import region_mask
from ridgeseg.runs import results
from ridgeseg.runs.folder import read_columns
from ridgeseg.runs.results import Result
from ridgeseg.runs.versions import code_digest
from ridgeseg.stages import regions
from ridgeseg.stages.fingers import FingerRow, FingerStage, OpenPrint, count_prints, derive_table, output_stem
from ridgeseg.stages.finishing import stated_dpi
from ridgeseg.stages.later import OpenRun, opened
from ridgeseg.stages.regions import AfterRegions, Finger, update_regions
from ridgeseg.storage import Folder, Location
from ridgeseg.storage.ahead import File
from ridgeseg.storage.hold import Hold


class Point(NamedTuple):
    """One minutia, as a row holds it."""

    x: int
    y: int
    angle: float
    kind: str
    quality: int


@dataclass(frozen=True, slots=True)
class Template(FingerRow):
    """One finger's minutiae, and the files that hold them."""

    truth: TruthUsed = field(default_factory=TruthUsed)
    kept: int | None = None
    rejected: int | None = None
    at_limit: bool | None = None
    xyt_path: str | None = None
    xyt_digest: str | None = None
    iso_path: str | None = None
    iso_digest: str | None = None
    minutiae: tuple[Point, ...] = ()


class Names(NamedTuple):
    """What a run calls its minutiae files, with masks or without."""

    points: str
    images: str
    templates: str

    @classmethod
    def of(cls, masked: bool) -> "Names":
        tag = "" if masked else "-no-mask"
        return cls(f"minutiae{tag}.parquet", f"minutiae{tag}-images.parquet", f"templates{tag}")

    @property
    def ledger(self) -> Ledger[Template]:
        return Ledger(self.images, f"{HOME}/{self.points.removesuffix('.parquet')}", Template)


MASKED, BASELINE = Names.of(True), Names.of(False)
EFFORT = 0.25


@dataclass(frozen=True)
class MinutiaeStage(AfterRegions[Template]):
    """Gives each finger its minutiae and templates."""

    @property
    def ledger(self) -> Ledger[Template]:
        return MASKED.ledger

    @property
    def effort(self) -> float:
        return EFFORT

    def files_for(self, row: Finger, out: Folder) -> list[File]:
        written = (File(out, f"{MASKED.templates}/{row.stem}{suffix}") for suffix in (".xyt", ".iso"))
        return [File(self.run, str(row.origin.mask_file)), *written]

    def work_on(self, inputs: Sequence[Finger], image: OpenPrint, outbox: Outbox) -> Iterator[Template]:
        mask = image.mask(inputs[0].origin.mask_file, inputs[0].origin.mask_file_digest)
        for finger in inputs:
            own = region_mask(finger.as_region(), mask) if finger.region else mask
            found = find_minutiae(image.grey, own, image.dpi)
            framed, size = found.minutiae, image.grey.shape
            if finger.is_one_of_several:
                size = finger.crop_height or 0, finger.crop_width or 0
                framed = templates.in_crop(framed, np.array(finger.crop_to_image))
            row = Template(finger.path, finger.record, region=finger.region, facts=finger.facts)
            yield _written(_filled(row, found), f"{MASKED.templates}/{finger.stem}", framed, size, outbox)

    def conclude(self, hold: Hold, totals: Totals) -> Summary:
        return _conclude(hold, totals, MASKED)


@dataclass(frozen=True)
class BaselineStage(FingerStage[Result, Template]):
    """Uses no mask at all, and so no regions either."""

    input_type = Result

    @property
    def ledger(self) -> Ledger[Template]:
        return BASELINE.ledger

    @property
    def effort(self) -> float:
        return EFFORT

    def stamp(self, inputs: Sequence[Result]) -> int:
        return digest_of(self.key, [(r.record, r.error, r.facts, r.segmentation.mask_path) for r in inputs])

    def work_on(self, inputs: Sequence[Result], image: OpenPrint, outbox: Outbox) -> Iterator[Template]:
        (result,) = inputs
        found = find_minutiae(image.grey, None, image.dpi)
        row = _filled(Template(result.path, result.record, facts=result.facts), found)
        stem = f"{BASELINE.templates}/{output_stem(result.segmentation.mask_path)}"
        yield _written(row, stem, found.minutiae, image.grey.shape, outbox)

    def conclude(self, hold: Hold, totals: Totals) -> Summary:
        return _conclude(hold, totals, BASELINE)


def _filled(row: Template, found: Extracted) -> Template:
    points = tuple(Point(x, y, a, templates.KINDS[k], q) for x, y, a, k, q in found.minutiae.tolist())
    return replace(row, kept=len(points), rejected=found.rejected, at_limit=found.at_limit, minutiae=points)


def _written(row: Template, stem: str, minutiae: Points, size: Size, outbox: Outbox) -> Template:
    """The row with its two template files, of these minutiae in a frame of this size."""
    facts, xyt = row.facts, templates.xyt(minutiae, size[0])
    dpi = stated_dpi(facts)
    if dpi is None:  # ISO must state a resolution, and an estimate must not pass for a measurement
        dpi, estimate = WORKING_DPI, facts.dpi or WORKING_DPI
        minutiae, size = templates.rescaled(minutiae, dpi / estimate), working_size(size, estimate)
    impression = templates.iso_impression(facts.impression_type, facts.latent)
    iso = templates.iso(minutiae, size, dpi, facts.identity.finger_position, impression)
    return replace(
        row,
        xyt_path=f"{stem}.xyt",
        xyt_digest=outbox.write(f"{stem}.xyt", xyt),
        iso_path=f"{stem}.iso",
        iso_digest=outbox.write(f"{stem}.iso", iso),
    )


def _conclude(hold: Hold, totals: Totals, names: Names) -> Summary:
    derive_table(hold, names.ledger, names.points, _row_per_minutia)
    columns = ["path", "error", "region", "database", "kept", "rejected", "at_limit"]
    rows = read_columns(hold.folder, names.images, Template, columns)
    kept, rejected = numbers(rows["kept"]), numbers(rows["rejected"])
    lines = [
        [label, str(len(done)), number(kept[done].mean(), 1, 1), number(rejected[done].mean(), 1, 1)]
        for label, group in database_groups(rows["database"]).items()
        if len(done := group[~np.isnan(kept[group])])
    ]
    title = f"Minutiae per template, written to {names.points} and {names.templates}/"
    table = Table(title, ["database", "templates", "kept", "rejected by the mask"], lines)
    remarks = []
    if full := int(np.nansum(numbers(rows["at_limit"]))):
        remarks.append(
            f"Templates that reached the limit of {nist.MOST_MINUTIAE} minutiae, "
            f"and lack their poorest (see the at_limit column): {full}."
        )
    return replace(count_prints(rows, totals), tables=[table], remarks=remarks)


def _row_per_minutia(rows: pa.Table) -> pa.Table:
    lists = rows["minutiae"].combine_chunks()
    owners = rows.select(["path", "record", "region"]).take(lists.value_parent_indices())
    points = dict(zip(Point._fields, lists.flatten().flatten(), strict=True))
    return pa.table(
        {"path": owners["path"], "record": owners["record"], **points, "region": owners["region"]}
    )


def update_minutiae(run: OpenRun, masked: bool = True) -> Summary:
    """Extract whichever minutiae are missing or out of date, after finding any regions that are."""
    arguments = run.require_images(), run.run.folder, code_digest("images", "minutiae")
    run.run.reserve(run.hold, Names.of(masked))
    if not masked:
        return run.bring_up_to_date(BaselineStage(*arguments), results.LEDGER)
    update_regions(run)
    return run.bring_up_to_date(MinutiaeStage(*arguments), regions.LEDGER)


def extract_minutiae(location: Location, masked: bool = True, execution: Execution | None = None) -> Summary:
    """Write a finished run's minutiae, and a template for each finger.

    Args:
        location: A run folder made by `segment`.
        masked: If false, write the baseline, with one template for each whole image.
        execution: Where the work runs; by default on this machine's cores.

    Returns:
        Mean counts of minutiae by database, and the first few failures.
    """
    nist.require_nbis()
    with opened(location, execution, __name__) as run:
        return update_minutiae(run, masked)
