import cv2
import numpy as np
import pytest

import ridgeseg
from odd_files import ODD_PRINTS, layer, saved, squeezed, tiff, wide
from ridgeseg.images import levels
from ridgeseg.images.formats import open_records
from ridgeseg.images.grey import to_pixels
from support import moved


def decoded(data):
    (record,) = open_records(data)
    return record.read()


@pytest.mark.parametrize("form", ODD_PRINTS)
def test_odd_forms_keep_the_print_and_its_contrast(sample, form):
    image, truth = sample
    grey, opaque, _ = decoded(ODD_PRINTS[form](image))
    assert np.corrcoef(grey[:, 10:].ravel(), image[:, 10:].ravel())[0, 1] > 0.98
    assert grey.std() > 0.8 * image.std()
    assert opaque is None or opaque[truth > 0].all()


def test_odd_arrays_give_the_same_mask(sample):
    image = sample[0]
    expected = ridgeseg.segment(image, dpi=500)
    for form in (image >> 4, wide(image, 4, 30_000), image / 127.5 - 1, layer((0, 0, 0), ~image)):
        assert moved(ridgeseg.segment(form, dpi=500), expected) < 0.03


def test_ordinary_pixels_are_left_as_they_are(sample):
    page = np.full((3000, 3000), 255, np.uint8)
    page[:200, :160] = sample[0][100:300, 80:240]
    for image in (sample[0], squeezed(sample[0], 120, 250), page):
        assert to_pixels(image).grey is image


@pytest.mark.parametrize("scale", [0.5, 1, 2, 4])
def test_narrow_ranges_are_widened_at_any_resolution(sample, scale):
    image = cv2.resize(sample[0], None, fx=scale, fy=scale)
    assert to_pixels(squeezed(image, 110, 130)).grey.std() > 0.8 * image.std()


def test_a_black_and_white_print_stored_as_0_and_1_is_widened(sample):
    paper = (sample[0] > 150).astype(np.uint8)
    np.testing.assert_array_equal(to_pixels(paper).grey, paper * 255)


def test_an_offset_range_is_found_inside_black_padding(sample):
    grey = to_pixels(np.pad(wide(sample[0], 4, 30_000), 40)).grey
    assert grey[40:-40, 40:-40].std() > 0.8 * sample[0].std()


def test_blanks_and_labels_are_never_stretched(sample):
    rng = np.random.default_rng(0)
    down, across = np.mgrid[:400, :320]
    noise = rng.normal(size=down.shape)
    blanks = [
        200 + 3 * noise,
        5 + noise,
        200 + 10 * cv2.GaussianBlur(noise, (0, 0), 1),
        200 + (down + across) / 40 + noise / 3,
        200 + 3 * rng.normal(size=(400, 1)) + noise,  # a sensor's lines
        (sample[1] > 0) * (1 + across // 80),
    ]
    for blank in (np.round(b).clip(0, 255).astype(np.uint8) for b in blanks):
        np.testing.assert_array_equal(to_pixels(blank).grey, blank)
        np.testing.assert_array_equal(to_pixels(blank.astype(np.uint16)).grey, blank)


def test_a_cut_out_print_has_an_outline_and_ink_has_none(sample):
    image, truth = sample
    np.testing.assert_array_equal(to_pixels(np.dstack([image, truth])).opaque, truth)
    ink = np.where(image < 150, 255, 0).astype(np.uint8)
    for scale in (1, 4):
        assert to_pixels(layer((0, 0, 0), ink.repeat(scale, 0).repeat(scale, 1))).opaque is None


def test_alpha_of_any_depth_is_read_alike(sample):
    ink = layer((0, 0, 0), ~sample[0])
    for form in (wide(ink, 257), ink / np.float32(255)):
        data = tiff(form, photometric="rgb", extrasamples=[2])
        np.testing.assert_array_equal(decoded(data).grey, sample[0])


def test_a_key_colour_is_transparent(sample):
    image = np.maximum(sample[0], 1) & sample[1]
    for format in ("PNG", "GIF"):
        pixels = decoded(saved(image, format, transparency=0))
        np.testing.assert_array_equal(pixels.grey, image | ~sample[1])


def test_the_size_of_the_bands_changes_nothing(sample, monkeypatch):
    colour = np.dstack([wide(sample[0], factor, 30_000) for factor in (3, 4, 5)])
    whole = to_pixels(colour).grey
    monkeypatch.setattr(levels, "BAND_PIXELS", 1000)
    np.testing.assert_array_equal(to_pixels(colour).grey, whole)
