"""What the pipeline needs of a folder. Names are relative to it, with `/` between parts."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import BinaryIO, ClassVar, NamedTuple, TypeVar

Item = TypeVar("Item")
Value = TypeVar("Value")

REQUESTS_AT_ONCE = 16


def stays_inside(name: str) -> bool:
    """Whether it names a file within a folder. A table may come from someone else, and must not lead out."""
    parts = name.replace("\\", "/").split("/")
    is_absolute = not parts[0] or name[1:3] in (":/", ":\\")
    return bool(parts[-1]) and not is_absolute and ".." not in parts and "\0" not in name


class Entry(NamedTuple):
    """A file, as a listing shows it."""

    name: str
    size: int
    mtime_ns: int  # in a zip or an object store, a digest of the file's version
    changed_ns: int = 0  # on a local disk: when it last changed in any way, which no tool can set back


@dataclass
class Listing:
    """One folder's contents, by bare name."""

    folders: list[str] = field(default_factory=list)
    files: list[Entry] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)  # a reason for each


@dataclass(frozen=True)
class Folder(ABC):
    """A place that holds files."""

    location: str  # an absolute path or a URL
    is_local: ClassVar[bool] = False  # a folder in a zip is neither
    is_remote: ClassVar[bool] = False

    @abstractmethod
    def open(self, name: str) -> BinaryIO: ...

    @abstractmethod
    def read(self, name: str) -> bytes: ...

    @abstractmethod
    def stat(self, name: str) -> Entry | None:
        """None unless it is a file."""

    @abstractmethod
    def is_folder(self, name: str = "") -> bool: ...

    @abstractmethod
    def scan(self, name: str) -> Listing: ...

    @abstractmethod
    def create(self, name: str) -> AbstractContextManager[BinaryIO]:
        """Write a file in a folder that exists. Others may see it half written."""

    @abstractmethod
    def writing(self, name: str) -> AbstractContextManager[BinaryIO]:
        """Write a file that appears whole when the block ends, or not at all."""

    @abstractmethod
    def move(self, source: str, target: str) -> None:
        """Put a file in the place of `target` in one step."""

    @abstractmethod
    def remove(self, name: str) -> None:
        """Delete a file if it exists."""

    def each(self, function: Callable[[Item], Value], items: Iterable[Item]) -> Iterator[Value]:
        """`map`, for calls to this folder; several at once where each is a request."""
        return map(function, items)

    def publish(self, name: str, data: bytes) -> None:
        with self.writing(name) as file:
            file.write(data)

    def head(self, name: str, length: int = 128) -> bytes | None:
        """A file's first bytes; None if no file has that name."""
        if self.stat(name) is None:
            return None
        with self.open(name) as file:
            return file.read(length)

    def read_if_there(self, name: str) -> bytes | None:
        try:
            return self.read(name)
        except (FileNotFoundError, NotADirectoryError):
            return None

    def exists(self, name: str) -> bool:
        return self.stat(name) is not None or self.is_folder(name)

    def name_of(self, other: "Folder") -> str | None:
        """The name of `other` within this folder: "" for the folder itself, None if it lies outside."""
        inner, outer = (
            (os.path.realpath(f.location) if f.is_local else f.location).replace(os.sep, "/").rstrip("/")
            + "/"
            for f in (other, self)
        )
        return inner.removeprefix(outer).rstrip("/") if inner.startswith(outer) else None

    def names_under(self, name: str) -> Iterator[str]:
        """Every file at any depth."""
        folders = [name] if self.is_folder(name) else []
        while folders:
            listing = self.scan(folder := folders.pop())
            yield from (f"{folder}/{entry.name}" for entry in listing.files)
            folders += (f"{folder}/{child}" for child in listing.folders)
