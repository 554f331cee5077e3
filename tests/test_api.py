import dataclasses
import pickle
import subprocess
import sys

import cv2
import numpy as np
import pytest

import ridgeseg
from ridgeseg.api import analyse, score
from ridgeseg.methods import METHODS
from support import encoded, moved, put


@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_the_print_at_any_resolution(sample, method):
    image, truth = sample
    mask = ridgeseg.segment(image, method)
    assert mask.dtype == bool
    assert moved(mask, truth) < 0.15
    doubled = ridgeseg.segment(
        cv2.resize(image, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC), method, dpi=1000
    )
    assert doubled.shape == (800, 640)
    assert moved(doubled[::2, ::2], mask) < 0.04


@pytest.mark.parametrize("method", METHODS)
def test_any_size_gets_a_mask_of_that_size(sample, method):
    rng = np.random.default_rng(0)
    page = np.tile(sample[0][100:300, 80:240], (6, 1))
    for height, width in [(1, 1), (1, 90), (13, 13), (1100, 100), *rng.integers(1, 150, (15, 2))]:
        for dpi in (500, 1000, 250):
            assert ridgeseg.segment(page[:height, :width], method, dpi=dpi).shape == (height, width)


@pytest.mark.parametrize("method", METHODS)
def test_array_types_give_the_same_mask(sample, method):
    image = sample[0]
    before, expected = image.copy(), ridgeseg.segment(image, method)
    forms = [np.dstack([image] * 3), image.astype(np.uint16) * 257, image / 255, image.astype(np.float32)]
    for form in (*forms, image.astype(np.int64), np.asfortranarray(image), image[..., None]):
        np.testing.assert_array_equal(ridgeseg.segment(form, method), expected)
    np.testing.assert_array_equal(image, before)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"image": np.zeros(9)}, "shape"),
        ({"image": np.zeros((0, 9))}, "no pixels"),
        ({"image": np.full((9, 9), np.nan)}, "NaN"),
        ({"image": np.linspace(-1, 1, 81).reshape(9, 9)}, "fit none"),
        ({"method": "magic"}, "unknown method 'magic'"),
        ({"model": "paper-db1"}, "--method linear"),
        ({"model": __file__}, "not a ridgeseg model"),
        ({"dpi": 0}, "dpi"),
        ({"dpi": float("nan")}, "dpi"),
        ({"image": "print.png"}, "read_images"),
        ({"method": "mcmc", "parameters": {"arcs": 3}}, "unknown parameter 'arcs'"),
        ({"method": "mcmc-ga", "parameters": {"iterations": 1.5}}, "whole number"),
    ],
)
@pytest.mark.parametrize("function", [ridgeseg.segment, analyse])
def test_bad_input_is_named(sample, function, arguments, message):
    with pytest.raises(ridgeseg.RidgesegError, match=message):
        function(**({"image": sample[0]} | arguments))


def test_analyse_tells_all_that_segment_found(sample):
    image = cv2.resize(sample[0], None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    found = analyse(image)
    np.testing.assert_array_equal(found.mask, ridgeseg.segment(image))
    assert (found.dpi, found.dpi_source, found.model, found.latent) == (1000, "estimated", "general", False)
    assert found.flags == ()
    assert 0.9 < found.confidence <= 1
    assert (found.probability.dtype, found.probability.shape) == (np.float32, image.shape)
    assert moved(found.probability > 0.5, found.mask) < 0.02
    (region,) = found.regions
    assert cv2.contourArea(region.polygon) == pytest.approx(found.mask.sum(), rel=0.1)
    with pytest.raises(dataclasses.FrozenInstanceError):
        found.dpi = 500


def test_a_blank_is_flagged_and_has_no_regions():
    found = analyse(np.full((300, 300), 240, np.uint8))
    assert ("empty" in found.flags, found.regions, found.dpi_source) == (True, (), "default")


def test_a_method_without_probabilities_gives_its_mask(sample):
    found = analyse(sample[0], "linear", dpi=500)
    np.testing.assert_array_equal(found.probability, found.mask.astype(np.float32), strict=True)
    assert found.dpi_source == "option"


def test_an_analysis_can_be_sent_to_another_process(sample):
    found = analyse(sample[0])
    sent = pickle.loads(pickle.dumps(found))
    np.testing.assert_array_equal(sent.probability, found.probability)
    assert (repr(sent), len(sent.regions)) == (repr(found), 1)


@pytest.mark.parametrize("form", [bool, np.uint8, np.float64, list])
def test_score_takes_any_usual_form_of_mask(form):
    truth, mask = np.zeros((2, 24, 48), bool)
    truth[:, :24], mask[:, 12:48] = True, True
    measures = score(mask.tolist() if form is list else mask.astype(form), truth.astype(np.uint8) * 255)
    assert (measures["iou"], measures["err_block"], measures["missed_rate"]) == (0.25, 0.75, 0.5)


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (np.ones((4, 5)), r"shape \(4, 5\) but truth has shape \(4, 4\)"),
        (np.full((4, 4), 0.7), "threshold it"),
        (np.full((4, 4), np.nan), "threshold it"),
        (np.tile([0, 1, 255, 0], (4, 1)), "threshold it"),
        (np.ones((4, 4, 3)), "height, width"),
        ("mask.png", "not str"),
    ],
)
def test_score_refuses_what_is_not_a_mask(mask, message):
    with pytest.raises(ridgeseg.RidgesegError, match=message):
        score(mask, np.ones((4, 4), bool))


@pytest.mark.parametrize(
    ("name", "tag", "dpi"),
    [
        ("prints/a.png", None, 500),
        ("prints/a.png", 512, 512),
        ("prints/a.png", 1200, 500),
        ("FVC2002/Db2_a/1_1.png", None, 569),
        ("FVC2002/Db2_a/1_1.png", 300, 569),
    ],
)
def test_read_images_settles_the_resolution(sample, tmp_path, name, tag, dpi):
    options = {"dpi": (tag, tag)} if tag else {}
    ((grey, found),) = ridgeseg.read_images(put(tmp_path / name, encoded(sample[0], **options)))
    np.testing.assert_array_equal(grey, sample[0])
    assert found == dpi


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import ridgeseg.cli", "numpy pyarrow dask"),
        ("import ridgeseg; ridgeseg.segment([[0]], 'linear')", "onnxruntime numba dask pyarrow typer"),
        (
            "import ridgeseg.synthetic.prints; "
            "ridgeseg.segment(ridgeseg.synthetic.prints.random_print(3)[0], 'linear')",
            "onnxruntime",
        ),
        ("import ridgeseg; ridgeseg.segment([[0]])", "torch onnx numba dask pyarrow typer"),
    ],
)
def test_only_what_is_needed_is_imported(code, unwanted):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    assert not set(subprocess.check_output(command, text=True).split()) & set(unwanted.split())
