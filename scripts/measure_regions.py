"""How well, and how fast, fingers are found in slaps and left whole in single prints.

python scripts/measure_regions.py DATA [--generated 500] [--several FILE] [--parts real,generated,...]
"""

import argparse
import csv
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

import ridgeseg
from fvc_data import show
from ridgeseg.arrays import Grey, Mask, Points, as_mask
from ridgeseg.regions import Capture, Region, find_regions, region_mask
from ridgeseg.synthetic.slaps import Slap, random_slap

# Model-labelled: a point in each fingertip. The NIST files all hold scans of the same card.
LEFT = {10: (290, 790), 9: (590, 310), 8: (920, 150), 7: (1290, 380)}
RIGHT = {2: (250, 680), 3: (555, 260), 4: (930, 220), 5: (1360, 580)}
THUMBS = {6: (200, 590), 1: (700, 570)}
NO_RING = {position: point for position, point in LEFT.items() if position != 9}
INKED = {
    "type-4-slaps.an2": {1: LEFT, 4: RIGHT},
    "type-4-14-slaps.an2": {1: LEFT, 2: RIGHT, 3: THUMBS},
    "type-4-tpcard.an2": {11: LEFT, 14: RIGHT},
    "type-14-tpcard-nqm.an2": {11: LEFT, 14: RIGHT},
    "type-14-amp-nqm-utf8.an2": {1: THUMBS, 2: RIGHT, 3: NO_RING},
}
SEVERAL = {2: (190, 290), 3: (550, 210), 4: (950, 230), 5: (1340, 330)}
VIEWS = {
    "as taken": (0, False),
    "mirrored": (0, True),
    "turned 25 degrees left": (25, False),
    "turned 25 degrees right": (-25, False),
    "upside down": (180, False),
}
COLUMNS = ["fingertips", "found", "extra", "position right", "unknown", "wrong"]
LEAST_OVERLAP = 0.7
FIRST_SEED = 4000  # lower seeds served to choose the rules


class Labelled(NamedTuple):
    """A slap at 500 dpi, and a point in each fingertip by position."""

    name: str
    grey: Grey
    points: dict[int, tuple[float, float]]


def mask_of(grey: Grey, dpi: float = 500) -> Mask:
    return as_mask(ridgeseg.segment(grey, dpi=dpi))


