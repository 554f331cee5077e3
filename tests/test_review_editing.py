"""An edit is stored exactly, outlives everything, and has the run's tables follow it."""

import json
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest
from PIL import Image

import ridgeseg
from review_support import review_command, reviewing
from ridgeseg.images import png
from ridgeseg.review import edits, follower
from ridgeseg.review.index import id_of
from ridgeseg.runs import prune
from ridgeseg.runs.folder import Run
from ridgeseg.runs.reviews import Review, holding_reviews, read_reviews, reviewed_rows, write_reviews
from support import by_path, correct, outcome, put, read, rows, segment, snapshot, wait_for

pytest_plugins = ["review_support"]


def resume(run, **options):
    return segment(run.parent / "prints", run, run.parent / "truth", method="blocknet", **options)


def test_a_stroke_covers_what_lies_within_its_width():
    rng, (y, x) = np.random.default_rng(0), np.mgrid[:90, :120] + 0.5
    for _ in range(30):
        ends, width = rng.uniform(-10, 110, (2, 2)), int(rng.integers(1, 50))
        along = ends[0] + np.linspace(0, 1, 200)[:, None] * (ends[1] - ends[0])
        distance = np.hypot(x[..., None] - along[:, 0], y[..., None] - along[:, 1]).min(axis=2)
        drawn = edits.stroke((90, 120), ends, width) > 0
        assert drawn[distance < width / 2 - 1.2].all() and not drawn[distance > width / 2 + 1.7].any()


def test_any_edits_can_be_undone_and_redone_to_the_byte(run, unfollowed):
    rng, file = np.random.default_rng(1), run / "masks/1_1.png"
    with reviewing(run) as client:
        files = [file.read_bytes()]
        for _ in range(8):
            action, mode = rng.choice(["stroke", "polygon"]), rng.choice(["add", "remove", "replace"])
            client.edit("1_1.png", action, mode=mode, number=30, points=rng.uniform(0, 380, (4, 2)).tolist())
            if file.read_bytes() != files[-1]:
                files.append(file.read_bytes())
        assert len(files) > 5 and not any(map(png.is_ours, files[1:]))
        for action, wanted in (("undo", files[-2::-1]), ("redo", files[1:])):
            for data in wanted:
                view = client.edit("1_1.png", action)
                assert (file.read_bytes(), view["card"]["is_corrected"]) == (data, data != files[0])
            assert not view[f"can_{action}"]


def test_the_tables_follow_in_the_background_and_going_back_leaves_no_trace(run, monkeypatch):
    monkeypatch.setattr(follower, "QUIET_SECONDS", 0.1)
    before, truth = outcome(run), read(run.parent / "truth/1_1.png")
    with reviewing(run) as client:
        card = client.add_corner("1_1.png")["card"]
        wait_for(lambda: not client.get("run")["is_behind"])
        row, mask = by_path(run)["1_1.png"], read(run / "masks/1_1.png")
        assert (row["flags"], row["iou"], row["err_pixel"]) == ("edited", card["iou"], (mask != truth).mean())
        assert resume(run).edited == 1  # so the idle page does not hold the run
    with reviewing(run) as client:
        client.edit("1_1.png", "computed")
    assert outcome(run) == before


def test_regions_and_minutiae_follow_and_are_those_that_the_page_shows(run):
    pytest.importorskip("nbis")
    ridgeseg.extract_regions(run)
    ridgeseg.extract_minutiae(run)
    with reviewing(run) as client:
        client.edit("1_1.png", "polygon", mode="remove", points=[[0, 0], [400, 0], [400, 180], [0, 180]])
        (region,), minutiae = (client.part("1_1.png", part).json() for part in ("regions", "minutiae"))
    stored = [(row["x"], row["y"]) for row in rows(run, "minutiae.parquet") if row["path"] == "1_1.png"]
    assert stored == [(point["x"], point["y"]) for point in minutiae] and min(y for _, y in stored) >= 180
    assert rows(run, "regions.parquet")[0]["box"] == region["box"]


def test_work_survives_a_kill_and_the_next_review_catches_up(run):
    with review_command(run, "--no-browser") as (process, client):
        client.edit("2_1.png", "accept")
        client.add_corner("1_1.png")
        process.kill()
    with review_command(run, "--no-browser") as (process, client):
        assert client.names(standing="accepted") == ["2_1.png"]
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
    assert by_path(run)["1_1.png"]["edited"] and read(run / "masks/1_1.png")[30, 30]


def test_an_acceptance_lasts_just_as_long_as_its_image_and_mask(run, tmp_path):
    prints = run.parent / "prints"
    with reviewing(run) as client:
        for name in ("1_1.png", "2_1.png", "3_1.png", "4_1.png", "4_2.png"):
            client.edit(name, "accept")
        client.edit("4_2.png", "unaccept")
        client.add_corner("4_1.png")
        assert not client.view("4_1.png")["card"]["is_accepted"]
    put(prints / "2_1.png", read(prints / "2_2.png"))
    (prints / "3_1.png").unlink()
    resume(run, prune=True)
    with reviewing(shutil.copytree(run, tmp_path / "elsewhere")) as client:
        assert client.names(standing="accepted") == ["1_1.png"]
        assert client.names(standing="corrected") == ["4_1.png"]
    assert not [name for name, data in snapshot(run).items() if b"3_1.png" in data]


