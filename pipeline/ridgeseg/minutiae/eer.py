"""`eer`: judges a run's masks without truth, by how well bozorth3 matches with and without them."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from ridgeseg.batch.execution import Execution
from ridgeseg.columns import from_table
from ridgeseg.errors import RidgesegError
from ridgeseg.evaluation.statistics import Numbers
from ridgeseg.evaluation.tables import Table, number
from ridgeseg.minutiae import nist, rates
from ridgeseg.minutiae.extraction import BASELINE, MASKED, update_minutiae
from ridgeseg.minutiae.mates import Protocol, rated_fingers
from ridgeseg.minutiae.pairs import Pairs, check_size, read_entries
from ridgeseg.minutiae.scoring import (
    BASELINE_SCORES,
    NO_SCORE,
    OWN_SCORES,
    ScoringStage,
    read_scores,
    update_scores,
)
from ridgeseg.runs.folder import read_columns
from ridgeseg.stages import regions
from ridgeseg.stages.fingers import FingerRow
from ridgeseg.stages.later import opened
from ridgeseg.storage import Folder, Location

NO_PAIRS = (
    "an error rate needs two fingers in one database, and two impressions of one; name the files like "
    "101_1.tif, alice_1.tif or 012_3_1.tif, or set subject, finger and impression in a manifest"
)


@dataclass(frozen=True)
class ErrorRates:
    """What `eer` found. `print` shows it."""

    rates: dict[str, tuple[float, float]]  # by database and "mean": without masks, and with them
    table: Table
    failed: int = 0  # images left out because extraction failed
    unknown: int = 0  # fingers left out for want of an identity, or of others to compare them with
    unscored: int = 0  # comparisons on which the matcher crashed or hung

    def problems(self) -> list[str]:
        optional = (
            (self.failed, f"Left out {self.failed} images whose extraction failed."),
            (self.unscored, f"The matcher crashed or hung on {self.unscored} pairs, which count as 0."),
        )
        return [text for applies, text in optional if applies]

    def __str__(self) -> str:
        unknown = (
            [f"Left out {self.unknown} fingers with no known identity, or no mates and others to compare."]
            if self.unknown
            else []
        )
        return "\n".join([self.table.as_text(), *unknown, *self.problems()])


@dataclass
class ByProtocol(Pairs):
    """The probes are the gallery, in the order of the protocol's labels."""

    protocol: Protocol

    def partners(self, probe: int) -> Numbers:
        return self.protocol.partners(probe)


def equal_error_rates(
    location: Location, pairs: str = "fvc", execution: Execution | None = None
) -> ErrorRates:
    """Match within each database, with masks and without, after extracting whichever minutiae are missing.

    Args:
        location: A run folder made by `segment`.
        pairs: "fvc" for the pairs of the FVC protocol, or "all".
        execution: Where the work runs; by default on this machine's cores.

    Returns:
        The rates by database, as shares from 0 to 1, and a table of them with intervals.
    """
    if pairs not in ("fvc", "all"):
        raise RidgesegError(f"pairs is fvc or all, not {pairs!r}")
    nist.require_nbis()
    with opened(location, execution, __name__) as run:
        folder, every_pair = run.run.folder, pairs == "all"
        regions.update_regions(run)
        unknown = run.runner.call(_check_pairs, folder, every_pair)
        failed = max(update_minutiae(run, masked).failed for masked in (False, True))
        baseline, _ = update_scores(run, BASELINE_SCORES, _pairs, folder, every_pair, False)
        masked, _ = update_scores(run, OWN_SCORES, _pairs, folder, every_pair, True)
        return replace(run.runner.call(_rates, folder, baseline, masked), failed=failed, unknown=unknown)


def _rows(run: Folder, table: str) -> list[FingerRow]:
    return from_table(read_columns(run, table, FingerRow), FingerRow)


def _check_pairs(run: Folder, every_pair: bool) -> int:
    """Refuse too few pairs or too many before any minutiae are extracted. Returns the fingers left out."""
    rows = _rows(run, regions.LEDGER.table)
    protocol, count = Protocol(rated_fingers(rows), every_pair), 0
    for index in range(len(protocol.labels)):
        count += len(protocol.partners(index))
        check_size(len(protocol.labels), count)
    if not protocol.labels:
        raise RidgesegError(NO_PAIRS)
    return sum(not row.error for row in rows) - len(protocol.labels)


def _pairs(run: Folder, every_pair: bool, masked: bool) -> Pairs:
    """The same fingers either way. Without masks, each has the template of its whole image."""
    wholes = {entry.name[:2]: entry for entry in read_entries(run, BASELINE)}
    labels = [label for label in rated_fingers(_rows(run, MASKED.images)) if label.name[:2] in wholes]
    if masked:
        own = {entry.name: entry for entry in read_entries(run, MASKED)}
        entries = [own[label.name] for label in labels]
    else:
        entries = [wholes[label.name[:2]] for label in labels]
    return ByProtocol(entries, entries, Protocol(labels, every_pair))


def _rates(run: Folder, baseline: ScoringStage, masked: ScoringStage) -> ErrorRates:
    pairs = masked.pairs.shared()
    assert isinstance(pairs, ByProtocol)
    labels = pairs.protocol.labels
    # Each column is one pair: its two fingers, its score without masks and its score with them.
    columns, codes = defaultdict(list), pairs.protocol.fingers
    for without, (probe, partners, scores) in zip(
        read_scores(run, baseline), read_scores(run, masked), strict=True
    ):
        own = [np.full(len(partners), codes[probe]), codes[partners], without.scores, scores]
        columns[labels[probe].database].append(np.array(own, np.int32))
    rng, results, lines, unscored = np.random.default_rng(0), {}, [], 0
    for database, parts in sorted(columns.items()):
        fingers, scores = np.split(np.hstack(parts), 2)
        genuine = int(np.equal(*fingers).sum())
        impostor = fingers.shape[1] - genuine
        if genuine and impostor:
            unscored += int((scores == NO_SCORE).sum())
            results[database] = rates.resampled_rates(scores.clip(0), fingers.T, rng)
            lines.append([database, str(genuine), str(impostor), *_cells(results[database])])
    if not results:
        raise RidgesegError(NO_PAIRS)
    results["mean"] = np.mean(list(results.values()), 0)
    lines.append(["mean", "", "", *_cells(results["mean"])])
    header = ["database", "genuine", "impostor", "no mask", "with mask", "change"]
    table = Table("Equal error rate (%), with 95 % intervals from resampling fingers", header, lines)
    measured = {name: (float(found[0, 0]), float(found[0, 1])) for name, found in results.items()}
    return ErrorRates(measured, table, unscored=unscored)


def _cells(resampled: Numbers) -> list[str]:
    cells = []
    for values in (*resampled.T, resampled[:, 1] - resampled[:, 0]):
        low, high = np.nanpercentile(values[1:], [2.5, 97.5])
        cells.append(f"{number(values[0])} ({number(low)} to {number(high)})")
    return cells
