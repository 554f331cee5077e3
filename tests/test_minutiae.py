import shutil
import struct

import cv2
import numpy as np
import pytest

import ridgeseg
from ridgeseg.minutiae import nist, rates, templates
from ridgeseg.minutiae.masking import find_minutiae, trusted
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
    found, _ = find_minutiae(cv2.resize(one_ending(degrees), None, fx=scale, fy=scale), None, dpi)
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
    assert trusted(minutiae, mask, 500).tolist() == [False, False, True, True]


def test_endings_that_face_out_of_the_print_go_unless_few_others_remain():
    mask = np.zeros((100, 100), np.uint8)
    mask[:, 50:] = 255
    facing_out, along_the_edge = (55, 50, 0, 1, 50), (55, 50, 90, 1, 50)
    for others, expected in ((29, True), (30, False)):
        kept = trusted(np.array([facing_out, *[along_the_edge] * others], templates.MINUTIA), mask, 500)
        assert kept.tolist() == [expected, *[True] * others]


def test_extraction_resumes_and_keeps_the_baseline_apart(generated, tmp_path):
    prints, run = shutil.copytree(generated / "prints/ghosts", tmp_path / "prints"), tmp_path / "run"
    put(prints / "bad.png", b"")
    segment(prints, run, method="blocknet")
    assert "8 ok, 1 failed" in cli("minutiae", run, status=1)
    cli("minutiae", run, "--no-mask", status=1)
    points, images = rows(run, "minutiae.parquet"), rows(run, "minutiae-images.parquet")[:8]
    assert list(points[0]) == ["path", "record", "x", "y", "angle", "kind", "quality"]
    masks = {row["path"]: read(run / "masks" / row["path"]) for row in images}
    assert all(masks[point["path"]][point["y"], point["x"]] for point in points)
    assert len(points) == sum(row["kept"] for row in images) > 80
    baseline = rows(run, "minutiae-no-mask.parquet")
    assert len(baseline) - len(points) == sum(row["rejected"] for row in images) > 0
    assert len((run / "templates/1_1.xyt").read_text().splitlines()) == images[0]["kept"]
    put(prints / "1_1.png", read(prints / "2_1.png"))
    summary = ridgeseg.extract_minutiae(run)
    assert summary.reused == 7 and "has changed" in summary.failures[0][1]
    assert not (run / "templates/1_1.iso").exists()


def test_eer_tells_generated_fingers_apart(generated, tmp_path):
    segment(generated / "prints", tmp_path, method="blocknet", selection={"include": "clean/*"})
    found = ridgeseg.equal_error_rates(tmp_path, "all")
    assert found.table.rows[0][:3] == ["clean", "4", "24"]
    assert max(found.rates["mean"]) < 0.3
    assert "clean" in cli("eer", tmp_path)


def test_pairs_and_rates_on_examples_small_enough_to_count():
    fingers, impressions = np.arange(100).repeat(8), np.tile(np.arange(1, 9), 100)
    assert len(rates.choose_pairs(fingers, impressions, False)) == 2800 + 4950
    assert len(rates.choose_pairs(fingers, impressions, True)) == 800 * 799 // 2
    genuine, weights = np.array([True] * 4 + [False] * 4), np.ones(8)
    assert rates.equal_error_rate(np.array([9, 8, 7, 6, 3, 2, 1, 0]), genuine, weights) == 0
    assert rates.equal_error_rate(np.array([9, 8, 7, 2, 6, 3, 1, 0]), genuine, weights) == 0.25
    assert rates.equal_error_rate(np.zeros(8, int), genuine, weights) == 0.5
