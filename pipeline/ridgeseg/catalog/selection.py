"""Turns what the user named (a folder, a zip, an image or a manifest) into a collection."""

import fnmatch
from dataclasses import dataclass

from ridgeseg.catalog.layout import MASKS, is_run
from ridgeseg.catalog.manifest import ManifestFile
from ridgeseg.catalog.naming import folded, known_database
from ridgeseg.errors import RidgesegError, reason
from ridgeseg.images.raw import RawLayout
from ridgeseg.images.resolution import check_dpi
from ridgeseg.storage import Folder, Location, open_folder, open_parent


@dataclass(frozen=True)
class Selection:
    """Which images, and what the user knows about them.

    Attributes:
        input: A folder, a zip, an image or a manifest, as a path or an fsspec URL.
        truth: A folder of masks to score against, or a run.
        truth_foreground: "white" or "black"; by default told from the masks' names.
        database: Such as "FVC2002/DB1" or "SD27", when folder names do not say.
        dpi: Overrules every tag, name and estimate.
        include: A glob on the path within the collection, in any letter case.
        raw: "WIDTHxHEIGHT" or "WIDTHxHEIGHTxBITS", to read sensor dumps that have no header.
    """

    input: Location
    truth: Location | None = None
    truth_foreground: str | None = None
    database: str | None = None
    dpi: float | None = None
    include: str | None = None
    raw: str | None = None


@dataclass(frozen=True)
class Collection:
    """A selection that has been checked and found. It names no file, so it is small at any scale."""

    root: Folder
    truth_root: Folder | None = None
    manifest: ManifestFile | None = None  # lists the files, in place of the folder
    only: str | None = None  # the one file that was named
    truth_is_listed: bool = False  # the manifest pairs prints with truth, so names do not
    truth_foreground: str | None = None
    database: str | None = None
    dpi: float | None = None
    include: str | None = None
    raw: str | None = None
    holds_masks: bool = False  # the files are masks to evaluate, not prints

    @property
    def is_whole_folder(self) -> bool:
        return not (self.manifest or self.only or self.include)

    def includes(self, path: str) -> bool:
        return not self.include or fnmatch.fnmatchcase(folded(path), folded(self.include))


def masks_folder(location: Location) -> Folder:
    """A folder of masks; a run stands for its masks."""
    folder = open_folder(location)
    if not folder.is_folder():
        raise RidgesegError(f"{folder.location} is not a folder")
    return open_folder(f"{folder.location}/{MASKS}") if is_run(folder) else folder


def check_foreground(colour: str | None) -> None:
    if colour not in (None, "white", "black"):
        raise RidgesegError(f"a mask's foreground is white or black, not {colour!r}")


def locate(selection: Selection, holds_masks: bool = False) -> Collection:
    """Check a selection, and find its folders. Nothing is listed yet."""
    check_foreground(selection.truth_foreground)
    if selection.dpi is not None:
        check_dpi(selection.dpi)
    try:
        truth_root = masks_folder(selection.truth) if selection.truth else None
        root, manifest, only = _find(selection.input)
        truth_is_listed = manifest is not None and truth_root is None
        if manifest and truth_is_listed:
            truth_root = manifest.find_truth_root()
    except OSError as error:
        raise RidgesegError(f"cannot read {error.filename or selection.input}: {reason(error)}") from error
    return Collection(
        root,
        truth_root,
        manifest,
        only,
        truth_is_listed,
        selection.truth_foreground,
        known_database(selection.database) if selection.database else None,
        float(selection.dpi) if selection.dpi else None,
        selection.include or None,
        str(RawLayout.parse(selection.raw)) if selection.raw else None,
        holds_masks,
    )


def _find(location: Location) -> tuple[Folder, ManifestFile | None, str | None]:
    root = open_folder(location)
    if root.is_folder():
        return root, None, None
    parent, name = open_parent(location)
    start = parent.head(name, 4)
    if start is None:
        raise RidgesegError(f"{location} is not a folder, an image or a manifest: nothing has that name")
    if name.lower().endswith(".parquet") or start == b"PAR1":
        manifest = ManifestFile(parent, name)
        return manifest.find_root(), manifest, None
    return parent, None, name
