import json
import os
import shutil

import numpy as np
import pytest

import ridgeseg
from ridgeseg.batch import ledger
from ridgeseg.batch.run_folder import RunFolder
from ridgeseg.batch.shards import cut_shards
from ridgeseg.catalog.source import Source
from support import by_path, outcome, put, read, rows, segment


@pytest.fixture
def home(generated, tmp_path):
    for part in ("prints", "truth"):
        shutil.copytree(generated / part / "clean", tmp_path / "home" / part)
    return tmp_path / "home"


def again(home, **settings):
    return segment(home / "prints", home / "run", home / "truth", **settings)


def test_a_rerun_notices_every_change_and_redoes_nothing_else(home, sample, monkeypatch):
    monkeypatch.setattr(ledger, "FILES_PER_GROUP", 3)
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
    assert again(home).reused == 2
    after = by_path(home / "run")
    assert [after[p]["time_total"] == before[p]["time_total"] for p in ("4_1.png", "4_2.png")] == [True, True]
    segment(home / "prints", home / "fresh", home / "truth")
    assert outcome(home / "run") == outcome(home / "fresh")
    assert again(home).reused == 9


def test_a_moved_collection_resumes_and_another_is_refused(home, generated, tmp_path):
    again(home)
    before = outcome(home / "run")
    with pytest.raises(ridgeseg.RidgesegError, match="another collection"):
        segment(generated / "prints/dirty", home / "run", generated / "truth/dirty")
    with pytest.raises(ridgeseg.RidgesegError, match="not part of this input"):
        segment(home / "prints/1_1.png", home / "run", home / "truth")
    assert outcome(home / "run") == before
    (home / "prints").rename(tmp_path / "moved")
    assert segment(tmp_path / "moved", home / "run", home / "truth").reused == 8


def test_other_settings_never_mix(home):
    again(home, overlays=True)
    before = outcome(home / "run"), (home / "run/run.json").read_text()
    for change in (
        {"method": "pixel"},
        {"model": "paper-db1"},
        {"postprocess": False},
        {"selection": {"dpi": 600}},
        {"overlays": False},
    ):
        with pytest.raises(ridgeseg.RidgesegError, match="other settings"):
            again(home, **({"overlays": True} | change))
    with pytest.raises(ridgeseg.RidgesegError, match="made with --truth"):
        segment(home / "prints", home / "run", overlays=True)
    assert (outcome(home / "run"), (home / "run/run.json").read_text()) == before


def test_what_others_wrote_is_never_replaced_or_deleted(home, sample):
    theirs = put(home / "busy/masks/1_1.png", b"mine")
    for out in (home / "busy", home / "prints", theirs):
        with pytest.raises(ridgeseg.RidgesegError, match="--out"):
            segment(home / "prints", out)
    again(home)
    edited, notes = put(home / "run/masks/1_1.png", sample[1]), put(home / "run/masks/notes.txt", b"mine")
    put(home / "prints/1_1.png", read(home / "prints/2_2.png"))
    assert "did not write it" in again(home).failures[0][1]
    (home / "prints/1_1.png").unlink()
    assert again(home).failed == 0
    np.testing.assert_array_equal(read(edited), sample[1])
    assert theirs.read_bytes() == notes.read_bytes() == b"mine"


def test_an_emptied_input_folder_deletes_nothing(home):
    again(home)
    shutil.rmtree(home / "prints")
    (home / "prints").mkdir()
    with pytest.raises(ridgeseg.RidgesegError, match="found no images"):
        again(home)
    assert len(rows(home / "run")) == len(list((home / "run/masks").iterdir())) == 8


def test_parts_published_twice_count_once(home):
    again(home)
    before = outcome(home / "run")
    for name in ("1.parquet", "2.parquet"):
        put(home / "run/.ridgeseg/results" / name, (home / "run/results.parquet").read_bytes())
    assert again(home).reused == 8
    assert outcome(home / "run") == before


def test_a_run_in_use_or_from_a_newer_release_is_refused(home):
    again(home)
    with (
        RunFolder(home / "run").held(),
        pytest.raises(ridgeseg.RidgesegError, match="another ridgeseg command"),
    ):
        again(home)
    info = json.loads((home / "run/run.json").read_text())
    (home / "run/run.json").write_text(json.dumps(info | {"format_version": 99}))
    with pytest.raises(ridgeseg.RidgesegError, match="newer ridgeseg"):
        again(home)


def test_shards_hold_every_file_once_and_in_order():
    rng = np.random.default_rng(0)
    for _ in range(50):
        sources = [
            Source(f"{i}.{rng.choice(['tif', 'wsq'])}", int(rng.integers(10**7)), 0)
            for i in range(rng.integers(1, 300))
        ]
        shards = cut_shards(sources, rng.uniform(0.001, 0.1), int(rng.integers(1, 9)))
        assert all(shards)
        assert [source for shard in shards for source in shard] == sources
