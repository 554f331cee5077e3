"""Turns what the user named (a folder, an image or a manifest) into a collection of sources."""

import fnmatch
import os
from collections import Counter
from dataclasses import dataclass, field

from ridgeseg.catalog.manifest import read_manifest
from ridgeseg.catalog.naming import known_database
from ridgeseg.catalog.source import Source, name_outputs
from ridgeseg.catalog.truth import pair_with_truth
from ridgeseg.catalog.walk import RUN_MASKS, is_run, walk
from ridgeseg.errors import RidgesegError
from ridgeseg.images.resolution import check_dpi
from ridgeseg.images.suffixes import IMAGE_SUFFIXES
from ridgeseg.storage import Folder, Location, open_folder, open_parent


@dataclass(frozen=True)
class Selection:
    """Which images, and what the user knows about them."""

    input: Location
    truth: Location | None = None
    truth_foreground: str | None = None  # "white" or "black"; by default told from the names
    database: str | None = None
    dpi: float | None = None
    include: str | None = None  # a glob on the path within the collection, in any letter case


@dataclass
class Collection:
    root: Folder
    sources: list[Source]
    truth_root: Folder | None = None
    skipped: Counter[str] = field(default_factory=Counter)
    is_whole_folder: bool = False


def masks_folder(location: Location) -> Folder:
    """A folder of masks; a run stands for its masks."""
    folder = open_folder(location)
    if not folder.is_folder():
        raise RidgesegError(f"{folder.location} is not a folder")
    return open_folder(f"{folder.location}/{RUN_MASKS}") if is_run(folder) else folder


def check_foreground(colour: str | None) -> None:
    if colour not in (None, "white", "black"):
        raise RidgesegError(f"a mask's foreground is white or black, not {colour!r}")


def collect(selection: Selection) -> Collection:
    check_foreground(selection.truth_foreground)
    if selection.dpi is not None:
        check_dpi(selection.dpi)
    database = known_database(selection.database) if selection.database else None
    truth_root = masks_folder(selection.truth) if selection.truth else None
    collection = _find(selection.input, truth_root)
    name_outputs(collection.sources)
    if selection.include:
        pattern = selection.include.casefold()
        collection.sources = [
            s for s in collection.sources if fnmatch.fnmatchcase(s.path.casefold(), pattern)
        ]
    if not collection.sources:
        matching = f" that match {selection.include!r}" if selection.include else ""
        skipped = "".join(f"; skipped {count} {what}" for what, count in collection.skipped.items())
        raise RidgesegError(f"found no images{matching} in {selection.input}{skipped}")
    for source in collection.sources if database else ():
        source.database = database
    if truth_root:
        collection.truth_root = truth_root
        pair_with_truth(collection.sources, collection.root.location, truth_root, selection.truth_foreground)
    elif selection.truth_foreground:
        black = selection.truth_foreground == "black"
        for source in collection.sources:
            source.truths = tuple(truth._replace(black_is_foreground=black) for truth in source.truths)
    return collection


def _find(location: Location, truth_root: Folder | None) -> Collection:
    root = open_folder(location)
    if root.is_folder():
        skipped: Counter[str] = Counter()
        inner = (
            truth_root.location.removeprefix(root.location + (os.sep if root.is_local else "/"))
            if truth_root
            else ""
        )
        entries = walk(root, IMAGE_SUFFIXES, skipped, leave_out=inner.replace(os.sep, "/"))
        return Collection(root, [Source(*entry) for entry in entries], skipped=skipped, is_whole_folder=True)
    parent, name = open_parent(location)
    entry = parent.stat(name)
    if entry is None:
        raise RidgesegError(f"{location} is not a folder, an image or a manifest: nothing has that name")
    if name.lower().endswith(".parquet") or parent.head(name, 4) == b"PAR1":
        return Collection(*read_manifest(parent, name, wants_truth=truth_root is None))
    return Collection(parent, [Source(*entry)])
