import shutil
import struct
from pathlib import Path

import cv2
import numpy as np
import pytest

import ridgeseg
from ridgeseg.minutiae import nist, templates
from ridgeseg.minutiae.within_mask import find_minutiae, trusted
from support import cli, put, read, rows, segment

pytest.importorskip("nbis")


def one_ending(degrees):
    """Ridges with one ending at (100, 100), whose ridge runs off `degrees` anticlockwise from east."""
    y, x = np.mgrid[:200, :200] - 100
    turned = (x + 1j * y) * np.exp(1j * np.radians(degrees))
    return (128 - 100 * np.cos(2 * np.pi * turned.imag / 9 + np.angle(turned))).astype(np.uint8)


@pytest.mark.parametrize("degrees", [30, 120, 250])
@pytest.mark.parametrize("dpi", [500, 1000])
def test_position_and_angle_follow_iso_at_any_resolution(degrees, dpi):
    scale = dpi // 500
    found = find_minutiae(cv2.resize(one_ending(degrees), None, fx=scale, fy=scale), None, dpi).minutiae
    ((x, y, angle, kind, _),) = found.tolist()
    assert (x / scale, y / scale, angle) == pytest.approx((100, 100, degrees), abs=9)
    assert templates.KINDS[kind] == "ending"


def test_templates_byte_by_byte():
    minutiae = np.array([(300, 20, 90.0, 2, 77), (1, 399, 270.0, 1, 3)], templates.MINUTIA)
    assert templates.xyt(minutiae, 400) == b"300 380 270 77\n1 1 90 3\n"
    header = b"FMR\0 20\0" + struct.pack(">I5H", 42, 0, 320, 400, 197, 197) + bytes([1, 0])
    view = bytes([2, 0, 40, 2]) + bytes.fromhex("812c 0014 40 4d  4001 018f c0 03") + bytes(2)
    assert templates.iso(minutiae, (400, 320), 500, 2) == header + view


def test_our_minutiae_match_as_nbiss_own_do(generated):
    files = [generated / f"prints/clean/{name}.png" for name in ("1_1", "1_2", "2_1")]
    theirs = [nist._extractor().extract_minutiae(file.read_bytes()) for file in files]
    ours = [nist.for_matching(nist.mindtct(read(file))) for file in files]
    assert [nist.bozorth3(ours[0], other) for other in ours] == [theirs[0].compare(other) for other in theirs]


def test_nothing_outside_the_mask_is_trusted():
    mask = np.zeros((100, 100), np.uint8)
    mask[:, 50:] = 255
    minutiae = np.array([(x, 50, 90, 1, 50) for x in (0, 49, 50, 99)], templates.MINUTIA)
    assert trusted(minutiae, one_ending(0)[:100, :100], mask).tolist() == [False, False, True, True]


def test_endings_that_face_out_of_the_print_go_unless_few_others_remain():
    mask = np.zeros((100, 100), np.uint8)
    mask[:, 50:] = 255
    facing_out, along_the_edge = (55, 50, 0, 1, 50), (55, 50, 90, 1, 50)
    for others, expected in ((29, True), (30, False)):
        minutiae = np.array([facing_out, *[along_the_edge] * others], templates.MINUTIA)
        kept = trusted(minutiae, one_ending(0)[:100, :100], mask)
        assert kept.tolist() == [expected, *[True] * others]


