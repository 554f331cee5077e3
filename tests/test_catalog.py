import json
import os
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

import ridgeseg
from ridgeseg.catalog.naming import folded, identify
from ridgeseg.catalog.output_names import name_outputs
from ridgeseg.catalog.plan import Planned
from support import InProcess, by_path, cli, encoded, print_record, put, read, rows, segment, transaction

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's file names and links")


@pytest.mark.parametrize(
    ("root", "name", "expected"),
    [
        ("/d", "FVC2002/DB2_B/101_3.tif", ("FVC2002/DB2", "B", 101, 3)),
        ("/d/fvc 2004/Dbs/Db3_a", "7_1.TIF", ("FVC2004/DB3", "A", 7, 1)),
        ("C:\\FVC2000_db1_a", "100_8.tif", ("FVC2000/DB1", "A", 100, 8)),
        ("/d/FVC2000/FVC2006", "DB1_A/1_1.bmp", (None, "A", 1, 1)),
        ("/d", "DB1_B/101_1.tif", (None, "B", 101, 1)),
        ("/d/FVC2002/mongodb1", "scan.png", (None, None, None, None)),
    ],
)
def test_fvc_names(root, name, expected):
    found = identify(root, name)
    assert (found.database, found.set, found.finger, found.impression) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("DATA/GOOD/G001L2U.EFT", ("good", 1, "latent", 2)),
        ("x/u288t0u.bmp", ("ugly", 288, "mate", 10)),
        ("NIST_SD27/bad/101.bmp", ("bad", 101, "latent", None)),
        ("sd27/mates/001.bmp", (None, 1, "mate", None)),
        ("other/001.bmp", (None, None, None, None)),
    ],
)
def test_sd27_names(name, expected):
    found = identify("/d", name)
    assert (found.quality_class, found.case, found.role, found.finger_position) == expected


def test_no_two_images_ever_share_a_mask_on_any_disk():
    rng = np.random.default_rng(0)
    stems = ["a", "A", "a.tif", "a.png", "a.tif.png", "caf\u00e9", "cafe\u0301", "c"]
    for _ in range(300):
        files = {
            f"{rng.choice(stems)}.{rng.choice(['tif', 'TIF', 'png'])}" for _ in range(rng.integers(2, 9))
        }
        folders = {"d/", "D/", "c.png/"}
        names = name_outputs(files | folders)
        masks = {
            folded(
                Planned(f, output_name=names[f].name, keeps_suffix=names[f].keeps_suffix).output_stem(None, 1)
            )
            + ".png"
            for f in files
        }
        assert len(masks | {folded(names[folder].name[:-1]) for folder in folders}) == len(files | folders)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("012_3_1.tif", ("012", 3, 1)), ("Alice_2.png", ("Alice", None, 2)), ("101_7.tif", (None, 101, 7))],
)
def test_names_of_people_and_fingers(name, expected):
    found = identify("/d", name)
    assert (found.subject, found.finger, found.impression) == expected


@linux_only
def test_a_very_deep_folder_and_an_overlong_name_stop_nothing(sample, tmp_path):
    deep = tmp_path / "in"
    for _ in range(1100):
        deep.mkdir()
        deep /= "d"
    deep.with_suffix(".png").write_bytes(encoded(sample[0]))
    for suffix in ("bmp", "tif"):  # twins keep their suffixes, which leaves no room for ".png"
        put(tmp_path / f"in/{'x' * 250}.{suffix}", sample[0])
    try:
        summary = segment(tmp_path / "in", tmp_path / "run")
        assert (summary.images, summary.failed) == (3, 2) and "too long" in summary.failures[0][1]
    finally:
        subprocess.run(["rm", "-rf", tmp_path / "in", tmp_path / "run"], check=True)  # rmtree recurses


def test_prints_in_a_folder_that_became_a_run_are_still_found(home, sample):
    put(home / "prints/later/old.png", sample[0])
    for _ in range(2):
        assert segment(home / "prints", home / "prints/later", overlays=True).images == 9


def test_skipped_files_are_named_with_what_to_do(home):
    for name in ("scan.pdf", "phone.HEIC", "sent.xml", "notes.docx"):
        put(home / "prints" / name, b"?")
    text = str(segment(home / "prints", home / "run"))
    assert all(
        words in text for words in (".pdf files (extract", ".heic files (convert", ".xml files (", ".docx")
    )


def test_raw_dumps_are_read_by_every_later_command(sample, tmp_path):
    put(tmp_path / "in/dump.raw", sample[0].tobytes())
    assert "--raw" in cli("segment", tmp_path / "in", "--out", tmp_path / "run", status=2)
    cli("segment", tmp_path / "in", "--out", tmp_path / "run", "--raw", "320x400")
    assert "Resolution not stated, and assumed to be 500 dpi: 1" in cli("report", tmp_path / "run")
    assert "data:image" in (tmp_path / "run/report.html").read_text(encoding="utf-8")
    assert segment(tmp_path / "run/manifest.parquet", tmp_path / "again").failed == 0


