"""Nothing goes without --prune, and a refused command changes nothing."""

import json
import shutil
import sys

import pytest

import ridgeseg
from support import by_path, cli, correct, outcome, put, read, rows, segment, snapshot


def test_a_partial_copy_deletes_nothing_and_names_what_is_missing(home):
    segment(home / "prints", home / "run")
    before = outcome(home / "run")
    shutil.copytree(home / "prints", home / "some", ignore=shutil.ignore_patterns("[34]_*"))
    output = cli("segment", home / "some", "--out", home / "run", "--method", "linear")
    assert "Missing from the input: 4" in output and "3_1.png" in output and "--prune" in output
    assert outcome(home / "run")[1] == before[1]
    assert [row["missing"] for row in rows(home / "run")] == [False] * 4 + [True] * 4
    assert json.loads((home / "run/run.json").read_text())["summary"]["missing"] == 4
    assert segment(home / "prints", home / "run").reused == 8
    assert outcome(home / "run") == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
def test_an_unplugged_disk_loses_nothing(home):
    (home / "prints").rename(home / "disk")
    shutil.copytree(home / "disk", home / "prints/mounted")
    put(home / "prints/here.png", read(home / "disk/1_1.png"))
    (home / "prints/linked.png").symlink_to(home / "prints/mounted/1_2.png")
    segment(home / "prints", home / "run")
    before = outcome(home / "run")
    (home / "prints/mounted").rename(home / "away")
    summary = segment(home / "prints", home / "run")
    assert (summary.missing, summary.failed, outcome(home / "run")[1]) == (9, 0, before[1])
    assert segment(home / "run/manifest.parquet", home / "run").missing == 9
    (home / "away").rename(home / "prints/mounted")
    segment(home / "prints", home / "run")
    assert outcome(home / "run") == before


@pytest.mark.parametrize("names", ["{}", "other-{}"])
def test_a_run_moved_beside_other_prints_is_refused_unchanged(home, generated, tmp_path, names):
    segment(home / "prints", home / "run")
    for file in (generated / "prints/dirty").iterdir():
        put(tmp_path / "elsewhere/prints" / names.format(file.name), file.read_bytes())
    run = (home / "run").rename(tmp_path / "elsewhere/run")
    before = snapshot(run)
    with pytest.raises(ridgeseg.RidgesegError, match="another collection"):
        segment(tmp_path / "elsewhere/prints", run, prune=True)
    assert snapshot(run) == before


def test_bad_truth_costs_only_the_score(home):
    segment(home / "prints", home / "run")
    before = outcome(home / "run")
    for file in sorted((home / "truth").iterdir())[1:]:
        put(file, read(file)[1:])
    command = "segment", home / "prints", "--out", home / "run", "--method", "linear"
    assert "Not scored: 1_2.png" in cli(*command, "--truth", home / "truth", status=1)
    assert outcome(home / "run")[1] == before[1]
    assert [(r["status"], r["iou"] is None) for r in rows(home / "run")] == [("ok", False)] + [
        ("ok", True)
    ] * 7
    assert "8 ok, 0 failed, 1 with truth" in cli(*command)
    assert outcome(home / "run")[1] == before[1]


def test_refused_commands_change_nothing(home):
    segment(home / "prints", home / "run", overlays=True)
    put(home / "wrong/nothing.png", read(home / "truth/1_1.png"))
    before = snapshot(home)
    for change, message in (
        ({"method": "pixel"}, "other settings"),
        ({"model": "paper-db1"}, "other settings"),
        ({"postprocess": False}, "other settings"),
        ({"selection": {"dpi": 600}}, "other settings"),
        ({"overlays": False}, "made with --overlays"),
        ({"truth": home / "wrong"}, "matches any image"),
        ({"selection": {"include": "1_*"}}, "not part of this input"),
        ({"selection": {"include": "1_*"}, "prune": True}, "not part of this input"),
    ):
        with pytest.raises(ridgeseg.RidgesegError, match=message):
            segment(home / "prints", home / "run", **({"overlays": True} | change))
        assert snapshot(home) == before


