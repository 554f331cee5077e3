"""Tells a file's format from its first bytes, and hands it to that format's reader."""

import re
from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module
from typing import NamedTuple

from ridgeseg.errors import BadImage
from ridgeseg.images import raw as dumps
from ridgeseg.images.record import MOST_ON_A_CARD, Record, damaged
from ridgeseg.images.suffixes import ADVICE


class Format(NamedTuple):
    """How a format's files start, and the module whose `records(data, format)` reads them."""

    signature: bytes  # a regular expression
    reader: str  # imported when first met, so that a run pays only for the decoders it needs


PICTURES = {
    "TIFF": Format(rb"II[*+]\0|MM\0[*+]", "tiff"),
    "PNG": Format(rb"\x89PNG", "png"),
    "WSQ": Format(rb"\xff\xa0\xff", "wsq"),
    "BMP": Format(rb"BM", "bmp"),
    "JPEG": Format(rb"\xff\xd8\xff", "jpeg"),
    "JPEG2000": Format(rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51", "jpeg2000"),
    "PPM": Format(rb"P[1-6]\s", "raster"),
    "WEBP": Format(rb"RIFF....WEBP", "raster"),
    "GIF": Format(rb"GIF8[79]a", "raster"),
}
CONTAINERS = {
    "ANSI/NIST": Format(rb"0?1\.0*1:\d", "ansi_nist"),
    "ISO 19794-4": Format(rb"FIR\0", "iso_finger"),
}
FORMATS = PICTURES | CONTAINERS | {"IHead": Format(rb"288\0", "ihead")}
# How files that are not read start, by their usual suffix; they are often misnamed.
UNREAD = {
    ".pdf": rb"%PDF",
    ".heic": rb"....ftyp(hei|mif1|msf1)",
    ".avif": rb"....ftypavi",
    ".zip": rb"PK\x03\x04",
    ".gz": rb"\x1f\x8b",
    ".xml": rb"(\xef\xbb\xbf)?<\?xml",
}
LEAST_BYTES_A_PRINT = 64  # no real one has a header and pixels in less
READER_BY_SUFFIX = {"tif": "tiff", "tiff": "tiff", "png": "png", "wsq": "wsq"}
_SIGNATURES = [(name, re.compile(format.signature, re.DOTALL)) for name, format in FORMATS.items()]


def identify(data: bytes) -> str | None:
    """The name of the format that `data` starts like, if it is one that ridgeseg reads."""
    return next((name for name, signature in _SIGNATURES if signature.match(data)), None)


def import_readers(names: Iterable[str]) -> None:
    """Load the readers that these file names suggest, so that an image's time need not include that."""
    for name in names:
        suffix = name.lower().rpartition(".")[2]
        import_module(f"ridgeseg.images.{READER_BY_SUFFIX.get(suffix, 'raster')}")


def open_records(data: bytes, raw: dumps.RawLayout | None = None) -> list[Record]:
    """Every print in a file, from its headers alone. A container may hold none.

    `raw` is the layout of files that are in no other format. Raises `BadImage`, naming the cause.
    """
    if not data:
        raise BadImage("the file is empty")
    format = identify(data)
    if format is None:
        if raw and (raw.fits(data) or not _unread_suffix(data)):
            return dumps.records(data, raw)
        raise _not_read(data)
    try:
        return _open_as(format, data)
    except BadImage:
        if raw and raw.fits(data):  # its first pixels only happened to spell a signature
            return dumps.records(data, raw)
        raise


def _open_as(format: str, data: bytes) -> list[Record]:
    reader = import_module(f"ridgeseg.images.{FORMATS[format].reader}")
    try:
        found: list[Record] = reader.records(data, format)
        if len(found) > MOST_ON_A_CARD + len(data) // LEAST_BYTES_A_PRINT:
            raise ValueError(f"{len(data):,} bytes cannot hold the {len(found):,} images that it lists")
    except (BadImage, MemoryError):
        raise
    except Exception as error:  # parsers raise anything on damaged bytes
        raise damaged(format, error) from error
    if format in CONTAINERS:
        return [replace(record, number=number) for number, record in enumerate(found, 1)]
    return found


def _unread_suffix(data: bytes) -> str | None:
    return next((suffix for suffix, start in UNREAD.items() if re.match(start, data, re.DOTALL)), None)


def _not_read(data: bytes) -> BadImage:
    message = "not an image in a format that ridgeseg reads"
    if suffix := _unread_suffix(data):
        return BadImage(f"{message}, but a {suffix} file: {ADVICE[suffix]}")
    return BadImage(message)
