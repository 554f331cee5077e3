"""Reads a planned file, once, and describes each print in it."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from ridgeseg.analysis.claims import Claims, claimed_resolution
from ridgeseg.arrays import WORKING_DPI, Mask
from ridgeseg.catalog.naming import DATABASE_DPI, stem_of, suffix_of
from ridgeseg.catalog.plan import Facts, Planned, Truth, TruthUsed, real_name
from ridgeseg.errors import BadImage, reason
from ridgeseg.images import png
from ridgeseg.images.formats import open_records
from ridgeseg.images.masks import MaskTarget, NoTruth, read_mask
from ridgeseg.images.raw import RawLayout
from ridgeseg.images.record import Pixels, Record, check_size
from ridgeseg.images.suffixes import TRANSACTIONS
from ridgeseg.storage import Folder, ahead

SEVERAL_MASKS = (*TRANSACTIONS, ".tif", ".tiff")
IMAGE_CHANGED = "the image has changed since it was segmented; run segment again"
MAX_FILE_BYTES = 2**30


@dataclass(frozen=True)
class Print:
    """One print of a file that has been read. Its pixels are decoded when first asked for."""

    path: str
    record: Record
    facts: Facts
    claims: Claims
    output_stem: str
    truths: tuple[Truth, ...]

    @cached_property
    def pixels(self) -> Pixels:
        return self.record.read()

    @property
    def pixel_count(self) -> int:
        return (self.facts.width or 0) * (self.facts.height or 0)

    def check(self) -> None:
        """Raise `BadImage` if the header already shows a fault."""
        if self.record.size is None:
            self.record.read()  # raises the cause
        else:
            check_size(self.record.size)


def read_file(root: Folder, name: str) -> bytes:
    try:
        return ahead.read(root, name)
    except OSError as error:
        raise BadImage(f"cannot read the file: {reason(error)}") from error


def open_prints(root: Folder, plan: Sequence[Planned], holds_masks: bool = False) -> Iterator[Print]:
    """The prints that one file's plan asks for.

    A file that cannot be read gives at least one print, whose `check` raises the cause. One that
    holds no print gives none; our own masks count as such unless `holds_masks`.
    """
    file, sha256 = plan[0], None
    try:
        if file.size > MAX_FILE_BYTES:
            raise BadImage(f"the file is over the limit of {MAX_FILE_BYTES:,} bytes")
        data = read_file(root, file.name)
        sha256 = hashlib.sha256(data).hexdigest()
        records = [] if png.is_our_mask(data) and not holds_masks else _records(data, file.raw)
        lost = BadImage("the file has no such record")
    except BadImage as error:
        records, lost = [Record.unreadable("", error)], error
    listed = {planned.record: planned for planned in plan}
    held = {record.number: record for record in records}
    truths = defaultdict(list)
    for truth in (truth for planned in plan for truth in planned.truths):
        truths[truth.record].append(truth)
    if len(records) > 1:  # one picture cannot serve them all, but these hold a mask for each
        truths[None] = [truth for truth in truths[None] if suffix_of(truth.path) in SEVERAL_MASKS]
    for number in held if None in listed else listed:
        planned = listed.get(number) or listed[None]
        record = held.get(number) or Record.unreadable("", lost, number)
        own = [*(truths.get(number, ()) if number else ()), *truths[None]]
        facts, claims = describe(planned, record, sha256)
        yield Print(file.path, record, facts, claims, planned.output_stem(number, len(records)), tuple(own))


def _records(data: bytes, raw: str | None) -> list[Record]:
    return open_records(data, RawLayout.parse(raw) if raw else None)


def describe(planned: Planned, record: Record, sha256: str | None) -> tuple[Facts, Claims]:
    """Put together what the plan and the file's header say."""
    identity, edits = planned.identity, planned.edits
    is_as_listed = edits.listed_sha256 in (None, sha256)
    resolution = claimed_resolution(None, record.dpi, DATABASE_DPI.get(identity.database or ""))
    if edits.dpi and (edits.dpi_is_certain or (is_as_listed and edits.dpi != resolution.dpi)):
        resolution = claimed_resolution(edits.dpi, None, None)
    latent, latent_source = _claimed_kind(planned, record, is_as_listed)
    if record.finger_position is not None and not (edits.position_is_listed and is_as_listed):
        identity = replace(identity, finger_position=record.finger_position)
    height, width = record.size if record.size and max(record.size) < 2**31 else (None, None)
    facts = Facts(
        planned.database,
        width,
        height,
        resolution.dpi,
        resolution.source,
        record.format or None,
        planned.raw,
        identity,
        record.impression_type,
        bool(latent),
        latent_source,
        planned.size,
        planned.mtime_ns,
        sha256,
        planned.path_bytes,
    )
    return facts, Claims(resolution, identity.database, latent, latent_source == "option")


def _claimed_kind(planned: Planned, record: Record, is_as_listed: bool) -> tuple[bool | None, str]:
    """Whether it is said to be a latent, and by what."""
    latent: bool | None
    if planned.identity.role:
        latent, source = planned.identity.role == "latent", "name"
    elif record.latent or record.impression_type is not None:
        latent, source = record.latent, "tag"
    else:
        latent, source = None, "default"
    edits = planned.edits
    if edits.latent is not None and (
        edits.latent_is_certain or (is_as_listed and edits.latent != bool(latent))
    ):
        return edits.latent, "option"
    return latent, source


def records_again(root: Folder | None, path: str, facts: Facts) -> dict[int | None, Record]:
    """The prints of the file behind a stored row, by record, provided that it is still the same file."""
    if root is None:
        raise BadImage("the collection is no longer where the run found it")
    data = read_file(root, real_name(path, facts.path_bytes))
    if hashlib.sha256(data).hexdigest() != facts.sha256:
        raise BadImage(IMAGE_CHANGED)
    return {record.number: record for record in _records(data, facts.raw)}


class FoundTruth(NamedTuple):
    """A print's truth mask; or none, with the reason if there should have been one."""

    used: TruthUsed = TruthUsed()
    mask: Mask | None = None
    error: str | None = None


def mask_target(facts: Facts, record: Record) -> MaskTarget:
    size = facts.height or 0, facts.width or 0
    return MaskTarget(size, facts.dpi or WORKING_DPI, record.number, record.stored_size)


def read_truth(root: Folder | None, truths: Sequence[Truth], target: MaskTarget) -> FoundTruth:
    """From the first of `truths` that holds a mask for this print."""
    for truth in truths:
        sha256 = None
        try:
            if root is None:
                raise BadImage("the truth folder is no longer where the run found it")
            data = read_file(root, truth.name)
            sha256 = hashlib.sha256(data).hexdigest()
            # `card.an2/2.png` is that record's own, where `card.tif` has a page for each.
            is_own = (
                stem_of(truth.path).endswith(f"/{target.record}")
                or suffix_of(truth.path) not in SEVERAL_MASKS
            )
            mask = read_mask(
                data,
                truth.name,
                truth.black_is_foreground,
                target._replace(record=None) if is_own else target,
            )
            return FoundTruth(TruthUsed.of(truth, sha256), mask)
        except NoTruth:
            continue
        except BadImage as error:
            return FoundTruth(TruthUsed.of(truth, sha256), None, f"unusable truth mask {truth.path}: {error}")
    return FoundTruth()
