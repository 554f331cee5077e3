"""Which resolution a print is taken at."""

import cv2
import numpy as np
import pytest

from ridgeseg.analysis import settling
from ridgeseg.analysis.claims import Claims, Resolution, claimed_resolution
from ridgeseg.analysis.one_image import segment_pixels, settle_resolution
from ridgeseg.analysis.ridge_search import estimate_dpi
from ridgeseg.analysis.segmenter import Segmenter
from ridgeseg.analysis.spectrum import PATCH, strongest_wave
from ridgeseg.arrays import as_grey
from ridgeseg.images.record import Pixels
from ridgeseg.images.resolution import resize_mask, to_working
from ridgeseg.synthetic.prints import random_print
from support import moved, read


def at(image, dpi):
    interpolation = cv2.INTER_AREA if dpi < 500 else cv2.INTER_CUBIC
    return cv2.resize(image, None, fx=dpi / 500, fy=dpi / 500, interpolation=interpolation)


def settled(image, tag=None):
    return settle_resolution(Pixels(image), Claims(claimed_resolution(None, tag, None)))


@pytest.mark.parametrize(
    ("given", "tag", "database", "expected"),
    [
        (1000, 500, 569, (1000, "option")),
        (None, 1000, 500, (1000, "tag")),
        (None, 96, 569, (569, "database")),
        (None, 1000.76, None, (1000, "tag")),
        (None, 199.9996, None, (200, "tag")),
        (None, 150, None, (150, "tag")),
        *((None, tag, None, (500, "default")) for tag in (None, 1, 72, 120, 143.99, 1e6, float("nan"))),
    ],
)
def test_order_of_claims(given, tag, database, expected):
    assert claimed_resolution(given, tag, database) == expected


def test_a_wave_is_measured_in_any_direction():
    rng, (y, x) = np.random.default_rng(0), np.mgrid[:PATCH, :PATCH]
    for period, angle in zip(rng.uniform(3, 16, 50), rng.uniform(0, np.pi, 50), strict=True):
        ridges = 40 * np.sin(2 * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / period)
        wave = strongest_wave(as_grey(100 + x + ridges + rng.normal(0, 10, x.shape)))
        assert abs(PATCH / wave.period - PATCH / period) < 0.8  # within a bin
        assert wave.clarity > 0.1
    assert strongest_wave(np.full((PATCH, PATCH), 200, np.uint8)) is None


@pytest.mark.parametrize(
    ("dpi", "tag"),
    [(180, None), (1000, None), (1650, None), (2300, 72), (1000, 300), (500, 1200), (500, 300), (1000, 500)],
)
def test_the_ridges_overrule_a_false_claim(sample, dpi, tag):
    image, truth = sample
    claims = Claims(claimed_resolution(None, tag, None))
    outcome = segment_pixels(Pixels(at(image, dpi)), claims, Segmenter.checked("blocknet"))
    assert outcome.resolution.source == "estimated"
    assert outcome.resolution.dpi == pytest.approx(dpi, rel=0 if dpi in (500, 1000) else 0.25)
    assert moved(resize_mask(outcome.mask, truth.shape), truth) < 0.08


def test_a_users_method_sees_500_dpi(sample):
    def everything(image):
        assert image.shape == sample[0].shape
        return np.ones(image.shape, bool)

    assert segment_pixels(Pixels(at(sample[0], 1000)), Claims(), Segmenter.checked(everything)).mask.all()


def test_the_users_resolution_is_obeyed(sample):
    given = Resolution(500, "option")
    assert settle_resolution(Pixels(at(sample[0], 2000)), Claims(given)) == given


@pytest.mark.parametrize("dpi", [150, 250, 300, 600, 1200])
def test_a_true_tag_stands(sample, dpi):
    assert settled(at(sample[0], dpi), dpi) == (dpi, "tag")


@pytest.mark.parametrize("spacing", [0.7, 1.35])
def test_fine_and_coarse_ridges_stay_at_500(sample, spacing):
    assert settled(at(sample[0], 500 * spacing)) == Resolution()


def test_a_childs_ridges_do_not_overrule_a_tag_of_500(sample):
    assert settled(at(sample[0], 280), 500) == (500, "tag")


def test_ordinary_prints_need_no_search(monkeypatch):
    monkeypatch.setattr(settling, "estimate_dpi", lambda _: pytest.fail("searched"))
    for seed in range(6):
        image = random_print(seed)[0]
        for form in (image, 255 - image, image[150:246, 110:206], np.pad(image, 500, constant_values=255)):
            assert settled(form) == Resolution()


def test_what_has_no_ridges_keeps_its_claim():
    rng = np.random.default_rng(0)
    page = np.full((500, 400), 245, np.uint8)
    for baseline in range(30, 480, 18):
        words = "".join(rng.choice(list("abcdefghijklmnop  "), 60))
        cv2.putText(page, words, (20, baseline), cv2.FONT_HERSHEY_SIMPLEX, 0.5, 20)
    stripes = np.tile(np.arange(300, dtype=np.uint8) % 32 // 16 * 200, (300, 1))
    for image in (page, stripes, as_grey(rng.normal(150, 20, (200, 200))), np.zeros((300, 300), np.uint8)):
        assert estimate_dpi(image) is None
        assert settled(image, 600) == (600, "tag")


def test_a_small_print_is_found_on_a_large_page(sample):
    page = np.pad(at(sample[0], 1000), ((2800, 300), (200, 2400)), constant_values=240)
    assert settled(page) == (1000, "estimated")


def test_a_low_tag_cannot_blow_up_a_large_image():
    assert settled(np.full((2500, 2500), 200, np.uint8), 150) == Resolution()


@pytest.mark.parametrize("dpi", [1000, 1650, 4000])
def test_shrinking_skips_no_pixels(dpi):
    lines = np.tile(np.array([0, 200], np.uint8), (400, 200))
    assert np.all(to_working(lines, dpi) == 100)


def test_real_prints_stay_at_500(data):
    files = sorted((data / "fvc").glob("*/*/10[48]_*.tif"))
    assert {settled(read(file)) for file in files} == {Resolution()}


@pytest.mark.parametrize(("period", "clearer", "dpi"), [(13, True, 1000), (13, False, 500), (9, True, 500)])
def test_only_coarse_ridges_are_left_to_the_network_to_scale(monkeypatch, period, clearer, dpi):
    y, x = np.mgrid[-300:300, -300:300]
    monkeypatch.setattr(settling, "is_clearer_halved", lambda grey: clearer)
    assert settled(as_grey(128 + 100 * np.cos(2 * np.pi * (0.6 * x + 0.8 * y) / period))).dpi == dpi
