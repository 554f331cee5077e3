"""Statistics of a run's rows, by database."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ridgeseg.evaluation.summary import MOST_FAILURES, NO_MASK, Summary, Tally
from ridgeseg.evaluation.tables import TOTAL, Number, Table, count, number

Numbers = NDArray[Any]
Groups = dict[str, Numbers]  # a label, and the rows that it covers
Reader = Callable[[list[str]], pa.Table]  # gives these columns of a run's results

EXTERNAL = "external"  # the method of `evaluate`'s rows
UNSEEN, SEEN, CORRECTED = "unseen", "seen", "corrected"
STATISTICS = ["mean", "median", "p95", "worst"]
MEANS = ("err_block", "err_pixel", "iou", "confidence", "time_total")
MOST_GROUPS, UNPOOLED_GROUPS = 60, 20

TRAINING_NOTE = (
    "Prints that the model was trained on (seen) and masks that a person has corrected are kept "
    "apart from the rest (unseen)."
)
ERROR_NOTE = (
    "Err is the share of an image's 12x12-pixel blocks that the mask puts on the wrong side; mean, median, "
    "p95 (the 95th percentile) and worst are over images. Missed is the share of the truth's print blocks "
    "that were lost, and false the share of its background blocks that were kept, both over all blocks. "
    f"Pixel error is the share of an image's pixels on the wrong side. {TRAINING_NOTE}"
)
LATENT_NOTE = (
    "IoU is the area that mask and truth share, over the area that either covers: 1 is perfect. "
    "All figures are means over images, and the baseline is a mask that keeps the whole image."
)
TIME_NOTE = (
    "On one worker, with reading, scoring and writing; p95 is the 95th percentile. "
    "The method's own part is segmenting and post-processing."
)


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
    if TOTAL in groups:  # a folder of this name must not pass for the total
        groups[f"{TOTAL}/"] = groups.pop(TOTAL)
    if len(groups) <= MOST_GROUPS:
        return groups
    largest = sorted(groups, key=lambda label: -len(groups[label]))
    kept, pooled = sorted(largest[:UNPOOLED_GROUPS]), largest[UNPOOLED_GROUPS:]
    rest = np.concatenate([groups[label] for label in pooled])
    return {label: groups[label] for label in kept} | {f"({len(pooled)} other folders)": rest}


def _statistics(values: Numbers, scale: float) -> list[Number]:
    return [number(value, scale) for value in (values.mean(), *np.percentile(values, [50, 95, 100]))]


def with_total(groups: Groups, usable: Numbers) -> Iterator[tuple[str, Numbers]]:
    """The usable rows of each group that has any and then, if there are several, all the usable rows."""
    kept = {label: rows[usable[rows]] for label, rows in groups.items() if usable[rows].any()}
    yield from kept.items()
    if len(kept) > 1:
        yield TOTAL, np.flatnonzero(usable)


def _by_training(column: Callable[[str], Numbers], usable: Numbers) -> dict[str, Numbers]:
    """Neither training images nor masks that a person corrected share a figure with the rest."""
    seen, edited = column("seen_in_training") == 1, column("edited") == 1
    return {UNSEEN: usable & ~edited & ~seen, SEEN: usable & ~edited & seen, CORRECTED: usable & edited}


def _error_table(column: Callable[[str], Numbers], groups: Groups) -> Table:
    block, pixel = column("err_block"), column("err_pixel")
    classes = [
        (column(f"err_block_{rate}"), column(f"blocks_{kind}"))
        for rate, kind in (("missed", "foreground"), ("false", "background"))
    ]
    rows = []
    for training, usable in _by_training(column, ~np.isnan(block)).items():
        for label, group in with_total(groups, usable):
            # Pooled over blocks, as the paper's equation 17 is.
            pooled = [
                np.nansum(rate[group] * blocks[group]) / blocks[group].sum() if blocks[group].any() else None
                for rate, blocks in classes
            ]
            rows.append(
                [
                    label,
                    training,
                    count(len(group)),
                    *_statistics(block[group], 100),
                    *map(number, pooled),
                    number(pixel[group].mean()),
                    number(pixel[group].max()),
                ]
            )
    header = ["database", "training", "images", *STATISTICS, "missed", "false", "pixel mean", "pixel worst"]
    title = "Err on 12x12 blocks with its class rates, and pixel error (%)"
    return Table(title, header, rows, labels=2, name="errors", note=ERROR_NOTE)


def _latent_table(column: Callable[[str], Numbers], classes: Groups) -> Table:
    iou, missed, false, covered = map(column, ("iou", "missed_rate", "false_rate", "truth_fraction"))
    latents = ~np.isnan(iou) & (column("latent") == 1)
    classes = {name: classes[name] for name in ("good", "bad", "ugly") if name in classes}
    if not any(latents[rows].any() for rows in classes.values()):
        classes = {TOTAL: np.flatnonzero(latents)}
    rows = [
        [
            label,
            training,
            count(len(group)),
            *(number(v[group].mean(), 1, 3) for v in (iou, missed, false, covered)),
            number(0, 1, 3),
            number(1 - covered[group].mean(), 1, 3),
        ]
        for training, usable in _by_training(column, latents).items()
        for label, group in with_total(classes, usable)
    ]
    header = [
        "latents",
        "training",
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
    return Table(title, header, rows, labels=2, name="latents", note=LATENT_NOTE)


def _time_table(column: Callable[[str], Numbers], groups: Groups) -> Table:
    total, method = column("time_total"), column("time_segment") + column("time_postprocess")
    rows = [
        [label, count(len(group)), *_statistics(total[group], 1000), number(method[group].mean(), 1000)]
        for label, group in with_total(groups, ~np.isnan(total))
    ]
    return Table(
        "Time per image, from reading to writing (ms)",
        ["database", "images", *STATISTICS, "method mean"],
        rows,
        name="times",
        note=TIME_NOTE,
    )


def tally(rows: pa.Table, column: str) -> Tally:
    """Of the rows that have a message in this column. `rows` also has `path`."""
    if rows[column].null_count == len(rows):
        return Tally()
    troubled = rows.select(["path", column]).filter(rows[column].is_valid())
    first = troubled.slice(0, 100 * MOST_FAILURES)  # a broken container fails many prints in the same words
    distinct = dict.fromkeys(zip(first["path"].to_pylist(), first[column].to_pylist(), strict=True))
    return Tally(len(troubled), tuple(distinct)[:MOST_FAILURES])


def count_rows(rows: pa.Table) -> Summary:
    """A summary without tables, from the columns path and error."""
    failed = tally(rows, "error")
    return Summary(len(rows), failed.rows, 0, list(failed.examples))


def _means(column: Callable[[str], Numbers], groups: Groups, rows: int) -> dict[str, dict[str, float | None]]:
    means: dict[str, dict[str, float | None]] = {}
    for name in MEANS:
        values = column(name)
        for label, group in (groups | {TOTAL: np.arange(rows)}).items():
            known = values[group][~np.isnan(values[group])]
            means.setdefault(label, {"images": len(group)})[name] = (
                float(known.mean()) if len(known) else None
            )
    return means


def summarise(read: Reader, skipped: dict[str, int]) -> Summary:
    """`read` gives columns of the results; few are held at once."""

    def column(name: str) -> Numbers:
        return numbers(read([name])[name])

    texts = read(["path", "error", "score_error", "picture_error", "missing"])
    labels = read(["database", "quality_class", "flags", "dpi_source", "method", "truth_path"])
    is_ok = ~texts["error"].is_valid().to_numpy()
    is_scored = (
        is_ok & labels["truth_path"].is_valid().to_numpy() & ~texts["score_error"].is_valid().to_numpy()
    )
    groups = database_groups(labels["database"])
    is_external = EXTERNAL in groups_of(labels["method"])
    tables: list[Table] = []
    if is_scored.any():
        tables += _error_table(column, groups), _latent_table(column, groups_of(labels["quality_class"]))
    if not is_external:  # reading another tool's masks says nothing of that tool's speed
        tables.append(_time_table(column, groups))
    flags: Counter[str] = Counter()
    for text, rows in groups_of(labels["flags"]).items():
        flags.update(dict.fromkeys(filter(None, text.split(",")), len(rows)))
    # Another tool's masks have no resolution to speak of.
    sources = {} if is_external else groups_of(labels["dpi_source"])
    assumed, estimated = (
        int(is_ok[sources[s]].sum()) if s in sources else 0 for s in ("default", "estimated")
    )
    missing = np.flatnonzero(numbers(texts["missing"]) == 1)
    return replace(
        count_rows(texts),
        with_truth=int(is_scored.sum()),
        skipped=skipped,
        flags=dict(flags),
        tables=[table for table in tables if table.rows],
        means=_means(column, groups, len(texts)),
        edited=flags["edited"],
        missing=len(missing),
        missing_paths=list(dict.fromkeys(texts["path"][int(row)].as_py() for row in missing[:MOST_FAILURES])),
        dpi_assumed=assumed,
        dpi_estimated=estimated,
        without_mask=len(groups_of(texts["error"]).get(NO_MASK, ())),
        not_scored=tally(texts, "score_error"),
        not_drawn=tally(texts, "picture_error"),
    )
