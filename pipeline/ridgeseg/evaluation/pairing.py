"""Finds the same print in several runs, by content, and the prints that come from one finger."""

from collections import defaultdict, deque
from collections.abc import Hashable, Sequence

import numpy as np
import pyarrow as pa

from ridgeseg.catalog.naming import folded, stem_of
from ridgeseg.evaluation.statistics import EXTERNAL, Numbers, numbers

ABSENT = -1
TRUTH_SIZES = ("truth_fraction", "blocks_foreground", "blocks_background")
IDENTITY = ("subject", "finger", "case")
COLUMNS = ["path", "record", "sha256", "method", "database", "truth_path", "truth_sha256"]
COLUMNS += [*TRUTH_SIZES, *IDENTITY]

Keys = Sequence[Hashable | None]  # one for each row; None pairs with nothing


def is_external(results: pa.Table) -> bool:
    """Whether it is a run of `evaluate`, whose files are masks and whose prints were never read."""
    return EXTERNAL in results["method"].unique().to_pylist()


def _lists(results: pa.Table, *columns: str) -> list[list[Hashable]]:
    return [results[column].to_pylist() for column in columns]


def _by_content(results: pa.Table) -> list[Keys]:
    """Names only settle which copy of a file meets which."""
    rows = zip(*_lists(results, "sha256", "record"), strict=True)
    contents = [(sha256, record) if sha256 else None for sha256, record in rows]
    paths = results["path"].to_pylist()
    return [[content and (content, path) for content, path in zip(contents, paths, strict=True)], contents]


def _by_truth(results: pa.Table, uses_hashes: bool) -> list[Keys]:
    """A truth's sizes tell the pages of one file apart, and stand in for a hash that is not recorded."""
    named: list[Hashable | None] = []
    unnamed: list[Hashable | None] = []
    rows = zip(*_lists(results, "truth_path", "truth_sha256", *TRUTH_SIZES), strict=True)
    for path, sha256, fraction, *blocks in rows:
        content = (sha256 if uses_hashes else None, fraction, *blocks)
        name = folded(stem_of(str(path).rpartition("/")[2]))
        named.append(None if fraction is None else (content, name))
        # A mask of one colour is the truth of many prints.
        unnamed.append(content if uses_hashes and fraction not in (None, 0, 1) else None)
    return [named, unnamed]


def _has_truth_hashes(results: pa.Table) -> bool:
    """Release 0.1.0 recorded none."""
    return bool(results["truth_sha256"].null_count < len(results))


def same_prints(reference: pa.Table, other: pa.Table) -> Numbers:
    """For each row of `reference`, the row of `other` that is the same print, or `ABSENT`."""
    if other is reference:
        return np.arange(len(reference))
    if is_external(reference) or is_external(other):
        uses_hashes = _has_truth_hashes(reference) and _has_truth_hashes(other)
        ours, theirs = _by_truth(reference, uses_hashes), _by_truth(other, uses_hashes)
    else:
        ours, theirs = _by_content(reference), _by_content(other)
    places = np.full(len(reference), ABSENT)
    for our_keys, their_keys in zip(ours, theirs, strict=True):  # the strictest first
        free: dict[Hashable, deque[int]] = defaultdict(deque)
        for row in np.setdiff1d(np.arange(len(other)), places).tolist():
            if their_keys[row] is not None:
                free[their_keys[row]].append(row)
        for row in np.flatnonzero(places == ABSENT).tolist():
            if candidates := free.get(our_keys[row]):
                places[row] = candidates.popleft()
    return places


def same_truth(first: pa.Table, second: pa.Table) -> Numbers:
    """(rows,) bool: whether each pair of rows was scored against the same mask."""
    same = np.all([numbers(first[column]) == numbers(second[column]) for column in TRUTH_SIZES], axis=0)
    hashes = zip(first["truth_sha256"].to_pylist(), second["truth_sha256"].to_pylist(), strict=True)
    return same & np.array([one == other or None in (one, other) for one, other in hashes], bool)


def finger_groups(results: pa.Table) -> Numbers:
    """(rows,) whole numbers, equal for prints of one finger or, where that is known, of one person.

    The prints of one container are one person's, and a copy of a file belongs with the original.
    """
    # Another tool may well make equal masks of different prints.
    files = results["path" if is_external(results) else "sha256"].to_pylist()
    owners: dict[Hashable, int] = {}
    of_file: dict[Hashable, int] = {}
    for file, database, *names in zip(files, *_lists(results, "database", *IDENTITY), strict=True):
        known = (
            (database, kind, name) for kind, name in zip(IDENTITY, names, strict=True) if name is not None
        )
        of_file.setdefault(file, owners.setdefault(next(known, file), len(owners)))
    return np.array([of_file[file] for file in files], int)
