"""A folder behind an fsspec URL. One upload publishes an object whole, so there are no drafts."""

import shutil
import tempfile
import threading
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

import fsspec

from ridgeseg.errors import RidgesegError
from ridgeseg.storage.folder import Entry, Folder, Listing

LEASE_RENEWAL, LEASE_EXPIRY = 2.0, 8.0  # seconds


def _entry(name: str, info: dict[str, Any]) -> Entry:
    # Stores tell of change in different ways, and their clocks tick in whole seconds.
    version = [str(info.get(key)).strip('"') for key in ("ETag", "etag", "md5Hash") if info.get(key)]
    version = version or [str(info.get(key)) for key in ("mtime", "LastModified", "created")]
    return Entry(name, info["size"], zlib.crc32("".join(version).encode()))


class RemoteFolder(Folder):
    is_local = False

    def _at(self, name: str) -> tuple[Any, str]:
        try:
            system, root = fsspec.url_to_fs(self.location, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            hint = "; install ridgeseg with its s3 extra" if self.location.startswith("s3") else ""
            raise RidgesegError(f"cannot open {self.location}: {error}{hint}") from error
        return system, f"{root}/{name}" if name else root

    def _call(self, operation: str, name: str, *arguments: Any, **options: Any) -> Any:
        system, path = self._at(name)
        try:
            return getattr(system, operation)(path, *arguments, **options)
        except OSError:
            raise
        except Exception as error:  # each store's client has error classes of its own
            raise ConnectionError(f"{self.location}: {error}") from error

    def open(self, name: str) -> BinaryIO:
        file: BinaryIO = self._call("open", name, "rb")
        return file

    def read(self, name: str) -> bytes:
        return bytes(self._call("cat_file", name))

    def head(self, name: str, length: int = 128) -> bytes | None:
        if (entry := self.stat(name)) is None:
            return None
        return bytes(self._call("cat_file", name, start=0, end=length)) if entry.size else b""

    def _info(self, name: str) -> dict[str, Any]:
        try:
            return dict(self._call("info", name))
        except FileNotFoundError:
            return {}

    def stat(self, name: str) -> Entry | None:
        info = self._info(name)
        return _entry(name, info) if info.get("type") == "file" else None

    def is_folder(self, name: str = "") -> bool:
        return self._info(name).get("type") == "directory"

    def scan(self, name: str) -> Listing:
        listing, here = Listing(), self._at(name)[1].strip("/")
        for info in self._call("ls", name, detail=True):
            if (path := info["name"].strip("/")) == here:
                continue
            child = path.rpartition("/")[2]
            if child in (".", ".."):  # legal in a key, and would lead a mask out of its run
                listing.passed_over.append("special files")
            elif info["type"] == "directory":
                listing.folders.append(child)
            else:
                listing.files.append(_entry(child, info))
        return listing

    @contextmanager
    def writing(self, name: str) -> Iterator[BinaryIO]:
        with tempfile.TemporaryFile() as draft:
            yield draft
            draft.seek(0)
            with self._call("open", name, "wb") as upload:
                shutil.copyfileobj(draft, upload)

    def publish(self, name: str, data: bytes) -> None:
        self._call("pipe_file", name, data)

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self._call("rm_file", name)

    @contextmanager
    def locked(self, name: str) -> Iterator[None]:
        """A lease: its holder keeps rewriting the object, so one that stays the same is abandoned."""
        if (seen := self.head(name)) is not None:
            for _ in range(round(LEASE_EXPIRY / LEASE_RENEWAL)):
                time.sleep(LEASE_RENEWAL)
                if self.head(name) not in (seen, None):
                    raise self.busy()
            self.remove(name)
        try:
            self._call("pipe_file", name, uuid.uuid4().bytes, mode="create")
        except FileExistsError:
            raise self.busy() from None
        released = threading.Event()

        def renew() -> None:
            while not released.wait(LEASE_RENEWAL):
                with suppress(OSError):
                    self.publish(name, uuid.uuid4().bytes)

        renewer = threading.Thread(target=renew, daemon=True)
        renewer.start()
        try:
            yield
        finally:
            released.set()
            renewer.join()
            self.remove(name)
