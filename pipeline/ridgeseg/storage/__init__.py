"""Folders on a local disk, in a zip or behind an fsspec URL, with the same few operations."""

import os
import posixpath
import re

from ridgeseg.errors import RidgesegError
from ridgeseg.storage.folder import Entry, Folder
from ridgeseg.storage.local import LocalFolder

__all__ = ["Entry", "Folder", "Location", "open_folder", "open_parent"]

Location = str | os.PathLike[str]

FSSPEC_ZIP = re.compile(r"zip(?:://(.*?))?::(.+)")  # zip://INSIDE::ARCHIVE
ZIP_SUFFIX = re.compile(r"\.zip(?=$|[/\\])", re.IGNORECASE)


def open_folder(location: Location) -> Folder:
    """The folder at a path or URL, which need not exist. A path may lead into a zip."""
    text = os.fspath(location)
    if chained := FSSPEC_ZIP.fullmatch(text):
        return _in_zip(_plain(chained[2]), chained[1] or "") or _plain(chained[2])
    folder = _plain(text)
    for suffix in ZIP_SUFFIX.finditer(folder.location):
        archive, inside = folder.location[: suffix.end()], folder.location[suffix.end() :]
        if found := _in_zip(_plain(archive), inside):
            return found
    return folder


def open_parent(location: Location) -> tuple[Folder, str]:
    """The folder that holds a file, and the file's name."""
    parent, name = _split(open_folder(location))
    return open_folder(parent), name


def _plain(text: str) -> Folder:
    text = text.removeprefix("file://")
    if not text:  # usually an unset shell variable, which should not mean "here"
        raise RidgesegError("a path is empty; write . for the current folder")
    if "://" not in text:
        return LocalFolder(os.path.abspath(os.path.expanduser(text)))
    from ridgeseg.storage.remote import RemoteFolder

    return RemoteFolder(text.rstrip("/"))


def _split(folder: Folder) -> tuple[str, str]:
    return (posixpath if "://" in folder.location else os.path).split(folder.location)


def _in_zip(archive: Folder, inside: str) -> Folder | None:
    parent, name = _split(archive)
    holder = _plain(parent)
    if (entry := holder.stat(name)) is None:
        return None
    from ridgeseg.storage.zipped import ZipFolder

    inside = inside.replace("\\", "/").strip("/")
    return ZipFolder(f"{archive.location}/{inside}".rstrip("/"), holder, entry, inside)
