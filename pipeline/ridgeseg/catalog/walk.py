"""Finds the files worth opening under a folder, and counts the rest."""

from collections import Counter
from collections.abc import Collection, Iterator

from ridgeseg.storage import Entry, Folder

RUN_FILE = "run.json"
RUN_SIGNATURE = b'"ridgeseg_run"'
RUN_MASKS = "masks"
SYSTEM_NAMES = ("__macosx", "thumbs.db", "desktop.ini", "$recycle.bin", "@eadir")


def is_run(folder: Folder, name: str = "") -> bool:
    return RUN_SIGNATURE in (folder.head(f"{name}/{RUN_FILE}".lstrip("/")) or b"")


def walk(
    folder: Folder,
    suffixes: Collection[str],
    skipped: Counter[str],
    leave_out: str | None = None,
    name: str = "",
) -> Iterator[Entry]:
    """Files in a fixed order. Run folders, and the subfolder `leave_out`, are not entered."""
    try:
        listing = folder.scan(name)
    except PermissionError:
        if not name:
            raise
        skipped["unreadable folders"] += 1
        return
    if any(entry.name == RUN_FILE for entry in listing.files) and is_run(folder, name):
        skipped["ridgeseg run folders"] += 1
        return
    prefix = f"{name}/" if name else ""
    skipped.update(listing.passed_over)
    for entry in sorted(listing.files):
        lower = entry.name.lower()
        if _is_hidden(lower):
            skipped["hidden or system files"] += 1
        elif lower[lower.rfind(".") :] not in suffixes:
            skipped["files without an image suffix"] += 1
        else:
            yield Entry(prefix + entry.name, entry.size, entry.mtime_ns)
    for child in sorted(listing.folders):
        if _is_hidden(child.lower()):
            skipped["hidden or system files"] += 1
        elif prefix + child != leave_out:
            yield from walk(folder, suffixes, skipped, leave_out, prefix + child)


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in SYSTEM_NAMES
