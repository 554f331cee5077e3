"""`regions`: finds the fingers in each mask of a run, and writes an upright crop of each."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
import pyarrow as pa

from ridgeseg.arrays import WORKING_DPI, Grey, Mask
from ridgeseg.batch.execution import Execution
from ridgeseg.batch.ledger import Ledger
from ridgeseg.batch.outbox import Outbox
from ridgeseg.batch.stage import Totals
from ridgeseg.catalog.layout import HOME
from ridgeseg.columns import Polygon, digest_of
from ridgeseg.evaluation.statistics import groups_of, numbers
from ridgeseg.evaluation.summary import Summary
from ridgeseg.evaluation.tables import Table
from ridgeseg.images import png
from ridgeseg.regions import Capture, Region, find_regions, upright_crop
from ridgeseg.runs import results
from ridgeseg.runs.folder import read_columns
from ridgeseg.runs.results import Result
from ridgeseg.runs.versions import code_digest
from ridgeseg.stages.fingers import FingerRow, FingerStage, OpenPrint, count_prints, derive_table, output_stem
from ridgeseg.stages.finishing import stated_dpi
from ridgeseg.stages.later import OpenRun, opened
from ridgeseg.storage import Folder, Location
from ridgeseg.storage.ahead import File
from ridgeseg.storage.hold import Hold

REGIONS, CROPS = "regions.parquet", "regions"
COLUMNS = (
    *("path", "record", "region", "finger_position", "box", "polygon", "angle", "crop_path"),
    *("kind", "impression_type", "flags", "dpi", "crop_width", "crop_height", "crop_to_image", "crop_digest"),
)
SEVERAL_FINGERS = ("slap", "card")  # kinds of region

Output = TypeVar("Output", bound=FingerRow)


@dataclass(frozen=True, slots=True)
class Origin:
    """What later stages need to know of a finger's print. No name ends in `_path`: these are not outputs."""

    mask_file: str | None = None
    mask_file_digest: str | None = None
    edited: bool = False
    record_position: int | None = None  # the whole print's ANSI/NIST code, such as 13 for a right slap


@dataclass(frozen=True, slots=True)
class Finger(FingerRow):
    """One region of a print. docs/regions.md defines each column."""

    origin: Origin = field(default_factory=Origin)
    stem: str | None = None  # of this finger's files
    kind: str | None = None
    box: Polygon | None = None
    polygon: Polygon | None = None
    angle: float | None = None
    flags: str | None = None
    crop_path: str | None = None
    crop_digest: str | None = None
    crop_width: int | None = None
    crop_height: int | None = None
    crop_to_image: list[list[float]] | None = None

    @property
    def position(self) -> int | None:
        return self.facts.identity.finger_position

    @property
    def is_one_of_several(self) -> bool:
        """Whether it is of a slap or a card, so that it is used as its upright crop."""
        return self.kind in SEVERAL_FINGERS

    def as_region(self) -> Region:
        box, polygon = (np.array(corners, np.float32) for corners in (self.box, self.polygon))
        return Region(self.region or 1, self.kind or "single", self.position, box, polygon, self.angle or 0)

    def crop(self, image: OpenPrint) -> Grey:
        """The pixels of `crop_path`, cut again from the image."""
        return upright_crop(image.grey, self.as_region(), image.dpi)[0]


LEDGER = Ledger(f"{HOME}/fingers.parquet", f"{HOME}/fingers", Finger)


