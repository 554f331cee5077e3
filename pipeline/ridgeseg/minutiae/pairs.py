"""Which templates are compared with which."""

from abc import ABC, abstractmethod
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ridgeseg.arrays import WORKING_DPI, Points
from ridgeseg.batch.partitions import parquet_file
from ridgeseg.columns import conform, digest_of
from ridgeseg.errors import RidgesegError
from ridgeseg.evaluation.statistics import Numbers
from ridgeseg.minutiae import nist
from ridgeseg.minutiae.extraction import Names, Template
from ridgeseg.minutiae.templates import KINDS, MINUTIA, rescaled
from ridgeseg.storage import Folder

MOST_PAIRS = 12_500_000  # all those among 5,000 fingers, or some four hours of one core
MOST_TEMPLATES = 200_000  # every worker holds them all
KIND_CODES = {name: code for code, name in KINDS.items()}


class Name(NamedTuple):
    """Which finger of a run."""

    path: str
    record: int | None
    region: int | None


class Entry(NamedTuple):
    """A template that is ready for matching."""

    name: Name
    position: int | None
    minutiae: Points  # at 500 dpi
    key: int  # a digest of the minutiae, by which a finished score is found again


def read_entries(folder: Folder, names: Names) -> list[Entry]:
    """A run's templates in the order of its table, without those whose extraction failed."""
    columns = ["path", "record", "region", "finger_position", "dpi", "kept"]
    entries = []
    with parquet_file(folder, names.images) as file:
        for batch in file.iter_batches(1024, use_threads=False):
            rows = conform(pa.table(batch), Template, [*columns, "minutiae"])
            points, start = _as_points(rows["minutiae"].combine_chunks().flatten()), 0
            for *name, position, dpi, kept in zip(*rows.select(columns).to_pydict().values(), strict=True):
                if kept is not None:
                    own = rescaled(points[start : (start := start + kept)], WORKING_DPI / dpi)
                    entries.append(Entry(Name(*name), position, own, digest_of(own.tobytes().hex())))
    return entries


def _as_points(minutiae: pa.StructArray) -> Points:
    points = np.zeros(len(minutiae), MINUTIA)
    for name in ("x", "y", "angle", "quality"):
        points[name] = minutiae.field(name).to_numpy()
    points["kind"] = [KIND_CODES[kind] for kind in minutiae.field("kind").to_pylist()]
    return points


def check_size(templates: int, pairs: int) -> None:
    """Refuse a job that is over the limits."""
    if pairs > MOST_PAIRS or templates > MOST_TEMPLATES:
        raise RidgesegError(
            f"{templates:,} fingers and {pairs:,} pairs are too many to match; the limits are "
            f"{MOST_TEMPLATES:,} and {MOST_PAIRS:,}, so make smaller runs with `segment --include`"
        )


@dataclass
class Pairs(ABC):
    """Probes, a gallery, and a rule for which of the gallery each probe meets."""

    probes: list[Entry]
    gallery: list[Entry]
    _loaded: dict[int, Any] = field(default_factory=dict, init=False)

    @abstractmethod
    def partners(self, probe: int) -> Numbers:
        """Indexes into the gallery."""

    @cached_property
    def gallery_keys(self) -> Numbers:
        return np.array([entry.key for entry in self.gallery], np.int64)

    @cached_property
    def probes_by_path(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for index, probe in enumerate(self.probes):
            found[probe.name.path].append(index)
        return dict(found)

    def score(self, probe: Entry, other: Entry) -> int:
        """bozorth3's score. A template with no minutiae, which nbis-py refuses, scores 0 against all."""
        if not len(probe.minutiae) or not len(other.minutiae):
            return 0
        for entry in (probe, other):
            if entry.key not in self._loaded:
                self._loaded[entry.key] = nist.for_matching(entry.minutiae)
        return nist.bozorth3(self._loaded[probe.key], self._loaded[other.key])


class AgainstGallery(Pairs):
    """Every probe meets the whole gallery."""

    def partners(self, probe: int) -> Numbers:
        return np.arange(len(self.gallery))


class WithinRun(Pairs):
    """The probes are the gallery. Each pair is compared once, since its order makes no difference."""

    def partners(self, probe: int) -> Numbers:
        return np.arange(probe + 1, len(self.gallery))
