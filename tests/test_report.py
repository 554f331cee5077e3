import base64
import html
import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import ridgeseg
from handmade import scored, write_run
from ridgeseg.report.charts import histogram
from ridgeseg.runs.results import FLAGS, LEDGER
from ridgeseg.storage.local import LocalFolder
from support import by_path, cli, correct, put, read, rows, segment, snapshot

HOSTILE = "<img src=x onerror=document.title=1337>&\"'{{7*7}}"
ORANGE, BLUE = (230, 97, 1), (0, 114, 178)
ONE_WORKER = ridgeseg.Execution(workers=1)


@pytest.fixture(scope="module")
def made(generated, tmp_path_factory):
    """Alice's prints and truth, two runs of `segment` on them, and one of `evaluate`."""
    home = tmp_path_factory.mktemp("report")
    for part in ("prints", "truth"):
        shutil.copytree(generated / part / "dirty", home / part / "alice")
        (home / part / "alice/4_2.png").rename(home / part / f"alice/{HOSTILE}.png")
    for name in ("bob", "carol", f"{HOSTILE}!"):
        put(home / f"prints/{name}.png", b"")
    put(home / "prints/notes.dave", b"")
    put(home / "truth/alice/4_1.png", np.zeros((120, 150), np.uint8))
    segment(home / "prints", home / "linear", home / "truth")
    segment(home / "prints", home / "erin", home / "truth", "blocknet", probabilities=True)
    ridgeseg.evaluate_masks(
        ridgeseg.Selection(home / "linear", home / "truth"), home / "tool", None, ONE_WORKER
    )
    return home


@pytest.fixture
def copy(made, tmp_path):
    """The same, to change at will. The original is out of its runs' reach."""
    home = shutil.copytree(made, tmp_path / "copy")
    for file in home.glob("*/run.json"):
        file.write_text(file.read_text().replace(json.dumps(str(made))[1:-1], "/gone"))
    return home


def page_of(*runs, **options):
    return Path(ridgeseg.write_report(runs, **options).page).read_text(encoding="utf-8")


def cards(page, heading):
    """The caption and picture of each card under a heading."""
    found = []
    for card in re.split("<h[23]", page.split(f"<h3>{heading}")[1])[0].split("<figure>")[1:]:
        jpeg = re.search(r'base64,([^"]+)', card)
        picture = jpeg and read(io.BytesIO(base64.b64decode(jpeg[1])))
        found.append((" ".join(html.unescape(re.sub("<[^>]*>", " ", card)).split()), picture))
    return found


def has_outline(picture, colour):
    return (np.abs(picture.astype(int) - colour).sum(-1) < 110).sum() > 100


def test_the_page_is_whole_by_itself_and_names_stay_text(copy):
    output = cli("report", copy / "linear", copy / "erin")
    page = (copy / "linear/report.html").read_text(encoding="utf-8")
    means = [np.mean([r["err_pixel"] for r in rows(copy / run) if r["iou"]]) for run in ("erin", "linear")]
    verdict = "erin has the lowest mean pixel error: {:.2f} %, against {:.2f} %".format(
        *np.multiply(100, means)
    )
    assert verdict in output and verdict in page
    assert page.count("the file is empty") == 2  # once for each run, not for each file
    assert "it is 150x120 but the image is 320x400" in page
    assert "&lt;img src=x" in page and "<img src=x" not in page and "{{7*7}}" in page
    assert not re.search(r"https?:|<script|<link|url\(", page)
    assert str(copy) not in page


def test_the_page_to_share_is_another_file_and_names_nobody(copy):
    private = page_of(copy / "erin")
    messages = ["KeyError: '/home/frank/x'", "cannot write masks/frank.png: denied", "frank"]
    own = [
        scored(n, None, error=text, method="frank:cut", model="frank.json") for n, text in enumerate(messages)
    ]
    own.append(scored(5, 0.1, database="FVC2002/DB1", method="frank:cut"))
    write_run(copy / "frank", own, settings={"method": "frank:cut", "model": "frank.json"})
    for runs in (["frank"], ["erin", "linear", "tool"]):
        report = ridgeseg.write_report([copy / run for run in runs], images=False, tables="json")
        page = Path(report.page).read_text(encoding="utf-8")
        written = page + "".join(file.read_text() for file in Path(report.tables).iterdir())
        assert not re.findall(r"data:image|alice|bob|carol|dave|\berin|frank|\.png|onerror|\d_\d", written)
        assert str(copy) not in written
    assert "FVC2002/DB1" in (copy / "frank/report-shareable.html").read_text(encoding="utf-8")
    assert "the file is empty" in page and "a mask is not the size of its image" in page
    assert "blocknet: erin" in report.text and "folder 1: alice" in report.text
    assert (copy / "erin/report.html").read_text(encoding="utf-8") == private


