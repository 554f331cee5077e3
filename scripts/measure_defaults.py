"""How right the masks are with no settings: unknown resolutions, false tags, and latents under any name.

python scripts/measure_defaults.py DATA [--quick]
"""

import argparse
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from fvc_data import HELD_OUT, show
from ridgeseg.analysis.claims import Claims, Resolution, claimed_resolution
from ridgeseg.analysis.one_image import Outcome, segment_pixels
from ridgeseg.analysis.segmenter import Segmenter
from ridgeseg.arrays import Grey, Mask, as_grey
from ridgeseg.catalog.naming import DATABASE_DPI, identify
from ridgeseg.images.formats import open_records
from ridgeseg.images.record import Pixels
from ridgeseg.images.resolution import resize_mask
from ridgeseg.synthetic.clutter import KINDS, Sheets

HELD_OUT_PERSONS = ("022", "076")
UNTAGGED_DPI = (180, 250, 330, 500, 700, 1000, 1650, 2300)
FALSE_TAGS = ((1000, 300), (500, 1200), (500, 300), (1000, 500))  # the true resolution, and the tag
QUICK_STEP = 7  # shares no factor with the eight impressions of a finger
GIVEN = Claims(Resolution(500, "option"))


class Sample(NamedTuple):
    grey: Grey
    reference: Mask
    dpi: float = 500


def read(file: Path) -> Grey:
    return open_records(file.read_bytes())[0].read().grey


def held_out_fvc(data: Path) -> Iterator[Sample]:
    for file in sorted((data / "fvc").glob("*/*/*.tif")):
        name = file.relative_to(data / "fvc")
        identity = identify("", name.as_posix())
        if identity.database and identity.finger in HELD_OUT:
            reference = read(data / "fvc-reference" / name.with_suffix(".png"))
            yield Sample(read(file), reference, DATABASE_DPI[identity.database])


def run(grey: Grey, claims: Claims | None = None, model: str | None = None) -> Outcome:
    return segment_pixels(Pixels(grey), claims or Claims(), Segmenter.checked("blocknet", model))


def scaled(grey: Grey, factor: float) -> Grey:
    interpolation = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    return cv2.resize(grey, None, fx=factor, fy=factor, interpolation=interpolation)


def iou(mask: Mask, truth: Mask) -> float:
    found, wanted = resize_mask(mask, truth.shape) > 0, truth > 0
    return float(np.count_nonzero(found & wanted) / max(1, np.count_nonzero(found | wanted)))


def wrong_resolutions(prints: list[Sample]) -> None:
    rows = []
    for dpi, tag in (*((dpi, None) for dpi in UNTAGGED_DPI), *FALSE_TAGS):
        claims = Claims(claimed_resolution(None, tag, None))
        errors, ratios, estimated = [], [], 0
        for grey, reference, own_dpi in prints:
            outcome = run(scaled(grey, dpi / own_dpi), claims)
            errors.append(100 * np.mean((resize_mask(outcome.mask, grey.shape) > 0) != (reference > 0)))
            ratios.append(outcome.resolution.dpi / dpi)
            estimated += outcome.resolution.source == "estimated"
        low, high = np.percentile(ratios, [5, 95])
        rows.append([dpi, tag or "none", np.mean(errors), max(errors), estimated, f"{low:.2f} to {high:.2f}"])
    show(
        f"Disagreement with SUFS (model-labelled) on {len(prints)} held-out FVC prints, resampled",
        ["true dpi", "tag", "mean, %", "worst, %", "estimated", "dpi used / true, 5th to 95th percentile"],
        rows,
    )


def blanks() -> list[Grey]:
    """Flat and noisy frames, and a page of each kind of clutter."""
    rng, size = np.random.default_rng(0), (600, 640)
    frames = [np.full(size, level, np.uint8) for level in (0, 128, 255)]
    frames += [as_grey(rng.normal(170, spread, size)) for spread in (2, 10, 40)]
    for kind in KINDS:
        ink = Sheets(rng, (kind,), 1).ink(rng, size, kind)
        frames.append(as_grey(230 * (1 - 0.7 * ink) + rng.normal(0, 3, size)))
    return frames


