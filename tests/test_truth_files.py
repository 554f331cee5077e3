import base64
import json

import numpy as np
import pytest

from odd_files import EXACT_MASKS, LOSSY_MASKS, layer, saved, squeezed, tiff
from ridgeseg.errors import BadImage
from ridgeseg.images import png
from ridgeseg.images.formats import open_records
from ridgeseg.images.masks import MaskTarget, NoTruth, read_mask, two_levels
from ridgeseg.images.transaction import split
from support import moved, print_record, tagged_record, transaction

TARGET = MaskTarget((400, 320), 500)


def picture(data, black_is_foreground=False, target=TARGET):
    return read_mask(data, "a.png", black_is_foreground, target)


def box(left, top, right, bottom):
    mask = np.zeros(TARGET.size, np.uint8)
    mask[top : bottom + 1, left : right + 1] = 255
    return mask


@pytest.mark.parametrize("form", EXACT_MASKS)
def test_masks_of_every_usual_kind_read_alike(sample, form):
    np.testing.assert_array_equal(picture(EXACT_MASKS[form](sample[1])), sample[1])


@pytest.mark.parametrize("form", LOSSY_MASKS)
def test_soft_and_lossy_masks_are_cut_half_way(sample, form):
    assert moved(picture(LOSSY_MASKS[form](sample[1])), sample[1]) < 0.02


@pytest.mark.parametrize("form", ["0 and 255", "0 and 1", "RGB", "bilevel"])
def test_black_can_be_the_fingerprint(sample, form):
    np.testing.assert_array_equal(picture(EXACT_MASKS[form](~sample[1]), True), sample[1])


@pytest.mark.parametrize("form", ["0 and 255", "0 and 1", "JPEG, quality 30", "white on a transparent layer"])
@pytest.mark.parametrize("level", [0, 255])
def test_empty_and_full_masks_stay_so(form, level):
    assert (picture((EXACT_MASKS | LOSSY_MASKS)[form](np.full(TARGET.size, level, np.uint8))) == level).all()


def test_what_is_rubbed_out_of_a_mask_is_background(sample):
    kept = ~box(0, 0, 150, 399)
    np.testing.assert_array_equal(picture(saved(np.dstack([sample[1], kept]))), sample[1] & kept)


def test_no_kind_of_print_passes_as_a_mask(sample):
    image, truth = sample
    small = np.full_like(image, 255)
    small[:100, :100] = image[150:250, 110:210]
    prints = [image, ~image, image > 150, image | ~truth, squeezed(image, 170, 255), small, image >> 4]
    for form in (*prints, np.dstack([image, truth]), layer((0, 0, 0), ~image)):
        with pytest.raises(BadImage, match="not a mask"):
            picture(saved(form))


def test_no_print_with_a_white_ground_passes_as_a_mask(data):
    for file in sorted((data / "fvc/FVC2002/DB1_B").iterdir()):
        with pytest.raises(BadImage, match="not a mask"):
            two_levels(open_records(file.read_bytes())[0].read(), False)


def test_our_masks_read_back_however_speckled_and_damage_is_noticed():
    rng = np.random.default_rng(0)
    for _ in range(30):
        mask = (rng.random(rng.integers(8, 90, 2)) < 0.5) * np.uint8(255)
        data, target = bytearray(png.encode_mask(mask, None)), MaskTarget(mask.shape, 500)
        np.testing.assert_array_equal(picture(bytes(data), target=target), mask)
        data[-24] ^= 16
        with pytest.raises(BadImage, match="damaged"):
            picture(bytes(data), target=target)


