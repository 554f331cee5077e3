"""Folders on a local disk or behind an fsspec URL, with the same few operations."""

import os
import posixpath

from ridgeseg.errors import RidgesegError
from ridgeseg.storage.folder import Entry, Folder
from ridgeseg.storage.local import LocalFolder

__all__ = ["Entry", "Folder", "Location", "open_folder", "open_parent"]

Location = str | os.PathLike[str]


def open_folder(location: Location) -> Folder:
    text = os.fspath(location).removeprefix("file://")
    if not text:  # usually an unset shell variable, which should not mean "here"
        raise RidgesegError("a path is empty; write . for the current folder")
    if "://" not in text:
        return LocalFolder(os.path.abspath(os.path.expanduser(text)))
    from ridgeseg.storage.remote import RemoteFolder

    return RemoteFolder(text.rstrip("/"))


def open_parent(location: Location) -> tuple[Folder, str]:
    """The folder that holds a file, and the file's name."""
    whole = open_folder(location)
    parent, name = (os.path if whole.is_local else posixpath).split(whole.location)
    return open_folder(parent), name
