import struct
from collections import Counter

import numpy as np
import pytest

from ridgeseg.errors import BadImage
from ridgeseg.images.formats import open_records
from support import binary_record, encoded, print_record, put, read, rows, segment, tagged_record, transaction


def test_every_kind_of_print_record_gives_its_pixels(sample):
    image = sample[0][:, :317]
    ink = image < 128
    found = open_records(
        transaction(
            tagged_record(2, {2: 0, 18: b"DOE, JANE\x1d14.999:\x1c14.001:9"}),
            tagged_record(10, {2: 1}, encoded(image, "JPEG")),  # a face
            binary_record(4, image.shape, image.tobytes()),
            binary_record(3, image.shape, image.tobytes()),
            binary_record(7, image.shape, image.tobytes(), impression=6),
            binary_record(7, (9, 9), b"some other layout"),
            binary_record(8, image.shape, image.tobytes()),  # a signature
            print_record(13, image, encoded(image, "JPEG2000"), "JP2L"),
            print_record(14, image, f8=2, f9=394, f10=394, f20=b"see 14.999:x\x1d14.999:y\x1d14.006:1"),
            print_record(15, image, encoded(image), "PNG", f6=50, f7=50),
            print_record(14, image, (image.astype(">u2") * 257).astype(">u2").tobytes(), f12=16),
            tagged_record(14, {2: 5, 13: 3, 18: b"3\x1fXX"}),  # amputated
            binary_record(6, image.shape, np.packbits(ink, axis=1).tobytes()),
        )
    )
    assert [record.number for record in found] == list(range(1, 9))
    assert [round(record.dpi, -1) for record in found] == [500, 250, 500, 500, 1000, 500, 500, 500]
    assert [record.latent for record in found] == [False, False, True, True, *[False] * 4]
    assert [record.finger_position for record in found] == [7, 7, 7, 2, 2, 2, 2, 7]
    for record in found[:-1]:
        np.testing.assert_array_equal(record.read().grey, image)
    np.testing.assert_array_equal(found[-1].read().grey == 0, ink)


def test_a_cut_transaction_fails_only_the_prints_that_it_lost(sample):
    image = sample[0]
    first, *lost = open_records(transaction(*[print_record(14, image)] * 3)[: image.size + 5000])
    np.testing.assert_array_equal(first.read().grey, image)
    assert len(lost) == 2
    for record in lost:
        with pytest.raises(BadImage, match="truncated"):
            record.read()


def test_raw_pixels_that_do_not_fit_the_header_are_refused(sample):
    (record,) = open_records(transaction(print_record(14, sample[0], f6=319)))
    with pytest.raises(BadImage, match="do not fit"):
        record.read()


def test_damaged_containers_raise_nothing_but_bad_image(sample):
    image, rng = sample[0][:12, :10], np.random.default_rng(0)
    whole = transaction(print_record(14, image), binary_record(4, image.shape, image.tobytes()))
    refused = 0
    for _ in range(400):
        data = bytearray(whole)
        data[rng.integers(len(data))] = rng.integers(256)
        try:
            assert all(record.read().grey.shape == image.shape for record in open_records(bytes(data)))
        except BadImage:
            refused += 1
    assert refused > 30


def test_iso_records_of_both_versions(sample):
    image, payload = sample[0], encoded(sample[0])
    body = (
        bytes(14)
        + b"\0"
        + struct.pack(">BBB4HBBBHHI", 6, 0, 2, 197, 197, 197, 197, 8, 6, 0, 320, 400, len(payload))
    )
    new = b"FIR\x00020\0" + struct.pack(">IHBBI", 0, 1, 0, 1, 4 + len(body + payload)) + body + payload
    view = struct.pack(">I5BHHB", 14 + image.size, 6, 2, 1, 50, 0, 320, 400, 0) + image.tobytes()
    old = (
        b"FIR\x00010\0"
        + (32 + 2 * len(view)).to_bytes(6)
        + struct.pack(">HHBB4HBBH", 0, 31, 1, 1, *[500] * 4, 8, 0, 0)
    )
    found = open_records(new) + open_records(old + view + view)
    assert [(r.number, r.finger_position, round(r.dpi)) for r in found] == [
        (1, 6, 500),
        (1, 6, 500),
        (2, 6, 500),
    ]
    for record in found:
        np.testing.assert_array_equal(record.read().grey, image)


