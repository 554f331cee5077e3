"""Comparisons of hand-made runs, against SciPy and arithmetic."""

import numpy as np
import pytest
from scipy import stats

from handmade import cells, results, scored
from ridgeseg.evaluation.comparison import compare_runs
from ridgeseg.evaluation.pairing import finger_groups, same_prints
from ridgeseg.evaluation.significance import mean_of

FIRST = [0.02, 0.04, 0.03, 0.06, 0.05, 0.10]  # the mean is 5 %
SECOND = [0.01, 0.02, 0.03, 0.03, 0.04, 0.05]  # 3 %


def run(errors, **columns):
    return [scored(finger, error, **columns) for finger, error in enumerate(errors)]


def as_masks(rows):
    """The rows as `evaluate` would have them."""
    return [row | {"method": "external", "sha256": "a mask", "path": f"m/{row['path']}"} for row in rows]


def compared(**runs):
    return compare_runs({name: results(rows) for name, rows in runs.items()})


def table(comparison, name):
    return cells(next(table for table in comparison.tables if table.name == name))


def test_means_intervals_signs_and_p_values():
    comparison = compared(a=run(FIRST), b=run(SECOND))
    means = table(comparison, "pixel-error")["db", "unseen"]
    # Deviations of -3, -1, -2, 1, 0 and 5 give a standard error of sqrt(40 / 5 / 6), and t is 2.571.
    assert list(means.values())[2:] == ["6", "6", "5.00 ± 2.97", "3.00 ± 1.48"]
    assert (means["a"].is_best, means["b"].is_best) == (False, True)
    _, _, difference, p = table(comparison, "pixel-error-differences")["db", "unseen"].values()
    test = stats.ttest_rel(SECOND, FIRST)
    assert difference == "-2.00 ± 1.88" and p.value == pytest.approx(test.pvalue)
    assert difference.value + difference.margin == pytest.approx(100 * test.confidence_interval().high)
    assert table(comparison, "block-error")["db", "unseen"]["a"] == "10.00 ± 5.94"
    assert "b has the lowest mean pixel error: 3.00 %, against 5.00 % for a" in comparison.verdict
    assert "is significant" in comparison.verdict

    reverse = table(compared(b=run(SECOND), a=run(FIRST)), "pixel-error-differences")["db", "unseen"]
    assert list(reverse.items())[2] == ("a − b", "+2.00 ± 1.88")  # noqa: RUF001


def test_the_verdict_names_the_runs_that_chance_may_explain():
    noisy = [0.00, 0.05, 0.01, 0.06, 0.02, 0.05]
    verdict = compared(a=run(FIRST), b=run(SECOND), c=run(noisy)).verdict
    assert "against 3.17 % for c. Its lead over c may be chance" in verdict
    assert "identical" in compared(a=run(FIRST), b=run(FIRST)).verdict


def test_latents_are_judged_by_iou():
    first, second = run(FIRST, latent=True, iou=0.7), run(SECOND, latent=True, iou=0.4)
    comparison = compared(a=first, b=second)
    assert "a has the highest mean IoU: 0.700, against 0.400 for b" in comparison.verdict
    assert table(comparison, "latent-iou")["db", "unseen"]["a"].is_best


@pytest.mark.parametrize("seed", range(5))
def test_impressions_of_a_finger_count_once(seed):
    random = np.random.default_rng(seed)
    values = random.normal(0.3, 1, (random.integers(5, 30), random.integers(1, 9)))
    found = mean_of(values.ravel(), np.arange(len(values)).repeat(values.shape[1]) * 7)
    test = stats.ttest_1samp(values.mean(1), 0)
    assert (found.value - found.margin, found.value + found.margin) == pytest.approx(
        test.confidence_interval()
    )
    assert found.p_value == pytest.approx(test.pvalue)


def test_a_few_fingers_give_no_interval_however_many_impressions_they_have():
    def of(errors):
        return [scored(finger, error, n) for finger, error in enumerate(errors) for n in range(8)]

    comparison = compared(a=of([0.01, 0.67]), b=of([0.02, 0.03]))
    assert list(table(comparison, "pixel-error")["db", "unseen"].values())[2:] == ["16", "2", "34.00", "2.50"]
    assert table(comparison, "pixel-error-differences")["db", "unseen"]["p (b)"].value is None
    assert "no telling" in comparison.verdict


