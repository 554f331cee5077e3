import cv2
import numpy as np
import pytest

import ridgeseg
from fvc_data import by_database, load_fvc
from hard_cases import CHANGES, blanks
from ridgeseg import models
from ridgeseg.api import analyse
from ridgeseg.arrays import as_grey, as_mask
from ridgeseg.evaluation.measures import compare
from ridgeseg.methods import lifts
from ridgeseg.methods.blocknet import block_logits
from ridgeseg.methods.confidence import expected_iou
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


def test_confidence_follows_the_mask_as_the_print_drowns(sample):
    image, truth = sample
    noise = np.random.default_rng(0).normal(0, 14, image.shape)
    drowned = [as_grey(200 + contrast * (image - 240.0) + noise) for contrast in (1, 0.3, 0.06, 0.04, 0.02)]
    found = [analyse(image, model="general", dpi=500) for image in drowned]
    overlaps = [compare(as_mask(each.mask), truth)["iou"] for each in found]
    assert overlaps[0] > 0.95 > 0.8 > overlaps[-1]
    for each, overlap in zip(found, overlaps, strict=True):
        if overlap > 0.95:
            assert (each.flags, each.confidence) == ((), pytest.approx(overlap, abs=0.03))
        elif overlap < 0.8:
            assert each.flags


def test_an_empty_mask_is_trusted_only_on_a_featureless_image(sample):
    far_too_small = cv2.resize(np.tile(sample[0], (2, 4)), None, fx=0.1, fy=0.1, interpolation=cv2.INTER_AREA)
    blank, hand = (
        analyse(image, model="general", dpi=500)
        for image in (blanks((300, 300))["slight noise"], far_too_small)
    )
    assert (blank.flags, blank.confidence) == (("empty",), 1)
    assert hand.flags == ("empty", "uncertain")
    assert hand.confidence < 0.5


def test_expected_iou_of_four_cells():
    chances, kept = np.array([[1, 0.5, 0.5, 0]], np.float32), np.array([[1, 1, 0, 0]], np.uint8)
    assert expected_iou(chances, kept) == pytest.approx(1.5 / 2.5)


def test_prints_on_a_lift_are_ranked_by_size_times_clarity():
    scores = np.full((96, 100), -5, np.float32)
    for left, side, clarity in ((2, 24, 1), (30, 18, 6), (52, 18, 3), (80, 8, 9)):
        scores[10 : 10 + side, left : left + side] = clarity
    scores[15, 48:52] = 0.5  # a thread of ridges does not make two prints one
    meant = np.zeros(scores.shape, np.uint8)
    meant[10:28, 52:70] = 1
    assert [cv2.boundingRect(cells)[0] for cells in lifts.other_prints(scores, meant)] == [30, 2]
    scores[15, 48:52] = -5
    assert cv2.boundingRect(lifts.meant_print(scores)) == (30, 10, 18, 18)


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
