"""A resumed run equals a fresh one."""

import json
import os
import zipfile

import pandas as pd
import pytest

import ridgeseg
from support import by_path, cli, outcome, put, read, rows, segment


def again(home, **settings):
    return segment(home / "prints", home / "run", home / "truth", **settings)


def assert_equals_fresh(run, source, truth=None, **settings):
    segment(source, run.with_name("fresh"), truth, **settings)
    assert outcome(run) == outcome(run.with_name("fresh"))


def test_a_rerun_notices_every_change_and_redoes_nothing_else(home, sample):
    put(home / "prints/bad.png", b"not yet")
    assert again(home).failed == 1
    before = by_path(home / "run")
    put(home / "prints/bad.png", sample[0])
    put(home / "prints/1_1.png", read(home / "prints/2_2.png"))
    put(home / "prints/1_2.tif", read(home / "prints/1_2.png"))  # its twin's mask must be renamed
    (home / "prints/2_1.png").unlink()
    put(home / "truth/2_2.png", ~read(home / "truth/2_2.png"))
    (home / "truth/3_1.png").unlink()
    (home / "run/masks/3_2.png").unlink()
    os.utime(home / "prints/4_1.png", (1, 1))
    assert again(home, prune=True).reused == 4
    after = by_path(home / "run")
    assert all(after[p]["time_total"] == before[p]["time_total"] for p in ("2_2.png", "4_1.png", "4_2.png"))
    assert_equals_fresh(home / "run", home / "prints", home / "truth")
    assert again(home).reused == 9


def test_a_moved_collection_resumes(home, tmp_path):
    again(home)
    (home / "prints").rename(tmp_path / "moved")
    assert segment(tmp_path / "moved", home / "run", home / "truth").reused == 8
    assert_equals_fresh(home / "run", tmp_path / "moved", home / "truth")


def test_a_folder_renamed_to_a_known_database_is_redone(home, sample):
    put(home / "unknown/DB2_B/101_1.tif", sample[0])
    segment(home / "unknown", home / "run")
    segment((home / "unknown").rename(home / "FVC2002"), home / "run")
    assert [(row["dpi"], row["model"]) for row in rows(home / "run")] == [(569, "fvc2002-db2")]
    assert_equals_fresh(home / "run", home / "FVC2002")


def test_another_release_redoes_the_masks(home):
    command = "segment", home / "prints", "--out", home / "run", "--method", "linear"
    older = (
        "import ridgeseg, ridgeseg.methods.linear as m; ridgeseg.__version__ = '0.1.5'; m.OUTLINE_CELLS = 1"
    )
    cli(*command, patch=put(home / "patch/sitecustomize.py", older.encode()).parent)
    before = outcome(home / "run")
    cli(*command)
    assert outcome(home / "run")[1] != before[1]
    assert_equals_fresh(home / "run", home / "prints")
    assert json.loads((home / "run/run.json").read_text())["versions"]["ridgeseg"] == ridgeseg.__version__


@pytest.mark.parametrize("part", ["prints", "truth"])
def test_a_change_that_keeps_size_and_time_is_noticed(home, part):
    for file in list(home.glob("*/*.png")):
        os.utime(put(file.with_suffix(".bmp"), read(file)), (5, 5))
        file.unlink()
    again(home)
    os.utime(put(home / part / "1_1.bmp", read(home / part / "4_2.bmp")), (5, 5))
    again(home)
    assert_equals_fresh(home / "run", home / "prints", home / "truth")


@pytest.mark.parametrize("spelling", ["{}", "zip://::{}"])
def test_a_zip_is_read_to_any_depth_and_a_change_inside_it_is_noticed(home, spelling):
    def pack(first):
        with zipfile.ZipFile(home / "set.zip", "w") as archive:
            for name, source in (("a.bmp", first), ("x/y/b.bmp", "2_1"), ("../c.bmp", "3_1")):
                data = put(home / "one.bmp", read(home / f"prints/{source}.png")).read_bytes()
                archive.writestr(zipfile.ZipInfo(name), data)
        return spelling.format(home / "set.zip")

    summary = segment(pack("1_1"), home / "run")
    assert (list(by_path(home / "run")), sum(summary.skipped.values())) == (["a.bmp", "x/y/b.bmp"], 1)
    assert segment(pack("4_2"), home / "run").reused == 1
    assert_equals_fresh(home / "run", home / "set.zip")


def test_what_a_power_cut_leaves_is_redone(home):
    again(home, overlays=True)
    before, overlay = outcome(home / "run"), (home / "run/overlays/1_1.png").read_bytes()
    damages = [
        lambda data: b"",
        lambda data: data[:20],
        lambda data: data[: len(data) // 2],
        lambda data: data[:-4],
        lambda data: bytes(len(data)),
        lambda data: data[:200] + bytes(len(data) - 200),
        lambda data: bytes(200) + data[200:],
    ]
    for file, damage in zip(sorted((home / "run/masks").iterdir()), damages, strict=False):
        for damaged in (file, home / "run/overlays" / file.name):
            status = damaged.stat()
            os.utime(put(damaged, damage(damaged.read_bytes())), ns=(status.st_atime_ns, status.st_mtime_ns))
    assert again(home, overlays=True).reused == 1
    assert outcome(home / "run") == before and (home / "run/overlays/1_1.png").read_bytes() == overlay


def test_truth_and_pictures_are_added_without_segmenting_again(home):
    segment(home / "prints", home / "run")
    before = [row["time_segment"] for row in rows(home / "run")]
    assert again(home, crops=True).reused == 8
    assert [row["time_segment"] for row in rows(home / "run")] == before
    assert_equals_fresh(home / "run", home / "prints", home / "truth", crops=True)
    assert segment(home / "prints", home / "run", crops=True).with_truth == 8  # scores are work too


def test_results_saved_again_by_pandas_keep_their_new_column(home):
    again(home)
    table = pd.read_parquet(home / "run/results.parquet")
    table.assign(note=table.path + "!")[:0:-1].to_parquet(home / "run/results.parquet")
    assert again(home).reused == 7
    assert [row["note"] for row in rows(home / "run")] == [None, *(table.path[1:] + "!")]
    assert list(by_path(home / "run")) == list(table.path)


def test_damaged_bookkeeping_is_named(home):
    again(home)
    put(home / "run/results.parquet", b"PAR1")
    with pytest.raises(ridgeseg.RidgesegError, match=r"results\.parquet is damaged"):
        again(home)
    info = json.loads((home / "run/run.json").read_text())
    (home / "run/run.json").write_text(json.dumps(info | {"format_version": 99}))
    with pytest.raises(ridgeseg.RidgesegError, match="newer ridgeseg"):
        again(home)