def test_an_estimated_resolution_is_counted_and_written_into_no_file(sample, tmp_path):
    put(tmp_path / "in/large.png", cv2.resize(sample[0], None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC))
    assert segment(tmp_path / "in", tmp_path / "run", crops=True).dpi_estimated == 1
    segment(tmp_path / "run/manifest.parquet", tmp_path / "again")
    for run in (tmp_path / "run", tmp_path / "again"):
        assert rows(run)[0]["dpi_source"] == "estimated" and 1100 < rows(run)[0]["dpi"] < 2000
        assert not any("dpi" in Image.open(file).info for file in run.rglob("*.png"))
    pd.read_parquet(tmp_path / "run/manifest.parquet").assign(dpi=500).to_parquet(
        tmp_path / "run/mine.parquet"
    )
    segment(tmp_path / "run/mine.parquet", tmp_path / "forced")
    assert [(row["dpi"], row["dpi_source"]) for row in rows(tmp_path / "forced")] == [(500, "option")]


def test_truth_beside_its_images_is_never_the_image_itself(sample, tmp_path):
    image, truth = sample
    square = {"shapes": [{"label": "print", "shape_type": "rectangle", "points": [[0, 0], [320, 200]]}]}
    for name, content in {"a.png": image, "a_mask.png": truth, "b.png": image, "c.png": image}.items():
        put(tmp_path / "in" / name, content)
    put(tmp_path / "in/b.json", json.dumps(square | {"imageHeight": 400, "imageWidth": 320}).encode())
    segment(tmp_path / "in", tmp_path / "run", tmp_path / "in")
    found = {
        path: (row["truth_path"], row["truth_fraction"]) for path, row in by_path(tmp_path / "run").items()
    }
    assert found == {
        "a.png": ("a_mask.png", np.mean(truth > 0)),
        "b.png": ("b.json", pytest.approx(0.5, abs=0.01)),
        "c.png": (None, None),
    }


def test_evaluate_counts_truths_that_have_no_mask(home):
    shutil.copytree(home / "truth", home / "theirs", ignore=shutil.ignore_patterns("4_*"))
    command = "evaluate", home / "theirs", "--truth", home / "truth", "--out", home / "run"
    assert "Truths with no mask: 2" in cli(*command, status=1)
    assert [row["status"] for row in rows(home / "run")] == ["ok"] * 6 + ["failed"] * 2
    for name in ("4_1", "4_2"):
        put(home / f"theirs/{name}.bmp", read(home / f"truth/{name}.png"))
    assert "8 ok, 0 failed, 8 with truth" in cli(*command)


@linux_only
def test_an_untidy_folder(sample, tmp_path):
    folder, image = tmp_path / "in [1]?", sample[0]
    odd = os.fsdecode(b"caf\xe9.png")
    for name in ("a.tif", "a.png", "UP.TIF", "sub dir/é:b.bmp", odd):
        put(folder / name, image)
    put(folder / "really-png.jpg", encoded(image))
    for name in ("Thumbs.db", "._a.tif", "notes.txt", "empty.png"):
        put(folder / name, b"")
    (folder / "sub dir/loop").symlink_to(folder)
    (folder / "broken.tif").symlink_to("nowhere")
    os.mkfifo(folder / "pipe.tif")
    summary = segment(folder, folder / "run")
    found = by_path(folder / "run")
    assert {path: row["mask_path"] or row["error"] for path, row in found.items()} == {
        "a.tif": "masks/a.tif.png",
        "a.png": "masks/a.png.png",
        "UP.TIF": "masks/UP.png",
        "sub dir/é:b.bmp": "masks/sub dir/é:b.png",
        "caf%E9.png": "masks/caf%E9.png",
        "really-png.jpg": "masks/really-png.png",
        "empty.png": "the file is empty",
        "broken.tif": "cannot read the file: No such file or directory",
    }
    assert (
        len({(folder / "run" / row["mask_path"]).read_bytes() for row in found.values() if row["mask_path"]})
        == 1
    )
    assert found["caf%E9.png"]["path_bytes"] == b"caf\xe9.png"
    assert summary.skipped == {
        "hidden or system files": 2,
        ".txt files": 1,
        "links that loop back": 1,
        "special files": 1,
    }
    shutil.copytree(folder / "run/masks", folder / "copied masks")
    assert (
        segment(folder, folder / "run").images
        == segment(folder / "run/manifest.parquet", tmp_path / "again").images
        == 8
    )


def test_flat_benchmark_truth_is_black_and_needs_a_year(sample, tmp_path):
    image, truth = sample
    put(tmp_path / "DB3_B/101_1.tif", image)
    put(tmp_path / "DB3_B/101_2.tif", image)
    put(tmp_path / "truth/fvc2000_db3_im_101_1SEG.PNG", ~truth)
    put(tmp_path / "truth/FVC2002_DB3_IM_101_1seg.png", truth)
    with pytest.raises(ridgeseg.RidgesegError, match="--database"):
        segment(tmp_path / "DB3_B", tmp_path / "run", tmp_path / "truth")
    summary = segment(
        tmp_path / "DB3_B", tmp_path / "run", tmp_path / "truth", selection={"database": "fvc2000/db3"}
    )
    first, second = rows(tmp_path / "run")
    assert (summary.images, summary.with_truth, second["err_block"]) == (2, 1, None)
    assert (first["database"], first["model"], first["dpi_source"]) == (
        "FVC2000/DB3",
        "fvc2000-db3",
        "database",
    )
    assert first["truth_fraction"] == pytest.approx(np.mean(truth > 0))


