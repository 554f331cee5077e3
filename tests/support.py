"""Helpers that several test files share."""

import io
import os
import pickle
import struct
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow.parquet as pq
from PIL import Image
from PIL.PngImagePlugin import PngInfo

import ridgeseg
from ridgeseg.batch.execution import LocalRunner
from ridgeseg.batch.processes import Pool

COMMAND = [sys.executable, "-m", "ridgeseg"]


def patched(folder):
    """The environment in which every Python, workers included, first runs `folder`/sitecustomize.py."""
    return {"PYTHONPATH": os.pathsep.join(filter(None, (str(folder), os.environ.get("PYTHONPATH"))))}


def cli(*arguments, status=0, env=None, patch=None, **options):
    """Run the real command, and return all that it printed."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | (env or {}) | (patched(patch) if patch else {}),
        timeout=240,
        **options,
    )
    output = done.stdout + done.stderr
    assert done.returncode == status, output
    assert "Traceback" not in output
    return output


class OwnProcess(Pool):
    """Does the work here, in place of worker processes, each of which takes half a second to start."""

    def warm(self, count):
        pass

    def worker(self, room):
        def call(function, arguments, timeout):
            return pickle.loads(pickle.dumps(function(*pickle.loads(pickle.dumps(arguments)))))

        return nullcontext(SimpleNamespace(call=call, printed=str))


class InProcess(ridgeseg.Execution):
    @contextmanager
    def started(self, preload):
        yield LocalRunner(self, OwnProcess(preload))


def segment(source, out, truth=None, method="linear", selection=None, prune=False, **settings):
    chosen = ridgeseg.Selection(source, truth, **(selection or {}))
    return ridgeseg.segment_collection(
        chosen,
        out,
        ridgeseg.Settings(method, **settings),
        InProcess(workers=1),
        prune=prune,
    )


def rows(run, name="results.parquet"):
    return pq.read_table(Path(run) / name).to_pylist()


def by_path(run):
    return {row["path"]: row for row in rows(run)}


def outcome(run):
    """Everything that a run produced, times aside."""
    kept = [{k: v for k, v in row.items() if not k.startswith("time_")} for row in rows(run)]
    return kept, {
        path.relative_to(run): path.read_bytes() for path in (run / "masks").rglob("*") if path.is_file()
    }


def snapshot(folder):
    """Every file under a folder, hidden ones included, with its bytes."""
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def correct(path, keep_mark=False):
    """Rub out the top half of a mask as an image editor would, and return the new mask."""
    picture = Image.open(path)
    mask, notes = np.array(picture), PngInfo()
    mask[: len(mask) // 2] = False
    if keep_mark:
        notes.add_text("Software", picture.info["Software"])
    Image.fromarray(mask).save(path, pnginfo=notes)
    return mask


def encoded(image, format="PNG", **options):
    stream = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(stream, format, **options)
    return stream.getvalue()


def put(path, content):
    """Write bytes, or an array in the format that the suffix names."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        content = encoded(content, Image.registered_extensions()[path.suffix.lower()])
    path.write_bytes(content)
    return path


def read(path):
    return np.asarray(Image.open(path))


def moved(first, second):
    """The pixels on which two masks differ, as a share of the second's print."""
    return np.count_nonzero((first > 0) != (second > 0)) / np.count_nonzero(second)


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return value


def tagged_record(kind, fields, image=None):
    parts = [
        b"%d.%03d:%s" % (kind, n, v if isinstance(v, bytes) else str(v).encode()) for n, v in fields.items()
    ]
    body = b"\x1d".join([b"", *parts, *([b"%d.999:" % kind + image] if image else [])]) + b"\x1c"
    start = b"%d.001:" % kind
    return kind, start + b"%08d" % (len(start) + 8 + len(body)) + body


def print_record(kind, image, payload=None, compression="NONE", **changes):
    """A type-13, 14 or 15 record; `f20=...` sets field 20."""
    fields = {
        2: 1,
        3: 3,
        6: image.shape[1],
        7: image.shape[0],
        8: 1,
        9: 500,
        10: 500,
        11: compression,
        12: 8,
        13: 2,
    }
    return tagged_record(
        kind, fields | {int(k[1:]): v for k, v in changes.items()}, payload or image.tobytes()
    )


def binary_record(kind, size, payload, compression=0, impression=3):
    header = struct.pack(
        ">IBB6sBHHB", 18 + len(payload), 1, impression, b"\x07" + b"\xff" * 5, 0, *size[::-1], compression
    )
    return kind, header + payload


def transaction(*records):
    contents = b"\x1e".join([b"1\x1f%d" % len(records), *(b"%d\x1f01" % kind for kind, _ in records)])
    return tagged_record(1, {2: "0400", 3: contents, 11: "19.69", 12: "19.69"})[1] + b"".join(
        r for _, r in records
    )
