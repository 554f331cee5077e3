"""Records where a collection is, and finds it again after it, or the record, has moved."""

import hashlib
import itertools
import os
from pathlib import PurePath
from typing import NamedTuple

from ridgeseg.catalog.naming import as_text
from ridgeseg.storage import Folder, open_folder

WITNESSES = 16  # files looked at to recognise a collection


class Whereabouts(NamedTuple):
    """A folder's place, both relative to the file that stores it and absolute, so that either may move."""

    relative: str | None = None
    absolute: str | None = None

    @classmethod
    def of(cls, folder: Folder | None, holder: Folder) -> "Whereabouts":
        if folder is None:
            return cls()
        relative = folder.location
        if "://" not in folder.location and holder.is_local:
            real, start = os.path.realpath(folder.location), os.path.realpath(holder.location)
            if PurePath(real).drive == PurePath(start).drive:
                relative = PurePath(os.path.relpath(real, start)).as_posix()
        return cls(_escaped(relative), _escaped(folder.location))


class Witness(NamedTuple):
    """A file by which to recognise a collection. What is not known of it is None."""

    name: str
    size: int | None = None
    mtime_ns: int | None = None
    sha256: str | None = None

    def is_in(self, folder: Folder) -> bool:
        """Whether the folder has this very file, by the best evidence that there is."""
        if self.sha256:
            return content_hash(folder, self.name) == self.sha256
        entry = folder.stat(self.name)
        return entry is not None and (entry.size, entry.mtime_ns) == (self.size, self.mtime_ns)


def content_hash(folder: Folder, name: str) -> str | None:
    try:
        return hashlib.sha256(folder.read(name)).hexdigest()
    except OSError:
        return None


def _escaped(location: str) -> str:
    """A location that is not UTF-8 is stored as its bytes behind a NUL, which no path holds."""
    return location if as_text(location) == location else "\0" + os.fsencode(location).decode("latin-1")


def _opened(text: str, holder: Folder) -> Folder:
    location = os.fsdecode(text[1:].encode("latin-1")) if text[0] == "\0" else text
    if "://" not in location and holder.is_local:
        location = os.path.join(os.path.realpath(holder.location), location)
    return open_folder(location)


def find_again(stored: Whereabouts, holder: Folder, witnesses: list[Witness]) -> Folder | None:
    """The folder beside `holder` if it is the same collection, otherwise the one at the old place.

    Another collection with the same names may lie beside it, so names alone do not count there.
    """
    beside, old = (_opened(text, holder) if text else None for text in stored)
    witnesses = witnesses[:: len(witnesses) // WITNESSES + 1]

    def present(folder: Folder | None) -> list[Witness]:
        entries = folder.each(folder.stat, (witness.name for witness in witnesses)) if folder else ()
        return list(itertools.compress(witnesses, entries))

    near = present(beside)
    if beside and near and 2 * sum(beside.each(lambda witness: witness.is_in(beside), near)) >= len(near):
        return beside
    if present(old):
        return old
    return beside if near and not any(witness.sha256 for witness in near) else None
