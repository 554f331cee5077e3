"""The graph, the hold on a folder, and the share of the machine."""

import errno
import json
import os
import pickle
import shutil
import subprocess
import sys
from contextlib import nullcontext

import pandas as pd
import pytest

import ridgeseg
from ridgeseg.batch import compact, graph, machine
from ridgeseg.batch.guard import BYTES_PER_PIXEL, Supervisor
from ridgeseg.errors import CannotWrite
from ridgeseg.storage import LocalFolder, hold, open_folder
from support import OwnProcess, cli, outcome, put, read, segment


def test_the_graph_has_edges_and_its_tasks_do_not_carry_the_model(home, monkeypatch):
    graphs, build = [], graph.stage_graph
    monkeypatch.setattr(graph, "stage_graph", lambda *given: graphs.append(build(*given)) or graphs[-1])
    segment(home / "prints", home / "run1", method="blocknet")
    segment(home / "prints", home / "run2", method="blocknet", model="latent")
    assert len({max(len(pickle.dumps(step)) for step in steps.values()) for steps in graphs}) == 1
    needs = {key: step.needs for key, step in graphs[0].items()}
    assert needs["shard-0-0"] == ("reconcile-0",) and "shard-0-0" in needs["merge-0"]
    assert (needs["compact"], needs["conclude"]) == (("merge-0",), ("compact",))


def test_rows_lost_before_merging_are_made_again(home, monkeypatch):
    losses, read_parts = iter([True]), compact._read_parts

    def lose_once(held, folder):
        if next(losses, False):
            shutil.rmtree(held.folder.path(folder))
        return read_parts(held, folder)

    monkeypatch.setattr(compact, "_read_parts", lose_once)
    assert segment(home / "prints", home / "run").images == 8
    losses = iter(lambda: True, None)
    with pytest.raises(ridgeseg.RidgesegError, match="keeps deleting"):
        segment(home / "prints", home / "never")
    assert not json.loads((home / "never/run.json").read_text())["complete"]


@pytest.fixture
def without_flock(monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", unsupported)
    monkeypatch.setattr(hold, "BEAT_SECONDS", 0.05)


def test_a_disk_without_locks_holds_a_run_and_refuses_a_second_command(home, without_flock, monkeypatch):
    assert segment(home / "prints", home / "run").images == 8
    monkeypatch.setattr(hold, "BEATS_MISSED", 600)
    with (
        hold.holding(open_folder(home / "run"), ".ridgeseg"),
        pytest.raises(ridgeseg.RidgesegError, match="another"),
    ):
        segment(home / "prints", home / "run")


@pytest.mark.parametrize("place", ["{}", "memory://{}"])
def test_a_command_that_has_lost_the_folder_cannot_change_it(tmp_path, without_flock, monkeypatch, place):
    folder = open_folder(place.format(tmp_path))
    monkeypatch.setattr(hold, "_beating", lambda _: nullcontext())  # it has stalled
    with hold.holding(folder, ".home") as stalled:
        early = stalled.draft(b"stale")
        with hold.holding(folder, ".home") as current:
            current.commit({"masks/a": current.draft(b"new")})
            for attempt in (
                lambda: stalled.commit({"masks/a": early}),
                lambda: stalled.commit({"masks/a": stalled.draft(b"stale")}),
                lambda: stalled.remove(["masks/a"]),
            ):
                with pytest.raises(CannotWrite, match="taken over"):
                    attempt()
            with pytest.raises(FileNotFoundError):  # even had it stalled just after its last check
                folder.move(early, "masks/a")
    assert folder.read("masks/a") == b"new"


def test_a_mask_that_is_open_elsewhere_fails_its_print_alone(home, monkeypatch):
    segment(home / "prints", home / "run")
    put(home / "prints/1_1.png", read(home / "prints/2_2.png"))
    put(home / "prints/9_9.png", read(home / "prints/2_2.png"))
    replace = os.replace

    def as_on_windows(source, target):
        if source.endswith("1_1.png") or target.endswith(("1_1.png", "9_9.png")):
            raise PermissionError(errno.EACCES, "The file is in use")
        replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", as_on_windows)
        summary = segment(home / "prints", home / "run")
    assert summary.failures == [
        (f"{n}.png", f"cannot write masks/{n}.png: The file is in use") for n in ("1_1", "9_9")
    ]
    assert segment(home / "prints", home / "run").edited == 0
    segment(home / "prints", home / "fresh")
    assert outcome(home / "run") == outcome(home / "fresh")


def test_unreadable_input_is_called_that(home, monkeypatch):
    scan = LocalFolder.scan

    def forbidden(self, name):
        if self.location.endswith("prints"):
            raise PermissionError(errno.EACCES, "Permission denied")
        return scan(self, name)

    monkeypatch.setattr(LocalFolder, "scan", forbidden)
    with pytest.raises(ridgeseg.RidgesegError, match=r"cannot read .*prints: Permission denied"):
        segment(home / "prints", home / "run")


def test_what_python_prints_at_start_does_no_harm(home):
    noise = b"import os, sys; print('hello', end='', flush=True); print('oh', file=sys.stderr); print('late')"
    patch = put(home / "patch/sitecustomize.py", noise).parent
    assert "8 ok" in cli("segment", home / "prints", "--out", home / "run", "--method", "linear", patch=patch)


def test_workers_heed_the_memory_of_any_enclosing_cgroup(tmp_path, monkeypatch):
    put(tmp_path / "own", b"0::/slurm/job/step\n")
    put(tmp_path / "slurm/job/step/memory.max", b"max\n")
    put(tmp_path / "slurm/job/memory.max", b"1500000000\n")
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr("dask.system.CPU_COUNT", 64)
    assert (machine.memory_limit(), machine.usable_workers()) == (1_500_000_000, 3)
    monkeypatch.setattr("dask.system.CPU_COUNT", 2)
    assert machine.usable_workers() == 2


def begin_each(pixels, indexes, guard):
    for index in indexes:
        guard.begin_file(index)
        guard.begin_print(None, pixels[index])
    return list(indexes)


def test_an_image_larger_than_a_workers_share_waits_for_room():
    rooms, pool = [], OwnProcess("")
    worker = pool.worker
    pool.worker = lambda room: rooms.append(room) or worker(room)
    pool.limit(4, 5 * machine.WORKER_BYTES + 400 * BYTES_PER_PIXEL)
    pieces = Supervisor(pool, 30).over_files(begin_each, 4, [100, 300, 50, 9000])
    assert pieces == [[0], [1], [2], [3]]
    assert [room // BYTES_PER_PIXEL for room in rooms] == [100, 100, 300, 100, 100, 9000]


def test_a_strangers_table_cannot_lead_out_of_the_run(home):
    segment(home / "prints", home / "run")
    precious = put(home / "precious.txt", b"")
    table = pd.read_parquet(home / "run/results.parquet")
    table.assign(path="gone" + table.path, mask_path="masks/../../precious.txt", mask_digest=None).to_parquet(
        home / "run/results.parquet"
    )
    assert segment(home / "prints", home / "run", prune=True).pruned == 8
    assert precious.exists()


def test_what_arrow_goes_without_can_still_be_imported():
    code = """
import sys
from ridgeseg.batch.worker import UNUSED_BY_ARROW, import_lean_arrow
import_lean_arrow()
assert not sys.modules.keys() & set(UNUSED_BY_ARROW)
import pandas
from pyarrow import fs
print(fs.S3FileSystem.__name__)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "S3FileSystem"
