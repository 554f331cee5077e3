import json

import numpy as np
import pytest

import ridgeseg
from hardships import DRYNESS
from ridgeseg import models
from ridgeseg.evaluation.measures import compare
from ridgeseg.methods import outline
from ridgeseg.methods.block_features import block_features
from ridgeseg.methods.pixel import pixel_features
from ridgeseg.synthetic.prints import Conditions, random_print
from support import moved


def features_by_the_book(image, dense):
    """Equations 2 to 5, loop by loop."""
    height, width = image.shape
    pixels = image.tolist()
    mean = sum(map(sum, pixels)) / (height * width)

    def dark(i, j):
        return 0 <= i < height and 0 <= j < width and pixels[i][j] < mean

    result = np.zeros((3, -(-height // 12), -(-width // 12)))
    for top in range(0, height, 12):
        for left in range(0, width, 12):
            block = [
                (i, j) for i in range(top, min(top + 12, height)) for j in range(left, min(left + 12, width))
            ]
            clusters = 0
            for i, j in block:
                d = sum(dark(m, n) for m in range(i - 2, i + 3) for n in range(j - 2, j + 3))
                clusters += dark(i, j) and (d > 15 if dense else d < 15)
            block_mean = sum(pixels[i][j] for i, j in block) / len(block)
            variance = sum((pixels[i][j] - block_mean) ** 2 for i, j in block) / len(block)
            result[:, top // 12, left // 12] = clusters, block_mean - mean, variance
    return result


@pytest.mark.parametrize("dense", [False, True])
def test_features_equal_the_equations(sample, dense):
    rng = np.random.default_rng(0)
    images = [rng.integers(256, size=rng.integers(1, 40, 2), dtype=np.uint8) for _ in range(12)]
    images += [
        sample[0][90:151, 30:103],
        np.full((24, 25), 255, np.uint8),
        np.tile(np.uint8([10, 20, 30]), (13, 5)),
    ]
    for image in images:
        np.testing.assert_allclose(
            block_features(image, dense), features_by_the_book(image, dense), rtol=1e-6, atol=1e-4
        )


def test_partial_blocks_count():
    assert block_features(np.zeros((374, 388), np.uint8)).shape == (3, 32, 33)


def test_published_weights_run_at_the_images_own_resolution(sample):
    image = sample[0]
    weights = json.loads(models.shipped("linear")["paper-db2"].read_text())["weights"]
    assert weights == [2.342, -0.793, 0.046, -11.9]
    expected = np.tensordot(weights[:3], block_features(image), 1) + weights[3] > 0
    mask = ridgeseg.segment(image, "linear", "paper-db2", dpi=569, postprocess=False)
    np.testing.assert_array_equal(mask[::12, ::12], expected)


def test_closing_does_not_bridge_to_the_edge():
    cells = np.zeros((7, 7), np.uint8)
    cells[1:6, 1:6] = 1
    np.testing.assert_array_equal(outline.open_then_close(cells), cells)


def test_postprocessing_drops_a_stray_patch_and_fills_a_hole():
    image, truth = random_print(1, (480, 640), Conditions(paper=250))
    image[10:50, 10:50] = image[220:260, 300:340]
    image[200:260, 280:340] = 250
    raw, cleaned = (ridgeseg.segment(image, "linear", postprocess=flag) for flag in (False, True))
    assert (raw[30, 30], raw[230, 310], cleaned[30, 30], cleaned[230, 310]) == (True, False, False, True)
    assert np.mean(cleaned != (truth > 0)) < np.mean(raw != (truth > 0))


def test_pixel_features_match_full_resolution_gaussian_windows(sample):
    from scipy.ndimage import gaussian_filter, sobel

    grey = sample[0].astype(float)
    gx, gy = sobel(grey, 1), sobel(grey, 0)
    xx, yy, xy, mean, square = (gaussian_filter(v, 6) for v in (gx * gx, gy * gy, gx * gy, grey, grey * grey))
    exact = [np.hypot(xx - yy, 2 * xy) / (xx + yy), mean, square - mean**2]
    for ours, theirs in zip(pixel_features(sample[0]), exact, strict=True):
        at_cells = (theirs[1::4, 1::4] + theirs[2::4, 2::4]) / 2
        assert np.abs(ours - at_cells).mean() < 0.01 * np.ptp(theirs)


def test_standardised_features_do_not_depend_on_the_grey_scale(sample):
    image = sample[0] // 4
    dark, pale = (pixel_features(tones, standardised=True) for tones in (image * 4, image * 2 + 100))
    np.testing.assert_allclose(pale, dark, atol=0.01)


def test_a_large_page_hardly_changes_the_pixel_mask(sample):
    alone, on_a_page = (ridgeseg.segment(np.pad(sample[0], n, "edge"), "pixel", dpi=500) for n in (0, 500))
    assert moved(on_a_page, np.pad(alone, 500)) < 0.06


def test_a_pixel_model_that_does_not_say_standardised_reads_plain_grey_levels(tmp_path):
    model = tmp_path / "darker-than-100.json"
    model.write_text(json.dumps({"format_version": 1, "method": "pixel", "weights": [0, -1, 0, 100]}))
    for level, expected in ((90, True), (110, False)):
        mask = ridgeseg.segment(np.full((80, 80), level, np.uint8), "pixel", model, 500, postprocess=False)
        assert (mask == expected).all()


@pytest.mark.parametrize("method", ["linear", "pixel"])
def test_blanks_are_background_and_a_picture_of_ridges_alone_is_not(sample, method):
    blanks = [np.full((200, 200), level) for level in (0, 128, 255)]
    if method == "pixel":  # CluD, as published, takes noise for ridges however faint it is
        blanks.append(np.random.default_rng(0).normal(200, 3, (200, 200)))
    for blank in blanks:
        assert not ridgeseg.segment(blank.astype(np.uint8), method, dpi=500).any()
    assert ridgeseg.segment(sample[0][120:280, 100:220], method, dpi=500).mean() > 0.93


@pytest.mark.parametrize("method", ["linear", "pixel"])
@pytest.mark.parametrize("kind", DRYNESS)
def test_a_dry_print_is_kept(sample, method, kind):
    image, truth = sample
    dry = DRYNESS[kind](image, truth, np.random.default_rng(0))
    assert np.mean(ridgeseg.segment(dry, method, dpi=500) != (truth > 0)) < (
        0.12 if kind == "uneven" else 0.06
    )


def test_measures_on_an_example_small_enough_to_count():
    truth, mask = np.zeros((2, 12, 42), np.uint8)
    truth[:, :18] = 255  # one whole block, and exactly half of the next, which is not over half
    mask[:, 12:24] = mask[:, 36:] = 255  # the second block, and the partial fourth
    assert compare(mask, truth) == pytest.approx(
        {
            "err_block": 3 / 4,
            "err_block_missed": 1,
            "err_block_false": 2 / 3,
            "blocks_foreground": 1,
            "blocks_background": 3,
            "err_pixel": 24 / 42,
            "dice": 12 / 36,
            "iou": 6 / 30,
            "missed_rate": 12 / 18,
            "false_rate": 12 / 18,
            "truth_fraction": 18 / 42,
        }
    )
