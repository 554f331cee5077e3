"""Tells a file's format from its first bytes, and hands it to that format's reader."""

import re
from collections.abc import Iterable
from importlib import import_module

from ridgeseg.errors import BadImage
from ridgeseg.images import raw as dumps
from ridgeseg.images.record import Record, damaged

SIGNATURES = {
    "TIFF": re.compile(rb"II[*+]\0|MM\0[*+]"),
    "PNG": re.compile(rb"\x89PNG"),
    "WSQ": re.compile(rb"\xff\xa0\xff"),
    "BMP": re.compile(rb"BM"),
    "JPEG": re.compile(rb"\xff\xd8\xff"),
    "JPEG2000": re.compile(rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51"),
    "PPM": re.compile(rb"P[1-6]\s"),
    "WEBP": re.compile(rb"RIFF....WEBP", re.DOTALL),
    "ANSI/NIST": re.compile(rb"0?1\.0*1:\d"),
    "ISO 19794-4": re.compile(rb"FIR\0"),
}
COMPRESSED = ("WSQ", "JPEG", "JPEG2000", "PNG")  # what containers may hold
# Imported when first met, so that a run pays only for the decoders it needs.
READERS = {"TIFF": "tiff", "WSQ": "wsq"}
CONTAINER_READERS = {"ANSI/NIST": "ansi_nist", "ISO 19794-4": "iso_finger"}


def identify(data: bytes) -> str | None:
    return next((name for name, signature in SIGNATURES.items() if signature.match(data)), None)


def import_readers(names: Iterable[str]) -> None:
    """Load the decoders that these file names suggest, so that no image's time includes an import."""
    for name in names:
        import_module(f"ridgeseg.images.{'tiff' if name.lower().endswith(('.tif', '.tiff')) else 'raster'}")


def open_records(data: bytes, raw: dumps.RawLayout | None = None) -> list[Record]:
    """Every print in a file, from its headers alone. A container may hold none."""
    format = identify(data)
    if raw and data and format is None:
        return dumps.records(data, raw)
    if format is None:
        raise BadImage("not an image in a format that ridgeseg reads" if data else "the file is empty")
    reader = READERS.get(format) or CONTAINER_READERS.get(format)
    module = import_module(f"ridgeseg.images.{reader or 'raster'}")
    try:
        found: list[Record] = module.records(data) if reader else module.records(data, format)
    except (BadImage, MemoryError):
        raise
    except Exception as error:  # parsers raise anything on damaged bytes
        raise damaged(format, error) from error
    if format in CONTAINER_READERS:
        for number, record in enumerate(found, 1):
            record.number = number
    return found