def live_slaps(data: Path) -> Iterator[Labelled]:
    with (data / "slaps-fingertips.csv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table))
    for name in sorted({row["file"] for row in rows}):
        points = {int(r["position"]): (float(r["x"]), float(r["y"])) for r in rows if r["file"] == name}
        yield Labelled(name, ridgeseg.read_images(data / "slaps" / name)[0][0], points)


def inked_slaps(data: Path) -> Iterator[Labelled]:
    for name, records in INKED.items():
        images = ridgeseg.read_images(data / "formats/ansi-nist" / name)
        for number, points in records.items():
            yield Labelled(f"{name} record {number}", images[number - 1][0], dict(points))


def viewed(slap: Labelled, degrees: float, mirror: bool) -> Labelled:
    """A slap turned on a white sheet that holds all of it. Mirroring swaps its hand."""
    height, width = slap.grey.shape
    matrix = cv2.getRotationMatrix2D((0, 0), degrees, 1)
    if mirror:
        matrix[:, 0] *= -1
    corners = np.array([[0, 0], [width - 1, 0], [0, height - 1], [width - 1, height - 1]]) @ matrix[:, :2].T
    matrix[:, 2] = -corners.min(0)
    size = (np.rint(np.ptp(corners, axis=0)).astype(int) + 1).tolist()
    points = {
        (position + 4) % 10 + 1 if mirror else position: tuple(matrix @ (x, y, 1))
        for position, (x, y) in slap.points.items()
    }
    return Labelled(slap.name, cv2.warpAffine(slap.grey, matrix, size, borderValue=255), points)


def tally(regions: list[Region], matches: dict[int, Region | None]) -> Counter[str]:
    """The counts of COLUMNS, given the region that was matched to each true position."""
    found = {position: region for position, region in matches.items() if region}
    counts = Counter({"fingertips": len(matches), "found": len(found), "extra": len(regions) - len(found)})
    for position, region in found.items():
        counts[{position: "position right", None: "unknown"}.get(region.finger_position, "wrong")] += 1
    return counts


def score_points(regions: list[Region], slap: Labelled) -> Counter[str]:
    """A fingertip is found by a region that holds its point and no other's."""
    matches: dict[int, Region | None] = dict.fromkeys(slap.points)
    for region in regions:
        held = [
            p for p, point in slap.points.items() if cv2.pointPolygonTest(region.polygon, point, False) > 0
        ]
        if len(held) == 1:
            matches[held[0]] = region
    return tally(regions, matches)


def overlap(first: Points, second: Points) -> float:
    """Intersection over union of two polygons."""
    polygons = [np.rint(polygon / 4).astype(np.int32) for polygon in (first, second)]
    size = tuple(np.concatenate(polygons).max(0)[::-1] + 1)
    one, other = (cv2.fillPoly(np.zeros(size, np.uint8), [polygon], 1) for polygon in polygons)
    return np.count_nonzero(one & other) / np.count_nonzero(one | other)


def score_outlines(regions: list[Region], slap: Slap) -> Counter[str]:
    """A fingertip is found by a region that overlaps its top joint well and points the same way."""
    matches: dict[int, Region | None] = {tip.position: None for tip in slap.tips}
    for tip in slap.tips:
        for region in regions:
            turned = abs((region.angle - tip.angle + 180) % 360 - 180)
            if turned < 20 and overlap(region.polygon, tip.outline) >= LEAST_OVERLAP:
                matches[tip.position] = region
    return tally(regions, matches)


def is_sound(counts: Counter[str]) -> bool:
    """Every fingertip found, nothing else, and no wrong position."""
    return counts["found"] == counts["fingertips"] and not counts["extra"] and not counts["wrong"]


def measure_real(sets: dict[str, list[Labelled]]) -> None:
    rows = []
    for name, slaps in sets.items():
        for view, (degrees, mirror) in VIEWS.items():
            total: Counter[str] = Counter()
            for slap in (viewed(slap, degrees, mirror) for slap in slaps):
                counts = score_points(find_regions(slap.grey, mask_of(slap.grey), Capture(500)), slap)
                if counts["position right"] < counts["fingertips"] or counts["extra"]:
                    print(f"{slap.name}, {view}: {dict(counts)}")
                total += counts
            rows.append([f"{name}, {view}", *(total[column] for column in COLUMNS)])
    show("Real slaps, with no record", ["set", *COLUMNS], rows)


def measure_generated(seeds: Iterable[int]) -> None:
    totals: dict[str, Counter[str]] = {"no record": Counter(), "hand given": Counter()}
    for seed in seeds:
        slap = random_slap(seed)
        mask = mask_of(slap.grey)
        for (name, total), code in zip(totals.items(), (None, slap.pose.code), strict=True):
            counts = score_outlines(find_regions(slap.grey, mask, Capture(500, code)), slap)
            if not is_sound(counts):
                print(f"seed {seed}, {name}: {dict(counts)} {slap.pose}")
            total.update(counts, slaps=1, sound=int(is_sound(counts)))
    columns = ["slaps", "sound", *COLUMNS]
    show("Generated slaps", ["", *columns], [[name, *(t[c] for c in columns)] for name, t in totals.items()])


def measure_singles(data: Path) -> None:
    rows = []
    for name in ("fvc", "neurotechnology", "ink"):
        counts, times = Counter[str](), []
        for file in sorted(file for file in (data / name).rglob("*") if file.suffix in (".tif", ".png")):
            grey, dpi = ridgeseg.read_images(file)[0]
            mask, started = mask_of(grey, dpi), time.thread_time()
            regions = find_regions(grey, mask, Capture(dpi))
            times.append(1000 * (time.thread_time() - started))
            counts.update(
                prints=1,
                split=int(len(regions) > 1),
                named=int(any(region.finger_position for region in regions)),
                trimmed=int(any(not np.array_equal(region_mask(region, mask), mask) for region in regions)),
                turned=int(any(region.angle for region in regions)),
            )
        rows.append([name, *counts.values(), float(np.median(times))])
    show("Single prints, with no record", ["set", *counts, "median ms"], rows)


def measure_speed(slaps: list[Labelled], repeats: int = 9) -> None:
    times = np.empty((len(slaps), repeats, 2))
    for index, repeat in np.ndindex(len(slaps), repeats):
        started = time.process_time()
        mask = mask_of(slaps[index].grey)
        masked = time.process_time()
        find_regions(slaps[index].grey, mask, Capture(500))
        times[index, repeat] = masked - started, time.process_time() - masked
    show("Processor time a live-scan slap, ms", ["mask", "regions"], [1000 * np.median(times, 1).mean(0)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", default="real,generated,singles,speed")
    parser.add_argument("--generated", type=int, default=500, help="how many slaps")
    parser.add_argument("--several", type=Path, help="four.jpg, a strip of four fingertips")
    given = parser.parse_args()
    cv2.setNumThreads(1)
    if "real" in given.parts:
        sets = {"live": list(live_slaps(given.data)), "inked": list(inked_slaps(given.data))}
        if given.several:
            sets["strip"] = [Labelled("strip", ridgeseg.read_images(given.several)[0][0], dict(SEVERAL))]
        measure_real(sets)
    if "generated" in given.parts:
        measure_generated(range(FIRST_SEED, FIRST_SEED + given.generated))
    if "singles" in given.parts:
        measure_singles(given.data)
    if "speed" in given.parts:
        measure_speed(list(live_slaps(given.data)))


if __name__ == "__main__":
    main()
