import shutil
from importlib.util import find_spec

import numpy as np
import pytest

import ridgeseg
from ridgeseg import models
from ridgeseg.methods import blocknet
from ridgeseg.methods.network_model import NetworkModel, network_input
from support import cli, put, read, rows

needs_torch = pytest.mark.skipif(
    not (find_spec("torch") and find_spec("onnx")), reason="needs the train extra"
)


@needs_torch
def test_the_exported_network_computes_what_was_trained(sample):
    import torch

    from ridgeseg.training.network import Network, Shape, from_onnx, to_onnx

    torch.manual_seed(0)
    network, half = Network(Shape()), torch.from_numpy(network_input(sample[0], 6)).float()[None, None]
    network(half)  # moves the batch norms off their starting values
    data = to_onnx(network, {"format_version": 1, "method": "blocknet"})
    shipped_path = blocknet.block_logits(sample[0], NetworkModel("", data))
    for module in (network, from_onnx(data)):
        np.testing.assert_allclose(module(half).detach()[0, 0, :50], shipped_path, atol=1e-4)


@needs_torch
def test_fine_tuning_learns_a_new_convention(generated, tmp_path):
    from scipy.ndimage import binary_erosion

    for file in (generated / "truth").glob("*/*.png"):
        put(tmp_path / "tight" / file.parent.name / file.name, binary_erosion(read(file), iterations=10))
    selection = ridgeseg.Selection(generated / "prints", tmp_path / "tight")
    trained = ridgeseg.train(selection, tmp_path / "tuned.onnx", steps=60)
    assert trained.held_out["after"] < trained.held_out["before"] / 2
    inherited = models.load("blocknet", "general").trained_on
    assert len(models.load("blocknet", tmp_path / "tuned.onnx").trained_on - inherited) == 24


@needs_torch
def test_latents_fine_tune_the_latent_model(generated, tmp_path):
    for case in range(1, 5):
        for part in ("prints", "truth"):
            put(
                tmp_path / part / f"G00{case}L1U.png", (generated / part / f"dirty/{case}_1.png").read_bytes()
            )
    ridgeseg.train(
        ridgeseg.Selection(tmp_path / "prints", tmp_path / "truth"), tmp_path / "mine.onnx", steps=2
    )
    description = models.load("blocknet", tmp_path / "mine.onnx").description
    assert (description["started_from"], description["one_patch"]) == ("latent", True)


@needs_torch
def test_training_resumes_from_its_checkpoint(sample, tmp_path, monkeypatch):
    from ridgeseg.training import descent
    from ridgeseg.training.blocknet import fit_network

    def stop_at_five(step, _):
        if step == 5:
            raise KeyboardInterrupt

    monkeypatch.setattr(descent, "CHECKPOINT_STEPS", 2)
    steps, options = (
        [],
        {"start": None, "steps": 6, "seed": 0, "composites": True, "checkpoint": tmp_path / "saved"},
    )
    with pytest.raises(KeyboardInterrupt):
        fit_network([sample], on_step=stop_at_five, **options)
    fit_network([sample], on_step=lambda step, _: steps.append(step), **options)
    assert steps == [5, 6]


@needs_torch
def test_the_benchmark_recipe_trains_on_set_b_and_scores_set_a(generated, tmp_path, pytestconfig):
    for folder, finger, source in (("DB1_B", 101, "1_1"), ("Db1_a", 1, "2_1")):
        (tmp_path / "data/fvc/FVC2002" / folder).mkdir(parents=True)
        shutil.copy(
            generated / f"prints/clean/{source}.png", tmp_path / f"data/fvc/FVC2002/{folder}/{finger}_1.png"
        )
        put(
            tmp_path / f"data/fvc-human/FVC2002_DB1_IM_{finger}_1seg.png",
            ~read(generated / f"truth/clean/{source}.png"),
        )
    cli("run", pytestconfig.rootpath / "jobs/fvc-benchmark.toml", "--set", "steps=2", cwd=tmp_path)
    (row,) = rows(tmp_path / "runs/fvc-benchmark/set-a")
    assert (row["set"], row["model"], row["seen_in_training"]) == ("A", "set-b.onnx", False)
    assert row["err_pixel"] < 0.04
