"""`eer`: judges a run's masks without truth, by how well bozorth3 matches with and without them."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ridgeseg.arrays import WORKING_DPI, Points
from ridgeseg.batch.execution import Execution
from ridgeseg.batch.partitions import parquet_file
from ridgeseg.batch.steps import Step
from ridgeseg.errors import RidgesegError
from ridgeseg.evaluation.statistics import Numbers
from ridgeseg.evaluation.tables import Table, number
from ridgeseg.minutiae import nist, rates
from ridgeseg.minutiae.extraction import Names, extract_minutiae
from ridgeseg.minutiae.masking import rescaled
from ridgeseg.minutiae.templates import KINDS, MINUTIA
from ridgeseg.runs.folder import Run
from ridgeseg.storage import Location

PAIRS_PER_TASK = 400
MOST_IMAGES = 5000  # in one database; all their pairs would take seven hours of one core
KIND_CODES = {name: code for code, name in KINDS.items()}


class _Sample(NamedTuple):
    finger: int
    impression: int
    minutiae: Points  # at 500 dpi


@dataclass(frozen=True)
class ErrorRates:
    rates: dict[str, tuple[float, float]]  # by database and "mean": without masks, and with them
    table: Table
    failed: int  # images left out because extraction failed

    def problems(self) -> list[str]:
        return [f"Left out {self.failed} images whose extraction failed."] if self.failed else []

    def __str__(self) -> str:
        return "\n".join([self.table.as_text(), *self.problems()])


def equal_error_rates(
    location: Location, pairs: str = "fvc", execution: Execution | None = None
) -> ErrorRates:
    """Extracts whichever minutiae are missing or out of date, then matches within each database."""
    if pairs not in ("fvc", "all"):
        raise RidgesegError(f"pairs is fvc or all, not {pairs!r}")
    run, execution = Run.finished(location), execution or Execution()
    numbered = run.results(["database", "finger"]).drop_null()["database"].value_counts().to_pylist()
    if not numbered:
        raise RidgesegError("matching needs files named FINGER_IMPRESSION, such as 101_1.tif")
    if max(entry["counts"] for entry in numbered) > MOST_IMAGES:
        raise RidgesegError(f"a database of over {MOST_IMAGES} images has too many pairs to match")
    failed = max(extract_minutiae(location, masked, execution).failed for masked in (False, True))
    unmasked, masked = _samples(run, False), _samples(run, True)
    plans = {}
    for database, found in sorted(masked.items()):
        keys = [key for key in found if key in unmasked[database]]
        fingers, impressions = (np.array([found[key][i] for key in keys], int) for i in (0, 1))
        chosen = rates.choose_pairs(fingers, impressions, pairs == "all") if keys else np.zeros((0, 2), int)
        if len(set(np.equal(*fingers[chosen].T))) == 2:  # both genuine and impostor pairs
            plans[database] = (
                [[side[database][key].minutiae for key in keys] for side in (unmasked, masked)],
                chosen,
                fingers[chosen],
            )
    if not plans:
        raise RidgesegError("matching needs two fingers in one database, and two impressions of one")
    tasks = [
        ({int(i): side[i] for i in np.unique(part)}, part)
        for sides, chosen, _ in plans.values()
        for side in sides
        for part in np.split(chosen, range(PAIRS_PER_TASK, len(chosen), PAIRS_PER_TASK))
    ]
    with execution.started(__name__) as runner:
        scores = np.concatenate(runner.map([Step(match, task) for task in tasks]))
    rng, results, lines = np.random.default_rng(0), {}, []
    for database, (_, chosen, fingers) in plans.items():
        own, scores = np.split(scores, [2 * len(chosen)])
        results[database] = rates.resampled_rates(own.reshape(2, -1), fingers, rng)
        genuine = int(np.equal(*fingers.T).sum())
        lines.append([database, str(genuine), str(len(chosen) - genuine), *_cells(results[database])])
    results["mean"] = np.mean(list(results.values()), 0)
    lines.append(["mean", "", "", *_cells(results["mean"])])
    header = ["database", "genuine", "impostor", "no mask", "with mask", "change"]
    table = Table("Equal error rate (%), with 95 % intervals from resampling fingers", header, lines)
    return ErrorRates({name: (found[0, 0], found[0, 1]) for name, found in results.items()}, table, failed)


def match(minutiae: dict[int, Points], pairs: Numbers) -> Numbers:
    """Runs in a worker process."""
    loaded = {index: nist.for_matching(points) for index, points in minutiae.items()}
    return np.array([nist.bozorth3(loaded[a], loaded[b]) for a, b in pairs.tolist()])


def _samples(run: Run, masked: bool) -> dict[str, dict[Any, _Sample]]:
    found: dict[str, dict[Any, _Sample]] = defaultdict(dict)
    with parquet_file(run.folder, Names.of(masked).images) as file:
        for batch in file.iter_batches(
            256, columns=["path", "record", "database", "finger", "impression", "dpi", "kept", "minutiae"]
        ):
            for row in batch.to_pylist():
                if row["kept"] is not None and row["finger"] is not None:
                    points = [tuple((m | {"kind": KIND_CODES[m["kind"]]}).values()) for m in row["minutiae"]]
                    minutiae = rescaled(np.array(points, MINUTIA), WORKING_DPI / row["dpi"])
                    found[row["database"]][row["path"], row["record"]] = _Sample(
                        row["finger"], row["impression"], minutiae
                    )
    return found


def _cells(resampled: Numbers) -> list[str]:
    cells = []
    for values in (*resampled.T, resampled[:, 1] - resampled[:, 0]):
        low, high = np.nanpercentile(values[1:], [2.5, 97.5])
        cells.append(f"{number(values[0])} ({number(low)} to {number(high)})")
    return cells
