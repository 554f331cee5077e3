import logging
import shutil
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import ridgeseg
from ridgeseg import models
from ridgeseg.methods.network_model import NetworkModel, network_input
from support import cli, put, read, rows

RELEASED = Path(__file__).parent / "released"  # its networks are tiny and untrained
needs_torch = pytest.mark.skipif(
    not (find_spec("torch") and find_spec("onnx")), reason="needs the train extra"
)


@needs_torch
@pytest.mark.parametrize("latent", [False, True])
def test_the_exported_network_computes_what_was_trained(sample, latent):
    import torch

    from ridgeseg.training.curriculum import LATENT_SHAPE
    from ridgeseg.training.network import Network, Shape
    from ridgeseg.training.network_file import from_onnx, to_onnx

    torch.manual_seed(0)
    network = Network(LATENT_SHAPE if latent else Shape())
    half = torch.from_numpy(network_input(sample[0], network.shape.filter_size))[None, None]
    network(half)  # moves the batch norms off their starting values
    data = to_onnx(network, [half[0].numpy()], {"format_version": 2, "method": "blocknet"})
    for module in (network, from_onnx(data)):
        trained = module(half).detach()[0, :, :50]
        error = np.abs(trained.numpy() - NetworkModel("", data).logits(sample[0]))
        assert error.mean() < 0.02 * np.ptp(trained.numpy())  # five of the 256 levels


@needs_torch
@pytest.mark.parametrize("name", ["general", "latent"])
def test_processors_cannot_round_a_shipped_network_differently(name):
    import onnx

    stored = onnx.load(models.shipped("blocknet")[name]).graph.initializer
    arrays = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in stored}
    steps = arrays["stem.weight"].astype(float) * 2**10
    assert (steps == steps.round()).all()
    # Greys are not negative, so no partial sum goes beyond all the weights of one sign. Four are pooled.
    furthest = 255 * max((sign * steps).clip(0).sum((1, 2, 3)).max() for sign in (1, -1))
    assert 4 * (furthest + 2**10 * np.abs(arrays["stem.bias"]).max()) < 2**24  # so float32 never rounds
    weights = [values for key, values in arrays.items() if key.startswith("convs") and key.endswith("weight")]
    assert len(weights) > 10
    assert all(values.dtype == np.int8 and np.abs(values).max() <= 63 for values in weights)


@needs_torch
def test_our_muon_takes_the_steps_of_pytorchs():
    import torch

    from ridgeseg.training.muon import Muon

    torch.manual_seed(0)
    start = torch.randn(32, 16, 3, 3).contiguous(memory_format=torch.channels_last)
    ours, theirs = start.clone(), start.flatten(1).clone()
    reference = torch.optim.Muon([theirs], 0.003, 0.03, ns_steps=4, adjust_lr_fn="match_rms_adamw")
    optimisers = Muon([ours], 0.003, 0.03), reference
    for _ in range(5):
        ours.grad = torch.randn_like(start)
        theirs.grad = ours.grad.flatten(1).clone()
        for optimiser in optimisers:
            optimiser.step()
    assert (ours.flatten(1) - theirs).norm() < 0.02 * (ours - start).norm()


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
@pytest.mark.parametrize("composites", [False, True])
def test_a_resumed_run_gives_the_weights_of_an_unbroken_one(
    sample, tmp_path, monkeypatch, caplog, composites
):
    from ridgeseg.training import curriculum, descent

    def stop_at_five(step, _):
        if step == 5:
            raise KeyboardInterrupt

    monkeypatch.setattr(descent, "CHECKPOINT_STEPS", 4)
    for module in (curriculum, descent):
        monkeypatch.setattr(module, "ROUND_STEPS", 3)
    fit = partial(curriculum.fit_network, [sample], None, 7, 0, {}, composites=composites)
    unbroken = fit()
    with pytest.raises(KeyboardInterrupt):
        fit(stop_at_five, checkpoint=tmp_path / "saved")
    with caplog.at_level(logging.INFO, "ridgeseg"):
        resumed = fit(checkpoint=tmp_path / "saved")
    assert resumed == unbroken
    assert "from step 4 of 7" in caplog.messages[0]
    assert caplog.messages[1].startswith("step 7 of 7, loss ")
    assert not list(tmp_path.iterdir())


@needs_torch
@pytest.mark.parametrize("cores", [1, 6])
def test_no_draw_is_repeated_whatever_the_cores_and_wherever_a_run_resumes(monkeypatch, cores):
    from ridgeseg.training import descent

    def draws(first_step):
        schedule = descent.Schedule(steps=333, rate=1, weight_decay=0, seed=5)
        return list(
            descent.drawn_batches(lambda rng, _: rng.random(descent.ROUND_STEPS), schedule, first_step)
        )

    whole = draws(0)
    assert len(set(whole)) == 333
    monkeypatch.setattr(descent, "CPU_COUNT", cores)
    for first_step in (1, 50, 149, 332, 333):
        assert draws(first_step) == whole[first_step:]


@pytest.mark.parametrize(("release", "tolerance"), [("0.1.0", 0.002), ("0.2.0", 0.01)])
@pytest.mark.parametrize("name", ["general", "latent"])
def test_a_network_that_a_release_wrote_gives_the_same_logits(name, release, tolerance):
    home = RELEASED / release
    image = ridgeseg.read_images(home / "prints/1_1.png")[0][0]
    logits = models.load("blocknet", home / f"{name}.onnx").logits(image)
    np.testing.assert_allclose(logits[0], np.load(home / f"{name}-logits.npy"), atol=tolerance)
    assert ridgeseg.segment(image, model=home / f"{name}.onnx", dpi=500).shape == image.shape


@needs_torch
@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
@pytest.mark.parametrize("name", ["general", "latent"])
def test_a_network_that_a_release_wrote_fine_tunes(name, release, sample):
    from ridgeseg.training.curriculum import fit_network

    start = models.load("blocknet", RELEASED / release / f"{name}.onnx")
    tuned = NetworkModel("", fit_network([sample], start, 3, 0, start.description))
    assert 0.001 < np.abs(tuned.logits(sample[0]) - start.logits(sample[0])).mean() < 0.2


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