def test_a_correction_made_elsewhere_is_found_and_can_be_taken_back(run):
    before = outcome(run)
    correct(run / "masks/1_1.png")
    with reviewing(run) as client:
        wait_for(lambda: client.get("run")["training"]["masks"] == 1)
        client.edit("1_1.png", "computed")
    assert outcome(run) == before


def test_an_edit_of_a_mask_that_has_since_changed_is_refused(run, unfollowed):
    with reviewing(run) as first, reviewing(run) as second:
        seen = second.view("1_1.png")["card"]["version"]
        first.add_corner("1_1.png")
        saved = snapshot(run / "masks")
        for action in ("clear", "accept", "computed"):
            second.edit("1_1.png", action, version=seen, status=409)
        assert snapshot(run / "masks") == saved
        first.edit("2_1.png", "accept")
        second.edit("2_2.png", "accept")
        assert first.names(standing="accepted", order="name") == ["2_1.png", "2_2.png"]


def test_editing_goes_on_while_another_command_has_the_run(run, unfollowed):
    with reviewing(run) as client:
        with Run(run).held():
            assert "wait" in client.add_corner("1_1.png", status=503)["error"]  # run.json has to be changed
        client.edit("2_1.png", "accept")
        with Run(run).held():
            assert client.add_corner("1_1.png")["card"]["standing"] == "corrected"


def test_a_users_file_under_our_name_is_left_alone(run):
    put(run / "review.parquet", b"mine")
    before = snapshot(run)
    with reviewing(run) as client:
        assert "move it first" in client.edit("1_1.png", "accept", status=422)["error"]
    assert snapshot(run) == before


def test_the_threshold_cuts_the_same_probability_whether_stored_or_not(run, unfollowed):
    stored = run.parent / "stored"
    segment(run.parent / "prints", stored, method="blocknet", probabilities=True)
    wanted = read(stored / "probabilities/1_1.png") >= 240
    for own in (run, stored):
        with reviewing(own) as client:
            client.edit("1_1.png", "threshold", number=240)
        assert (read(own / "masks/1_1.png") == wanted).all()
        assert Image.open(own / "masks/1_1.png").info["dpi"] == pytest.approx((500, 500), abs=0.1)


def test_a_mask_that_segment_is_redoing_is_not_taken_for_a_correction(run, unfollowed):
    with (own := Run(run)).held() as hold:
        own.save(hold, complete=False)
    shutil.copy(run / "masks/2_1.png", run / "masks/1_1.png")  # its new row is not in the table yet
    with reviewing(run) as client:
        assert "yet to finish" in client.edit("1_1.png", "accept", status=422)["error"]
        assert client.get("run")["training"]["masks"] == 0 and client.get("run")["notes"]
    assert reviewed_rows(Run.finished(run)) == []


def test_a_correction_of_an_earlier_image_counts_only_once_accepted(run, unfollowed):
    correct(run / "masks/1_1.png")
    put(run.parent / "prints/1_1.png", read(run.parent / "prints/2_2.png"))
    resume(run)
    assert reviewed_rows(Run.finished(run)) == []
    with reviewing(run) as client:
        assert client.names(standing="waiting", flag="outdated-edit") == ["1_1.png"]
        client.edit("1_1.png", "accept")
        assert client.names(standing="corrected") == ["1_1.png"]
    assert [row.path for row in reviewed_rows(Run.finished(run))] == ["1_1.png"]


def test_an_acceptance_made_while_pruning_is_kept(run, unfollowed):
    def prune_slowly(rows, pruned):
        """Between its reading the reviews and its writing them, the page tries to save."""
        if "accepted_digest" in rows.column_names:
            answers.append(client.send(f"api/prints/{id_of(('2_1.png', None))}", edit).status)
        return rows_naming(rows, pruned)

    answers, rows_naming = [], prune._rows_naming
    with reviewing(run) as client, pytest.MonkeyPatch.context() as patch:
        for name in ("1_1.png", "3_1.png"):
            client.edit(name, "accept")
        edit = json.dumps({"action": "accept", "version": client.view("2_1.png")["card"]["version"]})
        patch.setattr(prune, "_rows_naming", prune_slowly)
        with Run(run).held() as hold:
            prune.forget_prints(hold, {("3_1.png", None)})
        assert answers == [503]  # so the page does not say "Saved", and sends it again
        client.edit("2_1.png", "accept")
        assert client.names(standing="accepted", order="name") == ["1_1.png", "2_1.png"]


def test_pruning_waits_for_an_edit_that_is_being_saved(run, unfollowed):
    with reviewing(run) as client:
        client.edit("3_1.png", "accept")
    own = Run(run)
    with own.held() as hold, ThreadPoolExecutor(1) as thread:
        with holding_reviews(own.folder, 0) as editing:
            reviews = read_reviews(own)
            pruning = thread.submit(prune.forget_prints, hold, {("3_1.png", None)})
            assert not wait([pruning], 0.3).done
            write_reviews(editing, reviews | {("1_1.png", None): Review("1_1.png", None, "image", "mask")})
        pruning.result()
    assert list(read_reviews(own)) == [("1_1.png", None)]
