import io
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, PngImagePlugin

from odd_files import saved, tiff, wide
from ridgeseg.errors import BadImage, RidgesegError
from ridgeseg.images import raster, suffixes
from ridgeseg.images.formats import open_records
from ridgeseg.images.raw import RawLayout
from support import binary_record, print_record, transaction


def decoded(data, raw=None):
    return [record.read().grey for record in open_records(data, raw and RawLayout.parse(raw))]


def nist_lossless_jpeg(image):
    """NIST's encoder gives its Huffman table a class that libjpeg refuses."""
    data = bytearray(imagecodecs.jpeg8_encode(image, lossless=True, predictor=4))
    data[data.index(b"\xff\xc4") + 4] = 0x10
    return bytes(data)


def bit_field_bmp(image, fields, bits=32):
    words = sum((image.astype(np.uint64) * (f // (f & -f)) + 127) // 255 * (f & -f) for f in fields)
    rows = np.pad(words[::-1].astype(f"<u{bits // 8}"), ((0, 0), (0, image.shape[1] % 2 * (bits == 16))))
    header = struct.pack("<2sI4xIIiiHHI20x3I", b"BM", 0, 66, 40, *image.shape[::-1], 1, bits, 3, *fields)
    return header + rows.tobytes()


def ihead(image, payload=None, compression=0):
    fields = b"".join((b"%d" % n).ljust(8, b"\0") for n in (*image.shape[::-1], 8, 500, compression))
    return (b"288".ljust(114, b"\0") + fields).ljust(296, b"\0") + (payload or image.tobytes())


def finger_record(size, payload, bits=8, compression=0, product=b""):
    view = struct.pack(">I5BHHB", 14 + len(payload), 6, 1, 1, 50, 0, *size[::-1], 0) + payload
    rest = product + struct.pack(">HHBB4HBBH", 0, 31, 1, 1, *[500] * 4, bits, compression, 0) + view
    return b"FIR\x00010\0" + (14 + len(rest)).to_bytes(6) + rest


def png_with_large_text(image):
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", "x" * 3_000_000, zip=True)
    return saved(image, pnginfo=text)


def png_with_a_faulty_profile(image):
    data, chunk = saved(image), b"iCCPname\0\0nonsense"
    return data[:33] + (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) + data[33:]


def tiff_with_a_faulty_private_tag(image):
    data = bytearray(tiff(image, extratags=[(40_000, "s", 0, "a maker's note")]))
    struct.pack_into("<I", data, data.index(struct.pack("<HH", 40_000, 2)) + 8, 2**31)
    return bytes(data)


EXACT = {
    "gif": lambda i: saved(i, "GIF"),
    "cmyk tiff": lambda i: saved(Image.fromarray(i).convert("CMYK"), "TIFF"),
    "16-bit cmyk tiff": lambda i: tiff(wide(np.dstack([~i, ~i, ~i, 0 * i]), 257), photometric="separated"),
    "lab tiff": lambda i: tiff(np.dstack([i, 0 * i, 0 * i]), photometric="cielab"),
    "tiff with a faulty private tag": tiff_with_a_faulty_private_tag,
    "lossless jpeg": lambda i: bytes(imagecodecs.jpeg8_encode(i, lossless=True)),
    "nist lossless jpeg": nist_lossless_jpeg,
    "nist lossless jpeg in a record": lambda i: transaction(
        print_record(14, i, nist_lossless_jpeg(i), "JPEGL")
    ),
    "bmp with odd bit fields": lambda i: bit_field_bmp(i, (0xFF000000, 0xFF0, 0xFF0000)),
    "bmp with 10-bit fields": lambda i: bit_field_bmp(i, (0x3FF00000, 0xFFC00, 0x3FF)),
    "png with large text": png_with_large_text,
    "png with a faulty profile": png_with_a_faulty_profile,
    "ihead": ihead,
    "ihead with lossless jpeg": lambda i: ihead(i, nist_lossless_jpeg(i), 6),
    "ansi 381": lambda i: finger_record(i.shape, i.tobytes(), product=b"\0\x33\0\1"),
    "iso with 12 bits packed": lambda i: finger_record(
        i.shape, np.packbits(np.unpackbits(i[..., None], axis=2, count=12)).tobytes(), 12, 1
    ),
    "a sole": lambda i: transaction(print_record(19, i, f13=61)),
}
NEAR = {
    "12-bit jpeg": lambda i: bytes(imagecodecs.jpeg8_encode(wide(i, 16), level=98, bitspersample=12)),
    "16-bit bmp": lambda i: bit_field_bmp(i, (0xF800, 0x7E0, 0x1F), 16),
}


@pytest.mark.parametrize("form", [*EXACT, *NEAR])
def test_rare_forms_give_the_pixels_and_are_refused_when_cut(sample, form, capfd):
    image = sample[0][100:220, 80:197]
    data = (EXACT | NEAR)[form](image)
    np.testing.assert_allclose(decoded(data)[0], image.astype(int), atol=0 if form in EXACT else 5)
    assert capfd.readouterr().err == ""
    for length in (20, len(data) // 2, len(data) - 30):
        with pytest.raises(BadImage):
            decoded(data[:length])


@pytest.mark.parametrize("compression", ["group3", "group4", "tiff_ccitt"])
def test_each_page_of_a_fax_gives_its_own_pixels(sample, compression):
    pages = [sample[0] > 150, sample[0][:99, :77] > 100]
    first, second = map(Image.fromarray, pages)
    data = saved(first, "TIFF", compression=compression, save_all=True, append_images=[second])
    for record, page in reversed(list(zip(open_records(data), pages, strict=True))):
        np.testing.assert_array_equal(record.read().grey > 0, page)


def test_fax_data_with_empty_runs_is_not_blank():
    # Each row, in horizontal mode: 2 white, 0 black; 2 white, 4 black. Then the end of the block.
    row = "001" + "0111" + "0000110111" + "001" + "0111" + "011"
    coded = np.packbits([int(bit) for bit in row * 4 + "000000000001" * 2]).tobytes()
    data = bytearray(tiff(np.zeros((4, 8), bool), photometric="miniswhite"))
    entries = tifffile.TiffFile(io.BytesIO(data)).pages[0].tags
    for tag, value in {259: 4, 273: len(data), 279: len(coded)}.items():
        struct.pack_into("<H", data, entries[tag].valueoffset, value)
    for file in (fax := bytes(data) + coded, transaction(binary_record(6, (4, 8), fax, 1))):
        np.testing.assert_array_equal(decoded(file)[0], [[255] * 4 + [0] * 4] * 4)


def test_raw_dumps_of_each_depth(sample):
    image = sample[0][:, :317]
    np.testing.assert_array_equal(decoded(image.tobytes(), "317x400")[0], image)
    for order in ("<u2", ">u2"):
        np.testing.assert_array_equal(
            decoded(wide(image, 16).astype(order).tobytes(), "317x400x12")[0], image
        )
    for bits in (1, 2, 4):
        digits = np.unpackbits(image[..., None], axis=2, count=bits).reshape(400, -1)
        for packed in (np.packbits(digits), np.packbits(digits, axis=1)):
            found = decoded(packed.tobytes(), f"317x400x{bits}")[0]
            np.testing.assert_array_equal(found, (image >> (8 - bits)) * (255 // (2**bits - 1)))


def test_raw_applies_only_to_what_is_nothing_else(sample):
    image = sample[0].copy()
    np.testing.assert_array_equal(decoded(saved(image), "10x10")[0], image)
    image[0, :2] = list(b"BM")
    np.testing.assert_array_equal(decoded(image.tobytes(), "320x400")[0], image)
    with pytest.raises(BadImage, match="needs 127,600 bytes, and the file has 128,000"):
        decoded(sample[0].tobytes(), "319x400")


def test_raw_layouts_are_parsed_and_shown():
    assert [str(RawLayout.parse(text)) for text in ("388x374x4", "388X374x8")] == ["388x374x4", "388x374"]
    for text in ("", "388", "0x5", "5x5x3", "-5x5", "99999x99999"):
        with pytest.raises(RidgesegError, match="--raw takes"):
            RawLayout.parse(text)


def test_formats_that_are_not_read_come_with_advice():
    assert not suffixes.IMAGE_SUFFIXES & set(suffixes.ADVICE)
    for start, advice in {b"%PDF-1.4": "pdfimages", b"\0\0\0\x18ftypheic": "heif-convert"}.items():
        with pytest.raises(BadImage, match=advice):
            decoded(start + bytes(99))


def test_running_out_of_memory_is_not_called_damage(sample, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    data = saved(sample[0], "GIF")
    (record,) = open_records(data)
    monkeypatch.setattr(raster, "_open", exhausted)
    for step in (record.read, lambda: open_records(data)):
        with pytest.raises(MemoryError):
            step()