def test_an_edited_mask_that_kept_our_mark_is_read(sample):
    ours = png.encode_mask(sample[1], None)
    mark = ours[33 : 33 + 8 + len(png.MASK_MARK)]
    for edited in (saved(sample[1] > 0), saved(np.dstack([sample[1] // 2] * 3))):
        marked = edited[:33] + mark + edited[33:]
        assert png.is_our_mask(marked)
        np.testing.assert_array_equal(picture(marked), sample[1])


def test_a_mask_of_another_size_is_refused_unless_the_print_was_stored_so(sample):
    half = sample[1][::2]
    with pytest.raises(BadImage, match="it is 320x200 but the image is 320x400"):
        picture(saved(half))
    for data in (saved(half), saved(half, dpi=(500, 250))):
        found = picture(data, target=TARGET._replace(stored_size=half.shape))
        np.testing.assert_array_equal(found, half.repeat(2, axis=0))


def test_a_stack_of_masks_pairs_page_for_page(sample):
    stack = tiff(np.stack([sample[1], ~sample[1]]), photometric="minisblack")
    np.testing.assert_array_equal(picture(stack, target=TARGET._replace(record=2)), ~sample[1])
    with pytest.raises(BadImage, match="2 images"):
        picture(stack)


@pytest.mark.parametrize("text", ["91,10\n-45,91\n", "\ufeff91, 10,\r\n-45, 91,\r\n\r\n"])
def test_orientation_grids_are_masks(text):
    found = read_mask(text.encode(), "G001.TXT", False, MaskTarget((32, 32), 500))
    np.testing.assert_array_equal(found, np.kron([[0, 255], [255, 0]], np.ones((16, 16))))


def labelme(*shapes, **fields):
    document = {"shapes": list(shapes), "imageHeight": 400, "imageWidth": 320} | fields
    return read_mask(json.dumps(document).encode(), "a.JSON", True, TARGET)


def shape(kind, points, label="finger", **fields):
    return {"label": label, "shape_type": kind, "points": points} | fields


def test_labelme_shapes_are_joined_and_background_is_cut_out():
    stamp = base64.b64encode(saved(np.ones((10, 20), bool))).decode()
    found = labelme(
        shape(None, [[10, 20], [100, 20], [100, 90], [10, 90]]),
        shape("rectangle", [[200, 150], [50, 60]]),
        shape("rectangle", [[70, 70], [80, 80]], "_background_"),
        shape("point", [[300, 300]]),
        shape("mask", [[310, 380], [329, 389]], mask=stamp),
    )
    expected = (box(10, 20, 100, 90) | box(50, 60, 200, 150) | box(310, 380, 319, 389)) & ~box(70, 70, 80, 80)
    np.testing.assert_array_equal(found, expected)
    circle = labelme(shape("circle", [[160, 200], [220, 280]]))
    assert np.count_nonzero(circle) == pytest.approx(np.pi * 100**2, rel=0.015)
    assert not labelme().any()


def test_faulty_labelme_files_are_named():
    with pytest.raises(BadImage, match="it is 640x400"):
        labelme(imageWidth=640)
    with pytest.raises(BadImage, match="over the limit"):
        labelme(imageWidth=10**9)
    for faulty in (shape("polygon", [[1, 2]]), shape("polygon", "x"), shape("polygon", [[1e99, 0]] * 3), 7):
        with pytest.raises(BadImage, match="shapes"):
            labelme(faulty)
    for text in (b"[]", b'{"sensor": 3}', json.dumps({"shapes": [shape("point", [[1, 2]])]}).encode()):
        with pytest.raises(NoTruth):
            read_mask(text, "a.json", False, TARGET)


def features(key, *items):
    return tagged_record(9, {2: key, 3: 4, 4: "U", 300: "\x1f".join(map(str, items))})


def region(*records, target=TARGET):
    return read_mask(transaction(*records), "a.lffs", False, target)


def test_a_marked_region_is_in_hundredths_of_a_millimetre_from_its_offsets():
    # 508 of them are 100 pixels at 500 dpi.
    np.testing.assert_array_equal(region(features(1, 508, 1016)), box(0, 0, 100, 200))
    np.testing.assert_array_equal(region(features(1, 508, 254, 254, 508)), box(50, 100, 150, 150))
    inner = features(1, 508, 508, 254, 508, "254,0-508,0-508,508-254,508")
    np.testing.assert_array_equal(region(inner), box(100, 100, 150, 200))
    np.testing.assert_array_equal(region(inner, target=TARGET._replace(dpi=750)), box(150, 150, 225, 300))


def test_a_marked_region_belongs_to_the_image_with_its_key(sample):
    first, second, third = (print_record(13, sample[0], f2=key) for key in (5, 6, 7))
    records = (
        features(6, 508, 508),
        features(6, 254, 254, 1016, 1016),
        features(5, 254, 254),
        first,
        second,
        third,
    )
    found = region(*records, target=TARGET._replace(record=2))
    np.testing.assert_array_equal(found, box(0, 0, 100, 100) | box(200, 200, 250, 250))
    with pytest.raises(NoTruth):
        region(*records, target=TARGET._replace(record=3))
    with pytest.raises(BadImage, match="several images"):
        region(*records)


def test_a_marked_region_follows_a_resized_copy_of_its_image(sample):
    original = print_record(13, sample[0].repeat(2, 0).repeat(2, 1), f9=1000, f10=1000)
    found = region(features(1, 508, 508), original, target=TARGET._replace(dpi=530))
    np.testing.assert_array_equal(found, box(0, 0, 100, 100))


def test_transactions_without_a_usable_region_are_named(sample):
    with pytest.raises(NoTruth, match=r"9\.300"):
        region(print_record(13, sample[0]))
    with pytest.raises(BadImage, match="resolution"):
        region(features(1, 5000, 5000))
    with pytest.raises(BadImage, match="not a width"):
        region(features(1, "wide", 5))
    with pytest.raises(BadImage, match="2 images"):
        region(features(1, 5, 5), features(2, 5, 5))
    with pytest.raises(BadImage, match="truncated"):
        read_mask(transaction(features(1, 508, 508))[:-4], "a.lffs", False, TARGET)


def test_the_sample_regions_hold_their_own_minutiae(data):
    sections = split((data / "formats/ansi-nist/type9-efs.an2k").read_bytes()).sections
    assert len(sections) == 8
    for section in sections:
        mask = region((section.kind, section.body), target=MaskTarget((1200, 1700), 500))
        offsets = [int(item) for item in section.field(300).split(b"\x1f")[2:4]]
        minutiae = [[int(item) for item in m.split(b"\x1f")[:2]] for m in section.field(331).split(b"\x1e")]
        x, y = np.round((np.array(minutiae) + offsets) * 500 / 2540).astype(int).T
        assert (mask[y, x] > 0).mean() > 0.9
        assert mask.mean() < 0.2 * 255
