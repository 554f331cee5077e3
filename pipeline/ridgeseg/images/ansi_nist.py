"""The prints in an ANSI/NIST-ITL transaction. Only fields that describe their pixels are looked at."""

import struct
from collections.abc import Iterator
from dataclasses import replace

from ridgeseg.images import formats
from ridgeseg.images.embedded import UNKNOWN, embedded, raw_length, with_finger
from ridgeseg.images.record import CM_PER_INCH, LEAST_SCANNED_DPI, Density, Record, damaged, lost_records
from ridgeseg.images.tags import SCALE_UNITS_PER_INCH, scaled
from ridgeseg.images.transaction import BINARY_TYPES, Fields, Section, Transaction, number, split

FORMAT = "ANSI/NIST"
PRINT_TYPES = (3, 4, 5, 6, 7, 13, 14, 15, 19)
LOW_RESOLUTION_TYPES, BILEVEL_TYPES = (3, 5), (5, 6)
USER_DEFINED, LATENT_TYPE = 7, 13
# impression, position, whether at the scanner's own resolution, width, height, compression
BINARY_HEADER = struct.Struct(">5xBB5xBHHB")
LAST_COMPRESSION = 6
SCANNING_RESOLUTION, SENT_RESOLUTION = 11, 12  # fields of the type-1 record, in pixels per millimetre
IMPRESSION, WIDTH, HEIGHT, UNITS, ACROSS, DOWN = 3, 6, 7, 8, 9, 10
COMPRESSION, BITS, POSITION, IMAGE = 11, 12, 13, 999
LOW_DPI, MOST_LOW_DPI = 250, 300


def records(data: bytes, format: str) -> list[Record]:
    """The transaction's prints. From a break in the file onwards, each is an unreadable record."""
    transaction = split(data)
    found = [record for _, record in prints(transaction)]
    if transaction.cause:
        found += lost_records(
            format, sum(kind in PRINT_TYPES for kind in transaction.lost), transaction.cause
        )
    return found


def prints(transaction: Transaction) -> Iterator[tuple[Section, Record]]:
    """Each section that holds a print, with that print."""
    for section in transaction.sections:
        if section.kind not in PRINT_TYPES:
            continue
        try:
            record = (
                _binary(section, transaction.header) if section.kind in BINARY_TYPES else _tagged(section)
            )
        except (ValueError, struct.error) as error:
            record = Record.unreadable(FORMAT, damaged(FORMAT, error))
        if record:
            yield section, record


def _binary(section: Section, header: Fields) -> Record | None:
    kind, body = section
    if kind == USER_DEFINED and len(body) <= BINARY_HEADER.size:
        return None
    impression, position, native, width, height, compression = BINARY_HEADER.unpack_from(body)
    bits = 1 if kind in BILEVEL_TYPES else 8
    record = embedded(FORMAT, body[BINARY_HEADER.size :], (height, width), bits, compression != 0)
    if kind == USER_DEFINED and record.size is None:
        looks_like_type_4 = native <= 1 and compression <= LAST_COMPRESSION and min(width, height) >= 32
        if not looks_like_type_4:
            return None  # laid out some other way; it need not be a picture at all
    # No field gives the resolution of a type 7, so its picture's own tag comes first.
    if kind != USER_DEFINED or (record.dpi or 0) < LEAST_SCANNED_DPI:
        dpi = _binary_dpi(kind, native == 1, header)
        record = record.with_density(Density(dpi, dpi))
    return with_finger(record, position, impression)


def _binary_dpi(kind: int, native: bool, header: Fields) -> float:
    """The resolution that the type-1 record gives for a binary one, or 0."""
    scanned, sent = (
        number(header, key, 0) * 10 * CM_PER_INCH for key in (SCANNING_RESOLUTION, SENT_RESOLUTION)
    )
    if kind == USER_DEFINED and native:
        return scanned or sent
    # One field serves both the low-resolution types and the high, and writers fill it in for either.
    high = (2 * sent if sent < MOST_LOW_DPI else sent) or scanned
    if kind in LOW_RESOLUTION_TYPES:
        return high / 2 or LOW_DPI
    return high


def _tagged(section: Section) -> Record | None:
    fields: Fields = {}
    payload = None
    for key, value, start in section.fields():
        if key != IMAGE:
            fields.setdefault(key, value)
            continue
        size = int(number(fields, HEIGHT)), int(number(fields, WIDTH))
        bits = int(number(fields, BITS, 8))
        payload = memoryview(section.body)[start:-1]
        # A comment can hold what looks like the image's tag, so look at what follows it.
        if len(payload) == raw_length(size, bits) or formats.identify(bytes(payload[:16])):
            break
    if not payload:
        return None  # an amputated or bandaged finger has a record and no image
    compressed = fields.get(COMPRESSION, b"NONE").strip().upper() not in (b"NONE", b"0")
    record = embedded(FORMAT, bytes(payload), size, bits, compressed)
    across = number(fields, ACROSS, 0)
    per_inch = SCALE_UNITS_PER_INCH.get(int(number(fields, UNITS, 0)))
    record = record.with_density(scaled(across, number(fields, DOWN, across), per_inch))
    record = with_finger(
        record, int(number(fields, POSITION, UNKNOWN)), int(number(fields, IMPRESSION, UNKNOWN))
    )
    return replace(record, latent=True) if section.kind == LATENT_TYPE else record
