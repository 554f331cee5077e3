"""A user's own method goes through the pipeline as ours do."""

import numpy as np
import pytest

import ridgeseg
from support import by_path, cli, put, read, rows, segment

MINE = """
import cv2

def segment(image):
    print("looking at", image.shape)
    if image.shape == (50, 50):
        raise KeyError("too small for me")
    return cv2.blur(image, (15, 15)) < {level}
"""


def test_a_function_in_a_file_is_timed_scored_logged_and_redone_when_edited(home):
    put(home / "prints/small.png", np.zeros((50, 50), np.uint8))
    command = "segment", "prints", "--truth", "truth", "--out", "run", "--method", "mine:segment"
    put(home / "mine.py", MINE.format(level=250).encode())
    output = cli(*command, "--quiet", "--log", "logs/run.log", status=1, cwd=home)
    assert output == "Failed: small.png: KeyError: 'too small for me'\n"
    log = (home / "logs/run.log").read_text()
    assert all(
        text in log for text in ("Traceback", 'mine.py", line 7', "looking at (374, 388)", "8 ok, 1 failed")
    )
    first = rows(home / "run")[0]
    assert (first["method"], first["model"]) == ("mine:segment", None)
    assert first["iou"] > 0.85 and first["time_segment"] > 0
    put(home / "mine.py", MINE.format(level=0).encode())
    (home / "prints/small.png").unlink()
    assert cli(*command, "--quiet", cwd=home) == ""
    assert {row["flags"] for row in rows(home / "run")} == {"empty"}


def test_a_closure_reaches_worker_processes_and_may_return_probabilities(home):
    share = 0.75
    settings = ridgeseg.Settings(lambda image: np.full(image.shape, share), probabilities=True)
    ridgeseg.segment_collection(ridgeseg.Selection(home / "prints", include="1_1*"), home / "run", settings)
    (row,) = rows(home / "run")
    assert row["foreground_fraction"] == 1 and (read(home / "run" / row["probability_path"]) == 191).all()


def test_an_entry_point_is_found_by_its_name(home):
    put(home / "site/theirs.py", MINE.format(level=250).encode())
    put(home / "site/theirs-1.dist-info/METADATA", b"Name: theirs\nVersion: 1\n")
    put(home / "site/theirs-1.dist-info/entry_points.txt", b"[ridgeseg.methods]\nblurry = theirs:segment\n")
    cli("segment", home / "prints/1_1.png", "--out", home / "run", "--method", "blurry", patch=home / "site")
    assert by_path(home / "run")["1_1.png"]["method"] == "blurry"


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda image: None, "not a mask"),
        (lambda image: image[1:] > 0, "returned shape"),
        (lambda image: image - 128.0, "values from"),
        (lambda image: np.full(image.shape, np.nan), "values from"),
        (lambda image: np.zeros(2**60, bool), "not enough memory"),
    ],
)
def test_a_wrong_answer_fails_its_row(home, function, message):
    assert message in segment(home / "prints/1_1.png", home / "run", method=function).failures[0][1]


def test_a_method_that_cannot_be_loaded_is_a_wrong_call(home):
    with pytest.raises(ridgeseg.RidgesegError, match="cannot load the method 'absent:segment'"):
        segment(home / "prints", home / "run", method="absent:segment")
    assert not (home / "run").exists()
