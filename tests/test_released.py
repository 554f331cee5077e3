"""What each release stored must open, whole, in every later one. Never regenerate these files."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import ridgeseg
from support import InProcess, correct, rows, segment


@pytest.mark.parametrize(
    "release", sorted(Path(__file__).with_name("released").iterdir()), ids=lambda p: p.name
)
def test_stored_manifests_runs_and_models_open(release, tmp_path):
    home = shutil.copytree(release, tmp_path / "home")
    stored = rows(home / "run")
    assert "2 ok, 0 failed, 2 with truth" in ridgeseg.write_report([home / "run"]).text
    assert (home / "run/report.html").read_text(encoding="utf-8").count("data:image/jpeg") == 4
    assert segment(home / "prints", home / "run", home / "truth", model=home / "linear.json").with_truth == 2
    segment(home / "manifest.parquet", tmp_path / "again", model=home / "linear.json")
    for before, after in zip(stored, rows(tmp_path / "again"), strict=True):
        assert (after["path"], after["seen_in_training"]) == (before["path"], True)
        assert after["err_pixel"] == pytest.approx(before["err_pixel"], abs=0.002)


@pytest.fixture
def first_release(tmp_path):
    return shutil.copytree(Path(__file__).with_name("released") / "0.1.0", tmp_path / "home")


def test_resuming_a_run_of_the_first_release_keeps_every_column_and_a_correction(first_release):
    home, columns = first_release, set(rows(first_release / "run")[0])
    mask = correct(home / "run/masks/1_1.png", keep_mark=True)
    segment(home / "prints", home / "run", home / "truth", model=home / "linear.json")
    edited, other = rows(home / "run")
    assert (edited["edited"], edited["foreground_fraction"], other["edited"]) == (True, mask.mean(), False)
    assert columns <= set(other)


def test_a_manifest_of_the_first_release_is_obeyed_and_not_lost(first_release):
    file = first_release / "manifest.parquet"
    before, table = file.read_bytes(), pd.read_parquet(file).drop(columns="sha256")
    table.loc[0, ["dpi", "latent"]] = 600, True
    table.to_parquet(first_release / "edited.parquet")
    segment(first_release / "edited.parquet", first_release / "again")
    assert [
        (r["dpi"], r["dpi_source"], r["latent"], r["latent_source"]) for r in rows(first_release / "again")
    ] == [
        (600, "option", True, "option"),
        (500, "default", False, "default"),
    ]
    ridgeseg.write_manifest(ridgeseg.Selection(first_release / "prints"), file)
    assert file.with_name("manifest.parquet.old").read_bytes() == before


def test_the_fingers_and_scores_of_the_second_release_are_taken_over(tmp_path):
    pytest.importorskip("nbis")
    run = shutil.copytree(Path(__file__).with_name("released") / "0.2.0", tmp_path / "home") / "run"
    tables = "regions.parquet", "minutiae-images.parquet", "quality.parquet", "scores.parquet"
    stored = [rows(run, table) for table in tables]
    for command in (ridgeseg.match_fingers, ridgeseg.measure_quality):
        assert command(run, execution=InProcess(workers=1)).problems() == []
    for before, table in zip(stored, tables, strict=True):
        after = rows(run, table)
        assert len(before) == len(after) == 2
        assert set(before[0]) <= set(after[0])
