import cv2
import numpy as np
import pytest

from ridgeseg.evaluation.shape import FLAGS, MaskShape, describe
from ridgeseg.synthetic.fields import blob


def ovals(places, radii, size=(1000, 1600)):
    rng = np.random.default_rng(0)
    return np.bitwise_or.reduce([blob(rng, size, np.array(place), radii, 0.05, 0.2) for place in places])


def test_an_empty_and_a_tiny_mask():
    mask = np.zeros((400, 400), np.uint8)
    assert describe(mask, 500) == MaskShape(0, ("empty",), 0, 0, 0, 0)
    mask[10:60, 20:80] = 255
    assert describe(mask, 500, uncertain=True) == MaskShape(
        3000 / 400**2, ("tiny", "uncertain"), 20, 10, 60, 50
    )
    assert describe(mask, 180).flags == ()
    assert describe(mask[10:60, 20:80], 500).flags == ()  # a small sensor, filled


@pytest.mark.parametrize("scale", [0.5, 1, 2])
def test_a_slap_in_many_pieces_is_no_fault_but_a_print_in_scraps_is(scale):
    across = range(200, 1600, 400)
    joints = ovals([(x, y) for x in across for y in (220, 650)], (100, 160))
    slap = joints | ovals([(x, 990) for x in across], (60, 50))
    scraps = ovals([(300, 300)], (90, 120)) | ovals([(500, 300), (300, 520), (500, 500)], (45, 50))
    found = [
        describe(cv2.resize(mask, None, fx=scale, fy=scale, interpolation=0), 500 * scale).flags
        for mask in (slap, scraps)
    ]
    assert found == [(), ("fragmented",)]


def test_every_flag_is_documented(pytestconfig):
    manual = (pytestconfig.rootpath / "docs/blocknet.md").read_text(encoding="utf-8")
    assert [flag for flag in FLAGS if f"| `{flag}` |" not in manual] == []
