"""Inside a worker process: takes pickled calls from its parent, and shows where it has got to."""

import gc
import mmap
import os
import pickle
import queue
import signal
import struct
import sys
import threading
import traceback
from contextlib import suppress
from importlib import import_module
from typing import Any, BinaryIO

# Shared with the parent, which reads it after a crash: file within the shard, record, pixels.
POSITION = struct.Struct("qqq")
NOWHERE, WHOLE_FILE = -1, 0
# Replies follow this line. Python may have printed anything before it, from a sitecustomize, say.
GREETING = b"ridgeseg worker ready\n"
UNUSED_BY_ARROW = ("pandas", "pyarrow._s3fs", "pyarrow._gcsfs", "pyarrow._azurefs")

_position: mmap.mmap | bytearray = bytearray(POSITION.size)


def note_position(file: int, record: int | None = None, pixels: int = 0) -> None:
    _position[:] = POSITION.pack(file, record or WHOLE_FILE, min(pixels, 2**62))


class _WithoutUnused:
    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name in UNUSED_BY_ARROW:
            raise ModuleNotFoundError(name)


def import_lean_arrow() -> None:
    """Import pyarrow without pandas and its own cloud clients: 0.25 s and 60 MB in every process.

    It has no setting against those, and crashes on the usual `sys.modules["pandas"] = None`.
    """
    if "pandas" not in sys.modules:
        sys.meta_path.insert(0, _WithoutUnused)
        import pyarrow.parquet

        pyarrow.array([0])  # it looks for pandas once, and remembers
        sys.meta_path.remove(_WithoutUnused)
        sys.modules.pop("pyarrow.fs", None)  # so that a user's method can still import it whole
        vars(pyarrow).pop("fs", None)


def fewer_full_collections() -> None:
    """Each walks all that has been imported, for some 30 ms, and finds nothing that younger ones missed."""
    young, middle, old = gc.get_threshold()
    gc.set_threshold(young, middle, 10 * old)


def _receive(calls: "queue.SimpleQueue[bytes]", stream: BinaryIO) -> None:
    try:
        while True:
            calls.put(pickle.load(stream))
    finally:  # the parent is gone
        os._exit(0)


def serve(preload: str) -> None:
    """Standard input brings calls and standard output takes replies.

    Standard error is a file that starts with the position. What is printed follows it, for the log.
    """
    global _position
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    _position = mmap.mmap(os.dup(2), POSITION.size)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    replies.write(b"\n" + GREETING)
    fewer_full_collections()
    with suppress(Exception):  # the first call meets the same error, and can report it
        import_lean_arrow()
        import_module("cv2").setNumThreads(1)
        import_module(preload)
    calls: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_receive, args=(calls, sys.stdin.buffer), daemon=True).start()
    while True:
        call = calls.get()
        reply: tuple[bool, Any]
        try:
            function, arguments = pickle.loads(call)
            reply = True, function(*arguments)
        except Exception as error:
            error.add_note(traceback.format_exc())
            reply = False, error
        with suppress(OSError):  # a full disk
            sys.stdout.flush()
        pickle.dump(reply, replies)
        replies.flush()
