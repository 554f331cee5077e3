"""`regions`, `minutiae` and `quality`, on a run that has every kind of print."""

import shutil
import struct

import cv2
import numpy as np
import pytest

import ridgeseg
from finger_run import ONE_WORKER, build, slap
from ridgeseg.columns import schema_of
from ridgeseg.minutiae import matching, quality
from ridgeseg.minutiae.extraction import Template
from ridgeseg.regions import Capture, find_regions
from ridgeseg.runs.results import Result
from ridgeseg.stages.fingers import output_stem
from support import cli, correct, put, read, rows, segment, snapshot
from test_regions import card

pytest.importorskip("nbis")

SLAP = "card.an2", 1


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    run = build(tmp_path_factory.mktemp("fingers"))
    assert "6 ok, 1 failed" in cli("regions", run, "--workers", 1, status=1)
    ridgeseg.extract_minutiae(run, execution=ONE_WORKER)
    ridgeseg.measure_quality(run, ONE_WORKER)
    return run


@pytest.fixture
def copy(run, tmp_path):
    return shutil.copytree(run.parent, tmp_path / "home") / "run"


def of(run, table, path, record=None):
    return [row for row in rows(run, f"{table}.parquet") if (row["path"], row["record"]) == (path, record)]


def inside(polygon, x, y):
    return cv2.pointPolygonTest(np.array(polygon, np.float32), (float(x), float(y)), True)


def test_each_finger_has_a_row_and_an_upright_crop(run):
    fingers = of(run, "regions", *SLAP)
    assert [(row["region"], row["finger_position"]) for row in fingers] == [(1, 2), (2, 3), (3, 4), (4, 5)]
    for row, tip in zip(fingers, slap().tips, strict=True):
        assert inside(row["box"], *tip.outline.mean(0)) > 0 and abs(row["angle"] - tip.angle) < 15
        assert read(run / row["crop_path"]).shape == (row["crop_height"], row["crop_width"])
    assert [row["crop_path"] for row in of(run, "regions", "single.png")] == ["regions/single.png"]
    assert not of(run, "regions", "blank.png") and not of(run, "regions", "bad.png")


def test_each_template_holds_its_own_finger_upright(run):
    points, images = of(run, "minutiae", *SLAP), of(run, "minutiae-images", *SLAP)
    for finger, row in zip(of(run, "regions", *SLAP), images, strict=True):
        own = np.array([(p["x"], p["y"], p["angle"]) for p in points if p["region"] == finger["region"]])
        assert len(own) == row["kept"] > 5
        assert all(inside(finger["polygon"], x, y) > -3 for x, y, _ in own)
        iso = (run / row["iso_path"]).read_bytes()
        assert struct.unpack_from(">HH", iso, 14) == (finger["crop_width"], finger["crop_height"])
        assert tuple(iso[24:26]) == (finger["finger_position"], 2)
        x, y, theta, _ = np.loadtxt(run / row["xyt_path"]).T
        in_image = np.array(finger["crop_to_image"]) @ [x, finger["crop_height"] - y, np.ones(len(x))]
        assert np.abs(in_image.T - own[:, :2]).max() < 1
        assert np.abs((theta + finger["angle"] - own[:, 2]) % 360 - 180).max() < 1


def test_a_single_print_keeps_its_name_and_the_images_frame(run):
    (row,) = of(run, "minutiae-images", "single.png")
    assert (row["xyt_path"], row["iso_path"]) == ("templates/single.xyt", "templates/single.iso")
    assert np.loadtxt(run / row["xyt_path"])[:, 0].tolist() == [p["x"] for p in row["minutiae"]]
    assert tuple((run / "templates/card.an2/2.iso").read_bytes()[24:26]) == (7, 3)
    assert (run / "templates/blank.xyt").read_bytes() == b""


def test_an_estimated_resolution_is_not_passed_off_as_measured(run):
    (row,) = of(run, "minutiae-images", "large.png")
    assert row["dpi_source"] == "estimated" and b"pHYs" not in (run / "regions/large.png").read_bytes()
    width, _, per_cm = struct.unpack_from(">HHH", (run / row["iso_path"]).read_bytes(), 14)
    assert (width, per_cm) == (round(row["width"] * 500 / row["dpi"]), 197)


