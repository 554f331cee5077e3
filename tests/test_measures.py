"""Every figure that a run reports, against values worked out by hand."""

import numpy as np
import pytest

from handmade import cells, results, scored
from ridgeseg.evaluation.measures import compare
from ridgeseg.evaluation.statistics import summarise
from ridgeseg.evaluation.thresholds import THRESHOLDS, errors_by_threshold, threshold_table
from support import cli, put, rows


def blocks(*lines):
    """A mask with a 12x12 block for each character; # is print."""
    return np.kron([[255 * (c == "#") for c in line] for line in lines], np.ones((12, 12))).astype(np.uint8)


def summary_of(some_rows):
    return summarise(results(some_rows).select, {})


def test_every_measure_of_a_mask_that_can_be_counted_by_eye():
    truth = blocks("####.", "###..")  # 7 of print, 3 of background
    mask = blocks("#.###", "..#..")  # 4 of those kept and 3 lost, and 1 of background kept
    assert dict(compare(mask, truth)) == pytest.approx(
        {
            "err_block": 4 / 10,
            "err_block_missed": 3 / 7,
            "err_block_false": 1 / 3,
            "blocks_foreground": 7,
            "blocks_background": 3,
            "err_pixel": 4 / 10,
            "dice": 8 / 12,
            "iou": 4 / 8,
            "missed_rate": 3 / 7,
            "false_rate": 1 / 5,
            "truth_fraction": 7 / 10,
        }
    )


@pytest.mark.parametrize(("pixels", "err"), [(72, 0), (73, 1 / 2)])
def test_a_block_is_print_when_over_half_of_it_is(pixels, err):
    mask = blocks("..")
    mask[:, :12] = (255 * (np.arange(144) < pixels)).reshape(12, 12)
    found = compare(mask, blocks(".."))
    assert (found.err_block, found.err_pixel) == (err, pixels / 288)


def test_a_partial_block_at_the_edge_counts_as_one():
    mask = np.zeros((12, 14), np.uint8)
    mask[:, 12:] = 255
    found = compare(mask, np.zeros_like(mask))
    assert (found.err_block, found.err_pixel) == (1 / 2, 2 / 14)


def test_a_class_that_the_truth_lacks_has_no_rate():
    empty, full = compare(blocks(".."), blocks("..")), compare(blocks("#."), blocks("##"))
    assert (empty.iou, empty.dice, empty.err_block_missed, empty.err_block_false) == (1, 1, None, 0)
    assert (full.err_block_missed, full.err_block_false) == (1 / 2, None)


def test_percentiles_and_units_of_the_error_table():
    errors = [*np.arange(19) / 100, 0.40, 0.81]  # 21 values, so the median and p95 are the 11th and 20th
    some_rows = [scored(n, error / 10, err_block=error) for n, error in enumerate(errors)]
    row = cells(summary_of(some_rows[::-1]).tables[0])["db", "unseen"]
    assert [row[name] for name in ("images", "mean", "median", "p95", "worst")] == [
        "21",
        "13.90",  # the sum is 171 + 40 + 81
        "10.00",
        "40.00",
        "81.00",
    ]
    assert (row["pixel mean"], row["pixel worst"]) == ("1.39", "8.10")
    assert row["mean"].value == pytest.approx(292 / 21)


def test_class_rates_are_pooled_over_blocks_and_the_total_is_over_images():
    def image(finger, database, missed, foreground, false, background):
        return scored(finger, 0.0, database=database) | {
            "err_block": (missed + false) / (foreground + background),
            "err_block_missed": missed / foreground if foreground else None,
            "err_block_false": false / background,
            "blocks_foreground": foreground,
            "blocks_background": background,
        }

    some_rows = [image(1, "a", 5, 10, 9, 90), image(2, "a", 3, 70, 15, 30), image(3, "b", 0, 0, 40, 80)]
    table = cells(summary_of(some_rows).tables[0])
    assert {labels[0]: (row["mean"], row["missed"], row["false"]) for labels, row in table.items()} == {
        "a": ("16.00", "10.00", "20.00"),  # 14 and 18 of 100; 8 of 80; 24 of 120
        "b": ("50.00", "-", "50.00"),
        "all": ("27.33", "10.00", "32.00"),  # 64 of 200
    }


def test_seen_corrected_and_failed_prints_stay_out_of_the_unseen_figure():
    summary = summary_of(
        [
            scored(1, 0.10, edited=False),
            scored(2, 0.01, seen_in_training=True, edited=False),
            scored(3, 0.002, edited=True),
            scored(4, None, error="the file is empty", edited=False),
        ]
    )
    means = {
        labels[1]: (row["images"], row["pixel mean"]) for labels, row in cells(summary.tables[0]).items()
    }
    assert means == {"unseen": ("1", "10.00"), "seen": ("1", "1.00"), "corrected": ("1", "0.20")}
    assert (summary.images, summary.failed, summary.with_truth) == (4, 1, 3)


