"""The framing of an ANSI/NIST-ITL transaction: its records, and the fields of those that are text."""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

BINARY_TYPES = range(3, 9)
CONTENTS = 3  # a field of the type-1 record
IMAGE_KEY = 2  # the field, called IDC, that an image and the records about it have in common
LENGTH_FIELD = re.compile(rb"(\d{1,2})\.0*1:(\d+)")

Fields = dict[int, bytes]


class Section(NamedTuple):
    """One of a transaction's records, of any type, unparsed."""

    kind: int
    body: bytes

    def fields(self) -> Iterator[tuple[int, bytes, int]]:
        """Number, text and starting place of each field."""
        for field in re.finditer(rb"(?:^|\x1d)0?%d\.(\d{1,9}):([^\x1d\x1c]*)" % self.kind, self.body):
            yield int(field[1]), field[2], field.start(2)

    def field(self, key: int) -> bytes | None:
        return next((value for found, value, _ in self.fields() if found == key), None)

    def image_key(self) -> int:
        if self.kind in BINARY_TYPES:
            return self.body[4]
        return int(number({IMAGE_KEY: self.field(IMAGE_KEY) or b""}, IMAGE_KEY, 0))


class Transaction(NamedTuple):
    """A transaction's records, as far as the first break in the file."""

    header: Fields  # of the type-1 record
    sections: list[Section]
    lost: list[int]  # the types of the records that are listed from the break onwards
    cause: Exception | None = None


def split(data: bytes) -> Transaction:
    """Records are stepped over by length, so no text inside one can pass for the next."""
    start = _length(data, 0, 1)
    header = {key: value for key, value, _ in Section(1, data[:start]).fields()}
    if CONTENTS not in header:
        raise ValueError("it has no contents list")
    entries = [entry.split(b"\x1f")[0] for entry in header[CONTENTS].split(b"\x1e")[1:] if entry]
    if not all(entry.strip().isdigit() for entry in entries):
        raise ValueError("its contents list is unreadable")
    kinds = [int(entry) for entry in entries]
    sections: list[Section] = []
    for index, kind in enumerate(kinds):
        try:
            end = start + _length(data, start, kind)
        except (ValueError, struct.error) as error:
            return Transaction(header, sections, kinds[index:], error)
        sections.append(Section(kind, data[start:end]))
        start = end
    return Transaction(header, sections, [])


def number(fields: Fields, key: int, default: float | None = None) -> float:
    """The number that a field starts with. An error never quotes the field: it might hold personal text."""
    if value := re.match(rb"\s*\d{1,12}(\.\d+)?", fields.get(key, b"")):
        return float(value[0])
    if default is None:
        raise ValueError(f"field {key} of the image record is missing or not a number")
    return default


def _length(data: bytes, start: int, kind: int) -> int:
    if kind in BINARY_TYPES:
        length = int(struct.unpack_from(">I", data, start)[0])
    elif (tag := LENGTH_FIELD.match(data, start)) and int(tag[1]) == kind:
        length = int(tag[2])
    else:
        raise ValueError(f"a type-{kind} record is not where the file's contents list puts it")
    if not 4 < length <= len(data) - start:
        raise ValueError(f"a type-{kind} record runs past the end of the file")
    return length
