"""What the page is told, as records that are sent as JSON."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ridgeseg.arrays import Mask
from ridgeseg.errors import BadImage
from ridgeseg.evaluation.measures import compare
from ridgeseg.review import drawing
from ridgeseg.review.editor import Editor, same_print_in, why_locked
from ridgeseg.review.follower import Follower
from ridgeseg.review.index import Query
from ridgeseg.review.live_run import LiveRun, Seen
from ridgeseg.review.pixels import mask_of, pixels_of, truth_of
from ridgeseg.review.training_advice import Advice, advise
from ridgeseg.runs.results import FLAGS, Result
from ridgeseg.runs.reviews import Standing
from ridgeseg.stages.finishing import Masked, shape_of


@dataclass(frozen=True)
class RunView:
    """The run as a whole. The page asks every few seconds."""

    name: str
    revision: int
    standings: dict[str, int]
    meanings: dict[str, str]  # of the flags
    locked: str | None
    is_behind: bool  # the tables have yet to follow a correction
    notes: list[str]
    training: Advice


@dataclass(frozen=True)
class SearchResult:
    """The prints that a query asks for, and the choices that there are for another."""

    ids: list[str]
    databases: list[tuple[str, int]]
    flags: dict[str, int]
    is_scored: bool


@dataclass(frozen=True)
class Card:
    """A print in the grid."""

    id: str
    version: str
    path: str
    record: int | None
    standing: Standing
    is_accepted: bool
    is_corrected: bool
    flags: list[str]
    confidence: float | None  # of the computed mask, so None for a correction
    iou: float | None
    problem: str | None  # why there is no mask to show


@dataclass(frozen=True)
class Outline:
    """An SVG path, or the reason that there is none."""

    path: str | None = None
    problem: str | None = None


@dataclass(frozen=True)
class Candidate:
    """Another readable print in a latent, as an SVG path."""

    path: str
    x: float  # of its middle
    y: float


@dataclass(frozen=True)
class OtherRun:
    """The same print in another run. It has no card if that run lacks it."""

    name: str
    made_by: str
    card: Card | None
    mask: Outline


@dataclass(frozen=True)
class PrintView:
    """One print, large."""

    card: Card
    width: int | None
    height: int | None
    dpi: float | None
    facts: list[tuple[str, str]]
    image: str | None  # changes when the image does; None if it cannot be shown
    probability: str  # changes when the method's answer may have
    locked: str | None
    mask: Outline
    truth: Outline
    candidates: list[Candidate]
    others: list[OtherRun]
    can_undo: bool
    can_redo: bool


def run_view(live: LiveRun, follower: Follower) -> RunView:
    """The run's counts, with notes on whatever stands in the way of reviewing it."""
    revision, standings = live.revision, live.standings()[1]
    notes = []
    if live.has_images and live.root is None and live.index.table["sha256"].null_count < len(standings):
        notes.append(
            f"The images are no longer at {live.run.info.root_absolute}, so only outlines are shown. "
            "Repeat `segment` with their new place."
        )
    if not live.run.info.complete:
        notes.append("`segment` has not finished with this run. Its new results will appear when it has.")
    elif follower.problem:
        notes.append(f"Your corrections are saved, but the tables have yet to follow: {follower.problem}.")
    counts = {standing.value: int(np.count_nonzero(standings == standing.value)) for standing in Standing}
    return RunView(
        live.name, revision, counts, FLAGS, why_locked(live), follower.is_behind, notes, advise(live)
    )


def find(live: LiveRun, query: Query) -> SearchResult:
    """Answer a search of the grid."""
    index, standings = live.standings()
    return SearchResult(
        index.select(query, standings), list(index.databases.items()), index.flags, index.is_scored
    )


def card(live: LiveRun, seen: Seen) -> Card:
    """A print's card. A mask that its row has yet to follow is measured here, just as the row will be."""
    row, problem = seen.row, seen.problem
    flags, iou = row.shape.flags, row.score.measures.iou
    if seen.is_ahead_of_row:
        try:
            mask, iou = mask_of(seen), None
        except BadImage as error:
            problem = str(error)
        else:
            edit_digest = seen.state.digest if seen.state.is_correction else None
            flags = shape_of(Masked(row.facts, row.segmentation, mask, edit_digest), row).flags
            with suppress(BadImage):
                iou = compare(mask, truth_of(live, row)).iou
    return Card(
        seen.id,
        seen.version,
        row.path,
        row.record,
        seen.standing,
        seen.is_accepted,
        seen.state.is_correction,
        flags.split(",") if flags else [],
        None if seen.state.is_correction else row.segmentation.confidence,
        iou,
        problem,
    )


def print_view(editor: Editor, seen: Seen) -> PrintView:
    """All that the page shows of one print, but for its pictures."""
    live, row, image, history = editor.live, seen.row, None, editor.history_of(seen)
    with suppress(BadImage):  # `locked` gives the reason
        pixels_of(live, row)
        image = row.facts.sha256
    candidates = [np.array(polygon) for polygon in row.segmentation.candidates or ()]
    return PrintView(
        card(live, seen),
        row.facts.width,
        row.facts.height,
        row.facts.dpi,
        _facts(row),
        image,
        f"{image}-{row.segmentation.mask_key}",
        why_locked(live, seen),
        _outline(lambda: mask_of(seen)),
        _outline(lambda: truth_of(live, row)) if row.score.truth.truth_path else Outline(),
        [Candidate(drawing.path([points]), *points.mean(axis=0).tolist()) for points in candidates],
        [_other_run(other, seen) for other in editor.others],
        bool(history.past),
        bool(history.future),
    )


def _outline(load: Callable[[], Mask]) -> Outline:
    try:
        return Outline(drawing.outline(load()))
    except BadImage as error:
        return Outline(problem=str(error))


def _other_run(other: LiveRun, seen: Seen) -> OtherRun:
    other.refresh()
    if (theirs := same_print_in(other, seen)) is None:
        return OtherRun(other.name, "", None, Outline(problem="this print is not in that run"))
    return OtherRun(other.name, _made_by(theirs.row), card(other, theirs), _outline(lambda: mask_of(theirs)))


def _made_by(row: Result) -> str:
    return ", ".join(filter(None, (row.segmentation.method, row.segmentation.model)))


def _facts(row: Result) -> list[tuple[str, str]]:
    facts = row.facts
    lines = {
        "Database": facts.database,
        "Size": f"{facts.width} by {facts.height} pixels" if facts.width else None,
        "Resolution": f"{facts.dpi:g} dpi ({facts.dpi_source})" if facts.dpi and facts.width else None,
        "Kind": "latent" if facts.latent else None,
        "Method": _made_by(row),
        "Mask": row.segmentation.mask_path,
    }
    return [(label, value) for label, value in lines.items() if value]
