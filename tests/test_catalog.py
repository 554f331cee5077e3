import os
import shutil
import sys

import numpy as np
import pandas as pd
import pytest

import ridgeseg
from ridgeseg.catalog.naming import identify
from ridgeseg.catalog.source import Source, name_outputs
from support import by_path, cli, encoded, print_record, put, read, rows, segment, transaction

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


def test_no_two_images_ever_share_a_mask():
    rng = np.random.default_rng(0)
    stems = ["a", "A", "a.tif", "a.png", "a.tif.png", "b\udce9", "b%E9", "d/a", "c.png/x", "c"]
    for _ in range(300):
        names = {
            f"{rng.choice(stems)}.{rng.choice(['tif', 'png', 'bmp'])}" for _ in range(rng.integers(2, 9))
        } - {"c.png"}
        sources = [Source(name, 0, 0) for name in sorted(names)]
        name_outputs(sources)
        masks = {f"{source.output_stem(None, 1)}.png" for source in sources}
        assert len(masks) == len({source.path for source in sources}) == len(names)
        assert not any(other.startswith(f"{mask}/") for mask in masks for other in masks)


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
        "files without an image suffix": 1,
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
    assert float(table.rows[1][5]) == pytest.approx(np.mean(truth > 0), abs=0.001)


def test_a_manifest_survives_pandas_and_a_move(generated, tmp_path):
    home = shutil.copytree(generated, tmp_path / "home")
    cli("manifest", "prints", "--truth", "truth", cwd=home)
    table = pd.read_parquet(home / "manifests/prints.parquet")
    assert len(table) == 32 and table.sha256.nunique() == 32
    chosen = table[(table.finger == 2) & (table.database != "clean")].astype(
        {"database": "category", "dpi_source": "category"}
    )
    chosen.to_parquet(home / "manifests/some.parquet")
    chosen.assign(dpi=1000).to_parquet(tmp_path / "elsewhere.parquet")
    segment(tmp_path / "elsewhere.parquet", tmp_path / "edited")
    assert {row["dpi"] for row in rows(tmp_path / "edited")} == {1000}
    away = home.rename(tmp_path / "away")
    assert segment(away / "manifests/some.parquet", tmp_path / "run").with_truth == 6
    assert [row["path"] for row in rows(tmp_path / "run")] == list(chosen.path)
    with pytest.raises(ridgeseg.RidgesegError, match="move a manifest together"):
        segment(tmp_path / "elsewhere.parquet", tmp_path / "lost")
    with pytest.raises(ridgeseg.RidgesegError, match="not a manifest that ridgeseg wrote"):
        ridgeseg.write_manifest(ridgeseg.Selection(away / "prints"), away / "manifests/some.parquet")
    chosen.assign(path="../x.png").to_parquet(away / "manifests/outside.parquet")
    with pytest.raises(ridgeseg.RidgesegError, match="not a path inside"):
        segment(away / "manifests/outside.parquet", tmp_path / "outside")


def test_a_manifest_can_pick_one_record(sample, tmp_path):
    put(tmp_path / "in/card.eft", transaction(*(print_record(14, sample[0][:n]) for n in (200, 300, 400))))
    ridgeseg.write_manifest(ridgeseg.Selection(tmp_path / "in"), tmp_path / "all.parquet")
    pd.read_parquet(tmp_path / "all.parquet").query("record == 2").to_parquet(tmp_path / "one.parquet")
    segment(tmp_path / "one.parquet", tmp_path / "run")
    assert [row["mask_path"] for row in rows(tmp_path / "run")] == ["masks/card.eft/2.png"]
    assert read(tmp_path / "run/masks/card.eft/2.png").shape == (300, 320)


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
