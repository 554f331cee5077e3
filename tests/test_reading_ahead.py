"""Files are fetched early from slow storage, and that changes no result."""

import gc
import shutil
import threading
import time
import weakref
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

import ridgeseg
from ridgeseg.batch import graph, shards
from ridgeseg.storage import LocalFolder, ahead, open_folder
from support import InProcess, outcome, put, segment


@pytest.fixture
def slow_reads(monkeypatch):
    """The names of the files that were read by threads of their own."""
    early, read = Counter(), LocalFolder.read

    def slowly(self, name):
        time.sleep(0.002)
        if threading.current_thread().name.startswith(ahead.THREAD_NAME):
            early[name] += 1
        return read(self, name)

    monkeypatch.setattr(LocalFolder, "read", slowly)
    monkeypatch.setattr(ahead, "TOLERATED_SHARE", 0)
    monkeypatch.setattr(ahead, "SLOW_STEPS", 1)
    monkeypatch.setattr(graph, "SHARD_SECONDS", (1000, 1000))
    return early


def test_slow_storage_gives_the_same_run(home, request):
    put(home / "prints/9_9.png", b"\x89PNG and no more")
    segment(home / "prints", home / "plain", truth=home / "truth", overlays=True)
    early = request.getfixturevalue("slow_reads")
    segment(home / "prints", home / "run", truth=home / "truth", overlays=True)
    assert outcome(home / "run") == outcome(home / "plain")
    assert (early["2_2.png"], early["masks/2_2.png"], early["overlays/2_2.png"]) == (2, 1, 1)
    assert not early["1_1.png"]  # nothing had been waited for yet


def test_later_stages_fetch_all_that_they_read(home, slow_reads, monkeypatch):
    segment(home / "prints", home / "run")
    late, read = [], ahead.ReadAhead.read

    def noting(self, file):
        if file not in self._fetching:
            late.append(file.name)
        return read(self, file)

    monkeypatch.setattr(ahead.ReadAhead, "read", noting)
    ridgeseg.export_fingers(home / "run", "png", home / "out", InProcess())
    assert set(late) == {"1_1.png", "masks/1_1.png", "regions/1_1.png"}
    assert len(list((home / "out").glob("*.png"))) == 8


def test_a_strangers_file_that_was_fetched_early_is_still_kept(home, slow_reads):
    segment(home / "prints", home / "run")
    shutil.copy(home / "prints/2_2.png", home / "prints/9_9.png")
    shutil.copy(home / "prints/2_2.png", home / "prints/9_8.png")
    theirs = put(home / "run/masks/9_9.png", b"notes")
    assert [path for path, _ in segment(home / "prints", home / "run").failures] == ["9_9.png"]
    assert slow_reads["masks/9_9.png"] == 1 and theirs.read_bytes() == b"notes"


def test_nothing_is_fetched_from_outside_a_folder_or_kept_after_the_work(tmp_path, slow_reads):
    folder = open_folder(put(tmp_path / "run/a", b"old").parent)
    files = [ahead.File(folder, name) for name in ("a", "../secret")]
    with ahead.reading_ahead(range(1), lambda _: files) as fetching:
        assert ahead.read_if_there(folder, "absent") is None
        fetching.reach(0)
        assert ahead.read(folder, "a") == b"old"
    put(tmp_path / "run/a", b"new")
    assert ahead.read(folder, "a") == b"new" and slow_reads == {"a": 1}


@pytest.mark.parametrize(
    ("waits", "starts"),
    [([0.01] * 3, True), ([0.01, 0.01, 0] * 5, False), ([0.0002] * 9, False), ([5.0, 0, 0, 0], False)],
)
def test_only_storage_that_stays_slow_gets_threads(tmp_path, monkeypatch, waits, starts):
    now, asked, folder = [0.0], [], open_folder(tmp_path)
    monkeypatch.setattr(ahead, "time", SimpleNamespace(perf_counter=lambda: now[0], thread_time=lambda: 0))
    monkeypatch.setattr(LocalFolder, "read", lambda _, name: now.__setitem__(0, now[0] + float(name)))
    with ahead.reading_ahead(range(99), lambda step: asked.append(step) or []) as fetching:
        for step, wait in enumerate(waits):
            ahead.read(folder, str(wait))
            fetching.reach(step + 1)
    assert bool(asked) == starts


def test_a_store_is_read_ahead_from_the_first_step():
    file = ahead.File(open_folder("memory://ahead"), "a")
    file.folder.publish("a", b"early")
    with ahead.reading_ahead(range(1), lambda _: [file]) as fetching:
        fetching.reach(0)
        assert fetching._fetching[file].result() == b"early"


def test_an_absent_file_does_not_keep_its_readers_image_alive(tmp_path, slow_reads):
    folder = open_folder(tmp_path)

    def work():
        image = np.zeros(1)
        assert ahead.read_if_there(folder, "absent") is None
        return weakref.ref(image)

    with ahead.reading_ahead(range(1), lambda _: [ahead.File(folder, "absent")]) as fetching:
        work()
        fetching.reach(0)
        gc.disable()
        try:
            image = work()
            fetching._threads.shutdown()
            assert image() is None and slow_reads == {"absent": 1}
        finally:
            gc.enable()


def test_outputs_do_not_pile_up_in_memory(home, slow_reads, monkeypatch):
    sizes, commit = [], shards._commit
    monkeypatch.setattr(shards, "_commit", lambda *given: sizes.append(len(given[-1])) or commit(*given))
    monkeypatch.setattr(shards, "COMMIT_BYTES", 1)
    assert segment(home / "prints", home / "run").images == 8
    assert sizes == [1] * 8
