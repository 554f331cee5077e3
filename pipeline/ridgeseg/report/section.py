"""What the report says about one run."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ridgeseg.evaluation.statistics import database_groups, summarise
from ridgeseg.evaluation.summary import Summary
from ridgeseg.evaluation.tables import Table, counted, number, printable
from ridgeseg.report import charts
from ridgeseg.report.causes import Cause, causes
from ridgeseg.report.curve import error_curve
from ridgeseg.report.gallery import FlaggedPrint, Gallery, flagged_rows
from ridgeseg.report.naming import settings_of
from ridgeseg.report.source import ReportedRun
from ridgeseg.runs.results import FLAGS

UNFINISHED = (
    "This run is unfinished, and the figures cover the part that is done. Repeat its command to finish it."
)


@dataclass
class Section:
    """One run's part of the page. The last two fields name prints, and stay empty on the page to share."""

    name: str
    summary: Summary
    verdict: str
    warnings: list[str]
    skipped: str
    flags: dict[str, int]
    flagged_count: int
    histograms: list[charts.Histogram]
    curve: Table | None
    curve_note: str
    causes: dict[str, list[Cause]]
    settings: dict[str, Any]
    flagged: list[FlaggedPrint] = field(default_factory=list)
    galleries: list[Gallery] = field(default_factory=list)

    @property
    def tables(self) -> list[Table]:
        return [*self.summary.tables, self.curve] if self.curve else self.summary.tables

    def as_text(self) -> str:
        curve = "\n".join(filter(None, [self.curve and self.curve.as_text(), self.curve_note]))
        verdict = "\n".join(map(printable, [*self.warnings, self.verdict]))
        return "\n\n".join(filter(None, [f"== {printable(self.name)}", verdict, curve, str(self.summary)]))


def section_of(run: ReportedRun, name: str, shareable: bool, curve_prints: int) -> Section:
    """A run's section, but for the fields that name prints."""
    summary = summarise(run.results, run.info.skipped)
    curve, curve_note = error_curve(run, curve_prints)
    # The reasons hold suffixes, and what follows the dot in a file's name may be a surname.
    skipped = counted(sum(summary.skipped.values()), "file") if shareable else summary.skipped_text()
    return Section(
        name,
        summary,
        _verdict(run, summary),
        [] if run.info.complete else [UNFINISHED],
        skipped if summary.skipped else "",
        {flag: summary.flags[flag] for flag in FLAGS if flag in summary.flags},
        len(flagged_rows(run)),
        _histograms(run),
        curve,
        curve_note,
        causes(run, shareable),
        settings_of(run, shareable),
    )


def _histograms(run: ReportedRun) -> list[charts.Histogram]:
    is_computed = run.numbers("edited") != 1
    found = [
        charts.histogram("Pixel error (%)", 100 * run.numbers("err_pixel")[is_computed]),
        charts.histogram("Err on 12x12 blocks (%)", 100 * run.numbers("err_block")[is_computed]),
        charts.histogram("Confidence", run.numbers("confidence")[is_computed], ceiling=1),
    ]
    if not run.is_external:
        found.append(charts.histogram("Time per image (ms)", 1000 * run.numbers("time_total")))
    return [chart for chart in found if chart]


def _verdict(run: ReportedRun, summary: Summary) -> str:
    """The run's error in a sentence, with its best and worst database."""
    if not summary.with_truth:
        return "No print was scored against truth, so how good the masks are is not measured."
    errors = run.numbers("err_pixel")
    fair = ~np.isnan(errors) & (run.numbers("seen_in_training") != 1) & (run.numbers("edited") != 1)
    if not fair.any():
        return "Every scored print was trained on or corrected, so the errors say little about new prints."
    prints = counted(int(fair.sum()), "unseen print")
    text = f"On {prints}, the mean pixel error is {number(errors[fair].mean())} %."
    groups = database_groups(run.column("database"))
    means = {label: errors[rows[fair[rows]]].mean() for label, rows in groups.items() if fair[rows].any()}
    best, *others = sorted(means, key=means.__getitem__)
    if others:
        lowest, highest = (f"{label} ({number(means[label])} %)" for label in (best, others[-1]))
        text += f" It is lowest in {lowest} and highest in {highest}."
    return text
