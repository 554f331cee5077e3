"""Real processes, really killed."""

import os
import signal
import subprocess
import sys
import time
from functools import partial

import numpy as np
import psutil
import pytest

from support import COMMAND, by_path, cli, outcome, print_record, put, read, rows, transaction, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses POSIX signals and limits")

# Python runs this in every process that has it on its path, workers included.
FAULTY_DECODER = """
import ctypes, errno, os
from ridgeseg.images.record import Record
read = Record.read
def faulty(self):
    if self.size == (66, 66):
        ctypes.string_at(0)
    if self.size == (77, 77):
        ctypes.PyDLL(None).sleep(600)  # holds the GIL, as the WSQ decoder does
    return read(self)
Record.read = faulty
"""


@pytest.fixture(scope="module")
def large(generated, tmp_path_factory):
    """A collection that takes a second or two, and what an undisturbed run makes of it."""
    folder = tmp_path_factory.mktemp("large")
    for copy in range(60):
        (folder / f"prints/{copy}").mkdir(parents=True)
        for file in (generated / "prints").glob("*/*.png"):
            os.link(file, folder / f"prints/{copy}/{file.parent.name}-{file.name}")
    cli("segment", folder / "prints", "--out", folder / "run")
    return folder / "prints", outcome(folder / "run")


def start(prints, run):
    command = [*COMMAND, "segment", prints, "--out", run, "--workers", "2"]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True
    )


def has_parts(run):
    return any((run / ".ridgeseg/results").rglob("*.parquet"))


def is_writing(process, run, since):
    return process.poll() is not None or any(p.stat().st_mtime > since for p in run.glob("masks/*"))


def test_twenty_kills_end_in_the_same_masks_and_rows(large, tmp_path):
    prints, expected = large
    rng, kills, rounds = np.random.default_rng(0), 0, 0
    while kills < 20:
        run, rounds = tmp_path / str(rounds), rounds + 1
        for _ in range(10):
            process = start(prints, run)
            if rng.random() < 0.6:  # otherwise it is killed while starting
                wait_for(partial(is_writing, process, run, time.time()))
            time.sleep(rng.uniform(0, 0.7))
            if process.poll() is not None:
                break
            (os.killpg if rng.random() < 0.5 else os.kill)(process.pid, signal.SIGKILL)
            process.communicate()
            kills += 1
            for mask in (run / "masks").rglob("*.png"):
                assert mask.read_bytes() == expected[1][mask.relative_to(run)]
        assert "Images: 1920, of which 1920 ok" in cli("segment", prints, "--out", run)
        assert outcome(run) == expected


def test_ctrl_c_keeps_finished_work_and_leaves_no_process(large, tmp_path):
    prints, expected = large
    process = start(prints, tmp_path)
    wait_for(lambda: has_parts(tmp_path))
    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    assert len(family) == 3
    assert not [socket for member in family for socket in member.net_connections("inet")]  # none at all
    os.killpg(process.pid, signal.SIGINT)
    output = process.communicate()[0]
    assert (process.returncode, "Traceback" in output) == (130, False)
    assert not any(member.is_running() for member in family)
    finished = {row["path"]: row["time_total"] for row in rows(tmp_path)}
    assert 0 < len(finished) < 1920
    cli("segment", prints, "--out", tmp_path)
    assert outcome(tmp_path) == expected
    assert finished.items() <= {row["path"]: row["time_total"] for row in rows(tmp_path)}.items()


def test_a_killed_worker_and_a_second_command_lose_nothing(large, tmp_path):
    prints, expected = large
    process = start(prints, tmp_path)
    wait_for(lambda: any(tmp_path.glob("masks/*")))
    process.send_signal(signal.SIGSTOP)
    psutil.Process(process.pid).children()[0].kill()
    try:
        assert "another ridgeseg command" in cli("segment", prints, "--out", tmp_path, status=2)
    finally:
        process.send_signal(signal.SIGCONT)
    process.communicate()
    assert process.returncode == 0
    assert outcome(tmp_path) == expected


@pytest.mark.parametrize("room", [100, 3000, 120_000])  # stops run.json, a part, the merged results
def test_a_write_that_fails_stops_the_run_and_the_same_command_finishes(large, tmp_path, room):
    import resource

    prints, expected = large

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    output = cli(
        "segment", prints, "--out", tmp_path, status=2, preexec_fn=limit, env={"PYTHONDONTWRITEBYTECODE": "1"}
    )
    assert "cannot write" in output
    cli("segment", prints, "--out", tmp_path)
    assert outcome(tmp_path) == expected


def test_a_decoder_that_crashes_or_hangs_fails_that_image_alone(sample, tmp_path):
    image = sample[0]
    put(tmp_path / "patch/sitecustomize.py", FAULTY_DECODER.encode())
    for name, side in (("a", 300), ("crash", 66), ("d", 300), ("hang", 77), ("z", 300)):
        put(tmp_path / f"in/{name}.png", image[:side, :side])
    put(tmp_path / "in/card.an2", transaction(*(print_record(14, image[:n, :n]) for n in (300, 66, 200))))
    command = "segment", tmp_path / "in", "--out", tmp_path / "run", "--method", "linear"
    cli(*command, "--timeout", 3, status=1, patch=tmp_path / "patch")
    assert {(row["path"], row["record"]): row["error"] for row in rows(tmp_path / "run") if row["error"]} == {
        ("card.an2", 2): "it crashed its worker process (Segmentation fault)",
        ("crash.png", None): "it crashed its worker process (Segmentation fault)",
        ("hang.png", None): "it hung its worker process for 3 s",
    }
    assert len(rows(tmp_path / "run")) == 8
    cli(*command)
    assert read(tmp_path / "run" / by_path(tmp_path / "run")["hang.png"]["mask_path"]).shape == (77, 77)
