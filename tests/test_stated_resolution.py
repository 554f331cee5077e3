import struct

import numpy as np
import pytest
from PIL import Image

from odd_files import saved, tiff
from ridgeseg.images import png
from ridgeseg.images.formats import open_records
from support import binary_record, print_record, tagged_record, transaction

IMAGE = np.arange(48 * 40, dtype=np.uint8).reshape(48, 40)


def exif(dpi, **tags):
    block = Image.Exif()
    block.update({282: dpi, 283: dpi} | {int(key[1:]): value for key, value in tags.items()})
    return block


def camera(dpi):
    block = exif(dpi, t296=2)
    block.get_ifd(34665)[33434] = 0.01
    return block


def jp2(*boxes):
    data = saved(IMAGE, "JPEG2000")
    inner = b"".join(struct.pack(">I4s4H2b", 18, kind, dpi, 254, dpi, 254, 4, 4) for kind, dpi in boxes)
    added = struct.pack(">I4s", 8 + len(inner), b"res ") + inner
    start = data.index(b"jp2h") - 4
    length = int.from_bytes(data[start : start + 4])
    header = (length + len(added)).to_bytes(4) + data[start + 4 : start + length]
    return data[:start] + header + added + data[start + length :]


def imagej(per_unit, unit):
    return tiff(IMAGE, imagej=True, resolution=(per_unit, per_unit), metadata={"unit": unit})


def binary(scanned, sent, kind, payload=None, native=0):
    body = bytearray(binary_record(kind, IMAGE.shape, payload or IMAGE.tobytes(), 6 if payload else 0)[1])
    body[12] = native
    return tagged_record(1, {3: f"1\x1f1\x1e{kind}\x1f01", 11: scanned, 12: sent})[1] + body


STATED = {
    "png, which cannot store 200": (200, saved(IMAGE, dpi=(200, 200))),
    "png exif": (1000, saved(IMAGE, exif=exif(1000, t296=2))),
    "png of ours without one": (None, png.encode_mask(IMAGE, None)),
    "jpeg exif without a unit": (1000, saved(IMAGE, "JPEG", exif=exif(1000))),
    "jpeg exif in centimetres": (1000, saved(IMAGE, "JPEG", exif=exif(393.7, t296=3))),
    "jfif 72 and exif 1000": (1000, saved(IMAGE, "JPEG", dpi=(72, 72), exif=exif(1000))),
    "jfif 500 and stale exif": (500, saved(IMAGE, "JPEG", dpi=(500, 500), exif=exif(1000))),
    "broken exif": (500, saved(IMAGE, "JPEG", dpi=(500, 500), exif=b"Exif\0\0nonsense")),
    "a camera's 300": (None, saved(IMAGE, "JPEG", dpi=(300, 300), exif=camera(300))),
    "a calibrated photograph": (1000, saved(IMAGE, "JPEG", exif=camera(1000))),
    "a scanner's 300": (300, saved(IMAGE, "JPEG", exif=exif(300))),
    "webp exif": (1000, saved(IMAGE, "WEBP", exif=exif(1000))),
    "jp2 for display": (1000, jp2((b"resd", 1000))),
    "jp2 at capture": (1000, jp2((b"resd", 300), (b"resc", 1000))),
    "imagej in millimetres": (1000, imagej(39.37, "mm")),
    "imagej in microns": (1000, imagej(0.03937, "micron")),
    "imagej in pixels": (None, imagej(1, "pixel")),
    "nearly square": (1000, transaction(print_record(14, IMAGE, f9=1000, f10=975))),
    "only in the payload": (
        1000,
        transaction(print_record(14, IMAGE, saved(IMAGE, dpi=(1000, 1000)), "PNG", f9=0)),
    ),
    "type 3 from a fine scanner": (250, binary("39.37", "19.69", 3)),
    "type 3 as NIST writes it": (250, binary("19.69", "09.84", 3)),
    "type 4 beside a type 3": (500, binary("19.69", "09.84", 4)),
    "type 7 with its own tag": (1000, binary("19.69", "19.69", 7, saved(IMAGE, dpi=(1000, 1000)))),
    "type 7 as scanned": (1000, binary("39.37", "19.69", 7, native=1)),
}


@pytest.mark.parametrize("name", STATED)
def test_what_a_file_states_is_read(name):
    dpi, data = STATED[name]
    (record,) = open_records(data)
    assert record.dpi == (dpi if dpi in (None, 200) else pytest.approx(dpi, abs=0.5))
    assert record.read().grey.shape == record.size == IMAGE.shape


@pytest.mark.parametrize("format", ["PNG", "TIFF", "JPEG", "BMP"])
def test_oblong_pixels_are_made_square(sample, format):
    for _ in range(2):  # a TIFF's layout is remembered the second time
        (record,) = open_records(saved(sample[0][::2], format, dpi=(500, 250)))
        assert (record.size, record.stored_size, round(record.dpi)) == ((400, 320), (200, 320), 500)
        assert np.corrcoef(record.read().grey.ravel(), sample[0].ravel())[0, 1] > 0.9


def test_oblong_pixels_turn_with_the_picture():
    (record,) = open_records(saved(IMAGE, dpi=(500, 250), exif=exif(0, t274=6)))
    assert record.read().grey.shape == record.size == (40, 96)


def test_a_nonsensical_shape_of_pixel_is_ignored():
    (record,) = open_records(saved(IMAGE, dpi=(500, 1)))
    assert (record.size, record.dpi) == (IMAGE.shape, None)