def test_the_worst_prints_come_first_with_both_outlines(copy):
    shown = cards(page_of(copy / "linear"), "Largest pixel error")
    worst_first = sorted((row for row in rows(copy / "linear") if row["iou"]), key=lambda r: -r["err_pixel"])
    for (caption, picture), row in zip(shown, worst_first, strict=True):
        assert caption.startswith(f"{row['path']} pixel error {100 * row['err_pixel']:.1f} %")
        assert picture.shape == (400, 320, 3) and has_outline(picture, ORANGE) and has_outline(picture, BLUE)


@pytest.mark.parametrize("fate", ["moved", "redrawn"])
def test_truth_that_is_not_the_runs_is_neither_drawn_nor_promised(copy, fate):
    if fate == "moved":
        (copy / "truth").rename(copy / "elsewhere")
    for file in copy.glob("truth/alice/*"):
        put(file, read(file)[::-1])
    page = page_of(copy / "erin")
    for caption, picture in cards(page, "Largest pixel error"):
        assert "The truth is not drawn" in caption and not has_outline(picture, BLUE)
    assert 'class="truth"' not in page and "The curve lacks 7 prints" in page


def test_a_mask_corrected_since_its_row_gets_its_own_error(copy):
    wrong = np.mean(correct(copy / "linear/masks/alice/1_1.png") != (read(copy / "truth/alice/1_1.png") > 0))
    ((caption, _),) = cards(page_of(copy / "linear", show=["1_1.png"]), "Chosen prints")
    assert f"pixel error {100 * wrong:.1f} % edited Changed since" in caption
    (copy / "truth").rename(copy / "elsewhere")
    ((caption, _),) = cards(page_of(copy / "linear", show=["1_1.png"]), "Chosen prints")
    assert "pixel error" not in caption


def test_a_correction_is_noticed_in_a_run_that_recorded_no_digests(tmp_path):
    home = shutil.copytree(Path(__file__).with_name("released") / "0.1.0", tmp_path / "home")
    correct(home / "run/masks/1_1.png", keep_mark=True)
    (changed, _), (kept, picture) = cards(page_of(home / "run", show=["*"]), "Chosen prints")
    assert "Changed since" in changed and "Changed since" not in kept and has_outline(picture, BLUE)


def test_chosen_prints_side_by_side_with_another_tools_masks(copy):
    page = page_of(copy / "tool", copy / "linear", copy / "erin", show=["ALICE/2_*", "bob.png"])
    figure = cards(page, "The runs on the same prints")
    assert [caption.split()[0] for caption, _ in figure] == ["tool", "linear", "erin"] * 2
    np.testing.assert_array_equal(figure[0][1], figure[1][1])  # the tool's masks are linear's
    assert (figure[1][1] != figure[2][1]).any()
    assert f"{100 * by_path(copy / 'erin')['alice/2_2.png']['err_pixel']:.1f} %" in figure[5][0]
    assert "bob.png<br>" in page and "No picture: the file is empty" in page


def test_another_tools_masks_are_shown_without_their_images(copy):
    for _, picture in cards(page_of(copy / "tool"), "Largest pixel error"):
        assert has_outline(picture, ORANGE) and has_outline(picture, BLUE)


def test_another_tools_overlays_are_shown_if_it_has_them(copy):
    selection = ridgeseg.Selection(copy / "linear", copy / "truth")
    ridgeseg.evaluate_masks(selection, copy / "drawn", None, ONE_WORKER, overlays=True)
    ours, theirs = (cards(page_of(copy / run), "Largest pixel error") for run in ("linear", "drawn"))
    np.testing.assert_array_equal(ours[0][1], theirs[0][1])


