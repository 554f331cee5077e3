"""A folder inside a zip, to read. fsspec's own opens the archive again for every file."""

import errno
import io
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import BinaryIO, NamedTuple, NoReturn

from ridgeseg.errors import RidgesegError
from ridgeseg.storage.folder import Entry, Folder, Listing


class _Contents(NamedTuple):
    archive: zipfile.ZipFile
    members: dict[str, zipfile.ZipInfo]
    folders: dict[str, Listing]


@lru_cache(maxsize=4)
def _contents(holder: Folder, file: Entry) -> _Contents:
    """Read once in each process; `file` changes when the archive does."""
    try:
        archive = zipfile.ZipFile(holder.open(file.name))
    except zipfile.BadZipFile as error:
        raise RidgesegError(f"{holder.location}/{file.name} is not a readable zip: {error}") from error
    members: dict[str, zipfile.ZipInfo] = {}
    folders: dict[str, Listing] = defaultdict(Listing, {"": Listing()})
    for member in archive.infolist():
        # Windows tools have written backslashes. Of two members with one name the later counts.
        parts = [part for part in member.filename.replace("\\", "/").split("/") if part not in ("", ".")]
        if ".." in parts:
            folders[""].passed_over.append("files whose names lead out of the zip")
        elif parts and not member.filename.endswith(("/", "\\")):
            members["/".join(parts)] = member
    for name, member in members.items():
        parent, _, child = name.rpartition("/")
        is_new = parent not in folders
        folders[parent].files.append(_entry(child, member))
        while is_new:
            parent, _, child = parent.rpartition("/")
            is_new = parent not in folders
            folders[parent].folders.append(child)
    return _Contents(archive, members, dict(folders))


def _entry(name: str, member: zipfile.ZipInfo) -> Entry:
    return Entry(name, member.file_size, member.CRC)


@dataclass(frozen=True)
class ZipFolder(Folder):
    """The members of a zip under one name."""

    holder: Folder
    archive: Entry  # within `holder`
    inside: str  # this folder's name within the archive

    @property
    def _contents(self) -> _Contents:
        return _contents(self.holder, self.archive)

    def _full(self, name: str) -> str:
        return f"{self.inside}/{name}".strip("/")

    def open(self, name: str) -> BinaryIO:
        return io.BytesIO(self.read(name))

    def read(self, name: str) -> bytes:
        archive, members, _ = self._contents
        if self._full(name) not in members:
            raise FileNotFoundError(errno.ENOENT, "No such file in the zip")
        member = members[self._full(name)]
        if member.flag_bits & 1:
            raise PermissionError(errno.EACCES, "the zip is encrypted; unpack it first")
        try:
            return archive.read(member)
        except MemoryError:
            raise
        except Exception as error:  # each compression has errors of its own
            raise OSError(errno.EIO, f"cannot unpack it: {error}") from error

    def stat(self, name: str) -> Entry | None:
        member = self._contents.members.get(self._full(name))
        return _entry(name, member) if member else None

    def is_folder(self, name: str = "") -> bool:
        return not self._full(name) or self._full(name) in self._contents.folders

    def scan(self, name: str) -> Listing:
        return self._contents.folders[self._full(name)]

    def _refuse(self, *_: str) -> NoReturn:
        raise RidgesegError(f"{self.location} is in a zip, which ridgeseg only reads; choose another --out")

    create = writing = move = remove = _refuse  # type: ignore[assignment]
