"""ANSI/NIST-ITL transactions. Only fields that describe a print's pixels are ever looked at."""

import re
import struct
from collections.abc import Iterator

from ridgeseg.images import formats
from ridgeseg.images.embedded import LATENT_IMPRESSIONS, embedded, raw_length
from ridgeseg.images.record import CM_PER_INCH, Record, damaged, square_dpi

FORMAT = "ANSI/NIST"
BINARY_TYPES = range(3, 9)
PRINT_TYPES = (3, 4, 5, 6, 13, 14, 15)
USER_DEFINED, LATENT_TYPE = 7, 13
BINARY_HEADER = struct.Struct(">5xBB5xxHHB")  # impression, position, width, height, compression
UNKNOWN_POSITION = 255
CONTENT, SCANNING_RESOLUTION, SENT_RESOLUTION = 3, 11, 12  # fields of the type-1 record
IMPRESSION, WIDTH, HEIGHT, UNITS, ACROSS, DOWN = 3, 6, 7, 8, 9, 10
COMPRESSION, BITS, POSITION, IMAGE = 11, 12, 13, 999
LENGTH_FIELD = re.compile(rb"(\d{1,2})\.0*1:(\d+)")

Fields = dict[int, bytes]


def records(data: bytes) -> list[Record]:
    """The transaction's prints. From a break in the file onwards, each is an unreadable record."""
    start = _length(data, 0, 1)
    header = {number: value for number, value, _ in _fields(data[:start], 1)}
    kinds = [int(entry.split(b"\x1f")[0]) for entry in header[CONTENT].split(b"\x1e")[1:] if entry]
    found: list[Record] = []
    for index, kind in enumerate(kinds):
        try:
            end = start + _length(data, start, kind)
        except (ValueError, struct.error) as error:
            lost = [k for k in kinds[index:] if k in (*PRINT_TYPES, USER_DEFINED)]
            return found + [Record.unreadable(FORMAT, damaged(FORMAT, error)) for _ in lost]
        if kind in PRINT_TYPES or kind == USER_DEFINED:
            body = data[start:end]
            try:
                record = _binary(body, kind, header) if kind in BINARY_TYPES else _tagged(body, kind)
            except (ValueError, struct.error) as error:
                record = Record.unreadable(FORMAT, damaged(FORMAT, error))
            found += [record] if record else []
        start = end
    return found


def _length(data: bytes, start: int, kind: int) -> int:
    """Records are stepped over by length, so no text inside one can pass for the next."""
    if kind in BINARY_TYPES:
        length = int(struct.unpack_from(">I", data, start)[0])
    elif (tag := LENGTH_FIELD.match(data, start)) and int(tag[1]) == kind:
        length = int(tag[2])
    else:
        raise ValueError(f"a type-{kind} record is not where the file's contents list puts it")
    if not 4 < length <= len(data) - start:
        raise ValueError(f"a type-{kind} record runs past the end of the file")
    return length


def _fields(body: bytes, kind: int) -> Iterator[tuple[int, bytes, int]]:
    """Number, text and starting place of each field."""
    for field in re.finditer(rb"(?:^|\x1d)0?%d\.(\d{1,9}):([^\x1d\x1c]*)" % kind, body):
        yield int(field[1]), field[2], field.start(2)


def _number(fields: Fields, key: int, default: float | None = None) -> float:
    # The error names the field and never quotes it: it might hold personal text.
    if value := re.match(rb"\s*\d+(\.\d+)?", fields.get(key, b"")):
        return float(value[0])
    if default is None:
        raise ValueError(f"field {key} of the image record is missing or not a number")
    return default


def _binary(body: bytes, kind: int, header: Fields) -> Record | None:
    if kind == USER_DEFINED and len(body) <= BINARY_HEADER.size:
        return None
    impression, position, width, height, compression = BINARY_HEADER.unpack_from(body)
    bits = 1 if kind in (5, 6) else 8
    record = embedded(FORMAT, body[BINARY_HEADER.size :], (height, width), bits, compression != 0)
    if kind == USER_DEFINED and record.size is None:
        return None  # laid out some other way
    scanned = _number(header, SCANNING_RESOLUTION, 0)
    per_mm = scanned / 2 if kind in (3, 5) else _number(header, SENT_RESOLUTION, 0) or scanned
    record.dpi = per_mm * 10 * CM_PER_INCH or (250 if kind in (3, 5) else record.dpi)
    record.finger_position = None if position == UNKNOWN_POSITION else position
    record.impression_type = impression
    record.latent = impression in LATENT_IMPRESSIONS
    return record


def _tagged(body: bytes, kind: int) -> Record | None:
    fields: Fields = {}
    payload = None
    for number, value, start in _fields(body, kind):
        if number != IMAGE:
            fields.setdefault(number, value)
            continue
        payload = body[start:-1]
        size = int(_number(fields, HEIGHT)), int(_number(fields, WIDTH))
        bits = int(_number(fields, BITS, 8))
        # A comment can hold what looks like the image's tag, so look at what follows it.
        if len(payload) == raw_length(size, bits) or formats.identify(payload):
            break
    if not payload:
        return None  # an amputated or bandaged finger has a record and no image
    compressed = fields.get(COMPRESSION, b"NONE").strip().upper() not in (b"NONE", b"0")
    record = embedded(FORMAT, payload, size, bits, compressed)
    if per_inch := {1: 1, 2: CM_PER_INCH}.get(int(_number(fields, UNITS, 0))):
        record.dpi = square_dpi(_number(fields, ACROSS, 0), _number(fields, DOWN, 0), per_inch)
    position = int(_number(fields, POSITION, UNKNOWN_POSITION))
    record.finger_position = position if position < UNKNOWN_POSITION else None
    impression = int(_number(fields, IMPRESSION, UNKNOWN_POSITION))
    record.impression_type = impression if impression < UNKNOWN_POSITION else None
    record.latent = kind == LATENT_TYPE or impression in LATENT_IMPRESSIONS
    return record
