import numpy as np
import pytest

from ridgeseg.training import classifiers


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
