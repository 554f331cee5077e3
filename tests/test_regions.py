from functools import cache

import cv2
import numpy as np
import pytest

import measure_regions as measure
from ridgeseg.regions import FLAGS, Capture, find_regions, region_mask, upright_crop
from ridgeseg.synthetic.slaps import Pose, random_slap

UNKNOWN = Capture(500)


@cache
def slap(seed=0, **pose):
    return random_slap(seed, Pose(**pose))


def positions(regions):
    return [region.finger_position for region in regions]


def blank(height, width):
    return np.full((height, width), 255, np.uint8), np.zeros((height, width), np.uint8)


def stamp(page, x, y, half_width=140, half_height=220, arched=True, angle=0):
    """Adds an oval print to a page: arches round its base, or the straight ridges of a lower joint."""
    grey, mask = page
    oval = cv2.ellipse(np.zeros_like(mask), (x, y), (half_width, half_height), -angle, 0, 360, 255, -1)
    rows, columns = np.nonzero(oval)
    local = (columns - x + 1j * (rows - y)) * np.exp(1j * np.radians(angle))
    phase = abs(local - 1j * half_height) if arched else local.imag
    grey[rows, columns] = 128 + 100 * np.sin(phase * 2 * np.pi / 9)
    mask |= oval
    return oval


@pytest.mark.parametrize(
    ("pose", "expected"),
    [
        ({"code": 13}, [2, 3, 4, 5]),
        ({"code": 14}, [10, 9, 8, 7]),
        ({"code": 15}, [6, 1]),
        ({"code": 13, "angle": 25, "lower_joints": 1}, [2, 3, 4, 5]),
        ({"code": 14, "angle": -25, "touching": True, "lower_joints": 1}, [10, 9, 8, 7]),
        ({"code": 15, "touching": True}, [6, 1]),
        ({"code": 13, "pale": 2, "touching": True}, [2, 3, 4, 5]),
        ({"code": 14, "missing": 2}, [10, 8, 7]),
        ({"code": 13, "angle": 180}, [2, 3, 4, 5]),
        ({"code": 14, "angle": 90}, [10, 9, 8, 7]),
    ],
    ids=str,
)
def test_a_slap_is_read_from_the_picture(pose, expected):
    made = slap(**pose)
    regions = find_regions(made.grey, made.mask, UNKNOWN)
    assert positions(regions) == expected
    assert measure.is_sound(measure.score_outlines(regions, made))
    for number, region in enumerate(regions, 1):
        assert (region.number, region.kind) == (number, "slap")
        assert ("upside-down" in region.flags) == (pose.get("angle") == 180)
        assert ("fingers-missing" in region.flags) == ("missing" in pose)


