"""Which of blocknet's models a print gets."""

import cv2
import numpy as np
import pytest

import ridgeseg
from ridgeseg.analysis.claims import Claims
from ridgeseg.analysis.one_image import segment_pixels
from ridgeseg.analysis.segmenter import Segmenter
from ridgeseg.arrays import as_grey
from ridgeseg.images.record import Pixels
from ridgeseg.synthetic.fields import noise
from ridgeseg.synthetic.slaps import random_slap
from support import moved, read


def run(image, model=None, postprocess=True, **claims):
    segmenter = Segmenter.checked("blocknet", model, postprocess=postprocess)
    return segment_pixels(Pixels(image), Claims(**claims), segmenter)


@pytest.fixture(scope="module")
def surface():
    """A blotchy ground in SD27's frame."""
    rng, size = np.random.default_rng(0), (768, 800)
    return as_grey(150 + 25 * noise(rng, size, 30) + 8 * noise(rng, size, 3))


@pytest.fixture(scope="module")
def lift(surface, sample):
    """That ground with a print in the middle."""
    ink = np.pad(sample[0] / 240, ((184, 184), (240, 240)), constant_values=1)
    return as_grey(surface * (0.4 + 0.6 * ink))


@pytest.mark.parametrize("postprocess", [True, False])
def test_a_latent_is_known_without_its_name(lift, postprocess):
    outcome = run(lift, postprocess=postprocess)
    assert (outcome.latent, outcome.model.name) == (True, "latent")
    np.testing.assert_array_equal(outcome.mask, run(lift, "latent", postprocess).mask)


def test_a_latent_is_known_at_1000_dpi(lift):
    outcome = run(cv2.resize(lift, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC))
    assert (outcome.latent, outcome.resolution.dpi) == (True, 1000)
    assert moved(outcome.mask[::2, ::2], run(lift).mask) < 0.05


def test_clutter_without_a_print_stays_empty(surface):
    outcome = run(surface)
    assert not outcome.latent
    assert not outcome.mask.any()


def test_a_clean_print_is_a_latent_only_if_called_one(sample):
    image = np.pad(sample[0], 200, mode="edge")
    assert run(image).model.name == "general"
    assert run(image, latent=True).model.name == "latent"


def test_a_slap_called_a_latent_keeps_its_fingers():
    slap = random_slap(0).grey
    outcome = run(slap, latent=True)
    assert not outcome.latent
    np.testing.assert_array_equal(outcome.mask, run(slap).mask)
    assert run(slap, latent=True, latent_is_given=True).model.name == "latent"


def test_the_users_choices_are_obeyed(lift, sample):
    assert run(lift, "general", latent=True).model.name == "general"
    assert run(lift, latent=False, latent_is_given=True).model.name == "general"
    assert run(sample[0], "latent").model.name == "latent"


def test_any_size_may_be_called_a_latent(lift):
    for height, width in [(1, 1), (3, 90), (5, 5), *np.random.default_rng(0).integers(1, 150, (10, 2))]:
        assert run(lift[300:, 300:][:height, :width].copy(), latent=True).mask.shape == (height, width)


def test_real_latents_are_known_without_their_names(data):
    latents = [cv2.imread(str(file), cv2.IMREAD_GRAYSCALE) for file in (data / "sd27" / "exact").iterdir()]
    assert sum(run(image).latent for image in latents) >= len(latents) - 1


def test_real_inked_prints_are_not_latents(data):
    assert not any(run(read(file)).latent for file in sorted((data / "ink").glob("*.png"))[::4])


@pytest.mark.parametrize("name", ["type-4-tpcard.an2", "type-4-slaps.an2"])
def test_no_inked_print_of_a_card_passes_for_a_latent(data, name):
    prints = ridgeseg.read_images(data / "formats/ansi-nist" / name)
    assert {run(image).model.name for image, _ in prints} == {"general"}
