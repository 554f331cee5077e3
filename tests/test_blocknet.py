import numpy as np
import pytest

import ridgeseg
from fvc_data import by_database, load_fvc
from hard_cases import CHANGES, blanks
from ridgeseg import models
from ridgeseg.analysis.recipe import Claims, Recipe, Resolution
from ridgeseg.analysis.segmenting import segment_pixels
from ridgeseg.evaluation.measures import compare
from ridgeseg.evaluation.shape import describe
from ridgeseg.images.record import Pixels
from ridgeseg.methods.blocknet import UNCERTAIN_BELOW, block_logits
from ridgeseg.synthetic.clutter import HELD_OUT_KINDS, Sheets
from ridgeseg.synthetic.latents import Latents
from ridgeseg.synthetic.prints import Conditions, random_print
from support import moved


@pytest.fixture(scope="module")
def prints():
    return [
        random_print(seed, conditions=Conditions(wetness=seed / 4 - 0.6, paper=250 - 12 * seed))
        for seed in range(6)
    ]


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_of_image_leaves_the_mask(prints, change):
    pairs = [CHANGES[change](ridgeseg.segment, image, ridgeseg.segment(image)) for image, _ in prints]
    assert np.mean([moved(*pair) for pair in pairs]) < 0.02


@pytest.mark.parametrize("size", [(13, 13), (300, 300), (768, 800)])
def test_an_image_without_a_print_gives_an_empty_mask(size):
    for name, image in blanks((800, 800)).items():
        assert not ridgeseg.segment(image[: size[0], : size[1]]).any(), name


def test_a_finger_that_fills_the_sensor_is_all_foreground(prints):
    for image, _ in prints:
        assert ridgeseg.segment(image[130:270, 100:220]).all()
        assert ridgeseg.segment(np.pad(image[100:300, 110:210], ((0, 900), (0, 0)), "reflect")).mean() > 0.99


def test_tiles_give_the_same_logits_as_the_whole_image(sample):
    page, model = np.tile(sample[0], (4, 4))[:1501, :1203], models.load("blocknet", "general")
    np.testing.assert_allclose(block_logits(page, model, tile=512), block_logits(page, model), atol=1e-3)


def test_confidence_falls_as_the_print_drowns(sample):
    noise = np.random.default_rng(0).normal(0, 14, sample[0].shape)
    drowned = (200 + 0.05 * (sample[0] - 200.0) + noise).astype(np.uint8)
    clear, doubtful = (
        segment_pixels(
            Pixels(i), Claims(Resolution(500, "option")), Recipe.checked("blocknet", "general")
        ).decision.confidence
        for i in (sample[0], drowned)
    )
    assert doubtful < UNCERTAIN_BELOW < clear


def test_flags():
    mask = np.zeros((400, 400), np.uint8)
    assert describe(mask, 500)["flags"] == "empty"
    mask[10:60, 20:80] = 255
    assert describe(mask, 500, uncertain=True)["flags"] == "tiny,uncertain"
    assert [describe(mask, 500)[f"bbox_{part}"] for part in ("x", "y", "width", "height")] == [
        20,
        10,
        60,
        50,
    ]
    mask[150:, 150:] = 255
    assert describe(mask, 500)["flags"] == "fragmented"
    assert describe(mask[100:, 100:], 500)["flags"] == ""


def test_the_latent_model_finds_the_patch_in_clutter_that_it_never_saw(prints):
    rng = np.random.default_rng(0)
    latents = Latents(rng, prints, Sheets(rng, HELD_OUT_KINDS, 2))
    pairs = [latents.draw() for _ in range(12)]
    overlaps = [
        compare(ridgeseg.segment(image, model="latent") * np.uint8(255), truth)["iou"]
        for image, truth in pairs
    ]
    assert np.mean(overlaps) > 0.8
    assert (
        np.mean(
            [ridgeseg.segment(latents.draw(with_print=False)[0], model="latent").mean() for _ in range(8)]
        )
        < 0.01
    )


def test_shipped_weights_are_small():
    assert models.shipped("blocknet")["general"].stat().st_size <= 1_000_000
    assert models.shipped("blocknet")["latent"].stat().st_size <= 3_000_000


@pytest.mark.parametrize(
    ("method", "most"), [("blocknet", 0.012), ("linear", 0.05), ("mcmc-ga", 0.05), ("pixel", 0.065)]
)
def test_disagreement_on_unseen_real_fingers_does_not_regress(data, method, most):
    held_out = load_fvc(data, held_out=True)
    masks = (
        ridgeseg.segment(
            p.image, method, getattr(models.default_for(method, p.database), "name", None), p.dpi
        )
        for p in held_out
    )
    assert (
        by_database(held_out, (p.disagreement(mask) for p, mask in zip(held_out, masks, strict=True)))["mean"]
        < most
    )
