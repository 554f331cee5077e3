"""Which fingers of a run are the same finger, as far as names, records and the manifest tell."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ridgeseg.evaluation.statistics import Numbers
from ridgeseg.minutiae.pairs import Name
from ridgeseg.stages.fingers import FingerRow

POOLED = "all"


class Label(NamedTuple):
    """One impression of a known finger."""

    name: Name
    database: str
    scope: Hashable  # it is compared only with others of its scope
    finger: Hashable  # equal for mates
    impression: int | None


def rated_fingers(rows: Sequence[FingerRow]) -> list[Label]:
    """Those on which a rate can be measured. With a folder for each subject or session, all are pooled."""
    pooled = (
        replace(row, facts=replace(row.facts, database=POOLED)) for row in rows if row.facts.identity.subject
    )
    return _with_both_kinds(label_fingers(rows)) or _with_both_kinds(label_fingers(list(pooled)))


def _with_both_kinds(labels: Sequence[Label]) -> list[Label]:
    """Those whose scope has two fingers, and two impressions of one."""
    scopes: dict[Hashable, Counter[Hashable]] = defaultdict(Counter)
    for label in labels:
        scopes[label.scope][label.finger] += 1
    usable = {scope for scope, fingers in scopes.items() if 1 < len(fingers) < fingers.total()}
    return [label for label in labels if label.scope in usable]


def label_fingers(rows: Sequence[FingerRow]) -> list[Label]:
    """Those that can be told from the rest. A latent's further candidates are of nobody known."""
    usable = [row for row in rows if not row.error and not (row.facts.latent and (row.region or 1) > 1)]
    in_file = Counter(row.path for row in usable)
    positions = defaultdict(set)
    for row in usable:
        if position := _position(row):
            positions[_owner(row)].add(position)
    labels = []
    for row in usable:
        owner, position, database = _owner(row), _position(row), row.facts.database or ""
        if position is None:
            # It is a name's only finger, or it might be any of that name's.
            if in_file[row.path] > 1 or len(positions[owner]) > 1 or not _is_named(row):
                continue
            position = next(iter(positions[owner]), None)
        # Two files without names may well be of one person, so each is compared only within itself.
        scope = database if _is_named(row) else (database, row.path)
        name = Name(row.path, row.record, row.region)
        labels.append(Label(name, database, scope, (owner, position), row.facts.identity.impression))
    return labels


def _is_named(row: FingerRow) -> bool:
    identity = row.facts.identity
    return (identity.subject, identity.finger, identity.case) != (None, None, None)


def _owner(row: FingerRow) -> Hashable:
    identity = row.facts.identity
    return (
        (row.facts.database, identity.subject, identity.finger, identity.case) if _is_named(row) else row.path
    )


def _position(row: FingerRow) -> int | None:
    """None also for the row of an empty mask, which has its record's code, such as 13 for a slap."""
    position = row.facts.identity.finger_position
    return position if position and position <= 10 else None


def _codes(values: Iterable[Hashable]) -> Numbers:
    """Whole numbers that are equal where the values are."""
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(value, len(seen)) for value in values], int)


@dataclass
class Protocol:
    """The pairs on which an error rate is measured.

    All genuine pairs count. FVC's protocol takes only each finger's first impression for the impostors.
    """

    labels: list[Label]
    every_pair: bool

    @cached_property
    def fingers(self) -> Numbers:
        return _codes(label.finger for label in self.labels)

    @cached_property
    def _files(self) -> Numbers:
        return _codes(label.name.path for label in self.labels)

    @cached_property
    def _impressions(self) -> Numbers:
        """Equal for two copies of one impression, such as 101_1.tif and 101_1.png."""
        return _codes(own.name if own.impression is None else own.impression for own in self.labels)

    @cached_property
    def _is_impostor(self) -> Numbers:
        first: dict[Hashable, int] = {}
        for index in sorted(range(len(self.labels)), key=lambda index: self.labels[index].impression or 0):
            first.setdefault(self.labels[index].finger, index)
        return self.every_pair | np.isin(np.arange(len(self.labels)), list(first.values()))

    @cached_property
    def _scopes(self) -> dict[Hashable, Numbers]:
        members = defaultdict(list)
        for index, label in enumerate(self.labels):
            members[label.scope].append(index)
        return {scope: np.array(indexes) for scope, indexes in members.items()}

    def partners(self, index: int) -> Numbers:
        """The later labels that this one is compared with."""
        others = self._scopes[self.labels[index].scope]
        others = others[np.searchsorted(others, index, "right") :]
        is_mate = self.fingers[others] == self.fingers[index]
        is_copy = (self._impressions[others] == self._impressions[index]) & (
            self._files[others] != self._files[index]
        )
        return others[np.where(is_mate, ~is_copy, self._is_impostor[others] & self._is_impostor[index])]
