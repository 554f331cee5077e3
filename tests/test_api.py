import subprocess
import sys

import cv2
import numpy as np
import pytest

import ridgeseg
from ridgeseg.methods import METHODS
from support import moved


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
        ({"method": "mcmc", "parameters": {"arcs": 3}}, "unknown parameter 'arcs'"),
        ({"method": "mcmc-ga", "parameters": {"iterations": 1.5}}, "whole number"),
    ],
)
def test_bad_input_is_named(sample, arguments, message):
    with pytest.raises(ridgeseg.RidgesegError, match=message):
        ridgeseg.segment(**({"image": sample[0]} | arguments))


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import ridgeseg.cli", "numpy pyarrow dask"),
        ("import ridgeseg; ridgeseg.segment([[0]], 'linear')", "onnxruntime numba dask pyarrow typer"),
        ("import ridgeseg; ridgeseg.segment([[0]])", "torch onnx numba dask pyarrow typer"),
    ],
)
def test_only_what_is_needed_is_imported(code, unwanted):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    assert not set(subprocess.check_output(command, text=True).split()) & set(unwanted.split())
