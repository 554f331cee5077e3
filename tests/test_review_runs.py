"""Every kind of run can be browsed, and says plainly what cannot be done with it."""

import io
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ridgeseg
from review_support import reviewing
from ridgeseg.review import drawing
from support import by_path, print_record, put, read, rows, segment, snapshot, transaction

pytest_plugins = ["review_support"]


def picture(answer):
    assert answer.status == 200, answer.body
    return np.asarray(Image.open(io.BytesIO(answer.body)))


def test_search_filters_and_orders_and_new_results(run):
    prints = run.parent / "prints"
    with reviewing(run) as client:
        revision = client.get("run")["revision"]
        put(prints / "other/Blank.png", np.full((200, 200), 255, np.uint8))
        put(prints / "other/broken.png", (prints / "1_1.png").read_bytes()[:500])
        (prints / "4_2.png").unlink()
        segment(prints, run, run.parent / "truth", method="blocknet")
        state, good = client.get("run"), [row for row in rows(run) if row["status"] == "ok"]
        assert state["revision"] > revision
        assert state["standings"] == {"waiting": 8, "accepted": 0, "corrected": 0, "failed": 1, "missing": 1}

        def by(column):
            return [row["path"] for row in sorted(good, key=lambda row: row[column] or 2)]

        assert client.names() == [*by("iou"), "other/broken.png"]
        assert client.names(order="least-confident")[:-1] == by("confidence")
        assert client.names(search="bLANK other") == client.names(flag="empty") == ["other/Blank.png"]
        assert client.names(search=".*") == client.names(search="%") == []
        assert client.names(database="other", standing="failed") == ["other/broken.png"]
        assert set(client.get("search")["flags"]) - {"any"} <= set(state["meanings"])
        assert "truncated" in client.view("other/broken.png")["locked"]
        assert "no longer" in client.view("4_2.png")["locked"]


def test_looking_changes_nothing_and_a_read_only_run_allows_no_more(run):
    before = snapshot(run)
    shutil.make_archive(run.parent / "all", "zip", run.parent, "run")
    with reviewing(run) as client:
        assert (picture(client.part("1_1.png", "image")) == read(run.parent / "prints/1_1.png")).all()
    run.chmod(0o555)
    for location in (run, run.parent / "all.zip/run"):
        with reviewing(location) as client:
            assert len(client.cards()) == 8 and picture(client.part("1_1.png", "thumbnail")).ndim == 3
            assert "read-only" in client.add_corner("1_1.png", status=422)["error"]
    run.chmod(0o755)
    assert snapshot(run) == before


def test_a_run_of_release_0_1_0(tmp_path):
    run = shutil.copytree(Path(__file__).parent / "released/0.1.0", tmp_path / "old") / "run"
    computed = (run / "masks/1_1.png").read_bytes()
    with reviewing(run) as client:
        assert client.view("1_1.png")["truth"]["path"]
        client.edit("2_1.png", "accept")
        client.edit("1_1.png", "clear")
        assert client.get("run")["training"]["masks"] == 2
    assert by_path(run)["1_1.png"]["edited"]
    with reviewing(run) as client:
        client.edit("1_1.png", "computed")
        assert client.names(standing="accepted") == ["2_1.png"]
    assert (run / "masks/1_1.png").read_bytes() == computed and not by_path(run)["1_1.png"]["edited"]


def test_outlines_are_still_shown_when_images_or_truth_are_gone(run):
    put(run.parent / "prints/1_1.png", read(run.parent / "prints/2_2.png"))
    with reviewing(run) as client:
        assert "has changed" in client.edit("1_1.png", "accept", status=422)["error"]
    info = json.loads((run / "run.json").read_text())
    (run / "run.json").write_text(json.dumps(info | {"root_absolute": "gone", "truth_root_absolute": "gone"}))
    for part in ("prints", "truth"):
        shutil.rmtree(run.parent / part)
    with reviewing(run) as client:
        view = client.view("1_1.png")
        assert view["mask"]["path"] and view["image"] is None and "no longer" in view["truth"]["problem"]
        assert picture(client.part("1_1.png", "thumbnail")).std() > 5
        assert "no longer" in client.get("run")["notes"][0]


def test_other_runs_are_matched_by_content_and_evaluate_runs_only_shown(run, unfollowed):
    home = run.parent
    put(home / "shuffled/renamed.png", (home / "prints/1_1.png").read_bytes())
    put(home / "shuffled/2_1.png", (home / "prints/3_1.png").read_bytes())
    segment(home / "shuffled", home / "other")
    ridgeseg.evaluate_masks(ridgeseg.Selection(run, home / "truth"), home / "scored")
    with reviewing(run, home / "other", home / "scored") as client:
        assert client.view("1_1.png")["others"][0]["card"]["path"] == "renamed.png"
        assert client.view("2_1.png")["others"][0]["card"] is None
        assert client.view("2_1.png")["others"][1]["mask"] == client.view("2_1.png")["mask"]
        client.edit("1_1.png", "other-run", number=0)
        client.edit("2_1.png", "other-run", number=0, status=422)
    assert (read(run / "masks/1_1.png") == read(home / "other/masks/renamed.png")).all()
    with reviewing(home / "scored") as client:
        view = client.view("2_1.png")
        assert view["mask"]["path"] and view["truth"]["path"] and "evaluate" in view["locked"]


@pytest.mark.skipif(os.uname().sysname != "Linux", reason="other systems refuse such names")
def test_containers_odd_names_and_large_images(tmp_path, sample, monkeypatch):
    monkeypatch.setattr(drawing, "LARGEST_SIDE", 100)
    image, run = sample[0], tmp_path / "run"
    put(tmp_path / "in/card.an2", transaction(print_record(14, image), print_record(14, image[::-1])))
    put(tmp_path / "in" / os.fsdecode(b"caf\xe9.png"), image)
    segment(tmp_path / "in", run)
    with reviewing(run) as client:
        odd = client.names(order="name")[0]
        assert picture(client.part(odd, "image")).shape == (100, 80)
        client.add_corner(odd)
        client.add_corner("card.an2", record=2)
    assert [row["edited"] for row in rows(run)] == [True, False, True]
    assert read(run / rows(run)[0]["mask_path"])[10:50, 10:60].all()


def test_a_method_that_a_run_names_is_never_imported(run, monkeypatch):
    put(run.parent / "planted.py", b"raise SystemExit('imported')")
    monkeypatch.syspath_prepend(run.parent)
    info = json.loads((run / "run.json").read_text())
    info["settings"]["method"] = "planted:method"
    (run / "run.json").write_text(json.dumps(info))
    with reviewing(run) as client:
        assert "--probabilities" in client.part("1_1.png", "probability").json()["error"]