def test_the_error_curve_is_that_of_the_stored_probabilities(copy):
    report = ridgeseg.write_report([copy / "erin"], tables="json")
    curve = json.loads((copy / "erin/report-tables/thresholds.json").read_bytes())["rows"]
    errors = [
        np.mean(
            (read(copy / "erin" / row["probability_path"]) > 0.9 * 255)
            != (read(copy / "truth" / row["path"]) > 0)
        )
        for row in rows(copy / "erin")
        if row["iou"]
    ]
    assert (curve[-2]["threshold"], curve[-2]["pixel error"]) == pytest.approx((0.9, 100 * np.mean(errors)))
    assert "on 7 unseen prints" in report.text
    sampled = page_of(copy / "erin", curve=3)
    assert "on 3 unseen prints" in sampled and "--curve 7" in sampled and sampled.count("<polyline") == 3


@pytest.mark.parametrize(("count", "named"), [(51, 51), (1000, 300)])
def test_flagged_prints_are_named_and_explained_within_reason(tmp_path, count, named):
    flagged = [scored(n, None, flags="tiny,uncertain", confidence=n / 1000) for n in range(count)]
    run = write_run(
        tmp_path / "run", [*flagged[::-1], scored(-1, None, flags=""), scored(-2, None, flags="edited")]
    )
    page = page_of(run)
    assert re.findall(r"<li>(\S+)", page) == [row["path"] for row in flagged[:named]]
    assert html.escape(FLAGS["tiny"]) in page and f"Not shown: {count - 24} more prints" in page
    others = cards(page_of(run, flagged=True), "Other flagged prints")
    assert [caption.split()[0] for caption, _ in others] == [row["path"] for row in flagged[12:212]]


def test_a_sentence_names_the_best_and_worst_database(tmp_path):
    errors = {"a": 0.02, "b": 0.09, "c": 0.01}
    own = [scored(1, error, database=name) for name, error in errors.items()]
    text = ridgeseg.write_report(
        [write_run(tmp_path / "run", [*own, scored(2, 0.5, seen_in_training=True)])]
    ).text
    assert (
        "3 unseen prints, the mean pixel error is 4.00 %. It is lowest in c (1.00 %) and highest in b" in text
    )


def test_a_histogram_gives_far_values_a_bar_of_their_own():
    chart = histogram("error", np.array([0.55] * 300 + [3.95] * 10 + [17, np.nan]))
    assert [bar.label for bar in chart.bars] == ["0.5 to 0.6: 300", "3.9 to 4: 10", "over 4, up to 17: 1"]


def test_an_unfinished_run_is_reported_as_far_as_it_got(copy):
    run = copy / "linear"
    put(run / LEDGER.parts / "g000001-000000/1.parquet", (run / "results.parquet").read_bytes())
    put(run / LEDGER.parts / "g000001-000000/2.parquet", b"cut short")
    (run / "results.parquet").unlink()
    (run / "run.json").write_text(
        (run / "run.json").read_text().replace('"complete": true', '"complete": false')
    )
    page = page_of(run)
    assert "This run is unfinished" in page and "On 7 unseen prints" in page
    assert [has_outline(picture, BLUE) for _, picture in cards(page, "Largest pixel error")] == [True] * 7


def test_with_out_the_run_is_only_read(copy, tmp_path, monkeypatch):
    before = snapshot(copy)
    cli("report", copy / "erin", copy / "tool", "--out", tmp_path / "new/paper.html", "--tables", "latex")
    assert snapshot(copy) == before
    assert (tmp_path / "new/paper.html").exists() and (tmp_path / "new/paper-tables/run2-errors.tex").exists()

    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(LocalFolder, "create", refuse)  # permissions do not bind the superuser
    with pytest.raises(ridgeseg.RidgesegError, match=r"Permission denied\. Give --out"):
        page_of(copy / "erin")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": "mine.html"}, "was not written by ridgeseg"),
        ({"out": "tables.csv"}, "must end in .html"),
        ({"out": "run/pages/a.html"}, "--prune would not find"),
        ({"tables": "xlsx"}, "choose from csv, json, latex"),
        ({"show": ["9_9.png"]}, "matches --show '9_9.png'"),
        ({"flagged": True, "images": False}, "leaves all pictures out"),
        ({"curve": -1}, "cannot be -1"),
    ],
)
def test_a_wrong_call_changes_nothing(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    run = write_run(tmp_path / "run", [scored(1, 0.1)])
    put(tmp_path / "mine.html", b"<p>mine")
    before = snapshot(tmp_path)
    with pytest.raises(ridgeseg.RidgesegError, match=message):
        ridgeseg.write_report([run], **options)
    assert snapshot(tmp_path) == before
