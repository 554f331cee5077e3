"""The stage that compares templates. It keeps each score under the digests of its two templates."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ridgeseg.batch.guard import Guard, cause_of
from ridgeseg.batch.ledger import Ledger
from ridgeseg.batch.parcel import Parcel
from ridgeseg.batch.partitions import parquet_file
from ridgeseg.batch.rows import FAILED, Row
from ridgeseg.batch.stage import Bench, Stage, Totals
from ridgeseg.catalog.layout import HOME
from ridgeseg.columns import Int64, digest_of, from_table
from ridgeseg.evaluation.statistics import Numbers
from ridgeseg.minutiae.extraction import MASKED
from ridgeseg.minutiae.pairs import Pairs, check_size
from ridgeseg.stages.later import OpenRun
from ridgeseg.storage import Folder
from ridgeseg.storage.hold import Hold

NO_SCORE = -1  # the comparison crashed or hung
KEY, SCORE = np.dtype("<i8"), np.dtype("<i2")
SECONDS_PER_PAIR, USUAL_MEGAPIXELS = 0.001, 0.15
# Each crash costs a new worker process, so a template is given up once it is plainly to blame.
MOST_CRASHES = 3


@dataclass(frozen=True, slots=True)
class ProbeFile:
    """The stage's input. The templates themselves come with the `Pairs`."""

    path: str = ""


@dataclass(frozen=True, slots=True)
class Scores(Row):
    """All that one probe has scored against the templates of the present gallery."""

    key: Int64 | None = None
    partners: bytes = b""  # their keys
    scores: bytes = b""
    is_complete: bool = False  # no comparison crashed

    def by_key(self) -> dict[int, int]:
        keys, scores = np.frombuffer(self.partners, KEY), np.frombuffer(self.scores, SCORE)
        return dict(zip(keys.tolist(), scores.tolist(), strict=True))


def score_ledger(name: str) -> Ledger[Scores]:
    return Ledger(f"{HOME}/{name}.parquet", f"{HOME}/{name}", Scores)


# `match` and `eer` share the first, so neither repeats a pair that the other has done.
OWN_SCORES, GALLERY_SCORES, BASELINE_SCORES = map(
    score_ledger, ("scores", "scores-gallery", "scores-no-mask")
)


@dataclass(frozen=True)
class ScoringStage(Stage[ProbeFile, Scores]):
    """Compares each file's probes with their candidates."""

    input_type = ProbeFile

    pairs: Parcel[Pairs]
    into: Ledger[Scores]
    digest: int  # of the templates, and of which meets which
    pairs_per_probe: float

    @property
    def ledger(self) -> Ledger[Scores]:
        return self.into

    @property
    def key(self) -> int:
        return self.digest

    @property
    def effort(self) -> float:
        return self.pairs_per_probe * SECONDS_PER_PAIR / USUAL_MEGAPIXELS

    def still_hold(self, inputs: Sequence[ProbeFile], rows: Sequence[Scores]) -> bool:
        return all(row.is_complete for row in rows)

    def prepare(self, first: Sequence[ProbeFile]) -> None:
        self.pairs.shared()

    def work(self, inputs: Sequence[ProbeFile], earlier: Sequence[Scores], bench: Bench) -> Iterator[Scores]:
        pairs = self.pairs.shared()
        finished = {row.key: row for row in earlier}
        # Probes with equal templates, such as the blank records of a card, share a row.
        by_key = defaultdict(list)
        for index in pairs.probes_by_path.get(inputs[0].path, ()):
            by_key[pairs.probes[index].key].append(index)
        for key, indexes in by_key.items():
            known = finished.get(key, Scores()).by_key()
            is_complete = True
            for index in indexes:
                is_complete &= _compare(pairs, index, known, bench.guard)
            keys, scores = np.array(list(known), KEY), np.array(list(known.values()), SCORE)
            current = np.isin(keys, pairs.gallery_keys)
            path, record, _ = pairs.probes[indexes[0]].name
            row = Scores(path, record, key=key, is_complete=is_complete)
            yield replace(row, partners=keys[current].tobytes(), scores=scores[current].tobytes())

    def failed(self, inputs: Sequence[ProbeFile], cause: str) -> Iterator[Scores]:
        yield Scores(inputs[0].path, None, FAILED, cause)

    def conclude(self, hold: Hold, totals: Totals) -> Totals:
        return totals


def _compare(pairs: Pairs, index: int, known: dict[int, int], guard: Guard) -> bool:
    """Add to `known` the probe's score against each partner that it lacks. Returns whether none is left."""
    probe, size, crashes = pairs.probes[index], len(pairs.gallery), 0
    # The guard blames a crash on a file and a record. Here the record's number stands for a pair.
    blamed = Counter((pair - 1) % size for _, pair in guard.fatal)
    partners = pairs.partners(index).tolist()
    for partner in partners:
        other = pairs.gallery[partner]
        if other.key in known or blamed[partner] >= MOST_CRASHES:
            continue
        try:
            guard.begin_print(1 + index * size + partner, 0)
            known[other.key], crashes = pairs.score(probe, other), 0
        except Exception as error:
            cause_of(error, f"{probe.name.path} against {other.name.path}")  # for the log
            if (crashes := crashes + 1) == MOST_CRASHES:
                break
    return all(pairs.gallery[partner].key in known for partner in partners)


def _planned(hold: Hold, into: Ledger[Scores], choose: Callable[..., Pairs], *arguments: Any) -> ScoringStage:
    """Runs in a worker, so that the client never holds the templates."""
    pairs, count, digest = choose(*arguments), 0, hashlib.sha256()
    for index, probe in enumerate(pairs.probes):
        partners = pairs.gallery_keys[pairs.partners(index)]
        count += len(partners)
        check_size(max(len(pairs.probes), len(pairs.gallery)), count)
        digest.update(ascii((probe.name, probe.key)).encode() + partners.tobytes())
    mean = count / max(1, len(pairs.probes))
    return ScoringStage(Parcel.of(pairs, hold), into, digest_of(digest.hexdigest()), mean)


def update_scores(
    run: OpenRun, into: Ledger[Scores], choose: Callable[..., Pairs], *arguments: Any
) -> tuple[ScoringStage, Totals]:
    """Compare whichever of the pairs `choose(*arguments)` have no score yet."""
    stage = run.runner.call(_planned, run.hold, into, choose, *arguments)
    return stage, run.bring_up_to_date(stage, MASKED.ledger)


class Scored(NamedTuple):
    """One probe's comparisons."""

    probe: int
    partners: Numbers
    scores: Numbers  # NO_SCORE where there is none


def read_scores(folder: Folder, stage: ScoringStage) -> Iterator[Scored]:
    """What a finished stage found for each of its probes, in order."""
    pairs = stage.pairs.shared()
    with parquet_file(folder, stage.ledger.table) as file:
        batches = file.iter_batches(64, use_threads=False)
        rows = {(row.path, row.key): row for batch in batches for row in from_table(pa.table(batch), Scores)}
    for index, probe in enumerate(pairs.probes):
        known, partners = rows.get((probe.name.path, probe.key), Scores()).by_key(), pairs.partners(index)
        scores = [known.get(key, NO_SCORE) for key in pairs.gallery_keys[partners].tolist()]
        yield Scored(index, partners, np.array(scores, SCORE))