def test_whose_prints_are_whose():
    some_rows = [
        scored(1, 0.1, 1),
        scored(1, 0.1, 2),  # the same finger
        scored(1, 0.1, 3, database="other"),
        scored(1, 0.1, 4, subject="012"),
        scored(2, 0.1, 5, subject="012"),  # the same person
        scored(1, 0.1, 6, subject="013"),
        scored(None, 0.1, 7, case=1),
        scored(None, 0.1, 8, record=1),
        scored(None, 0.1, 8, record=2),  # the same container
        scored(None, 0.1, 9),
        scored(9, 0.1, sha256="print 1_1"),  # a copy of the first
    ]
    groups = finger_groups(results(some_rows)).tolist()
    assert [groups.index(group) for group in groups] == [0, 0, 2, 3, 3, 5, 6, 7, 7, 9, 0]


def test_prints_that_only_share_a_name_are_not_paired():
    others = [row | {"sha256": f"another {row['path']}"} for row in run(SECOND)]
    comparison = compared(a=run(FIRST), b=others)
    assert not comparison.tables and "no print in common" in comparison.verdict


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kind", [list, as_masks])
def test_prints_are_found_under_any_name_and_in_any_order(seed, kind):
    random = np.random.default_rng(seed)
    ours = [
        scored(n // 3, 0.1, sha256=f"{n // 3}", record=n % 3, truth_fraction=(n + 1) / 50) for n in range(30)
    ]
    order = random.permutation(30)[:20].tolist()
    theirs = [ours[row] | {"path": f"{n}_1.png", "truth_path": f"{n}_1.png"} for n, row in enumerate(order)]
    expected = [order.index(row) if row in order else -1 for row in range(30)]
    assert same_prints(results(ours), results(kind(theirs))).tolist() == expected


def test_a_blank_truth_pairs_only_under_its_own_name():
    ours, theirs = (
        [scored(finger, 0.1, truth_sha256="blank", truth_fraction=0.0) for finger in fingers]
        for fingers in ((1, 2), (3, 1))
    )
    assert same_prints(results(ours), results(as_masks(theirs))).tolist() == [1, -1]


@pytest.mark.parametrize("kind", [list, as_masks])
@pytest.mark.parametrize(
    "change", [{"truth_sha256": "redrawn"}, {"truth_sha256": None, "truth_fraction": 0.6}]
)
def test_runs_scored_against_different_truth_are_not_compared(kind, change):
    comparison = compared(a=run(FIRST), b=kind(run(SECOND, **change)))
    assert not [table for table in comparison.tables if "time" not in table.name]
    assert comparison.verdict.startswith("No run can be called best")
    assert any("different truth" in note or "the same truth" in note for note in comparison.notes)


@pytest.mark.parametrize("kind", [list, as_masks])
def test_runs_that_recorded_no_hash_of_their_truth_are_compared(kind):
    comparison = compared(a=run(FIRST), b=kind(run(SECOND, truth_sha256=None)))
    assert table(comparison, "pixel-error")["db", "unseen"]["b"] == "3.00 ± 1.48"


@pytest.mark.parametrize(
    ("change", "note"),
    [
        ({"seen_in_training": True}, "Shown apart, as seen: 1 print"),
        ({"edited": True}, "1 print whose mask a person has corrected"),
        ({"truth_sha256": "redrawn"}, "1 print that the runs scored against different truth"),
        ({"err_pixel": None, "err_block": None}, "1 print without truth in every run"),
        ({"error": "it crashed", "err_pixel": None}, "1 print for which b has no mask"),
        ({"sha256": "another"}, "1 print of a that not every run has"),
    ],
)
def test_what_would_make_the_headline_unfair_is_kept_out_and_counted(change, note):
    comparison = compared(a=[*run(FIRST), scored(9, 0.0)], b=[*run(SECOND), scored(9, 0.9) | change])
    assert "On the 6 unseen prints" in comparison.verdict and "3.00 %, against 5.00 %" in comparison.verdict
    assert table(comparison, "pixel-error")["db", "unseen"]["a"] == "5.00 ± 2.97"
    assert note in " ".join(comparison.notes)


def test_training_prints_alone_give_figures_but_no_winner():
    comparison = compared(a=run(FIRST), b=run(SECOND, seen_in_training=True))
    assert list(table(comparison, "pixel-error")) == [("db", "seen")]
    assert comparison.verdict.startswith("No run can be called best") and "trained on" in comparison.verdict


def test_only_methods_own_times_are_compared():
    slow = run(SECOND, time_segment=0.005, time_postprocess=0.002, time_total=0.5)
    comparison = compared(tool=as_masks(run(FIRST)), a=run(FIRST), b=slow)
    assert list(table(comparison, "time")["db",].items())[3:] == [("a", "1.00 ± 0.00"), ("b", "7.00 ± 0.00")]
    assert list(table(comparison, "time-differences")["db",].values())[1] == "+6.00 ± 0.00"
    assert not [t for t in compared(a=slow, tool=as_masks(run(FIRST))).tables if "time" in t.name]
