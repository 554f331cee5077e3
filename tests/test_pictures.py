"""The pictures that `explain` and `segment` draw."""

import numpy as np
import pytest
from PIL import Image

from ridgeseg.methods import METHODS
from support import cli, encoded, put, read, rows, segment


@pytest.mark.parametrize("method", METHODS)
def test_explain_draws_every_method(sample, tmp_path, method):
    image = put(tmp_path / "print.png", sample[0])
    cli("explain", image, "--method", method, "--out", tmp_path / "stages.png")
    picture = read(tmp_path / "stages.png")
    assert picture.shape[0] > 700 and (picture == (230, 97, 1)).all(-1).sum() > 1000
    assert "choose another --out" in cli("explain", image, "--out", image, status=2)


def test_cleaned_images_crops_and_overlays(sample, tmp_path):
    dirt = np.random.default_rng(0).integers(0, 30, (600, 520), np.uint8)
    image = np.pad(sample[0], 100, "edge") // 5 * 4 + dirt
    put(tmp_path / "in/a.png", encoded(image, dpi=(600, 600)))
    segment(tmp_path / "in", tmp_path / "run", method="blocknet", cleaned=True, crops=True, overlays=True)
    (row,) = rows(tmp_path / "run")
    paths = [tmp_path / "run" / row[f"{kind}_path"] for kind in ("mask", "cleaned", "crop", "overlay")]
    assert all(Image.open(path).info["dpi"] == pytest.approx((600, 600), abs=0.1) for path in paths)
    mask, cleaned, crop, overlay = map(read, paths)
    np.testing.assert_array_equal(cleaned[mask], image[mask])
    assert np.ptp(cleaned[:30]) == 0
    window = np.s_[
        row["crop_y"] : row["crop_y"] + crop.shape[0], row["crop_x"] : row["crop_x"] + crop.shape[1]
    ]
    np.testing.assert_array_equal(crop, image[window])
    assert mask[window].sum() == mask.sum() and crop.size < image.size / 2
    assert overlay.shape == (600, 520, 3)
