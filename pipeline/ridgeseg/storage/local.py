"""A folder on a local or network disk. Plain system calls: fsspec's would double a mask's cost."""

import itertools
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from ridgeseg.storage.folder import Entry, Folder, Listing

_PROCESS = os.urandom(6).hex()  # process ids repeat across a cluster's machines
_serial = itertools.count()


class LocalFolder(Folder):
    is_local = True

    def _path(self, name: str) -> str:
        return os.path.join(self.location, name) if name else self.location

    def open(self, name: str) -> BinaryIO:
        return open(self._path(name), "rb")

    def read(self, name: str) -> bytes:
        with open(self._path(name), "rb", buffering=0) as file:
            return file.readall()

    def head(self, name: str, length: int = 128) -> bytes | None:
        try:
            with self.open(name) as file:
                return file.read(length)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except IsADirectoryError:
            return b""

    def stat(self, name: str) -> Entry | None:
        try:
            status = os.stat(self._path(name))
        except (FileNotFoundError, NotADirectoryError):
            return None
        return Entry(name, status.st_size, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else None

    def is_folder(self, name: str = "") -> bool:
        return os.path.isdir(self._path(name))

    def scan(self, name: str) -> Listing:
        listing = Listing()
        with os.scandir(self._path(name)) as entries:
            for entry in entries:
                try:
                    status = entry.stat()
                except OSError:  # a broken link; reading it gives the failed row its cause
                    listing.files.append(Entry(entry.name, 0, 0))
                    continue
                if stat.S_ISREG(status.st_mode):
                    listing.files.append(Entry(entry.name, status.st_size, status.st_mtime_ns))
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
            for path in (link, *(self._path("/".join(parts[:n])) for n in range(len(parts) + 1)))
        )
        return target.startswith(root) or any(path.startswith(target) for path in (root, *on_the_way))

    @contextmanager
    def _drafting(self, name: str) -> Iterator[BinaryIO]:
        target = self._path(name)
        place = self._path(self.drafts) if self.drafts else os.path.dirname(target)
        draft = os.path.join(place, f".draft-{_PROCESS}-{next(_serial)}")
        # Folders are made only on failure, which saves two system calls for every mask.
        try:
            file = open(draft, "xb")  # noqa: SIM115
        except FileNotFoundError:
            os.makedirs(place, exist_ok=True)
            file = open(draft, "xb")  # noqa: SIM115
        try:
            with file:
                yield file
            try:
                os.replace(draft, target)
            except FileNotFoundError:
                os.makedirs(os.path.dirname(target), exist_ok=True)
                os.replace(draft, target)
        except BaseException:
            with suppress(OSError):
                os.unlink(draft)
            raise

    @contextmanager
    def writing(self, name: str) -> Iterator[BinaryIO]:
        with self._drafting(name) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())

    def publish(self, name: str, data: bytes) -> None:
        with self._drafting(name) as file:
            file.write(data)

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self._path(name))
        with suppress(OSError):
            while name := name.rpartition("/")[0]:
                os.rmdir(self._path(name))

    @contextmanager
    def locked(self, name: str) -> Iterator[None]:
        import locket

        os.makedirs(os.path.dirname(self._path(name)), exist_ok=True)
        lock = locket.lock_file(self._path(name), timeout=0)
        try:
            lock.acquire()
        except locket.LockError:
            raise self.busy() from None
        try:
            yield
        finally:
            lock.release()