def test_each_print_gets_a_row_and_a_mask_and_no_personal_text(sample, tmp_path):
    image = sample[0]
    person = tagged_record(2, {2: 0, 18: b"DOE, JANE"})
    put(
        tmp_path / "in/card.an2",
        transaction(person, print_record(14, image, f20=b"DOE"), print_record(13, image[:300])),
    )
    put(tmp_path / "in/text.an2", transaction(person))
    summary = segment(tmp_path / "in", tmp_path / "run", method="blocknet")
    found = [(row["record"], row["mask_path"], row["model"], row["height"]) for row in rows(tmp_path / "run")]
    assert found == [(1, "masks/card.an2/1.png", "general", 400), (2, "masks/card.an2/2.png", "latent", 300)]
    assert sum(summary.skipped.values()) == 1
    assert "DOE" not in repr(rows(tmp_path / "run")) + (tmp_path / "run/run.json").read_text()
    segment(tmp_path / "in", tmp_path / "again", tmp_path / "run", method="blocknet")
    assert [row["err_pixel"] for row in rows(tmp_path / "again")] == [0, 0]


def test_every_print_in_the_sample_containers_gets_a_mask(data, tmp_path):
    summary = segment(data / "formats", tmp_path, method="blocknet", selection={"include": "[ai]*/*"})
    assert (summary.images, summary.failed) == (57, 0)
    prints = Counter(row["path"] for row in rows(tmp_path))
    assert prints["ansi-nist/type-4-tpcard.an2"] == prints["ansi-nist/type-14-tpcard-nqm.an2"] == 14
    for row in rows(tmp_path):
        mask = read(tmp_path / row["mask_path"])
        assert mask.shape == (row["height"], row["width"])
        assert mask.mean() > 0.08 or row["path"].endswith(".fir")  # those two hold drawings


def test_positions_and_impression_types_are_kept(sample):
    image = sample[0][:40, :40]
    found = open_records(
        transaction(
            print_record(15, image, f3=11, f13=22),
            print_record(19, image, f3=30, f13=61),
            binary_record(4, image.shape, image.tobytes(), impression=1),
        )
    )
    assert [(r.finger_position, r.impression_type) for r in found] == [(22, 11), (61, 30), (7, 1)]


def test_a_type_7_print_that_is_cut_short_is_a_failed_row(sample):
    (record,) = open_records(transaction(binary_record(7, sample[0].shape, sample[0].tobytes()[:-100])))
    with pytest.raises(BadImage, match="do not fit"):
        record.read()


@pytest.mark.parametrize(
    "data",
    [
        b"FIR\x00020\0" + struct.pack(">IHBB", 16, 65535, 0, 1),
        b"FIR\x00010\0" + (32).to_bytes(6) + struct.pack(">HHBB4HBBH", 0, 31, 255, 1, *[500] * 4, 8, 0, 0),
        b"FIR\x00010\0" + (2**40).to_bytes(6) + bytes(18) + (14).to_bytes(4).ljust(14, b"\0") * 500,
        transaction(*[(4, b"")] * 500),
        transaction(*[(4, (5).to_bytes(4) + b"\0")] * 500),
        b"II*\0\x08\0\0\0"
        + b"".join(struct.pack("<HHHIII", 1, 256, 4, 1, 1, 26 + 18 * n) for n in range(500))[:-4]
        + bytes(4),
    ],
    ids=[
        "iso count",
        "old iso count",
        "empty iso images",
        "contents list",
        "empty records",
        "empty tiff pages",
    ],
)
def test_a_tiny_file_cannot_make_many_rows(data):
    try:
        rows_made = len(open_records(data))
    except BadImage:
        rows_made = 1
    assert rows_made == 1
