"""The names in a run folder. The catalog needs them so as never to take a run's outputs for prints."""

import json

from ridgeseg.storage import Folder

RUN_FILE, RESULTS, MANIFEST, HOME = "run.json", "results.parquet", "manifest.parquet", ".ridgeseg"
MASKS = "masks"
RUN_KIND = "ridgeseg_run"


def is_run(folder: Folder, name: str = "") -> bool:
    return f'"{RUN_KIND}"'.encode() in (folder.head(f"{name}/{RUN_FILE}".lstrip("/")) or b"")


def names_of_run(folder: Folder, name: str = "") -> set[str]:
    """The files and folders that belong to the run at `name`. It may hold other things too."""
    try:
        info = json.loads(folder.read(f"{name}/{RUN_FILE}".lstrip("/")))
    except ValueError:
        info = {}
    return {RUN_FILE, RESULTS, MANIFEST, HOME, MASKS, *info.get("pictures", ()), *info.get("reserved", ())}
