"""One input file, with everything decided about it before it is read."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from ridgeseg.catalog.naming import stem_of

UNDECODED_BYTE = re.compile("[\ud800-\udfff]")


class Truth(NamedTuple):
    record: int | None  # None serves a file that holds one print
    name: str  # within the truth folder
    size: int
    mtime_ns: int
    black_is_foreground: bool


class Listed(NamedTuple):
    """A manifest's row: which print of the file, and the resolution that it gives."""

    record: int | None
    dpi: float | None
    dpi_source: str
    sha256: str | None


@dataclass(slots=True)
class Source:
    name: str  # within the collection, as the file system spells it
    size: int
    mtime_ns: int
    path: str = ""  # the name as valid, unique UTF-8
    keeps_suffix: bool = False  # in its mask's name
    database: str | None = None  # given by the user or a manifest
    truths: tuple[Truth, ...] = ()
    listed: tuple[Listed, ...] = ()  # empty means every print in the file
    # Prints that killed their worker, with the cause; None stands for the whole file.
    fatal: tuple[tuple[int | None, str], ...] = ()

    def output_stem(self, record: int | None, prints: int) -> str:
        """Where this print's outputs go, without folder or suffix."""
        if prints > 1:
            return f"{self.path}/{record}"
        return self.path if self.keeps_suffix else stem_of(self.path)

    def truth_for(self, record: int | None, prints: int) -> Truth | None:
        wanted = (record, None) if prints == 1 else (record,)
        return next((truth for truth in self.truths if truth.record in wanted), None)

    def stamp(self, settings: str) -> int:
        """Changes when anything but the file's own content would change its rows."""
        truths, listed = [*map(tuple, self.truths)], [*map(tuple, self.listed)]
        facts = ascii((settings, self.keeps_suffix, self.database, truths, listed))
        return int.from_bytes(hashlib.blake2b(facts.encode(), digest_size=6).digest())


def as_text(name: str) -> str:
    """Bytes that are not UTF-8 become %XX, since Parquet and people need text."""
    return name if name.isascii() else UNDECODED_BYTE.sub(lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", name)


def name_outputs(sources: list[Source]) -> None:
    """Set `path` and `keeps_suffix` so that no two images share a mask, on any file system."""
    by_folder = defaultdict(list)
    for source in sources:
        source.path = as_text(source.name)
    if escaped := [source for source in sources if source.path is not source.name]:
        taken = {source.name for source in sources}
        for source in escaped:
            while source.path != source.name and source.path in taken:
                source.path = f"{stem_of(source.path)}~.{source.path.rpartition('.')[2]}"
            taken.add(source.path)
    for source in sources:
        by_folder[source.path.rpartition("/")[0].casefold()].append(source)
    folders = _with_parents(by_folder)
    for siblings in by_folder.values():
        names = [source.path.casefold() for source in siblings]
        uses = Counter(map(stem_of, names))
        uses.update(name for name in names if name in uses)
        for source, name in zip(siblings, names, strict=True):
            stem = stem_of(name)
            source.keeps_suffix = uses[stem] > 1 or f"{stem}.png" in folders


def _with_parents(folders: Iterable[str]) -> set[str]:
    found = set()
    for folder in folders:
        while folder and folder not in found:
            found.add(folder)
            folder = folder.rpartition("/")[0]
    return found
