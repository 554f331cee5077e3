"""A folder on a local or network disk. Plain system calls: fsspec's would double a mask's cost."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from ridgeseg.storage.folder import Entry, Folder, Listing


def _entry(name: str, status: os.stat_result) -> Entry:
    return Entry(name, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


class LocalFolder(Folder):
    """A folder on a disk that this machine has mounted."""

    is_local = True

    def path(self, name: str) -> str:
        return os.path.join(self.location, name) if name else self.location

    def open(self, name: str) -> BinaryIO:
        return open(self.path(name), "rb")

    def read(self, name: str) -> bytes:
        with open(self.path(name), "rb", buffering=0) as file:
            return file.readall()

    def stat(self, name: str) -> Entry | None:
        try:
            status = os.stat(self.path(name))
        except (FileNotFoundError, NotADirectoryError):
            return None
        return _entry(name, status) if stat.S_ISREG(status.st_mode) else None

    def is_folder(self, name: str = "") -> bool:
        return os.path.isdir(self.path(name))

    def scan(self, name: str) -> Listing:
        listing = Listing()
        with os.scandir(self.path(name)) as entries:
            for entry in entries:
                try:
                    status = entry.stat()
                except OSError:  # a broken link; reading it gives the failed row its cause
                    listing.files.append(Entry(entry.name, 0, 0))
                    continue
                if stat.S_ISREG(status.st_mode):
                    listing.files.append(_entry(entry.name, status))
                elif not stat.S_ISDIR(status.st_mode):
                    listing.passed_over.append("special files")
                elif entry.is_symlink() and self._leads_back(entry.path, name):
                    listing.passed_over.append("links that loop back")
                else:
                    listing.folders.append(entry.name)
        return listing

    def _leads_back(self, link: str, parent: str) -> bool:
        """Whether a link's folder is listed anyway, or holds a folder on the way to the link."""
        parts = parent.split("/")
        target, root, *on_the_way = (
            os.path.join(os.path.realpath(path), "")
            for path in (link, *(self.path("/".join(parts[:n])) for n in range(len(parts) + 1)))
        )
        return target.startswith(root) or any(path.startswith(target) for path in (root, *on_the_way))

    def create(self, name: str) -> BinaryIO:
        return open(self.path(name), "wb")

    @contextmanager
    def writing(self, name: str) -> Iterator[BinaryIO]:
        parent = name.rpartition("/")[0]
        draft = f"{parent}/.draft-{os.urandom(6).hex()}".lstrip("/")
        self.make(parent)
        try:
            with self.create(draft) as file:
                yield file
                flush_to_disk(file)
            self.move(draft, name)
        finally:
            with suppress(OSError):
                os.unlink(self.path(draft))

    def move(self, source: str, target: str) -> None:
        try:
            os.replace(self.path(source), self.path(target))
        except FileNotFoundError:  # making folders only on failure saves system calls for every mask
            if self.stat(source) is None:
                raise
            self.make(target.rpartition("/")[0])
            os.replace(self.path(source), self.path(target))

    def make(self, name: str) -> list[str]:
        """Make a folder, and return the paths of all that had to be made, outermost first."""
        absent: list[str] = []
        path = self.path(name)  # os.makedirs recurses, so it fails on very deep folders
        while not os.path.isdir(path) and path != os.path.dirname(path):
            absent.insert(0, path)
            path = os.path.dirname(path)
        for path in absent:
            with suppress(FileExistsError):
                os.mkdir(path)
        return absent

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self.path(name))

    def remove_empty_parents(self, name: str) -> None:
        with suppress(OSError):
            while name := name.rpartition("/")[0]:
                os.rmdir(self.path(name))


def flush_to_disk(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())
