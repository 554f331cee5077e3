import numpy as np
import pytest

import ridgeseg
from hardships import pale
from ridgeseg.synthetic.prints import Conditions, random_print
from ridgeseg.training import classifiers
from ridgeseg.training.classifier_trainer import LINEAR, PIXEL
from ridgeseg.training.dry_copies import dry_copy
from ridgeseg.training.protocol import Lesson, TrainingOptions


def test_both_fits_recover_a_known_plane():
    rng = np.random.default_rng(0)
    features = rng.normal((20, 0, 900), (15, 30, 700), (4000, 3))
    foreground = features @ [2, -0.5, 0.05] - 70 > 0
    for weights in (
        classifiers.fit_least_misclassified(features, foreground),
        classifiers.fit_perceptron(features, foreground, rng),
    ):
        assert np.array(weights) / weights[0] * 2 == pytest.approx([2, -0.5, 0.05, -70], rel=0.03)


def test_best_threshold_equals_a_search_of_every_cut():
    rng = np.random.default_rng(0)
    for _ in range(50):
        values, foreground = rng.integers(8, size=30).astype(float), rng.random(30) < rng.random()
        found = classifiers.best_threshold(values, foreground)
        errors = [
            np.mean(((values > cut) == above) != foreground) for cut in values for above in (True, False)
        ]
        assert found.err == pytest.approx(min(errors))
        assert np.mean(((values > found.value) == found.foreground_above) != foreground) == pytest.approx(
            found.err
        )


def test_a_few_blocks_of_huge_variance_do_not_decide_the_fit():
    rng = np.random.default_rng(0)
    features = rng.normal((20, 0, 900), (15, 30, 300), (4000, 3))
    foreground = features[:, 2] > 900
    features[:40, 2], foreground[:40] = 30_000, False  # a black line at the sensor's edge
    for weights in (
        classifiers.fit_least_misclassified(features, foreground),
        classifiers.fit_perceptron(features, foreground, rng),
    ):
        assert np.mean((features @ weights[:3] + weights[3] > 0) != foreground) < 0.04


def test_a_dry_copy_is_lighter_in_the_print_and_the_same_away_from_it(sample):
    (image, truth), rng = sample, np.random.default_rng(0)
    for _ in range(5):
        dry = dry_copy(image, truth, rng)
        assert (dry >= image).all() and dry[truth > 0].mean() > image[truth > 0].mean() + 10
        np.testing.assert_array_equal(dry[:20, :20], image[:20, :20])


@pytest.mark.parametrize("size", [(1, 1), (3, 50), (40, 40)])
@pytest.mark.parametrize("label", [0, 255])
def test_tiny_blank_images_of_one_label_can_be_copied(size, label):
    image = np.full(size, 200, np.uint8)
    dry = dry_copy(image, np.full(size, label, np.uint8), np.random.default_rng(0))
    np.testing.assert_array_equal(dry, image)


@pytest.mark.parametrize("trainer", [LINEAR, PIXEL], ids=["linear", "pixel"])
def test_a_model_fitted_to_dark_prints_keeps_a_pale_one(sample, tmp_path, trainer):
    options, prints = TrainingOptions(), [random_print(seed, conditions=Conditions()) for seed in range(6)]
    lessons = [Lesson(trainer.sample(*item, options, len(prints)), "", False) for item in prints]
    (tmp_path / "model.json").write_bytes(trainer.fit(lessons, options, None, lambda *_: None).data)
    image, truth = sample
    mask = ridgeseg.segment(pale(image, truth, None), trainer.method, tmp_path / "model.json", 500)
    assert np.mean(mask != (truth > 0)) < 0.06