def card_of(prints: list[Grey]) -> Grey:
    """Ten rolled prints in two rows on a white page."""
    page = np.full((4000, 4200), 255, np.uint8)
    for index, grey in enumerate(prints[:10]):
        top, left = 1200 + 800 * (index // 5), 50 + 820 * (index % 5)
        page[top : top + grey.shape[0], left : left + grey.shape[1]] = grey
    return page


def middle(grey: Grey, side: int) -> Grey:
    top, left = ((length - side) // 2 for length in grey.shape)
    return grey[top : top + side, left : left + side].copy()


def undisturbed(groups: dict[str, list[Grey]]) -> None:
    rows = []
    for name, images in groups.items():
        at_500 = as_ordinary = same = empty = 0
        for grey in images:
            outcome = run(grey)
            at_500 += outcome.resolution == Resolution()
            as_ordinary += not outcome.latent
            same += np.array_equal(outcome.mask, run(grey, GIVEN, "general").mask)
            empty += not outcome.mask.any()
        rows.append([name, len(images), at_500, as_ordinary, same, empty])
    header = ["images", "count", "left at 500 dpi", "not latent", "same mask as with settings", "empty"]
    show("Untagged 500 dpi images", header, rows)


def kinds(data: Path, slaps: dict[str, list[Grey]]) -> None:
    files = sorted((data / "sd27" / "exact").iterdir())
    latents = [Sample(read(f), read(data / "sd27-masks" / "exact" / f"{f.stem}.png")) for f in files]
    named = Claims(Resolution(500, "database"), "SD27", latent=True)
    ways: dict[str, Callable[[Grey], Outcome]] = {
        "`--dpi 500 --model general`": lambda grey: run(grey, GIVEN, "general"),
        "`--dpi 500 --model latent`": lambda grey: run(grey, GIVEN, "latent"),
        "named like SD27": lambda grey: run(grey, named),
        "neutral name": run,
        "neutral name, 1000 dpi, untagged": lambda grey: run(scaled(grey, 2)),
        "named like SD27, 1000 dpi, untagged": lambda grey: run(scaled(grey, 2), named),
    }
    rows = [
        [name, f"{np.mean([iou(way(s.grey).mask, s.reference) for s in latents]):.3f}"]
        for name, way in ways.items()
    ]
    show(f"{len(latents)} SD27 latents", ["given as", "mean IoU"], rows)
    overlaps = {
        name: [iou(run(grey, named).mask, run(grey).mask) for grey in images]
        for name, images in slaps.items()
    }
    show(
        "Named as latents: IoU with their plain masks",
        ["images", "count", "mean", "worst"],
        [[name, len(found), np.mean(found), min(found)] for name, found in overlaps.items()],
    )


def costs(prints: list[Grey], rounds: int) -> None:
    """Each image's least processor time over several rounds, each a pass with settings and one without."""
    rows = []
    for method in ("blocknet", "linear"):
        ways = (GIVEN, Segmenter.checked(method, "general")), (Claims(), Segmenter.checked(method))
        seconds = np.empty((rounds, len(ways), len(prints)))
        for round_, way, index in np.ndindex(seconds.shape):
            started = time.thread_time()
            segment_pixels(Pixels(prints[index]), *ways[way])
            seconds[round_, way, index] = time.thread_time() - started
        given, automatic = seconds.min(0).mean(1) * 1000
        rows.append([method, f"{given:.3f}", f"{automatic:.3f}", f"{100 * (automatic / given - 1):.1f}"])
    header = ["method", "`--dpi 500 --model general`, ms", "no settings, ms", "more, %"]
    show(f"Cost of an ordinary print, over {len(prints)}", header, rows)


def photographs(data: Path) -> None:
    rows = []
    for file in sorted((data / "photos").glob("*.jpg")):
        for grey in (original := read(file), scaled(original, (12e6 / original.size) ** 0.5)):
            started = time.thread_time()
            outcome = run(grey)
            took = time.thread_time() - started
            rows.append([file.name, grey.size / 1e6, outcome.resolution.dpi, np.mean(outcome.mask > 0), took])
    show("Photographs, and enlarged", ["file", "megapixels", "dpi", "foreground", "seconds"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--quick", action="store_true", help=f"take every {QUICK_STEP}th print")
    given = parser.parse_args()
    data, step = given.data, QUICK_STEP if given.quick else 1
    cv2.setNumThreads(1)

    fvc = list(held_out_fvc(data))[::step]
    ordinary = [sample.grey for sample in fvc]
    people = [f for f in sorted(data.glob("neurotechnology/*/*.tif")) if f.name.startswith(HELD_OUT_PERSONS)]
    transactions = data / "formats" / "ansi-nist"
    inked, joints = (
        [record.read().grey for record in open_records((transactions / name).read_bytes())]
        for name in ("type-4-tpcard.an2", "type-13-tip-eji-wsq.an2")
    )
    slaps = {
        "live-scan slaps": [read(file) for file in sorted((data / "slaps").iterdir())],
        "inked slaps": [inked[10], inked[13]],
        "whole fingers": joints[1:],
        "rolled prints on a card": inked[:10],
    }
    wrong_resolutions(fvc)
    undisturbed(
        {
            "held-out FVC": ordinary,
            "held-out Neurotechnology": [read(file) for file in people[::step]],
            "rolled ink": [read(file) for file in sorted((data / "ink").glob("*.png"))[::step]],
            "small sensors: FVC's middle 128x128": [middle(grey, 128) for grey in ordinary],
            **slaps,
            "whole card": [card_of(inked)],
            "blanks and clutter": blanks(),
        }
    )
    kinds(data, slaps)
    costs(ordinary, rounds=20)
    photographs(data)


if __name__ == "__main__":
    main()
