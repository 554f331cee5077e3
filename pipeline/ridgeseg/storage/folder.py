"""What the pipeline needs of a folder. Names are relative to it, with `/` between parts."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import BinaryIO, ClassVar, NamedTuple

from ridgeseg.errors import RidgesegError


class Entry(NamedTuple):
    name: str
    size: int
    mtime_ns: int


@dataclass
class Listing:
    """One folder's contents, by bare name."""

    folders: list[str] = field(default_factory=list)
    files: list[Entry] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)  # a reason for each


@dataclass(frozen=True)
class Folder(ABC):
    location: str  # an absolute path or a URL
    drafts: str | None = None  # where unfinished files go; beside their target by default
    is_local: ClassVar[bool]

    @abstractmethod
    def open(self, name: str) -> BinaryIO: ...

    @abstractmethod
    def read(self, name: str) -> bytes: ...

    @abstractmethod
    def head(self, name: str, length: int = 128) -> bytes | None:
        """A file's first bytes; None if nothing has that name."""

    @abstractmethod
    def stat(self, name: str) -> Entry | None:
        """None unless it is a file."""

    @abstractmethod
    def is_folder(self, name: str = "") -> bool: ...

    @abstractmethod
    def scan(self, name: str) -> Listing: ...

    @abstractmethod
    def writing(self, name: str) -> AbstractContextManager[BinaryIO]:
        """A file that appears whole when the block ends, or not at all."""

    @abstractmethod
    def publish(self, name: str, data: bytes) -> None:
        """As `writing`, for a small file, and without waiting for the disk."""

    @abstractmethod
    def remove(self, name: str) -> None:
        """Delete a file if it exists, and the folders that this leaves empty."""

    @abstractmethod
    def locked(self, name: str) -> AbstractContextManager[None]:
        """Hold the lock file `name`, which a killed holder gives up by itself."""

    def is_within(self, other: "Folder") -> bool:
        """Whether this is `other` or lies inside it."""
        inner, outer = (
            (os.path.realpath(f.location) if f.is_local else f.location).replace(os.sep, "/")
            for f in (self, other)
        )
        return f"{inner}/".startswith(f"{outer}/")

    def busy(self) -> RidgesegError:
        return RidgesegError(f"another ridgeseg command is writing to {self.location}; wait for it to end")

    def names_under(self, name: str) -> Iterator[str]:
        """Every file at any depth."""
        if self.is_folder(name):
            listing = self.scan(name)
            yield from (f"{name}/{entry.name}" for entry in listing.files)
            for child in listing.folders:
                yield from self.names_under(f"{name}/{child}")
