"""Inside a worker process: takes pickled calls from its parent, and shows where it has got to."""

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

_position: mmap.mmap | bytearray = bytearray(POSITION.size)


def note_position(file: int, record: int | None = None, pixels: int = 0) -> None:
    _position[:] = POSITION.pack(file, record or WHOLE_FILE, pixels)


class _NoPandas:
    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def arrow_without_pandas() -> None:
    """pyarrow imports pandas on first use, a quarter of a second that our own processes can save."""
    if "pandas" not in sys.modules:
        import pyarrow

        sys.meta_path.insert(0, _NoPandas)
        pyarrow.array([0])  # it looks once, and remembers
        sys.meta_path.remove(_NoPandas)


def _receive(calls: "queue.SimpleQueue[bytes]", stream: BinaryIO) -> None:
    try:
        while True:
            calls.put(pickle.load(stream))
    finally:  # the parent is gone, and a rerun may already own the run folder
        os._exit(0)


def serve(preload: str) -> None:
    """Standard input brings calls, standard output takes replies, standard error is the position."""
    global _position
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    _position = mmap.mmap(os.dup(2), POSITION.size)
    replies = os.fdopen(os.dup(1), "wb")
    silence = os.open(os.devnull, os.O_WRONLY)
    for descriptor in (1, 2):  # NIST's libraries chatter
        os.dup2(silence, descriptor)
    with suppress(Exception):  # the first call meets the same error, and can report it
        arrow_without_pandas()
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
        pickle.dump(reply, replies)
        replies.flush()
