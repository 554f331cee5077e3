"""How well fingers match: equal error rates with and without masks, and slap fingers against rolled ones.

python scripts/measure_matching.py DATA RUNS [--parts fvc,neurotechnology,cards]

RUNS is a folder for the runs. Repeating the command redoes only what has changed.
"""

import argparse
from itertools import groupby
from pathlib import Path

import pyarrow.parquet as pq

import ridgeseg
from fvc_data import show

CARDS = "type-4-tpcard.an2", "type-14-tpcard-nqm.an2"
ROLLED = 1, 3  # impression types


def measure_rates(source: Path, run: Path, pairs: str, execution: ridgeseg.Execution) -> None:
    ridgeseg.segment_collection(ridgeseg.Selection(source), run, execution=execution)
    found = ridgeseg.equal_error_rates(run, pairs, execution)
    rows = [
        [name, genuine, impostor, without.split()[0], masked.split()[0], change]
        for name, genuine, impostor, without, masked, change in found.table.rows
    ]
    header = ["Database", "Genuine", "Impostor", "No mask", "With mask", "Change, with its 95 % interval"]
    show(f"Equal error rate on {source.name}, per cent, with --pairs {pairs}", header, rows)
    without, masked = found.rates["mean"]
    print(f"With masks the mean changes by {100 * (masked / without - 1):+.1f} %.", *found.problems())


def measure_card(file: Path, run: Path, execution: ridgeseg.Execution) -> list[object]:
    """Each plain finger of a ten-print file is a probe against its ten rolled ones."""
    ridgeseg.segment_collection(ridgeseg.Selection(file), run, execution=execution)
    ridgeseg.match_fingers(run, execution=execution)
    regions = pq.read_table(run / "regions.parquet").to_pylist()
    rolled = {row["record"] for row in regions if row["impression_type"] in ROLLED}
    scores = [
        row
        for row in pq.read_table(run / "scores.parquet").to_pylist()
        if row["probe_record"] not in rolled and row["gallery_record"] in rolled
    ]
    mates, others, missed = [], [], []
    for _, ranked in groupby(scores, lambda row: (row["probe_record"], row["probe_region"])):
        candidates = list(ranked)
        position = candidates[0]["probe_position"]
        mates.append(
            max((row["score"] for row in candidates if row["gallery_position"] == position), default=0)
        )
        others.append(max(row["score"] for row in candidates if row["gallery_position"] != position))
        if mates[-1] <= others[-1]:
            missed.append(f"{position} ({mates[-1]} to {others[-1]})")
    best = f"{len(mates) - len(missed)} of {len(mates)}"
    return [file.name, best, f"{min(mates)} to {max(mates)}", max(others), ", ".join(missed) or "none"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("runs", type=Path)
    parser.add_argument("--parts", default="fvc,neurotechnology,cards")
    parser.add_argument("--workers", type=int)
    given = parser.parse_args()
    execution = ridgeseg.Execution(given.workers)
    if "cards" in given.parts:
        rows = [
            measure_card(given.data / "formats/ansi-nist" / name, given.runs / name, execution)
            for name in CARDS
        ]
        header = ["File", "Own rolled finger first", "Its score", "Best other score", "Positions missed"]
        show("Plain fingers against the rolled ones of their card", header, rows)
    # FVC has only eight fingers in each database, which are too few for its own protocol's impostors.
    for name, pairs in (("fvc", "all"), ("neurotechnology", "fvc")):
        if name in given.parts:
            measure_rates(given.data / name, given.runs / name, pairs, execution)


if __name__ == "__main__":
    main()
