import json

import numpy as np
import pytest

import ridgeseg
from ridgeseg import models
from ridgeseg.errors import RidgesegError

onnx = pytest.importorskip("onnx")


def shipped(name="general"):
    return onnx.load(models.shipped("blocknet")[name])


def change_weights(model, name, change):
    (tensor,) = (tensor for tensor in model.graph.initializer if tensor.name == name)
    tensor.CopyFrom(onnx.numpy_helper.from_array(change(onnx.numpy_helper.to_array(tensor).copy()), name))
    return model


def refused(model, folder, sample, why):
    onnx.save(model, folder / "bad.onnx")
    with pytest.raises(RidgesegError, match=f"bad.onnx .*({why})"):
        ridgeseg.segment(sample[0], model=folder / "bad.onnx")


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize(
    "name", ["stem.weight", "stem.bias", "convs.context1.weight.scale", "convs.logit.weight.scale"]
)
def test_one_weight_that_is_no_number_is_refused(name, value, sample, tmp_path):
    def spoil(weights):
        weights.flat[weights.size // 2] = value
        return weights

    refused(change_weights(shipped(), name, spoil), tmp_path, sample, "NaN or infinite")


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("convs.middle2.weight", lambda weights: weights[:, :-1]),
        ("convs.fine3.weight", lambda weights: weights[:, :, :1, :1]),
        ("convs.fine1.bias", lambda weights: weights[:0]),
        ("stem.weight", lambda weights: weights * np.float32(1e38 / np.abs(weights).max())),
    ],
)
def test_malformed_weights_are_refused(name, change, sample, tmp_path):
    refused(change_weights(shipped(), name, change), tmp_path, sample, "is damaged|not a ridgeseg model")


@pytest.mark.parametrize(
    "facts",
    [
        {"shape": 6},
        {"shape": {"filter_size": "6"}},
        {"shape": {"filter_size": 30}},
        {"views": 0},
        {"views": "4"},
    ],
)
def test_a_description_that_does_not_fit_the_weights_is_refused(facts, sample, tmp_path):
    model = shipped()
    (entry,) = model.metadata_props
    entry.value = json.dumps(json.loads(entry.value) | facts)
    refused(model, tmp_path, sample, "is damaged")


def test_a_cut_file_is_refused(sample, tmp_path):
    whole = models.shipped("blocknet")["latent"].read_bytes()
    for length in np.random.default_rng(0).integers(1, len(whole), 10):
        (tmp_path / f"{length}.onnx").write_bytes(whole[:length])
        with pytest.raises(RidgesegError, match="not a ridgeseg model"):
            ridgeseg.segment(sample[0], model=tmp_path / f"{length}.onnx")
