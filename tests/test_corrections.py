"""A mask that a person changed is theirs: it is measured, followed, and never replaced."""

import shutil

import pytest

import ridgeseg
from ridgeseg import pictures
from ridgeseg.arrays import as_mask
from support import by_path, correct, outcome, put, read, rows, segment


@pytest.mark.parametrize("keep_mark", [False, True])
def test_a_correction_is_measured_followed_and_kept(home, keep_mark):
    run = home / "run"
    segment(home / "prints", run, home / "truth")
    mask = correct(run / "masks/1_1.png", keep_mark)
    saved, truth = (run / "masks/1_1.png").read_bytes(), read(home / "truth/1_1.png")
    summary = segment(home / "prints", run, home / "truth", overlays=True)
    row = by_path(run)["1_1.png"]
    assert (summary.edited, summary.failed, row["edited"], row["flags"]) == (1, 0, True, "edited")
    assert (row["foreground_fraction"], row["err_pixel"]) == (mask.mean(), (mask != truth).mean())
    drawn = pictures.overlay(read(home / "prints/1_1.png"), as_mask(mask), as_mask(truth != 0))
    assert (read(run / "overlays/1_1.png") == drawn).all()
    put(home / "prints/1_1.png", read(home / "prints/2_2.png"))
    for _ in range(2):
        segment(home / "prints", run, home / "truth", overlays=True, prune=True)
        assert by_path(run)["1_1.png"]["flags"] == "edited,outdated-edit"
        (home / "prints/1_1.png").touch()
    assert (run / "masks/1_1.png").read_bytes() == saved


def test_a_correction_outlives_its_row_and_a_new_twin(home):
    run = home / "run"
    segment(home / "prints", run)
    mask = correct(run / "masks/1_1.png", keep_mark=True)
    (run / "results.parquet").unlink()
    assert segment(home / "prints", run).edited == 1
    put(home / "prints/1_1.tif", read(home / "prints/2_2.png"))
    segment(home / "prints", run)
    assert (read(run / by_path(run)["1_1.png"]["mask_path"]) == mask).all()
    assert not by_path(run)["1_1.tif"]["edited"]


def test_another_runs_mask_is_a_correction_and_deleting_it_goes_back(home):
    segment(home / "prints", home / "run")
    segment(home / "prints", home / "other", method="pixel")
    before = outcome(home / "run")
    shutil.copy(home / "other/masks/1_1.png", home / "run/masks/1_1.png")
    assert segment(home / "prints", home / "run").edited == 1
    (home / "run/masks/1_1.png").unlink()
    segment(home / "prints", home / "run")
    assert outcome(home / "run") == before


def test_a_correction_that_cannot_be_used_fails_its_row_and_stays(home):
    segment(home / "prints", home / "run")
    cropped = put(home / "run/masks/1_1.png", read(home / "truth/1_1.png")[5:]).read_bytes()
    for _ in range(2):
        assert "masks/1_1.png" in segment(home / "prints", home / "run", prune=True).failures[0][1]
    assert (home / "run/masks/1_1.png").read_bytes() == cropped


def test_minutiae_follow_a_correction_without_another_segment(home):
    pytest.importorskip("nbis")
    run = home / "run"
    segment(home / "prints", run, home / "truth")
    ridgeseg.extract_minutiae(run)
    mask = correct(run / "masks/1_1.png")
    assert ridgeseg.extract_minutiae(run).reused == 7
    points = [point for point in rows(run, "minutiae.parquet") if point["path"] == "1_1.png"]
    assert points and all(mask[point["y"], point["x"]] for point in points)
    assert by_path(run)["1_1.png"]["err_pixel"] == (mask != read(home / "truth/1_1.png")).mean()
