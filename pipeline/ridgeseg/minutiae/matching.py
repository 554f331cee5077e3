"""`match`: bozorth3's score for every pair of fingers, within a run or against a gallery run."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ridgeseg.batch.execution import Execution
from ridgeseg.batch.partitions import parquet_file
from ridgeseg.catalog.layout import RESULTS
from ridgeseg.errors import RidgesegError
from ridgeseg.evaluation.statistics import Numbers
from ridgeseg.evaluation.summary import Summary
from ridgeseg.evaluation.tables import Table, printable
from ridgeseg.minutiae import nist
from ridgeseg.minutiae.extraction import MASKED, extract_minutiae, update_minutiae
from ridgeseg.minutiae.pairs import AgainstGallery, Entry, Name, Pairs, WithinRun, check_size, read_entries
from ridgeseg.minutiae.scoring import (
    GALLERY_SCORES,
    NO_SCORE,
    OWN_SCORES,
    SCORE,
    ScoringStage,
    read_scores,
    update_scores,
)
from ridgeseg.runs.folder import Run
from ridgeseg.stages.later import opened
from ridgeseg.storage import Folder, Location
from ridgeseg.storage.hold import Hold

SCORES = "scores.parquet"
ROWS_PER_GROUP = 250_000
PROBES_SHOWN = 20
SIDE = pa.schema({"path": pa.string(), "record": pa.int32(), "region": pa.int32(), "position": pa.int32()})
SCHEMA = pa.schema(
    [
        *(column.with_name(f"{side}_{column.name}") for side in ("probe", "gallery") for column in SIDE),
        *(pa.field(name, pa.int32()) for name in ("score", "rank")),
    ]
)


@dataclass(frozen=True)
class Matches:
    """What `match` did. `print` shows it."""

    probes: int  # fingers
    gallery: int  # likewise
    pairs: int  # each counted once
    unscored: int  # pairs on which the matcher crashed or hung
    best: Table  # the best candidate of each of the first few probes
    failures: tuple[str, ...] = ()  # lines about the images that have no template
    remarks: tuple[str, ...] = ()

    def problems(self) -> list[str]:
        crashed = f"Pairs with no score, since the matcher crashed or hung: {self.unscored}."
        return [*self.failures, crashed] if self.unscored else list(self.failures)

    def __str__(self) -> str:
        counts = f"Probes: {self.probes}. In the gallery: {self.gallery}. Pairs: {self.pairs}, in {SCORES}."
        return "\n".join([self.best.as_text(), "", counts, *self.remarks, *self.problems()])


def match_fingers(
    run: Location, gallery: Location | None = None, top: int | None = None, execution: Execution | None = None
) -> Matches:
    """Write scores.parquet in `run`, after extracting whichever minutiae are missing or out of date.

    Args:
        run: A run folder made by `segment`. Its fingers are the probes.
        gallery: Another run to search. By default each finger meets all the others of its own run.
        top: Write only so many of each probe's best candidates; by default all.
        execution: Where the work runs; by default on this machine's cores.

    Returns:
        Counts, the first few probes' best candidates, and whatever went wrong.
    """
    if top is not None and top < 1:
        raise RidgesegError(f"top must be 1 or more, not {top}")
    nist.require_nbis()
    own = Run.finished(run).folder
    other = None if gallery is None else Run.finished(gallery).folder
    if other and own.name_of(other) == "":
        other = None
    probes = _prints_in(own)
    searched = _prints_in(other) if other else probes
    check_size(max(probes, searched), probes * searched if other else probes * (probes - 1) // 2)
    failures, remarks = _update_gallery(other, execution) if other else ([], [])
    with opened(run, execution, __name__) as open_run:
        open_run.run.reserve(open_run.hold, [SCORES])
        failures += update_minutiae(open_run).problems()
        if other:
            open_run.runner.require(other)
        stage, totals = update_scores(open_run, GALLERY_SCORES if other else OWN_SCORES, _pairs, own, other)
        matches = open_run.runner.call(_write_scores, open_run.hold, stage, top)
    if totals.reused:
        remarks.append(f"Files already done, and kept: {totals.reused}.")
    return replace(matches, failures=tuple(failures), remarks=tuple(remarks))


def _prints_in(run: Folder) -> int:
    with parquet_file(run, RESULTS) as file:
        return file.metadata.num_rows


def _update_gallery(gallery: Folder, execution: Execution | None) -> tuple[list[str], list[str]]:
    """Its failures, and any remark. One that is read-only, in use or without its images is only read."""
    try:
        summary: Summary = extract_minutiae(gallery.location, execution=execution)
    except RidgesegError as error:
        if not gallery.stat(MASKED.images):
            raise
        return [], [printable(f"The gallery's minutiae were used as they stand, because {error}.")]
    return [f"In the gallery: {line}" for line in summary.problems()], []


def _pairs(run: Folder, gallery: Folder | None) -> Pairs:
    probes = read_entries(run, MASKED)
    return AgainstGallery(probes, read_entries(gallery, MASKED)) if gallery else WithinRun(probes, probes)


def _write_scores(hold: Hold, stage: ScoringStage, top: int | None) -> Matches:
    """Runs in a worker."""
    pairs = stage.pairs.shared()
    scores = np.full((len(pairs.probes), len(pairs.gallery)), NO_SCORE, SCORE)
    count = unscored = 0
    for probe, partners, own in read_scores(hold.folder, stage):
        scores[probe, partners] = own
        if isinstance(pairs, WithinRun):
            scores[partners, probe] = own
        count, unscored = count + len(own), unscored + int((own == NO_SCORE).sum())
    with hold.writing(SCORES) as stream, pq.ParquetWriter(stream, SCHEMA) as writer:
        for table in _tables(pairs, scores, top):
            writer.write_table(table)
    shown = np.arange(min(len(scores), PROBES_SHOWN))
    lines = [
        [_label(pairs.probes[probe].name), _label(pairs.gallery[best].name), str(scores[probe, best])]
        for probe, ranked in zip(shown, _ranked(pairs, scores, shown), strict=True)
        for best in ranked[:1]
        if scores[probe, best] > 0
    ]
    title = "Best candidates" + (f" of the first {PROBES_SHOWN} probes" if len(scores) > PROBES_SHOWN else "")
    best = Table(title, ["probe", "candidate", "score"], lines, labels=2)
    return Matches(len(pairs.probes), len(pairs.gallery), count, unscored, best)


def _ranked(pairs: Pairs, scores: Numbers, probes: Numbers) -> Numbers:
    """(probes, candidates) indexes into the gallery, best first. No finger is its own candidate."""
    order = np.argsort(-scores[probes], axis=1, kind="stable")
    if isinstance(pairs, WithinRun) and len(probes):
        return order[order != probes[:, None]].reshape(len(probes), len(scores) - 1)
    return order


def _tables(pairs: Pairs, scores: Numbers, top: int | None) -> Iterator[pa.Table]:
    """The rows of scores.parquet, some probes at a time."""
    probe_side, gallery_side = _side(pairs.probes), _side(pairs.gallery)
    step = max(1, ROWS_PER_GROUP // max(1, len(pairs.gallery)))
    for start in range(0, len(scores), step):
        probes = np.arange(start, min(start + step, len(scores)))
        ranked = _ranked(pairs, scores, probes)[:, :top]
        rows, candidates = probes.repeat(ranked.shape[1]), ranked.ravel()
        found = scores[rows, candidates].astype(np.int32)
        ranks = np.tile(np.arange(1, ranked.shape[1] + 1, dtype=np.int32), len(probes))
        numbers = (pa.array(values, mask=found == NO_SCORE) for values in (found, ranks))
        columns = *probe_side.take(rows).columns, *gallery_side.take(candidates).columns, *numbers
        yield pa.table(list(columns), schema=SCHEMA)


def _side(entries: list[Entry]) -> pa.Table:
    return pa.Table.from_pylist([{**e.name._asdict(), "position": e.position} for e in entries], SIDE)


def _label(name: Name) -> str:
    record = f", record {name.record}" if name.record else ""
    return name.path + record + (f", region {name.region}" if name.region not in (None, 1) else "")
