"""Statistics of a run, by database."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ridgeseg.evaluation.tables import Table, number, printable

Numbers = NDArray[Any]
Groups = dict[str, Numbers]  # a label, and the rows that it covers

STATISTICS = ["mean", "median", "p95", "worst"]
MOST_GROUPS, MOST_FAILURES = 60, 5


@dataclass(frozen=True)
class Summary:
    images: int
    failed: int
    with_truth: int
    failures: list[tuple[str, str]]  # the first few paths and causes
    skipped: dict[str, int]
    flags: dict[str, int] = field(default_factory=dict)
    tables: list[Table] = field(default_factory=list)
    reused: int = 0  # files that an earlier call had finished

    def skipped_text(self) -> str:
        return ", ".join(f"{what}: {count}" for what, count in self.skipped.items())

    def notes(self) -> list[str]:
        lines = [
            f"Images: {self.images}, of which {self.images - self.failed} ok, {self.failed} failed, "
            f"{self.with_truth} with truth."
        ]
        if self.reused:
            lines.append(f"Files already done, and kept: {self.reused}.")
        if self.flags:
            flags = ", ".join(f"{count} {flag}" for flag, count in self.flags.items())
            lines.append(f"Worth a look (see the flags column): {flags}.")
        if self.skipped:
            lines.append(f"Skipped {self.skipped_text()}.")
        return lines

    def __str__(self) -> str:
        failures = [printable(f"Failed: {path}: {cause}") for path, cause in self.failures]
        if self.failed > len(failures):
            failures.append(f"... and {self.failed - len(failures)} more; see the error column.")
        return "\n\n".join([*(table.as_text() for table in self.tables), "\n".join(self.notes() + failures)])


def numbers(column: pa.ChunkedArray) -> Numbers:
    """As floats, with NaN for null."""
    values: Numbers = column.cast(pa.float64()).to_numpy()
    return values


def groups_of(column: pa.ChunkedArray) -> Groups:
    """The rows of each distinct value, in order of value; nulls are left out."""
    encoded = column.combine_chunks().dictionary_encode()
    codes = encoded.indices.fill_null(-1).to_numpy()
    order = np.argsort(codes, kind="stable")
    bounds = np.searchsorted(codes[order], np.arange(len(encoded.dictionary) + 1))
    found = {
        label: order[bounds[i] : bounds[i + 1]] for i, label in enumerate(encoded.dictionary.to_pylist())
    }
    return dict(sorted(found.items()))


def database_groups(column: pa.ChunkedArray) -> Groups:
    """An archive with a folder for every subject would drown a table, so the small ones are pooled."""
    groups = groups_of(column)
    if len(groups) <= MOST_GROUPS:
        return groups
    largest = sorted(groups, key=lambda label: -len(groups[label]))
    rest = np.concatenate([groups[label] for label in largest[20:]])
    return {label: groups[label] for label in sorted(largest[:20])} | {
        f"({len(largest) - 20} other folders)": rest
    }


def _statistics(values: Numbers, scale: float) -> list[str]:
    return [number(value, scale) for value in (values.mean(), *np.percentile(values, [50, 95, 100]))]


def _with_total(groups: Groups, usable: Numbers) -> Iterator[tuple[str, Numbers]]:
    kept = {label: rows[usable[rows]] for label, rows in groups.items() if usable[rows].any()}
    yield from kept.items()
    if len(kept) > 1:
        yield "all", np.flatnonzero(usable)


def _error_table(column: Callable[[str], Numbers], groups: Groups) -> Table:
    block, pixel, seen = column("err_block"), column("err_pixel"), column("seen_in_training") == 1
    classes = [
        (column(f"err_block_{rate}"), column(f"blocks_{kind}"))
        for rate, kind in (("missed", "foreground"), ("false", "background"))
    ]
    scored, rows = ~np.isnan(block), []
    splits = (
        {"unseen": scored & ~seen, "seen": scored & seen} if (scored & seen).any() else {"unseen": scored}
    )
    for training, usable in splits.items():
        for label, group in _with_total(groups, usable):
            # Pooled over blocks, as the paper's equation 17 is.
            pooled = [
                np.nansum(rate[group] * count[group]) / count[group].sum() if count[group].any() else None
                for rate, count in classes
            ]
            rows.append(
                [
                    label,
                    training,
                    str(len(group)),
                    *_statistics(block[group], 100),
                    *map(number, pooled),
                    number(pixel[group].mean()),
                    number(pixel[group].max()),
                ]
            )
    header = ["database", "training", "images", *STATISTICS, "missed", "false", "pixel mean", "pixel worst"]
    return Table("Err on 12x12 blocks with its class rates, and pixel error (%)", header, rows, labels=2)


def _latent_table(column: Callable[[str], Numbers], classes: Groups) -> Table:
    iou, missed, false, covered = map(column, ("iou", "missed_rate", "false_rate", "truth_fraction"))
    usable = ~np.isnan(iou) & (column("latent") == 1)
    classes = {name: classes[name] for name in ("good", "bad", "ugly") if name in classes}
    if not any(usable[rows].any() for rows in classes.values()):
        classes = {"all": np.flatnonzero(usable)}
    rows = [
        [
            label,
            str(len(group)),
            *(number(v[group].mean(), 1, 3) for v in (iou, missed, false, covered)),
            "0.000",
            number(1 - covered[group].mean(), 1, 3),
        ]
        for label, group in _with_total(classes, usable)
    ]
    header = [
        "latents",
        "images",
        "IoU",
        "missed",
        "false",
        "baseline IoU",
        "baseline missed",
        "baseline false",
    ]
    title = (
        "Latents (missed = truth left out / truth, false = background kept / mask, baseline = all foreground)"
    )
    return Table(title, header, rows)


def _time_table(column: Callable[[str], Numbers], groups: Groups) -> Table:
    total, method = column("time_total"), column("time_segment") + column("time_postprocess")
    rows = [
        [label, str(len(group)), *_statistics(total[group], 1000), number(method[group].mean(), 1000)]
        for label, group in _with_total(groups, ~np.isnan(total))
    ]
    return Table(
        "Time per image, from reading to writing (ms)",
        ["database", "images", *STATISTICS, "method mean"],
        rows,
    )


def count_rows(rows: pa.Table, skipped: dict[str, int]) -> Summary:
    """A summary without tables, from the columns path, error and truth_path."""
    failed = rows.filter(rows["error"].is_valid())
    failures = [(row["path"], row["error"]) for row in failed.slice(0, MOST_FAILURES).to_pylist()]
    with_truth = len(rows) - rows["truth_path"].null_count - (len(failed) - failed["truth_path"].null_count)
    return Summary(len(rows), len(failed), with_truth, failures, skipped)


def summarise(read: Callable[[list[str]], pa.Table], skipped: dict[str, int]) -> Summary:
    """`read` gives columns of the results; few are held at once."""

    def column(name: str) -> Numbers:
        return numbers(read([name])[name])

    counts = count_rows(read(["path", "error", "truth_path"]), skipped)
    labels = read(["database", "quality_class", "flags"])
    groups = database_groups(labels["database"])
    tables = [_time_table(column, groups)]
    if counts.with_truth:
        tables[:0] = _error_table(column, groups), _latent_table(column, groups_of(labels["quality_class"]))
    flags: Counter[str] = Counter()
    for text, rows in groups_of(labels["flags"]).items():
        flags.update(dict.fromkeys(filter(None, text.split(",")), len(rows)))
    return replace(counts, flags=dict(flags), tables=[table for table in tables if table.rows])
