"""Finds the same print in several runs, by content, and the prints that come from one finger."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ridgeseg.catalog.naming import folded, stem_of
from ridgeseg.evaluation.statistics import EXTERNAL, Numbers, numbers

ABSENT = -1  # as a row, none; as a key, one that pairs with nothing
TRUTH_SIZES = ("truth_fraction", "blocks_foreground", "blocks_background")
IDENTITY = ("subject", "finger", "case")
COLUMNS = ["path", "record", "sha256", "method", "database", "truth_path", "truth_sha256"]
COLUMNS += [*TRUTH_SIZES, *IDENTITY]


def is_external(results: pa.Table) -> bool:
    """Whether it is a run of `evaluate`, whose files are masks and whose prints were never read."""
    return EXTERNAL in results["method"].unique().to_pylist()


def _codes(column: pa.ChunkedArray) -> Numbers:
    """(rows,) whole numbers below the count of rows, equal where the values are. Null is a value too."""
    return column.combine_chunks().dictionary_encode("encode").indices.to_numpy().astype(np.int64)


def _joined(*codes: Numbers) -> Numbers:
    """Codes that are equal where all of these are."""
    joined, *others = codes
    for other in others:
        joined = _codes(pa.chunked_array([joined * len(other) + other]))
    return joined


def _is_known(column: pa.ChunkedArray) -> Numbers:
    return column.is_valid().to_numpy()


def _by_content(rows: pa.Table) -> list[Numbers]:
    """Keys by which to pair, the strictest first. Names only settle which copy of a file meets which."""
    content = _joined(_codes(rows["sha256"]), _codes(rows["record"]))
    keys = _joined(content, _codes(rows["path"])), content
    return [np.where(_is_known(rows["sha256"]), key, ABSENT) for key in keys]


def _by_truth(rows: pa.Table, uses_hashes: bool) -> list[Numbers]:
    """Likewise. A truth's sizes tell the pages of one file apart, and stand in for an unrecorded hash."""
    columns = ["truth_sha256", *TRUTH_SIZES] if uses_hashes else TRUTH_SIZES
    content = _joined(*(_codes(rows[column]) for column in columns))
    names = [folded(stem_of(str(path).rpartition("/")[2])) for path in rows["truth_path"].to_pylist()]
    named = _joined(content, _codes(pa.chunked_array([names], pa.string())))
    fraction = numbers(rows["truth_fraction"])
    keys = [np.where(np.isnan(fraction), ABSENT, named)]
    if uses_hashes:  # but a mask of one colour is the truth of many prints
        keys.append(np.where((fraction > 0) & (fraction < 1), content, ABSENT))
    return keys


def _has_truth_hashes(results: pa.Table) -> bool:
    """Whether any row has one. Release 0.1.0 recorded none."""
    return bool(results["truth_sha256"].null_count < len(results))


def same_prints(reference: pa.Table, other: pa.Table) -> Numbers:
    """For each row of `reference`, the row of `other` that is the same print, or `ABSENT`."""
    if other is reference:
        return np.arange(len(reference))
    both = pa.concat_tables([reference, other])
    if is_external(reference) or is_external(other):
        keys = _by_truth(both, _has_truth_hashes(reference) and _has_truth_hashes(other))
    else:
        keys = _by_content(both)
    places = np.full(len(reference), ABSENT)
    for key in keys:
        ours, theirs = np.split(key, [len(reference)])
        is_free = theirs != ABSENT
        is_free[places[places != ABSENT]] = False
        waiting, free = np.flatnonzero(places == ABSENT), np.flatnonzero(is_free)
        wanted, offered = _with_turns(ours[waiting], len(both)), _with_turns(theirs[free], len(both))
        _, takers, taken = np.intersect1d(wanted, offered, assume_unique=True, return_indices=True)
        places[waiting[takers]] = free[taken]
    return places


def _with_turns(keys: Numbers, most: int) -> Numbers:
    """The keys made distinct by how often each has come before, so that copies pair off in order."""
    order = np.argsort(keys, kind="stable")
    turns = np.empty(len(keys), np.int64)
    turns[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return keys * most + turns


def same_truth(first: pa.Table, second: pa.Table) -> Numbers:
    """(rows,) bool: whether each pair of rows was scored against the same mask."""
    same = np.all([numbers(first[column]) == numbers(second[column]) for column in TRUTH_SIZES], axis=0)
    return same & pc.equal(first["truth_sha256"], second["truth_sha256"]).fill_null(True).to_numpy()


def finger_groups(results: pa.Table) -> Numbers:
    """(rows,) whole numbers, equal for prints of one finger or, where that is known, of one person.

    The prints of one container are one person's, and a copy of a file belongs with the original.
    """
    # Another tool may well make equal masks of different prints.
    files = _codes(results["path" if is_external(results) else "sha256"])
    owners, databases = files, _codes(results["database"])
    for level, column in enumerate(reversed(IDENTITY), 1):  # the widest that is known comes last, and stays
        named = level * len(results) + _joined(databases, _codes(results[column]))
        owners = np.where(_is_known(results[column]), named, owners)
    _, first_rows, file_numbers = np.unique(files, return_index=True, return_inverse=True)
    return owners[first_rows][file_numbers]