@dataclass(frozen=True)
class RegionStage(FingerStage[Result, Finger]):
    """Finds each print's fingers in its mask, and writes their crops."""

    input_type = Result

    @property
    def ledger(self) -> Ledger[Finger]:
        return LEDGER

    @property
    def effort(self) -> float:
        return 0.03

    def stamp(self, inputs: Sequence[Result]) -> int:
        return digest_of(
            self.key, [(r.record, r.error, r.facts, _origin(r), r.segmentation.candidates) for r in inputs]
        )

    def files_for(self, row: Result, out: Folder) -> list[File]:
        mask = str(row.segmentation.mask_path)
        return [File(self.run, mask), File(out, f"{CROPS}/{output_stem(mask)}.png")]

    def work_on(self, inputs: Sequence[Result], image: OpenPrint, outbox: Outbox) -> Iterator[Finger]:
        (row,) = inputs
        facts, origin = row.facts, _origin(row)
        mask = image.mask(origin.mask_file, origin.mask_file_digest)
        regions = regions_of(row, image.grey, mask)
        if not regions:
            yield Finger(row.path, row.record, facts=facts, origin=origin, stem=output_stem(origin.mask_file))
        for region in regions:
            is_the_print = region.number == 1 and region.kind not in SEVERAL_FINGERS
            stem = output_stem(origin.mask_file, None if is_the_print else region.number)
            crop, matrix = upright_crop(image.grey, region, image.dpi)
            own = replace(facts, identity=replace(facts.identity, finger_position=region.finger_position))
            if region.impression_type is not None:
                own = replace(own, impression_type=region.impression_type)
            yield Finger(
                row.path,
                row.record,
                region=region.number,
                facts=own,
                origin=origin,
                stem=stem,
                kind=region.kind,
                box=region.box.tolist(),
                polygon=region.polygon.tolist(),
                angle=region.angle,
                flags=",".join(region.flags),
                crop_path=(name := f"{CROPS}/{stem}.png"),
                crop_digest=outbox.write(name, png.encode_picture(crop, stated_dpi(facts))),
                crop_width=crop.shape[1],
                crop_height=crop.shape[0],
                crop_to_image=matrix.tolist(),
            )

    def conclude(self, hold: Hold, totals: Totals) -> Summary:
        derive_table(hold, LEDGER, REGIONS, _public)
        columns = ["path", "error", "region", "kind", "finger_position", "flags"]
        rows = read_columns(hold.folder, LEDGER.table, Finger, columns)
        number, position = numbers(rows["region"]), numbers(rows["finger_position"])
        lines = [
            [kind, str((number[group] == 1).sum()), str(len(group)), str((position[group] > 0).sum())]
            for kind, group in groups_of(rows["kind"]).items()
        ]
        header = ["kind", "images", "regions", "with a position"]
        table = Table(f"Regions, written to {REGIONS} and {CROPS}/", header, lines)
        summary = count_prints(rows, totals)
        empty = summary.images - summary.failed - int((number == 1).sum())
        remarks = [f"Images with an empty mask, and so no region: {empty}."] if empty else []
        return replace(summary, tables=[table], flags=_worth_a_look(rows), remarks=remarks)


def regions_of(row: Result, grey: Grey, mask: Mask) -> list[Region]:
    """The fingers in a mask of this row's print, given what its record says of it."""
    facts = row.facts
    capture = Capture(
        facts.dpi or WORKING_DPI, facts.identity.finger_position, facts.impression_type, facts.latent
    )
    return find_regions(grey, mask, capture, [np.array(own) for own in row.segmentation.candidates or ()])


def _origin(row: Result) -> Origin:
    position = row.facts.identity.finger_position
    return Origin(row.segmentation.mask_path, row.current_mask_digest, row.shape.edited, position)


def _public(rows: pa.Table) -> pa.Table:
    return rows.filter(rows["kind"].is_valid()).select(COLUMNS)


def _worth_a_look(rows: pa.Table) -> dict[str, int]:
    """How often each flag was raised, except those that only say what a record lacks."""
    counts: Counter[str] = Counter()
    for kind, group in groups_of(rows["kind"]).items():
        usual = {"", "position-from-layout"} if kind in SEVERAL_FINGERS else {"", "position-unknown"}
        for flags, same in groups_of(rows["flags"].take(group)).items():
            counts.update(dict.fromkeys(set(flags.split(",")) - usual, len(same)))
    return dict(sorted(counts.items()))


@dataclass(frozen=True)
class AfterRegions(FingerStage[Finger, Output]):
    """A stage whose input is the fingers that `regions` found."""

    input_type = Finger

    def stamp(self, inputs: Sequence[Finger]) -> int:
        return digest_of(self.key, [(finger.stamp, finger.error) for finger in inputs])


def update_regions(run: OpenRun) -> Summary:
    """Find the regions of every print whose mask is new or has changed."""
    stage = RegionStage(run.require_images(), run.run.folder, code_digest("images", "regions", "stages"))
    run.run.reserve(run.hold, (REGIONS, CROPS))
    return run.bring_up_to_date(stage, results.LEDGER)


def extract_regions(run: Location, execution: Execution | None = None) -> Summary:
    """Write regions.parquet, with a row for each finger of a finished run, and each finger's upright crop.

    Args:
        run: A run folder made by `segment`.
        execution: Where the work runs; by default on this machine's cores.

    Returns:
        Counts of regions by kind, and the first few failures.
    """
    with opened(run, execution, __name__) as open_run:
        return update_regions(open_run)