def test_every_finger_gets_a_quality_or_a_reason(run):
    assert [row["scored_on"] for row in of(run, "quality", *SLAP)] == ["crop"] * 4
    assert all(0 < row["nfiq2"] <= 100 for row in of(run, "quality", *SLAP))
    (single,), (blank,) = of(run, "quality", "single.png"), of(run, "quality", "blank.png")
    assert single["nfiq2"] == quality.nist.nfiq2(read(run.parent / "prints/single.png"))
    assert blank["nfiq2"] is None and "empty" in blank["reason"]


def test_a_smeared_print_is_flagged_and_gets_a_reason(sample):
    row = quality._scored(quality.Quality(), cv2.GaussianBlur(sample[0], (0, 0), 6))
    assert row.flags == "low-quality" and (row.nfiq2 is not None or "smeared" in row.reason)
    assert "too small" in quality._scored(quality.Quality(), sample[0][:40, :40]).reason


def test_quality_equals_nists_own(data, tmp_path):
    segment(data / "other-sensors/sfinge", tmp_path, method="blocknet")
    cli("quality", tmp_path, "--workers", 1)
    assert [row["nfiq2"] for row in rows(tmp_path, "quality.parquet")] == [54, 45, 53, 52, 57]


def test_everything_follows_a_corrected_mask_and_nothing_else_is_redone(copy):
    mask = correct(copy / "masks/single.png")
    summary = ridgeseg.extract_minutiae(copy, execution=ONE_WORKER)
    assert (summary.reused, summary.failed) == (3, 1)
    assert min(y for _, y in of(copy, "regions", "single.png")[0]["polygon"]) >= len(mask) // 2 - 1
    assert all(mask[point["y"], point["x"]] for point in of(copy, "minutiae", "single.png"))
    ridgeseg.measure_quality(copy, ONE_WORKER)
    assert of(copy, "quality", "single.png")[0]["scored_on"] == "crop"


def test_a_finger_that_is_rubbed_out_loses_its_files(copy):
    file, last = copy / "masks/card.an2/1.png", of(copy, "regions", *SLAP)[-1]
    mask = read(file).astype(np.uint8) * 255
    corners = [np.array(last["box"], np.int32)]
    put(file, cv2.polylines(cv2.fillPoly(mask, corners, 0), corners, True, 0, 9))
    ridgeseg.extract_minutiae(copy, execution=ONE_WORKER)
    assert [row["finger_position"] for row in of(copy, "minutiae-images", *SLAP)] == [2, 3, 4]
    assert not list(copy.rglob("*.region4.*"))


def test_pruning_leaves_no_trace_of_a_print(copy):
    ridgeseg.match_fingers(copy, execution=ONE_WORKER)
    (copy.parent / "prints/card.an2").unlink()
    segment(copy.parent / "prints", copy, method="blocknet", prune=True)
    assert not [name for name in snapshot(copy) if "card" in str(name)]
    for table in copy.rglob("*.parquet"):
        assert "card.an2" not in str(rows(table.parent, table.name)), table


def test_the_fingers_of_one_file_are_not_mates_for_eer(tmp_path):
    for impression in (1, 2):
        put(tmp_path / f"prints/al_{impression}.png", np.roll(slap().grey, 5 * impression, axis=1))
    segment(tmp_path / "prints", tmp_path / "run", method="blocknet")
    found = ridgeseg.equal_error_rates(tmp_path / "run", "all", ONE_WORKER)
    assert found.table.rows[0][1:3] == ["4", "24"] and not found.problems()
    without, masked = found.rates["mean"]
    assert masked == 0 and without > 0.3  # a whole slap's template cannot tell its fingers apart


def test_a_cards_layout_tells_rolled_from_plain():
    regions = find_regions(*card(), Capture(500))
    assert [region.impression_type for region in regions] == [3] * 9 + [2] * 10  # one box is empty


def test_no_name_of_a_print_can_take_that_of_a_finger():
    named = [("a", None), ("a", 2), ("a.region2", None), ("a.region2", 2), ("a.region2.region1", None)]
    assert len({output_stem(f"masks/{stem}.png", region) for stem, region in named}) == len(named)


def test_every_column_is_documented(run, request):
    pages = (request.config.rootpath / "docs" / page for page in ("regions.md", "minutiae.md"))
    manual = "".join(page.read_text(encoding="utf-8") for page in pages)
    names = {*rows(run, "regions.parquet")[0], *rows(run, "minutiae.parquet")[0], *matching.SCHEMA.names}
    names |= {*schema_of(Template).names, *schema_of(quality.Quality).names} - set(schema_of(Result).names)
    assert not [name for name in names if f"`{name}`" not in manual]
