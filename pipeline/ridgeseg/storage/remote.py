"""A folder behind an fsspec URL."""

import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, BinaryIO

import fsspec

from ridgeseg.errors import RidgesegError
from ridgeseg.storage.folder import REQUESTS_AT_ONCE, Entry, Folder, Item, Listing, Value

ONE_REQUEST_BYTES = 2**23


def _entry(name: str, info: dict[str, Any]) -> Entry:
    # Stores tell of change in different ways, and their clocks tick in whole seconds.
    version = [str(info.get(key)).strip('"') for key in ("ETag", "etag", "md5Hash") if info.get(key)]
    version = version or [str(info.get(key)) for key in ("mtime", "LastModified", "created")]
    return Entry(name, info["size"], zlib.crc32("".join(version).encode()))


class RemoteFolder(Folder):
    """A prefix in an object store, or any other place that fsspec opens."""

    is_remote = True

    def _at(self, name: str) -> tuple[Any, str]:
        is_s3 = self.location.startswith("s3")
        # s3fs would ask for each file's size before reading it, to see whether to read it in parts.
        options = {"max_concurrency": 1} if is_s3 else {}
        try:
            system, root = fsspec.url_to_fs(self.location, use_listings_cache=False, **options)
        except (ImportError, ValueError) as error:
            hint = "; install ridgeseg with its s3 extra" if is_s3 else ""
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
                if info["type"] == "directory":
                    self._add_nameless_folder(listing, name, here)
                continue
            child = path.rpartition("/")[2]
            if child in (".", ".."):  # legal in a key, and would lead a mask out of its run
                listing.passed_over.append("special files")
            elif info["type"] == "directory":
                listing.folders.append(child)
            else:
                listing.files.append(_entry(child, info))
        return listing

    def _add_nameless_folder(self, listing: Listing, name: str, here: str) -> None:
        """Keys that hold `//`. fsspec cannot list such a folder, so they count as files of the one above."""
        for key, info in self._call("find", name, detail=True).items():
            child = key.lstrip("/").removeprefix(f"{here}/")
            if child.startswith("/") and not child.endswith("/"):
                listing.files.append(_entry(child, info))

    @contextmanager
    def create(self, name: str) -> Iterator[BinaryIO]:
        with tempfile.SpooledTemporaryFile(ONE_REQUEST_BYTES) as draft:
            yield draft  # type: ignore[misc]
            size = draft.tell()
            draft.seek(0)
            if size <= ONE_REQUEST_BYTES:
                self._call("pipe_file", name, draft.read())
            else:
                with self._call("open", name, "wb") as upload:
                    shutil.copyfileobj(draft, upload)

    def writing(self, name: str) -> AbstractContextManager[BinaryIO]:
        return self.create(name)  # an upload appears whole

    def move(self, source: str, target: str) -> None:
        self._call("cp_file", source, self._at(target)[1])
        self.remove(source)

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self._call("rm_file", name)

    def each(self, function: Callable[[Item], Value], items: Iterable[Item]) -> Iterator[Value]:
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as threads:
            yield from threads.map(function, items)
