"""Times whole processes and their memory, and runs the peers."""

import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

RIDGESEG = [sys.executable, "-m", "ridgeseg"]
PEERS = Path(__file__).with_name("peers.py")


class Timing(NamedTuple):
    seconds: float
    megabytes: float  # the peak of all its processes' resident memory, added up
    client_megabytes: float = 0  # and that of the first process alone


def timed(*command: object) -> Timing:
    started, peak, client, ended = time.perf_counter(), 0, 0, threading.Event()
    process = psutil.Popen([*map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)

    def watch() -> None:
        nonlocal peak, client
        while not ended.wait(0.2):
            with suppress(psutil.Error):
                client = max(client, process.memory_info().rss)
                peak = max(
                    peak, sum(p.memory_info().rss for p in (process, *process.children(recursive=True)))
                )

    threading.Thread(target=watch).start()
    errors = process.communicate()[1]
    ended.set()
    if process.returncode:
        raise SystemExit(f"{command} failed:\n{errors.decode()}")
    return Timing(time.perf_counter() - started, peak / 1e6, client / 1e6)


def peer_in_memory(python: str, name: str, images: Path, out: Path, tuned: Path | None = None) -> float:
    """Milliseconds per image on one thread. The peer's masks are left in `out`."""
    command = [python, PEERS, "time", name, images, out, *([tuned] if tuned else [])]
    return float(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[-1])
