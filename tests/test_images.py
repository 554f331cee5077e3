import io
import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import ridgeseg
from odd_files import tiff, wide
from ridgeseg.errors import BadImage
from ridgeseg.images import png
from ridgeseg.images.formats import open_records
from support import encoded, moved, read


def decoded(data):
    return [record.read().grey for record in open_records(data)]


def rgb(image):
    return np.dstack([image] * 3)


def backwards_palette(image):
    picture = Image.fromarray(~image).convert("P")
    picture.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    return picture


LOSSLESS = {
    "tiff": tiff,
    "tiff lzw": lambda i: tiff(i, compression="lzw", predictor=True),
    "tiff deflate tiles": lambda i: tiff(i, compression="zlib", tile=(64, 64)),
    "tiff packbits": lambda i: tiff(i, compression="packbits"),
    "tiff min-is-white": lambda i: tiff(~i, photometric="miniswhite"),
    "tiff 16-bit min-is-white": lambda i: tiff(wide(~i, 257), photometric="miniswhite"),
    "tiff 12-bit min-is-white": lambda i: tiff(4095 - wide(i, 16), photometric="miniswhite"),
    "tiff palette": lambda i: encoded(backwards_palette(i), "TIFF"),
    "tiff big-endian 16-bit": lambda i: tiff(wide(i, 257), byteorder=">"),
    "tiff 12-in-16": lambda i: tiff(wide(i, 16)),
    "tiff packed 12-bit": lambda i: tiff(wide(i, 16), bitspersample=12),
    "tiff float": lambda i: tiff(i / np.float32(255)),
    "tiff planar": lambda i: tiff(np.stack([i] * 3), photometric="rgb", planarconfig="separate"),
    "tiff opaque alpha": lambda i: tiff(
        np.dstack([rgb(i), np.full_like(i, 255)]), photometric="rgb", extrasamples=[2]
    ),
    "bigtiff": lambda i: tiff(i, bigtiff=True),
    "png": encoded,
    "png rgb": lambda i: encoded(rgb(i)),
    "png 16-bit": lambda i: encoded(wide(i, 256)),
    "png 12-in-16": lambda i: encoded(wide(i, 16)),
    "png rgb 12-in-16": lambda i: cv2.imencode(".png", wide(rgb(i), 16))[1].tobytes(),
    "png palette": lambda i: encoded(backwards_palette(i)),
    "png of ours": lambda i: png.encode_picture(i, 500),
    "bmp": lambda i: encoded(i, "BMP"),
    "bmp rgb": lambda i: encoded(rgb(i), "BMP"),
    "bmp palette": lambda i: encoded(backwards_palette(i), "BMP"),
    "pgm": lambda i: encoded(i, "PPM"),
    "pgm 12-bit": lambda i: (
        b"P5\n# note\n%d %d\n4095\n" % i.shape[::-1] + wide(i, 16).astype(">u2").tobytes()
    ),
    "jpeg 2000": lambda i: encoded(i, "JPEG2000"),
    "jpeg 2000 16-bit": lambda i: encoded(wide(i, 257), "JPEG2000"),
    "webp": lambda i: encoded(i, "WEBP", lossless=True),
}
LOSSY = {
    "jpeg": lambda i: encoded(i, "JPEG", quality=85),
    "tiff jpeg": lambda i: tiff(rgb(i), compression="jpeg"),
    "bilevel tiff": lambda i: encoded(i > 150, "TIFF", compression="group4"),
    "bilevel min-is-white": lambda i: tiff(i <= 150, photometric="miniswhite"),
}


@pytest.mark.parametrize("form", LOSSLESS)
def test_lossless_forms_give_the_same_pixels(sample, form):
    np.testing.assert_array_equal(decoded(LOSSLESS[form](sample[0]))[0], sample[0])


@pytest.mark.parametrize("form", LOSSY)
def test_lossy_forms_give_nearly_the_same_mask(sample, form):
    (image,) = decoded(LOSSY[form](sample[0]))
    assert np.corrcoef(image.ravel(), sample[0].ravel())[0, 1] > 0.85
    assert moved(ridgeseg.segment(image), ridgeseg.segment(sample[0])) < 0.04


