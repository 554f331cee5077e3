"""Times `ridgeseg review` on a large run, from the command's start to a full screen of prints.

    python scripts/measure_review.py [ROWS]

The run is made by linking a few generated prints and their masks under many names. It needs Chromium.
"""

import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from playwright.sync_api import sync_playwright

import ridgeseg
from ridgeseg.storage import open_folder
from ridgeseg.synthetic.collection import write_collection

PER_FOLDER = 1000
FIRST_SCREEN = """async () => {
  const shown = () => [...document.images].filter((image) => image.getBoundingClientRect().top < innerHeight);
  const isReady = () => shown().length > 1 && shown().every((image) => image.complete);
  while (!isReady()) await new Promise(requestAnimationFrame);
}"""


def large_run(home: Path, rows: int) -> Path:
    write_collection(open_folder(home))
    run = home / "run"
    ridgeseg.segment_collection(ridgeseg.Selection(home / "prints"), run)
    small = pq.read_table(run / "results.parquet")
    table = small.take(np.arange(rows) % len(small))
    names = [f"db{row // PER_FOLDER:04}/{row:07}.png" for row in range(rows)]
    for folder in (home / "prints", run / "masks"):
        for old, new in zip(table["path"].to_pylist(), names, strict=True):
            (folder / new).parent.mkdir(exist_ok=True)
            (folder / new).hardlink_to(folder / old)
    columns = {
        "path": names,
        "mask_path": [f"masks/{name}" for name in names],
        "database": [name.partition("/")[0] for name in names],
        "confidence": np.random.default_rng(0).uniform(0.5, 1, rows),
    }
    for name, values in columns.items():
        table = table.set_column(table.schema.get_field_index(name), name, pa.array(values))
    pq.write_table(table, run / "results.parquet", row_group_size=4096)
    return run


def measure(run: Path) -> None:
    command = [sys.executable, "-m", "ridgeseg", "review", str(run), "--no-browser", "--quiet"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        last = time.perf_counter(), 0.0
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            process = psutil.Process(server.pid)

            def lap(label: str) -> None:
                nonlocal last
                now = time.perf_counter(), sum(process.cpu_times()[:2])
                print(f"{label}: {now[0] - last[0]:.2f} s, with {now[1] - last[1]:.2f} s of the server's CPU")
                last = now

            try:
                address = server.stdout.readline().strip()
                lap("Address printed")
                page.goto(address)
                page.evaluate(FIRST_SCREEN)
                lap("First screen, with its pictures")
                page.fill("#search", "db0000/000000")
                page.get_by_text("10 prints.").wait_for()
                lap("A search")
                print(f"Memory: {process.memory_info().rss / 1e6:.0f} MB")
            finally:
                server.send_signal(signal.SIGINT)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure(large_run(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 100_000))
