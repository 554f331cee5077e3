"""The two records of a manifest: what is planned for a file, and what reading it then shows."""

import os
from dataclasses import dataclass, field
from typing import NamedTuple

from ridgeseg.catalog.naming import Identity, as_text, stem_of
from ridgeseg.columns import Int64


def exact_bytes(name: str, path: str) -> bytes | None:
    """What a `*_bytes` column holds: the name, where its text `path` does not spell it."""
    return None if name == path else os.fsencode(name)


def real_name(path: str, exact: bytes | None) -> str:
    """The name as the file system spells it."""
    return os.fsdecode(exact) if exact else path


class Truth(NamedTuple):
    """A file in the truth folder that may hold a print's mask."""

    record: int | None  # None serves a file that holds one print
    path: str
    path_bytes: bytes | None
    black_is_foreground: bool

    @classmethod
    def named(cls, record: int | None, name: str, black_is_foreground: bool) -> "Truth":
        return cls(record, path := as_text(name), exact_bytes(name, path), black_is_foreground)

    @property
    def name(self) -> str:
        return real_name(self.path, self.path_bytes)


@dataclass(frozen=True)
class Edits:
    """Values that a user set, by an option or in a manifest, over what the file says.

    Some manifests cannot tell an edit from a value that was read from the file. Such a value is
    not `certain`, and counts as an edit if the file is unchanged and says otherwise.
    """

    dpi: float | None = None
    dpi_is_certain: bool = True
    latent: bool | None = None
    latent_is_certain: bool = True
    position_is_listed: bool = False  # so the identity's finger position stands, even if it is None
    listed_sha256: str | None = None


@dataclass(frozen=True)
class Planned:
    """One row of the plan: all that is decided about a file, or one print in it, before it is read."""

    path: str  # within the collection, as valid and unique UTF-8
    path_bytes: bytes | None = None
    record: int | None = None  # None stands for every print in the file
    size: Int64 = 0
    mtime_ns: Int64 = 0
    changed_ns: Int64 = 0
    output_name: str = ""  # the path, changed where it would clash with another on some disk
    keeps_suffix: bool = False  # in its mask's name
    database: str = ""  # what tables group it by
    identity: Identity = field(default_factory=Identity)
    raw: str | None = None
    edits: Edits = field(default_factory=Edits)
    truths: tuple[Truth, ...] = ()  # the likeliest first
    lacks_mask: bool = False  # in `evaluate`, a truth for which the input has no mask

    @property
    def name(self) -> str:
        return real_name(self.path, self.path_bytes)

    def output_stem(self, record: int | None, prints: int) -> str:
        """Where a print's outputs go, without folder or suffix."""
        if prints > 1:
            return f"{self.output_name}/{record}"
        return self.output_name if self.keeps_suffix else stem_of(self.output_name)


@dataclass(frozen=True)
class Facts:
    """What is known of one print once its file has been read. manifests/README.md defines each."""

    database: str | None = None
    width: int | None = None
    height: int | None = None
    dpi: float | None = None
    dpi_source: str | None = None
    format: str | None = None
    raw: str | None = None
    identity: Identity = field(default_factory=Identity)
    impression_type: int | None = None
    latent: bool = False
    latent_source: str | None = None
    size: Int64 | None = None
    mtime_ns: Int64 | None = None
    sha256: str | None = None
    path_bytes: bytes | None = None


@dataclass(frozen=True)
class TruthUsed:
    """The truth file that a print was paired with; all None if it has none."""

    truth_path: str | None = None
    truth_foreground: str | None = None
    truth_sha256: str | None = None
    truth_path_bytes: bytes | None = None

    @classmethod
    def of(cls, truth: Truth, sha256: str | None) -> "TruthUsed":
        return cls(truth.path, "black" if truth.black_is_foreground else "white", sha256, truth.path_bytes)

    def again(self) -> tuple[Truth, ...]:
        """The same file, to read once more."""
        if self.truth_path is None:
            return ()
        return (Truth(None, self.truth_path, self.truth_path_bytes, self.truth_foreground == "black"),)
