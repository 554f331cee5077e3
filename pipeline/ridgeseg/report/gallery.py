"""Which prints the page names and shows."""

import fnmatch
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ridgeseg.catalog.naming import as_text, folded
from ridgeseg.errors import RidgesegError
from ridgeseg.evaluation.comparison import Comparison
from ridgeseg.evaluation.statistics import Numbers, groups_of
from ridgeseg.evaluation.tables import counted
from ridgeseg.report.cards import Card, card_of, image_of, print_name
from ridgeseg.report.source import ReportedRun
from ridgeseg.runs.results import EDITED

SHOWN_ALONE, SHOWN_OF_SEVERAL = 12, 6  # prints in a gallery, by whether the page is of one run
MOST_SHOWN, MOST_NAMED = 200, 300  # beyond these, `review` is the better tool


class Gallery(NamedTuple):
    """Cards under a heading."""

    title: str
    cards: list[Card]
    note: str = ""


class FlaggedPrint(NamedTuple):
    """A line in the list of prints that deserve a look."""

    name: str
    flags: str


class SamePrint(NamedTuple):
    """A row of the figure that compares methods."""

    name: str
    cards: list[Card]  # one for each run


def chosen_rows(runs: Sequence[ReportedRun], patterns: Sequence[str]) -> list[list[int]]:
    """For each run, the rows whose path, or the end of it, is or matches a pattern, in any letter case."""
    chosen: list[set[int]] = [set() for _ in runs]
    paths = [[folded(path) for path in run.column("path").to_pylist()] for run in runs] if patterns else []
    for pattern in patterns:
        wanted, is_found = folded(as_text(pattern)), False
        for rows, own in zip(chosen, paths, strict=True):
            matching = {*fnmatch.filter(own, wanted), *fnmatch.filter(own, f"*/{wanted}")}
            # A name with brackets in it is no pattern for itself.
            found = [n for n, path in enumerate(own) if path in matching or f"/{path}".endswith(f"/{wanted}")]
            rows.update(found)
            is_found |= bool(found)
        if not is_found:
            raise RidgesegError(f"no print's path within the collection matches --show {pattern!r}")
    return [sorted(rows) for rows in chosen]


def _lowest(values: Numbers, most: int) -> list[int]:
    order = np.argsort(values, kind="stable")[:most]
    rows: list[int] = order[~np.isnan(values[order])].tolist()
    return rows


def flagged_rows(run: ReportedRun) -> list[int]:
    """The rows that deserve a look, least confident first. A correction alone does not."""
    groups = [rows for flags, rows in groups_of(run.column("flags")).items() if flags not in ("", EDITED)]
    rows = np.sort(np.concatenate([np.empty(0, int), *groups]))
    ordered: list[int] = rows[np.argsort(run.numbers("confidence")[rows], kind="stable")].tolist()
    return ordered


def flagged_prints(run: ReportedRun) -> list[FlaggedPrint]:
    """The names and flags of the first `MOST_NAMED` of `flagged_rows`."""
    paths, records, flags = run.results(["path", "record", "flags"]).columns
    return [
        FlaggedPrint(
            print_name(paths[row].as_py(), records[row].as_py()), flags[row].as_py().replace(",", ", ")
        )
        for row in flagged_rows(run)[:MOST_NAMED]
    ]


def galleries(run: ReportedRun, chosen: list[int], every_flag: bool, shown: int) -> list[Gallery]:
    """The chosen prints, the `shown` worst and least confident, and flagged ones that those leave out."""
    is_computed = run.numbers("edited") != 1
    worst = _lowest(-run.numbers("err_pixel"), shown)
    doubtful = _lowest(np.where(is_computed, run.numbers("confidence"), np.nan), shown)
    pictured = {*chosen[:MOST_SHOWN], *worst, *doubtful}
    others = [row for row in flagged_rows(run) if row not in pictured]
    groups = {
        "Chosen prints": (chosen, MOST_SHOWN),
        "Largest pixel error": (worst, shown),
        "Least confident": (doubtful, shown),
        "Other flagged prints": (others, MOST_SHOWN if every_flag else shown),
    }
    wanted = sorted({row for rows, most in groups.values() for row in rows[:most]})
    cards = {number: card_of(run, row) for number, row in zip(wanted, run.rows(wanted), strict=True)}
    return [
        Gallery(title, [cards[row] for row in rows[:most]], _not_shown(len(rows) - most, most < MOST_SHOWN))
        for title, (rows, most) in groups.items()
        if rows
    ]


def _not_shown(count: int, could_be: bool) -> str:
    if count <= 0:
        return ""
    option = f"--flagged shows up to {MOST_SHOWN}, and " if could_be else ""
    return f"Not shown: {counted(count, 'more print')}; {option}ridgeseg review shows all."


def side_by_side(
    runs: Sequence[ReportedRun], comparison: Comparison, chosen: list[list[int]]
) -> list[SamePrint]:
    """Each run's mask of the chosen prints, or else of those on which the runs differ most."""
    if any(chosen):
        is_chosen = [np.isin(rows, own) for rows, own in zip(comparison.rows, chosen, strict=True)]
        prints = np.flatnonzero(np.any(is_chosen, 0))[: MOST_SHOWN // len(runs)].tolist()
    else:
        prints = _lowest(-_disagreement(runs, comparison), SHOWN_OF_SEVERAL)
    columns = [run.rows(rows[prints].tolist()) for run, rows in zip(runs, comparison.rows, strict=True)]
    figure = []
    for rows in zip(*columns, strict=True):
        pairs = list(zip(runs, rows, strict=True))
        segmented = [(run, row) for run, row in pairs if not run.is_external]
        image = image_of(*segmented[0]) if 0 < len(segmented) < len(runs) else None
        named = (segmented or pairs)[0][1]
        cards = [card_of(run, row, image) for run, row in pairs]
        figure.append(SamePrint(print_name(named.path, named.record), cards))
    return figure


def _disagreement(runs: Sequence[ReportedRun], comparison: Comparison) -> Numbers:
    """For each shared print, the range of the runs' errors or, with no truth, of their masks' areas."""
    if not np.isnan(comparison.errors).all():
        return np.ptp(comparison.errors, axis=0)
    areas = [
        np.where(run.numbers("edited") == 1, np.nan, run.numbers("foreground_fraction"))[rows]
        for run, rows in zip(runs, comparison.rows, strict=True)
    ]
    return np.ptp(areas, axis=0)