@pytest.mark.parametrize("form", [*LOSSLESS, *LOSSY])
def test_a_truncated_file_is_refused_or_still_whole(sample, form):
    data = (LOSSLESS | LOSSY)[form](sample[0][100:200, 100:220])
    (whole,) = decoded(data)
    for length in (0, 5, len(data) - 9, *np.random.default_rng(0).integers(len(data), size=12)):
        try:
            (image,) = decoded(data[:length])
        except BadImage:
            continue
        np.testing.assert_array_equal(image, whole)


@pytest.mark.parametrize("format", ["TIFF", "PNG", "JPEG"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_tags_are_applied_as_viewers_do(sample, format, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    image = sample[0][:64, :48]
    plain = read(io.BytesIO(encoded(image, format)))
    expected = Image.open(io.BytesIO(encoded(plain, exif=exif)))
    (record,) = open_records(encoded(image, format, exif=exif))
    np.testing.assert_array_equal(record.read().grey, ImageOps.exif_transpose(expected))
    assert record.size == record.read().grey.shape


def test_files_of_one_size_do_not_borrow_each_others_pixels_or_tags():
    rng = np.random.default_rng(0)
    for _ in range(60):
        image = rng.integers(256, size=rng.permutation([20, 30]), dtype=np.uint8)
        dpi, photometric = int(rng.choice([500, 1000])), rng.choice(["minisblack", "miniswhite"])
        (record,) = open_records(tiff(image, resolution=(dpi, dpi), photometric=photometric, metadata=None))
        np.testing.assert_array_equal(record.read().grey, image if photometric == "minisblack" else ~image)
        assert record.dpi == dpi


def test_tiff_pages_are_records_and_thumbnails_are_not(sample):
    image, stream = sample[0], io.BytesIO()
    with tifffile.TiffWriter(stream) as writer:
        writer.write(image)
        writer.write(image[::8, ::8], subfiletype=1)
        writer.write(image[:200])
    data = stream.getvalue()
    assert [(r.number, r.size) for r in open_records(data)] == [(1, (400, 320)), (2, (200, 320))]
    with pytest.raises(BadImage, match="truncated"):
        open_records(data[: image.size])


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_transparent_means_background(sample, format):
    image, truth = sample
    alpha = np.full_like(image, 255)
    alpha[:, :160] = 0
    pixels = open_records(encoded(np.dstack([rgb(image), alpha]), format))[0].read()
    np.testing.assert_array_equal(pixels.opaque, alpha)
    assert (pixels.grey[:, :160] == 255).all()
    assert moved(ridgeseg.segment(np.dstack([rgb(image), alpha])), truth & alpha) < 0.06


def test_a_flipped_bit_in_a_png_is_noticed(sample):
    data = bytearray(encoded(sample[0], compress_level=0))
    data[5000] ^= 1
    with pytest.raises(BadImage):
        decoded(bytes(data))


@pytest.mark.parametrize("side", [11_000, 60_000])
def test_a_huge_image_is_refused_from_its_header(side):
    data = encoded(np.zeros((8, 8), np.uint8))
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    with pytest.raises(BadImage, match="over the limit"):
        decoded(data[:12] + header + zlib.crc32(header).to_bytes(4) + data[33:])


def test_resolution_tags_are_read_in_either_unit(sample):
    per_cm = tiff(sample[0], resolution=(394, 394), resolutionunit="CENTIMETER")
    for data in (per_cm, *(encoded(sample[0], f, dpi=(1000, 1000)) for f in ("PNG", "BMP", "JPEG", "TIFF"))):
        assert open_records(data)[0].dpi == pytest.approx(1000, abs=1)


def test_our_masks_round_trip_at_any_size():
    rng = np.random.default_rng(0)
    for _ in range(30):
        mask = rng.random(rng.integers(1, 40, 2)) < 0.5
        picture = Image.open(io.BytesIO(png.encode_mask(mask * np.uint8(255), 569)))
        np.testing.assert_array_equal(picture, mask)
        assert picture.info["dpi"] == pytest.approx((569, 569), abs=0.1)
