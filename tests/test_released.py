"""What each release stored must open, whole, in every later one. Never regenerate these files."""

import shutil
from pathlib import Path

import pytest

import ridgeseg
from support import rows, segment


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