@pytest.mark.parametrize("seed", [279, 363, 3425, *range(600, 609)])
def test_random_slaps_through_the_real_mask(seed):
    made = random_slap(seed)
    mask = measure.mask_of(made.grey)
    regions = find_regions(made.grey, mask, UNKNOWN)
    assert measure.is_sound(measure.score_outlines(regions, made))
    assert sum(region_mask(region, mask) // 255 for region in regions).max() == 1  # no pixel is shared


def test_two_short_tips_that_touch_are_not_one_finger_on_its_side():
    made = random_slap(279)
    assert positions(find_regions(made.grey, made.mask, Capture(500, 13))) == [3, 4, 5]


def test_mirroring_swaps_the_hand():
    made = slap()
    assert positions(find_regions(made.grey[:, ::-1], made.mask[:, ::-1], UNKNOWN)) == [10, 9, 8, 7]


@pytest.mark.parametrize("dpi", [250, 569, 1000])
def test_regions_are_in_the_images_own_pixels(dpi):
    made, scale = slap(), dpi / 500
    grey, mask = (cv2.resize(a, None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST) for a in made[:2])
    for region, tip in zip(find_regions(grey, mask, Capture(dpi)), made.tips, strict=True):
        assert measure.overlap(region.polygon / scale, tip.outline) > 0.85


def test_the_records_hand_is_kept_and_doubted():
    made = slap()
    assert [region.flags for region in find_regions(made.grey, made.mask, Capture(500, 13))] == [()] * 4
    regions = find_regions(made.grey, made.mask, Capture(500, 14))
    assert set(positions(regions)) <= {7, 8, 9, 10, None}
    assert len(regions) == 4
    assert all("hand-in-doubt" in region.flags for region in regions)


def test_fingers_that_could_be_of_either_hand_have_no_position():
    page = blank(900, 1400)
    for x, y in ((330, 500), (690, 340), (1050, 500)):
        stamp(page, x, y)
    regions = find_regions(*page, UNKNOWN)
    assert positions(regions) == [None] * 3
    assert all("position-unknown" in region.flags for region in regions)
    assert positions(find_regions(*page, Capture(500, 13))) == [2, 3, 4]
    assert positions(find_regions(*page, Capture(500, 49))) == [9, 8, 7]


def test_a_finger_erased_from_the_mask_is_gone_and_its_stump_is_no_finger():
    made = slap(lower_joints=1)
    mask = cv2.fillPoly(made.mask.copy(), [made.tips[2].outline], 0)
    assert positions(find_regions(made.grey, mask, Capture(500, 13))) == [2, 3, 5]


def test_a_single_print_is_its_whole_mask(sample):
    grey, mask = sample
    mask = cv2.circle(mask.copy(), (12, 385), 10, 255, -1)  # a piece that someone added
    for code, position in ((None, None), (0, None), (7, 7), (11, 1), (12, 6)):
        (region,) = find_regions(grey, mask, Capture(500, code))
        assert (region.kind, region.finger_position, region.angle) == ("single", position, 0)
        assert np.array_equal(region_mask(region, mask), mask)


@pytest.mark.parametrize(("angle", "expected"), [(0, 0), (12, 0), (40, 40), (-40, -40), (130, 130)])
def test_a_single_print_is_turned_only_when_plainly_tilted(angle, expected):
    page = blank(600, 600)
    stamp(page, 300, 300, angle=angle)
    assert find_regions(*page, UNKNOWN)[0].angle == pytest.approx(expected, abs=2)


@pytest.mark.parametrize("gap", [40, 0, -12])
@pytest.mark.parametrize("code", [None, 8])
def test_a_rolled_print_loses_its_neighbour(gap, code):
    page = blank(750, 800)
    own = stamp(page, 330, 380, 280, 300) > 0
    neighbour = stamp(page, 890 + gap, 360, 280, 300) > 0
    (region,) = find_regions(*page, Capture(500, code))
    kept = region_mask(region, page[1]) > 0
    assert "neighbour-removed" in region.flags
    assert kept[own].mean() > 0.98
    assert kept[neighbour & ~own].mean() < 0.01


@pytest.mark.parametrize(("half_width", "crease"), [(330, 390), (410, 580)])
def test_a_crease_does_not_split_a_rolled_print(half_width, crease):
    grey, mask = page = blank(750, 800)
    stamp(page, 400, 380, half_width, 300)
    grey[:, crease : crease + 22] = 255
    (region,) = find_regions(grey, cv2.circle(mask, (400, 730), 15, 255, -1), UNKNOWN)
    assert np.array_equal(region_mask(region, mask), mask)


@cache
def card():
    page = blank(2600, 4000)
    for row, column in np.ndindex(2, 5):
        if (row, column) != (0, 3):
            stamp(page, 400 + 800 * column, 380 + 750 * row, 300, 310)
    for x, y, half_width in ((-1370, 500, 120), (-1030, 110, 140), (-680, 0, 140), (-330, 170, 140)):
        stamp(page, 1800 + x - 150, 1780 + y, half_width, round(1.55 * half_width))
        stamp(page, 2200 - x + 150, 1780 + y, half_width, round(1.55 * half_width))
    for x in (1810, 2190):
        stamp(page, x, 2100, 165, 250)
    return page


@pytest.mark.parametrize("quarters", range(4))
def test_a_card_gives_every_print(quarters):
    regions = find_regions(*(np.rot90(array, quarters) for array in card()), UNKNOWN)
    assert positions(regions) == [1, 2, 3, 5, 6, 7, 8, 9, 10, 10, 9, 8, 7, 6, 1, 2, 3, 4, 5]
    assert {region.kind for region in regions} == {"card"}
    assert (regions[0].angle - 90 * quarters + 180) % 360 == pytest.approx(180, abs=5)


@pytest.mark.parametrize(("rows", "columns"), [(2, 2), (1, 5), (3, 1), (3, 3)])
def test_prints_in_no_known_order_are_all_kept_and_none_named(rows, columns):
    page = blank(520 * rows, 400 * columns)
    for row, column in np.ndindex(rows, columns):
        stamp(page, 200 + 400 * column, 260 + 520 * row)
    assert positions(find_regions(*page, UNKNOWN)) == [None] * rows * columns


@pytest.mark.parametrize("code", [None, 21])
@pytest.mark.parametrize("fingers", [0, 4])
def test_a_palm_or_a_hand_is_one_region(code, fingers):
    page = blank(3400, 2000)
    stamp(page, 1000, 2400, 800, 900, arched=False)
    for finger, joint in np.ndindex(fingers, 3):
        stamp(page, 430 + 380 * finger, 300 + 480 * joint, arched=joint == 0)
    (region,) = find_regions(*page, Capture(500, code))
    assert (region.kind, region.finger_position, region.flags) == ("palm", None, ())
    assert np.array_equal(region_mask(region, page[1]), page[1])


def test_a_latents_candidates_follow_its_own_print(sample):
    grey, mask = (np.pad(array, ((0, 0), (0, 200))) for array in sample)
    other = np.array([[350, 50], [500, 50], [500, 250], [350, 250]])
    taken_over = np.array([[120, 150], [200, 150], [200, 250], [120, 250]])
    regions = find_regions(grey, mask, Capture(500, 8, latent=True), [taken_over, other])
    assert [(r.number, r.kind, r.finger_position) for r in regions] == [(1, "latent", 8), (2, "latent", None)]
    assert np.array_equal(region_mask(regions[0], mask), mask)
    assert region_mask(regions[1], mask)[50:250, 350:500].all()


def test_box_and_crop_start_at_the_fingers_own_top_left():
    made = slap(angle=180, touching=True)
    for region in find_regions(made.grey, made.mask, UNKNOWN):
        crop, matrix = upright_crop(made.grey, region, 500)
        corners = cv2.transform(region.box[None], cv2.invertAffineTransform(matrix))[0]
        right, bottom = crop.shape[1] - 17, crop.shape[0] - 17
        assert corners == pytest.approx(
            np.array([[16, 16], [right, 16], [right, bottom], [16, bottom]]), abs=1
        )
        assert region.box[0, 1] > region.box[3, 1]


def test_a_crop_holds_no_other_fingers_ridges():
    page = blank(600, 800)
    own, other = stamp(page, 230, 300, 170, 250), stamp(page, 572, 320, 170, 250)
    region = find_regions(*page, Capture(500, 15))[0]
    assert upright_crop(255 - other, region, 500)[0].min() > 200
    assert np.count_nonzero(upright_crop(255 - own, region, 500)[0] < 128) > 0.98 * np.count_nonzero(own)


def test_an_upright_crop_keeps_its_pixels(sample):
    grey, mask = sample
    crop, matrix = upright_crop(grey, find_regions(grey, mask, UNKNOWN)[0], 500)
    rows, columns = np.nonzero(mask)
    assert np.array_equal(crop[rows - int(matrix[1, 2]), columns - int(matrix[0, 2])], grey[rows, columns])


@pytest.mark.parametrize("seed", range(80))
def test_any_mask_gives_well_formed_regions(seed):
    rng = np.random.default_rng(seed)
    height, width = np.exp(rng.uniform(0, 7, 2) if seed % 4 == 0 else rng.uniform(5, 7, 2)).astype(int)
    grey = rng.integers(0, 256, (height, width), np.uint8)
    blobs = cv2.resize(rng.random(rng.integers(1, 14, 2)), (width, height), interpolation=cv2.INTER_CUBIC)
    mask = (blobs > rng.random()).astype(np.uint8) * 255
    capture = Capture(rng.choice([100, 250, 500, 1200]), rng.choice([None, None, 3, 13, 15, 22, 46, 255]))
    regions = find_regions(grey, mask, capture)
    assert bool(regions) == mask.any()
    assert [region.number for region in regions] == list(range(1, len(regions) + 1))
    for region in regions:
        assert (region.box.shape, region.box.dtype, region.polygon.dtype) == ((4, 2), np.float32, np.float32)
        assert set(region.flags) <= set(FLAGS)
        assert -180 < region.angle <= 180
        assert region_mask(region, mask).any()
        assert upright_crop(grey, region, capture.dpi)[0].size


def test_real_slaps(data):
    for real in (*measure.live_slaps(data), *measure.inked_slaps(data)):
        counts = measure.score_points(find_regions(real.grey, measure.mask_of(real.grey), UNKNOWN), real)
        assert (counts["position right"], counts["extra"]) == (len(real.points), 0), real.name
