"""`train --truth RUN` learns from the masks that a person accepted or corrected, and from no others."""

import hashlib
import os
import shlex
import shutil
import subprocess

import pytest

import ridgeseg
from review_support import reviewing
from ridgeseg import models
from ridgeseg.review.training_advice import command_line
from support import COMMAND, correct, print_record, put, read, rows, segment, transaction

pytest_plugins = ["review_support"]


def train(prints, truth, out):
    selection = ridgeseg.Selection(prints, truth)
    return ridgeseg.train(selection, out, "linear", hold_out="none", execution=ridgeseg.Execution(workers=1))


def in_shell(command, folder):
    """Run a command as pasted."""
    script = f'ridgeseg() {{ {shlex.join(COMMAND)} "$@"; }}; {command}'
    done = subprocess.run(["bash", "-c", script], cwd=folder, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_only_reviewed_masks_of_unchanged_images_are_learnt_from(run, unfollowed):
    prints, model = run.parent / "prints", run.parent / "model.json"
    with pytest.raises(ridgeseg.RidgesegError, match=r"ridgeseg review.*run/masks"):
        train(prints, run, model)
    with reviewing(run) as client:
        for name in ("1_1.png", "4_1.png"):
            client.edit(name, "accept")
        client.add_corner("2_1.png")
    correct(run / "masks/3_1.png")
    put(prints / "4_1.png", read(prints / "4_2.png"))
    trained = train(prints, run, model)
    hashes = {hashlib.sha256((prints / f"{n}_1.png").read_bytes()).hexdigest() for n in (1, 2, 3)}
    assert set(models.load("linear", model).trained_on) == hashes
    assert trained.failures == [("4_1.png", "it is not the image that was reviewed")]
    shutil.copytree(prints, run.parent / "above/prints")
    assert train(run.parent / "above", run, model).images == 3
    assert train(prints, run / "masks", model).images == 8


def test_the_commands_on_the_page_work_as_pasted(generated, tmp_path, unfollowed):
    folder = tmp_path / "it's $(a) `name` & more"
    images = [read(generated / f"prints/clean/{finger}_1.png") for finger in (1, 2, 3, 4)]
    put(folder / "in/card.an2", transaction(*(print_record(14, image) for image in images[:3])))
    put(folder / "in/dump.raw", images[3].tobytes())
    segment(folder / "in", folder / "run", selection={"raw": "388x374", "dpi": 500})
    with reviewing(folder / "run") as client:
        client.edit("card.an2", "accept", record=2)
        client.add_corner("card.an2", record=3)
        client.edit("dump.raw", "accept")
        advice = client.get("run")["training"]
    assert advice["masks"] == 3
    printed = in_shell(f"{advice['train']} && {advice['segment']}", tmp_path)
    assert "Trained on 2 images" in printed and "On 1 held-out" in printed
    tuned = tmp_path / shlex.split(advice["compare"])[2]
    assert [row["model"] for row in rows(tuned)] == [f"{tuned.name}.json"] * 4
    correct(tuned / "masks/dump.png")
    with reviewing(tuned, folder / "run") as client:  # it finds the model beside the run
        assert client.edit("dump.raw", "computed")["card"]["standing"] == "waiting"


@pytest.mark.parametrize("word", [b"a b'\"$x\\", b"caf\xe9 1", b"two\nlines!", "é\u202e".encode()])
def test_any_name_survives_the_shell(word):
    command = command_line(os.fsdecode(word))
    printed = subprocess.check_output(["bash", "-c", f'ridgeseg() {{ printf %s "$1"; }}; {command}'])
    assert printed == word and command.isprintable()