def test_prune_takes_only_what_a_row_recorded_and_nobody_changed(home):
    run = home / "run"
    segment(home / "prints", run, overlays=True)
    copy = shutil.copy(run / "masks/1_1.png", run / "masks/my copy.png")
    corrected = correct(run / "masks/2_1.png", keep_mark=True)
    for name in ("1_1", "2_1"):
        (home / f"prints/{name}.png").unlink()
    assert segment(home / "prints", run, overlays=True).missing == 2
    assert (run / "masks/1_1.png").exists()
    summary = segment(home / "prints", run, overlays=True, prune=True)
    assert (summary.images, summary.missing, summary.pruned) == (6, 0, 2)
    assert not (run / "masks/1_1.png").exists() and not (run / "overlays/2_1.png").exists()
    assert copy.exists() and (read(run / "masks/2_1.png") == corrected).all()


def test_prune_takes_templates_and_the_reports_pictures(home):
    pytest.importorskip("nbis")
    run = home / "run"
    segment(home / "prints", run)
    ridgeseg.extract_minutiae(run)
    ridgeseg.write_report([run], tables="csv")
    (home / "prints/1_1.png").unlink()
    segment(home / "prints", run, prune=True)
    assert not list(run.rglob("1_1*")) and (run / "templates/1_2.iso").exists()
    assert {row["path"] for row in rows(run, "minutiae.parquet")} == set(by_path(run))
    assert not (run / "report-tables").exists()
    page = (run / "report.html").read_text(encoding="utf-8")
    assert "1_1.png" not in page and "1_2.png" in page


def test_a_new_file_never_takes_the_mask_of_a_missing_one(home):
    segment(home / "prints", home / "run")
    before = (home / "run/masks/1_1.png").read_bytes()
    (home / "prints/1_1.png").unlink()
    put(home / "prints/1_1.bmp", read(home / "prints/4_2.png"))
    segment(home / "prints", home / "run")
    assert by_path(home / "run")["1_1.bmp"]["mask_path"] == "masks/1_1.bmp.png"
    assert (home / "run/masks/1_1.png").read_bytes() == before


def test_a_disk_that_lists_names_decomposed_keeps_its_masks(home, monkeypatch):
    listing = (
        "from unicodedata import normalize\n"
        "from ridgeseg.storage.local import LocalFolder\n"
        "scan = LocalFolder.scan\n"
        "def decomposed(self, name):\n"
        "    found = scan(self, name)\n"
        "    if 'masks' in name:\n"
        "        found.files = [e._replace(name=normalize('NFD', e.name)) for e in found.files]\n"
        "    return found\n"
        "LocalFolder.scan = decomposed\n"
    )
    put(home / "patch/sitecustomize.py", listing.encode())
    (home / "prints/1_1.png").rename(home / "prints/caf\u00e9.png")
    command = "segment", home / "prints", "--out", home / "run", "--method", "linear", "--prune"
    cli(*command, patch=home / "patch")
    assert "kept: 8" in cli(*command, patch=home / "patch")
    assert (home / "run/masks/caf\u00e9.png").exists()


def test_other_peoples_files_are_never_replaced(home):
    put(home / "mine/masks/1_1.png", read(home / "truth/1_1.png"))
    with pytest.raises(ridgeseg.RidgesegError, match="not a ridgeseg run"):
        segment(home / "prints", home / "mine")
    with pytest.raises(ridgeseg.RidgesegError, match="input folder itself"):
        segment(home / "prints", home / "prints")
    segment(home / "prints", home / "run", overlays=True)
    annotated = put(home / "run/overlays/1_1.png", read(home / "truth/1_1.png")).read_bytes()
    put(home / "prints/1_1.png", read(home / "prints/2_2.png"))
    summary = segment(home / "prints", home / "run", overlays=True)
    row = by_path(home / "run")["1_1.png"]
    assert (row["status"], row["overlay_path"], summary.failed) == ("ok", None, 0)
    assert "in the way" in row["picture_error"] and "in the way" in str(summary)
    assert (home / "run/overlays/1_1.png").read_bytes() == annotated