def test_extraction_resumes_and_keeps_the_baseline_apart(generated, tmp_path):
    prints, run = shutil.copytree(generated / "prints/ghosts", tmp_path / "prints"), tmp_path / "run"
    put(prints / "bad.png", b"")
    segment(prints, run, method="blocknet")
    assert "8 ok, 1 failed" in cli("minutiae", run, status=1)
    cli("minutiae", run, "--no-mask", status=1)
    points, images = rows(run, "minutiae.parquet"), rows(run, "minutiae-images.parquet")[:8]
    assert list(points[0]) == ["path", "record", "x", "y", "angle", "kind", "quality", "region"]
    masks = {row["path"]: read(run / "masks" / row["path"]) for row in images}
    assert all(masks[point["path"]][point["y"], point["x"]] for point in points)
    assert len(points) == sum(row["kept"] for row in images) > 80
    baseline = rows(run, "minutiae-no-mask.parquet")
    assert len(baseline) > len(points) and sum(row["rejected"] for row in images) > 0
    assert len((run / "templates/1_1.xyt").read_text().splitlines()) == images[0]["kept"]
    put(prints / "1_1.png", read(prints / "2_1.png"))
    summary = ridgeseg.extract_minutiae(run)
    assert summary.reused == 7 and "has changed" in summary.failures[0][1]
    assert not (run / "templates/1_1.iso").exists()


def test_a_hole_or_a_scar_that_the_mask_filled_adds_no_minutiae(sample):
    grey, mask = sample
    before = find_minutiae(grey, mask, 500).minutiae
    y, x = np.argwhere(mask).mean(0).astype(int).tolist()
    for harmed in (
        cv2.circle(grey.copy(), (x, y), 40, 255, -1),
        cv2.line(grey.copy(), (x - 55, y - 30), (x + 55, y + 30), 255, 13),
    ):
        near = cv2.dilate((harmed != grey).view(np.uint8), np.ones((11, 11), np.uint8))
        new = [
            [
                p
                for p in found
                if near[p["y"], p["x"]] and np.hypot(before["x"] - p["x"], before["y"] - p["y"]).min() > 8
            ]
            for found in (find_minutiae(harmed, own, 500).minutiae for own in (None, mask))
        ]
        assert len(new[0]) > 2 and not new[1]


def test_a_pale_print_gives_the_minutiae_of_a_dark_one(sample):
    grey, mask = sample
    pale = 255 - (255 - grey) // 12
    dark, found, baseline = (
        len(find_minutiae(*given, 500).minutiae) for given in (sample, (pale, mask), (pale, None))
    )
    assert baseline < dark / 2 and found == pytest.approx(dark, rel=0.2)


def test_a_crop_turns_minutiae_with_it():
    minutiae = np.array([(10, 0, 180.0, 1, 50)], templates.MINUTIA)
    tip_to_the_left = np.array([[0.0, 1, 0], [-1, 0, 30]])
    assert templates.in_crop(minutiae, tip_to_the_left).tolist() == [(30, 10, 90.0, 1, 50)]


def test_the_summary_says_when_a_template_is_full(tmp_path):
    noise = np.random.default_rng(0).normal(size=(560, 560))
    ridges = cv2.GaussianBlur(noise, (0, 0), 2) - cv2.GaussianBlur(noise, (0, 0), 3)
    put(tmp_path / "prints/a.png", (128 + 110 * np.tanh(ridges / ridges.std() * 2)).astype(np.uint8))
    segment(tmp_path / "prints", tmp_path / "run", selection={"dpi": 500})
    assert "reached the limit of 150" in cli("minutiae", tmp_path / "run", "--no-mask")


def test_minutiae_that_the_first_release_wrote_are_taken_over(tmp_path):
    """released_minutiae/ holds what `minutiae` added to that release's run. Never regenerate it."""
    tests = Path(__file__).parent
    run = shutil.copytree(tests / "released/0.1.0", tmp_path / "home") / "run"
    shutil.copytree(tests / "released_minutiae/0.1.0", run, dirs_exist_ok=True)
    before = rows(run, "minutiae-images.parquet")
    assert not ridgeseg.extract_minutiae(run).problems()
    for old, new in zip(before, rows(run, "minutiae-images.parquet"), strict=True):
        assert set(old) <= set(new) and (old["xyt_path"], old["iso_path"]) == (
            new["xyt_path"],
            new["iso_path"],
        )
        assert len((run / new["xyt_path"]).read_text().splitlines()) == new["kept"] > 0
