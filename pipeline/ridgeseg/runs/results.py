"""A row of results.parquet, as a few small records. docs/schemas.md defines each column."""

from dataclasses import dataclass, field
from typing import Self

from ridgeseg.batch.ledger import Ledger
from ridgeseg.batch.rows import FAILED, Row
from ridgeseg.catalog.layout import HOME, RESULTS
from ridgeseg.catalog.plan import Facts, TruthUsed
from ridgeseg.columns import Int64, Polygon
from ridgeseg.evaluation import shape
from ridgeseg.evaluation.measures import Measures

EDITED, OUTDATED_EDIT = "edited", "outdated-edit"
FLAGS = shape.FLAGS | {
    EDITED: "A person corrected this mask. It is kept, and never computed again.",
    OUTDATED_EDIT: "The image has changed since this mask was corrected. Delete the mask to redo it.",
}


@dataclass(frozen=True)
class Segmentation:
    """What the method made of a print."""

    mask_path: str | None = None
    mask_digest: str | None = None
    method: str | None = None
    model: str | None = None
    seen_in_training: bool | None = None
    confidence: float | None = None
    uncertain: bool | None = None
    candidates: list[Polygon] | None = None  # a latent's other readable prints, best first
    iterations: int | None = None
    acceptance_rate: float | None = None
    score: float | None = None
    boundary: Polygon | None = None
    mask_key: Int64 | None = None  # a digest of everything that decided the mask


@dataclass(frozen=True)
class Shape:
    """The mask as it now lies in the run, which a person may have corrected."""

    edited: bool = False
    mask_edit_digest: str | None = None
    flags: str | None = None
    foreground_fraction: float | None = None
    bbox_x: int | None = None
    bbox_y: int | None = None
    bbox_width: int | None = None
    bbox_height: int | None = None


@dataclass(frozen=True)
class Score:
    """That mask against the truth."""

    truth: TruthUsed = field(default_factory=TruthUsed)
    measures: Measures = field(default_factory=Measures)
    score_error: str | None = None


@dataclass(frozen=True)
class Pictures:
    """The pictures that were asked for beside the mask."""

    cleaned_path: str | None = None
    cleaned_digest: str | None = None
    crop_path: str | None = None
    crop_digest: str | None = None
    overlay_path: str | None = None
    overlay_digest: str | None = None
    probability_path: str | None = None
    probability_digest: str | None = None
    crop_x: int | None = None
    crop_y: int | None = None
    picture_error: str | None = None


@dataclass(frozen=True)
class Times:
    """Seconds, from when the mask was computed."""

    time_read: float | None = None
    time_segment: float | None = None
    time_postprocess: float | None = None
    time_evaluate: float | None = None
    time_write: float | None = None
    time_total: float | None = None


@dataclass(frozen=True)
class Result(Row):
    """Everything that `segment` or `evaluate` found for one print."""

    facts: Facts = field(default_factory=Facts)
    segmentation: Segmentation = field(default_factory=Segmentation)
    shape: Shape = field(default_factory=Shape)
    score: Score = field(default_factory=Score)
    pictures: Pictures = field(default_factory=Pictures)
    times: Times = field(default_factory=Times)

    @property
    def current_mask_digest(self) -> str | None:
        """Of the mask that the row describes, whether computed or corrected."""
        return self.shape.mask_edit_digest or self.segmentation.mask_digest

    def failed(self, cause: str) -> Self:
        return type(self)(
            self.path, self.record, FAILED, cause, facts=self.facts, score=Score(self.score.truth)
        )


LEDGER = Ledger(RESULTS, f"{HOME}/results", Result)
