from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import ridgeseg
from fvc_data import by_database, load_for_measuring, load_fvc
from hard_cases import CHANGES, blanks, lookalikes
from ridgeseg import models
from ridgeseg.api import analyse
from ridgeseg.arrays import as_grey, as_mask
from ridgeseg.evaluation.measures import compare
from ridgeseg.methods import blocknet, lifts, outline
from ridgeseg.methods.blocknet import block_logits
from ridgeseg.methods.confidence import expected_iou
from ridgeseg.synthetic.clutter import HELD_OUT_KINDS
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


def test_patterns_as_fine_as_ridges_are_background():
    kept = {name: ridgeseg.segment(image, dpi=500).mean() for name, image in lookalikes((420, 460)).items()}
    assert kept == dict.fromkeys(kept, 0)


def test_a_palm_or_a_whole_finger_is_one_piece_across_its_creases(prints):
    image, _ = prints[2]
    for size in ((1100, 1000), (1300, 280)):
        skin = np.pad(image[100:300, 90:230], ((0, size[0] - 200), (0, size[1] - 140)), "reflect")
        for row in (380, 760):
            cv2.line(skin, (0, row), (size[1], row + 40), int(image[0, 0]), 14)
        page = np.pad(skin, 60, constant_values=image[0, 0])
        mask = ridgeseg.segment(page, model="general", dpi=500)
        assert cv2.connectedComponents(as_mask(mask))[0] == 2
        assert mask[60:-60, 60:-60].mean() > 0.99


def test_a_finger_that_fills_the_sensor_is_all_foreground(prints):
    for image, _ in prints:
        assert ridgeseg.segment(image[130:270, 100:220]).all()
        assert ridgeseg.segment(np.pad(image[100:300, 110:210], ((0, 900), (0, 0)), "reflect")).mean() > 0.99


def test_a_flat_margin_is_background_and_its_width_changes_nothing(sample):
    masks = []
    for margin in (96, 320, 3200):
        page = np.pad(sample[0], ((margin, 100), (96, margin)), constant_values=255)
        mask = ridgeseg.segment(page, model="general", dpi=500)
        masks.append(mask[margin:-100, 96:-margin])
        assert masks[-1].sum() == mask.sum()
    assert ridgeseg.score(masks[0], sample[1]).iou > 0.95
    assert all(np.array_equal(masks[0], mask) for mask in masks)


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
            assert (each.flags, each.confidence) == ((), pytest.approx(overlap, abs=0.05))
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


def test_broad_doubt_costs_more_confidence_than_as_much_along_the_outline():
    kept = np.pad(np.ones((20, 20), np.uint8), 10)
    sure = np.where(kept, 30, -30).astype(np.float32)
    patch, rim = sure.copy(), sure.copy()
    patch[14:20, 14:20] = rim[10, 11:29] = rim[29, 11:29] = 0  # 36 cells of each are a toss-up
    assert expected_iou(sure, kept) == pytest.approx(1)
    assert 1 - expected_iou(patch, kept) > 1.5 * (1 - expected_iou(rim, kept)) > 0.03
    everywhere = np.zeros((8, 8), np.float32), np.ones((8, 8), np.uint8)
    assert expected_iou(*everywhere) == pytest.approx(0.5, abs=0.05)  # half of those cells are print


@pytest.mark.parametrize("height", [1, 1023, 1024, 1025, 2500])
def test_a_mask_drawn_in_bands_has_no_seam(height):
    scores = np.random.default_rng(0).normal(size=(-(-height // 8), 9)).astype(np.float32)
    whole = outline.enlarged(scores, 8, (height, 70)) > 0
    np.testing.assert_array_equal(outline.enlarge(scores, 8, (height, 70)), as_mask(whole))


def test_a_doubtful_arm_is_cut_from_a_latent_and_a_faint_margin_is_kept():
    logits = np.full((96, 100), -8, np.float32)
    logits[10:42, 10:40], logits[20:36, 40:95] = 8, 1
    x, _, width, _ = cv2.boundingRect(lifts.meant_print(lifts.print_scores(logits)))
    assert 39 <= x + width < 52
    logits[logits > 0] = -8
    assert not lifts.meant_print(lifts.print_scores(logits)).any()
    for peak, area in ((1.5, range(60, 200)), (6, range(400, 900))):  # only a sure print takes in its margin
        logits[30:60, 30:60], logits[38:52, 38:52] = -1, peak
        assert lifts.meant_print(lifts.print_scores(logits)).sum() in area


def test_the_centred_print_is_the_mask_and_the_others_are_candidates(prints):
    page = np.full((768, 1100), 225, np.uint8)
    for (image, mask), left in zip(prints[1:], (0, 390, 780), strict=False):
        page[184:584, left : left + 320][mask > 0] = image[mask > 0]
    decision = blocknet.decide(page, SimpleNamespace(model=models.load("blocknet", "latent")))
    candidates = decision.candidates()
    np.testing.assert_array_equal(candidates[0], decision.postprocessed())
    columns = [int(np.argwhere(mask)[:, 1].mean() // 367) for mask in candidates]
    assert (columns[0], sorted(columns[1:])) == (1, [0, 2])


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
    latents = Latents(rng, prints, HELD_OUT_KINDS, 2)
    pairs = [latents.draw(rng) for _ in range(12)]
    overlaps = [
        compare(ridgeseg.segment(image, model="latent", dpi=500) * np.uint8(255), truth)["iou"]
        for image, truth, _ in pairs
    ]
    assert np.mean(overlaps) > 0.75
    without = [latents.draw(rng, with_print=False).image for _ in range(40)]
    assert np.mean([ridgeseg.segment(image, model="latent", dpi=500).mean() for image in without]) < 0.01


@pytest.mark.parametrize("model", ["general", "latent"])
@pytest.mark.parametrize("period", [8, 9, 11])
def test_perfectly_regular_ridges_are_a_print(model, period):
    y, x = np.mgrid[-200:200, -160:160]
    inside = np.hypot(x / 120, y / 160) < 1
    rings = 128 + 100 * np.cos(2 * np.pi * np.hypot(x, 0.8 * (y + 20)) / period)
    assert moved(ridgeseg.segment(np.where(inside, rings, 240), model=model, dpi=500), inside) < 0.15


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


def test_real_ink_and_real_latents_do_not_regress(data):
    ink = load_for_measuring(data, "ink", "ink-reference")
    assert np.mean([p.disagreement(ridgeseg.segment(p.image, model="general", dpi=500)) for p in ink]) < 0.022
    latents = load_for_measuring(data, "sd27/exact", "sd27-masks/exact")
    masks = [as_mask(ridgeseg.segment(p.image, model="latent", dpi=500)) for p in latents]
    assert np.mean([compare(mask, p.reference)["iou"] for mask, p in zip(masks, latents, strict=True)]) > 0.72
