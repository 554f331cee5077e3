import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image
from scipy import stats

import ridgeseg
from ridgeseg.evaluation.comparison import interval
from ridgeseg.methods import METHODS
from support import cli, encoded, put, read, rows, segment

HOSTILE = "<img src=x onerror=document.title=1337>&\"'{{7*7}}"


@pytest.fixture(scope="module")
def runs(generated, tmp_path_factory):
    home = tmp_path_factory.mktemp("report")
    for part in ("prints", "truth"):
        shutil.copytree(generated / part / "dirty", home / part)
        shutil.copy(home / part / "1_1.png", home / part / f"{HOSTILE}.png")
    for name in ("a", "b", f"{HOSTILE}!"):
        put(home / f"prints/{name}.png", b"")
    for method in ("linear", "blocknet"):
        segment(home / "prints", home / method, home / "truth", method)
    return home / "linear", home / "blocknet"


def test_the_page_is_whole_by_itself_and_names_stay_text(runs):
    output = cli("report", *runs)
    page = (runs[0] / "report.html").read_text(encoding="utf-8")
    mean = 100 * np.mean([row["err_pixel"] for row in rows(runs[0]) if row["status"] == "ok"])
    assert f"{mean:.2f} ±" in output and f"{mean:.2f} ±" in page
    assert page.count('src="data:image/jpeg') == 36
    assert page.count("the file is empty") == 2  # once for each run, not for each file
    assert "&lt;img src=x" in page and "<img src=x" not in page and "{{7*7}}" in page
    assert not re.search(r"https?:|<script|<link|url\(", page)
    assert str(runs[0].parent) not in page
    cli("report", runs[0], "--no-images")
    assert "data:image" not in (runs[0] / "report.html").read_text(encoding="utf-8")


def test_the_page_in_a_browser(runs, tmp_path):
    browser = shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("no Chromium on PATH")
    page = ridgeseg.write_report(runs[1:]).page
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        browser,
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={tmp_path}",
        "--window-size=1200,2400",
    ]
    command += [f"--screenshot={tmp_path}/shot.png", "--dump-dom", f"file://{page}"]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert "<title>ridgeseg: blocknet</title>" in dom and dom.count("<img ") == 18
    shot = read(tmp_path / "shot.png")[..., :3].astype(int)
    assert (np.abs(shot - (0, 114, 178)).sum(-1) < 10).sum() > 2000  # the histograms' bars
    assert (np.abs(shot - (230, 97, 1)).sum(-1) < 90).sum() > 2000  # the outlines


def test_intervals_are_students_and_count_a_finger_once():
    values = np.random.default_rng(0).normal(size=8)
    expected = stats.t.ppf(0.975, 7) * stats.sem(values)
    assert interval(values, np.arange(8))[1] == pytest.approx(expected, rel=0.01)
    assert interval(values.repeat(5), np.arange(8).repeat(5))[1] == pytest.approx(expected, rel=0.01)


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