def test_a_folder_called_all_is_not_the_total():
    summary = summary_of([scored(1, 0.1, database="all"), scored(2, 0.3, database="b")])
    assert {label: means["err_pixel"] for label, means in summary.means.items()} == {
        "all/": 0.1,
        "b": 0.3,
        "all": pytest.approx(0.2),
    }


def test_latents_are_fractions_beside_the_baseline_of_keeping_everything():
    def latent(case, iou, missed, false, area):
        rates = {"iou": iou, "missed_rate": missed, "false_rate": false, "truth_fraction": area}
        return scored(case, 0.1, latent=True, quality_class="ugly", **rates)

    summary = summary_of([latent(1, 0.5, 0.1, 0.3, 0.1), latent(2, 0.7, 0.2, 0.4, 0.3), scored(3, 0.0)])
    assert summary.tables[1].rows == [
        ["ugly", "unseen", "2", "0.600", "0.150", "0.350", "0.200", "0.000", "0.800"]
    ]


def test_times_are_in_milliseconds_and_another_tools_are_not_reported():
    times = [(0.010, 0.002, 0.001), (0.020, 0.004, 0.001), (0.060, 0.009, 0.001)]
    some_rows = [
        scored(n, 0.1, time_total=total, time_segment=method, time_postprocess=after)
        for n, (total, method, after) in enumerate(times)
    ]
    # The 95th percentile lies nine tenths of the way from 20 to 60.
    assert summary_of(some_rows).tables[-1].rows == [["db", "3", "30.00", "20.00", "56.00", "60.00", "6.00"]]
    assert [table.name for table in summary_of([scored(1, 0.1, method="external")]).tables] == ["errors"]


CLOCKED_METHOD = '''
"""A method whose module stops the clock. Each step then moves it by its own power of two."""
import time
from ridgeseg import pictures
from ridgeseg.analysis import one_image
from ridgeseg.images import png
from ridgeseg.methods.decision import Decision
from ridgeseg.methods.protocol import Method
from ridgeseg.stages import finishing, prints

now = 1000.0
time.perf_counter = one_image.perf_counter = lambda: now

def taking(seconds, function):
    def timed(*arguments):
        global now
        now += seconds
        return function(*arguments)
    return timed

def decide(image, setup):
    def mask():
        return (image < 128).astype("uint8") * 255
    return Decision(mask, taking(4, mask), 1.0, dict)

prints.read_file = taking(1, prints.read_file)
method = Method("clocked", taking(2, decide))
finishing.compare = taking(8, finishing.compare)
png.encode_mask = taking(16, png.encode_mask)
pictures.overlay = taking(32, pictures.overlay)
'''


def test_each_stages_time_lands_in_its_own_column(sample, tmp_path):
    put(tmp_path / "clocked.py", CLOCKED_METHOD.encode())
    for name in ("a", "b"):
        put(tmp_path / f"prints/{name}.png", sample[0])
        put(tmp_path / f"truth/{name}.png", sample[1])
    options = "--truth truth --out run --method clocked:method --overlays --dpi 500 --workers 1"
    cli("segment", "prints", *options.split(), cwd=tmp_path)
    times = [{k[5:]: v for k, v in row.items() if k.startswith("time_")} for row in rows(tmp_path / "run")]
    expected = {"read": 1, "segment": 2, "postprocess": 4, "evaluate": 1 + 8, "write": 16 + 32, "total": 64}
    assert times == [expected, expected]  # scoring reads the truth


def test_the_curve_over_thresholds_by_eye():
    probability = np.array([[255, 200, 100, 150, 60, 0, 0, 0]], np.uint8)  # 1, .78, .39; .59, .24, 0
    truth = np.array([[255, 255, 255, 0, 0, 0, 0, 0]], np.uint8)
    table = cells(threshold_table([errors_by_threshold(probability, truth)], "unseen"))
    assert [list(table[threshold,].values())[1:] for threshold in ("0.20", "0.50", "0.80")] == [
        ["25.00", "0.00", "25.00"],
        ["25.00", "12.50", "12.50"],
        ["25.00", "25.00", "0.00"],
    ]


@pytest.mark.parametrize("seed", range(3))
def test_the_curve_equals_thresholding_the_picture_each_time(seed):
    random = np.random.default_rng(seed)
    probability = random.integers(0, 256, (40, 50), np.uint8)
    truth = random.integers(0, 2, (40, 50), np.uint8) * 255
    for threshold, lost, kept in zip(THRESHOLDS, *errors_by_threshold(probability, truth), strict=True):
        mask = probability.astype(int) * 100 > round(threshold * 100) * 255
        assert (lost, kept) == (np.mean(~mask & (truth > 0)), np.mean(mask & (truth == 0)))
