"""What `export` writes is opened by our own readers, and by independent ones."""

import shutil

import numpy as np
import pytest

import ridgeseg
from finger_run import ONE_WORKER, SECRET, build, slap
from ridgeseg.catalog.plan import Facts
from ridgeseg.export import ansi_nist, finger_images
from ridgeseg.images.formats import open_records
from ridgeseg.images.masks import MaskTarget, read_mask
from ridgeseg.stages.regions import Finger
from support import cli, correct, moved, put, read, rows, snapshot


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return build(tmp_path_factory.mktemp("export"))


def export(run, format, out):
    return ridgeseg.export_fingers(run, format, out, ONE_WORKER)


@pytest.mark.parametrize(("format", "suffix"), [("png", ".png"), ("wsq", ".wsq"), ("ISO 19794-4", ".fir")])
def test_each_finger_is_read_back(run, tmp_path, format, suffix):
    if format == "wsq":
        pytest.importorskip("_wsq")
    assert export(run, format, tmp_path).failed == 1
    fingers = rows(run, "regions.parquet")
    assert len(list(tmp_path.rglob(f"*{suffix}"))) == len(fingers) >= 8
    for finger in fingers:
        file = tmp_path / finger["crop_path"].removeprefix("regions/").replace("/", ".record")
        crop = read(run / finger["crop_path"])
        (record,) = open_records(data := file.with_suffix(suffix).read_bytes())
        if finger["path"] == "large.png":  # its resolution is an estimate
            assert record.dpi == (500 if suffix == ".fir" else None)
            assert (b"nominal 500" in data) == (record.size != crop.shape) == (format != "png")
            continue
        assert record.dpi == 500
        assert np.abs(record.read().grey - crop.astype(int)).mean() <= (10 if format == "wsq" else 0)
        if suffix == ".fir" and finger["record"]:
            assert record.finger_position == (finger["finger_position"] or 0)
            assert record.impression_type == finger["impression_type"]


def test_a_tiny_crop_survives_wsq(sample):
    pytest.importorskip("_wsq")
    crop = sample[0][150:190, 150:190]
    (record,) = open_records(finger_images.as_wsq(crop, Finger(facts=Facts(dpi=1000))))
    assert record.dpi == 1000 and np.abs(record.read().grey[:40, :40] - crop.astype(int)).mean() < 10


def test_transactions_carry_boxes_and_regions_and_nothing_personal(run, tmp_path):
    nistitl = pytest.importorskip("nistitl")
    cli("export", run, "--format", "ansi-nist", "--out", tmp_path, "--workers", 1, status=1)
    assert not [name for name, data in snapshot(tmp_path).items() if SECRET in data]
    messages = {}
    for file in tmp_path.rglob("*.an2"):
        messages[file.stem] = nistitl.Message()
        messages[file.stem].parse(file.read_bytes())
    (record,) = (record for record in messages["card.an2.record1"] if record.type == 14)
    assert slap().grey.tobytes() == record.DATA and int(record.FGP) == 13
    for box, tip in zip(np.array(record.SEG, int), slap().tips, strict=True):
        (left, top), (right, bottom) = tip.outline.min(0), tip.outline.max(0)
        assert box[0] == tip.position and np.abs(box[1:] - (left, right, top, bottom)).max() < 30
    assert [record.type for record in messages["card.an2.record3"]] == [1, 2, 9, 13]
    latent, mask = (tmp_path / "card.an2.record3.an2").read_bytes(), read(run / "masks/card.an2/3.png")
    assert moved(read_mask(latent, "3.an2", False, MaskTarget(mask.shape, 500)), mask) < 0.02
    (rolled,) = open_records((tmp_path / "card.an2.record2.an2").read_bytes())
    assert (rolled.finger_position, rolled.impression_type, rolled.dpi) == (7, 3, 500)
    assert b"nominal 500" in (tmp_path / "large.an2").read_bytes()


def test_a_records_length_counts_its_own_digits():
    for size in (*range(70, 100), *range(970, 1000)):
        record = ansi_nist._encoded(14, {999: bytes(size)})
        assert int(record.split(b"\x1d")[0].removeprefix(b"14.001:")) == len(record)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # pycocotools' own, on numpy 2
def test_coco_outlines_give_back_the_masks(run, tmp_path):
    coco = pytest.importorskip("pycocotools.coco")
    export(run, "coco", tmp_path)
    found = coco.COCO(tmp_path / "annotations.json")
    images = {(image["file_name"], image["record"]): number for number, image in found.imgs.items()}
    assert len(images) == 6 and not found.imgToAnns[images["blank.png", None]]
    assert [one["finger_position"] for one in found.imgToAnns[images["card.an2", 1]]] == [2, 3, 4, 5]
    (outline,) = found.imgToAnns[images["single.png", None]]
    assert moved(found.annToMask(outline), read(run / "masks/single.png")) < 0.02
    export(run, "coco", tmp_path)
    put(tmp_path / "annotations.json", b"{}")
    with pytest.raises(ridgeseg.RidgesegError, match="move it"):
        export(run, "coco", tmp_path)
    assert (tmp_path / "annotations.json").read_bytes() == b"{}"


def test_repeating_follows_corrections_and_replaces_only_its_own_files(run, tmp_path):
    run, out = shutil.copytree(run.parent, tmp_path / "home") / "run", tmp_path / "out"
    theirs = put(
        out / "large.png", (run / "masks/large.png").read_bytes()
    ).read_bytes()  # ours, but no export
    assert "large.png is in the way" in str(export(run, "png", out))
    height = len(read(out / "single.png"))
    correct(run / "masks/single.png")
    assert export(run, "png", out).reused == 2
    assert len(read(out / "single.png")) < height and (out / "large.png").read_bytes() == theirs


@pytest.mark.parametrize(
    ("format", "out", "message"),
    [
        ("bmp", "../out", "choose from png"),
        ("png", "", "folder of its own"),
        ("png", "masks/x", "of its own"),
    ],
)
def test_wrong_calls_write_nothing(run, format, out, message):
    before = snapshot(run.parent)
    with pytest.raises(ridgeseg.RidgesegError, match=message):
        export(run, format, run / out)
    assert snapshot(run.parent) == before
