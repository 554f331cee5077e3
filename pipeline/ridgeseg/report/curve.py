"""A run's error over thresholds, from the probabilities that it stored."""

from contextlib import suppress

import numpy as np

from ridgeseg.batch.rows import digest_of_file
from ridgeseg.errors import BadImage
from ridgeseg.evaluation.statistics import SEEN, UNSEEN, Numbers
from ridgeseg.evaluation.tables import Table, counted
from ridgeseg.evaluation.thresholds import errors_by_threshold, threshold_table
from ridgeseg.images import png
from ridgeseg.report.source import ReportedRun
from ridgeseg.report.truth import scored_truth, target_of
from ridgeseg.runs.results import Result

ROWS_AT_ONCE = 4096


def error_curve(run: ReportedRun, most: int) -> tuple[Table | None, str]:
    """The table, on up to `most` prints spread evenly through the run, and what to say of the others."""
    if not most or "probabilities" not in run.info.pictures:
        return None, ""
    usable = run.column("probability_path").is_valid().to_numpy() & ~np.isnan(run.numbers("err_pixel"))
    unseen = usable & (run.numbers("seen_in_training") != 1)
    rows = np.flatnonzero(unseen if unseen.any() else usable)
    sample = rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(int)].tolist()
    errors = []
    for start in range(0, len(sample), ROWS_AT_ONCE):
        for row in run.rows(sample[start : start + ROWS_AT_ONCE]):
            with suppress(BadImage, OSError):
                errors.append(_errors(run, row))
    notes = []
    if len(sample) < len(rows):
        notes.append(f"The curve is of a sample; --curve {len(rows)} takes every print.")
    if lost := len(sample) - len(errors):
        notes.append(
            f"The curve lacks {counted(lost, 'print')} whose truth or probabilities moved or changed."
        )
    table = threshold_table(errors, UNSEEN if unseen.any() else SEEN) if errors else None
    return table, " ".join(notes)


def _errors(run: ReportedRun, row: Result) -> Numbers:
    data = run.folder.read(str(row.pictures.probability_path))
    if digest_of_file(data) != row.pictures.probability_digest:
        raise BadImage("the probabilities have changed")
    probability = png.records(data, "PNG")[0].read().grey
    return errors_by_threshold(probability, scored_truth(run.truth_root, row, target_of(row)))