def test_truth_that_is_wrong_is_never_a_silent_null(sample, tmp_path):
    image, truth = sample
    images = put(tmp_path / "FVC2002/DB4_B/101_1.tif", image).parent
    put(tmp_path / "FVC2004/DB4_B/101_1.png", truth)
    with pytest.raises(ridgeseg.RidgesegError, match="matches any image"):
        segment(images, tmp_path / "run", tmp_path / "FVC2004/DB4_B")
    put(tmp_path / "truth/101_1.png", truth[1:])
    assert "it is 320x399 but the image is 320x400" in cli(
        "segment", images, "--truth", tmp_path / "truth", "--out", tmp_path / "run", status=1
    )
    put(tmp_path / "truth/101_1.bmp", truth)
    with pytest.raises(ridgeseg.RidgesegError, match="could be the truth"):
        segment(images, tmp_path / "other", tmp_path / "truth")


def test_sd27_from_disc_layout_to_a_table_by_quality(sample, tmp_path):
    image, truth = sample
    disc = tmp_path / "disc/DATA"
    put(disc / "GOOD/G001/G001L2U.EFT", transaction(print_record(13, image, f9=72, f10=72)))
    put(disc / "GOOD/G001/G001T2U.EFT", transaction(print_record(14, image)))
    put(disc / "GOOD/G001/G001L2I.LFF", transaction())
    put(disc / "ugly/u201l6u.bmp", image)
    grid = np.where(truth[8::16, 8::16], 30, 91)
    put(
        tmp_path / "truth/orientations/G001.txt",
        "\n".join(",".join(map(str, line)) for line in grid).encode(),
    )
    put(tmp_path / "truth/U201L6U.png", truth)
    summary = segment(tmp_path / "disc", tmp_path / "run", tmp_path / "truth", method="blocknet")
    latent, mate, ugly = rows(tmp_path / "run")
    assert [(r["database"], r["role"], r["model"], r["dpi"]) for r in (latent, mate)] == [
        ("SD27", "latent", "latent", 500),
        ("SD27", "mate", "general", 500),
    ]
    assert min(latent["iou"], ugly["iou"]) > 0.8 and mate["iou"] is None
    table = next(table for table in summary.tables if table.header[0] == "latents")
    assert [row[0] for row in table.rows] == ["good", "ugly", "all"]
    assert float(table.rows[1][6]) == pytest.approx(np.mean(truth > 0), abs=0.001)


def test_evaluate_scores_other_tools_masks_as_segment_does(generated, tmp_path):
    segment(generated / "prints", tmp_path / "run", generated / "truth")
    for row in rows(tmp_path / "run"):
        put(
            tmp_path / "theirs" / row["path"].replace(".png", ".bmp"),
            ~read(tmp_path / "run" / row["mask_path"]),
        )
    cli(
        "evaluate",
        tmp_path / "theirs",
        "--foreground",
        "black",
        "--truth",
        generated / "truth",
        "--out",
        tmp_path / "scored",
    )
    ours, theirs = (
        [(row["err_block"], row["iou"]) for row in rows(tmp_path / run)] for run in ("run", "scored")
    )
    assert ours == theirs


def test_evaluate_draws_the_overlays_that_segment_does(home, sample):
    put(home / "prints/card.an2", transaction(*(print_record(14, sample[0][:n]) for n in (300, 400))))
    segment(home / "prints", home / "run", home / "truth", overlays=True)
    for masks, options in (("run", {"overlays": True}), ("run/masks", {"images": home / "prints"})):
        out, selection = home / f"by {next(iter(options))}", ridgeseg.Selection(home / masks, home / "truth")
        ridgeseg.evaluate_masks(selection, out, None, InProcess(1), **options)
        for row in rows(home / "run"):
            np.testing.assert_array_equal(
                read(out / row["overlay_path"]), read(home / "run" / row["overlay_path"])
            )


def test_each_print_of_a_container_finds_its_own_truth(sample, tmp_path):
    image, truth = sample
    for name in ("apart", "stacked"):
        put(tmp_path / f"in/{name}.an2", transaction(*(print_record(14, image) for _ in range(3))))
    masks = [np.where(np.arange(400)[:, None] < height, truth, 0) for height in (200, 300, 400)]
    put(tmp_path / "truth/apart.an2/2.png", masks[1])
    put(tmp_path / "truth/apart.an2/3.tif", masks[2])
    tifffile.imwrite(tmp_path / "truth/stacked.tif", np.array(masks), photometric="minisblack")
    segment(tmp_path / "in", tmp_path / "run", tmp_path / "truth")
    shares = [np.mean(mask > 0) for mask in masks]
    assert [row["truth_fraction"] for row in rows(tmp_path / "run")] == [None, *shares[1:], *shares]
