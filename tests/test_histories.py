"""Whatever happens to a collection and its run, resuming ends where a fresh run would, corrections apart."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import ridgeseg
from ridgeseg.batch import listing, partitions, shards
from ridgeseg.storage import LocalFolder
from support import InProcess, correct, outcome, print_record, put, read, rows, transaction

FOLDERS = ("", "a/", "a b/", "A/", "a/b/", "z/")
NAMES = ("1.png", "1.tif", "2.png", "3.bmp", "card.an2")


class Killed(BaseException):
    pass


class History:
    def __init__(self, home, image, rng, patch):
        self.prints, self.run, self.away = home / "prints", home / "run", home / "away"
        self.image, self.rng, self.patch = image, rng, patch
        self.corrections = {}  # the mask file that a person saved, by path and record
        put(self.prints / "always.png", self.picture())

    def picture(self):
        top, left = self.rng.integers(0, 100, 2)
        return self.image[top : top + 160, left : left + 160]

    def pick(self, files):
        files = sorted(file for file in files if file.is_file() and file.name != "always.png")
        return files[self.rng.integers(len(files))] if files else None

    def segment(self, out, prune=False):
        selection, settings = ridgeseg.Selection(self.prints), ridgeseg.Settings("linear", crops=True)
        return ridgeseg.segment_collection(selection, out, settings, InProcess(workers=1), prune=prune)

    def write(self, file):
        if file.suffix == ".an2":
            put(
                file, transaction(*(print_record(14, self.picture()) for _ in range(self.rng.integers(2, 4))))
            )
        else:
            put(file, self.picture())

    def add(self):
        for _ in range(3):
            self.write(self.prints / (self.rng.choice(FOLDERS) + self.rng.choice(NAMES)))

    def change(self):
        if file := self.pick(self.prints.rglob("*")):
            self.write(file)

    def touch(self):
        if file := self.pick(self.prints.rglob("*")):
            os.utime(file, (1, self.rng.integers(1e9)))

    def hide(self):
        if file := self.pick(self.prints.rglob("*")):
            os.renames(file, self.away / file.relative_to(self.prints))

    def restore(self):
        for file in [file for file in self.away.rglob("*") if file.is_file()]:
            os.renames(file, self.prints / file.relative_to(self.away))

    def edit(self):
        self.segment(self.run)
        editable = [row for row in rows(self.run) if not row["missing"] and not row["edited"]]
        if editable:
            row = editable[self.rng.integers(len(editable))]
            correct(self.run / row["mask_path"], keep_mark=self.rng.random() < 0.5)
            self.corrections[row["path"], row["record"]] = (
                self.run / row["mask_path"],
                (self.run / row["mask_path"]).read_bytes(),
            )

    def spoil(self):
        theirs = {file for file, _ in self.corrections.values()}
        if file := self.pick({*self.run.glob("masks/**/*"), *self.run.glob("crops/**/*")} - theirs):
            file.write_bytes(file.read_bytes()[: self.rng.integers(200)])

    def resume(self):
        self.segment(self.run)

    def kill(self):
        """Every change to a run is a move, so this stops it between any two changes, for good."""
        moves, move = iter(range(self.rng.integers(25))), LocalFolder.move

        def move_or_die(*arguments):
            if next(moves, None) is None:
                raise Killed
            move(*arguments)

        with self.patch.context() as patch, suppress(Killed):
            patch.setattr(LocalFolder, "move", move_or_die)
            self.segment(self.run)


@pytest.mark.parametrize("seed", range(8))
def test_a_random_history_ends_equal_to_a_fresh_run(sample, tmp_path, monkeypatch, seed):
    monkeypatch.setattr(partitions, "FILES_PER_PARTITION", 3)
    monkeypatch.setattr(listing, "LEAST_FILES_PER_LANE", 2)
    monkeypatch.setattr(shards, "COMMIT_SECONDS", 0 if seed % 2 else 9)
    history = History(tmp_path, sample[0], np.random.default_rng(seed), monkeypatch)
    events = ["add", "change", "touch", "hide", "restore", "spoil", "resume", "kill", "kill"]
    for event in ["add", "add", *history.rng.choice(events + ["edit"] * (seed % 3 > 0), 22)]:
        getattr(history, event)()
        assert all(file.read_bytes() == saved for file, saved in history.corrections.values())
    if history.corrections:
        history.restore()
    history.segment(history.run, prune=True)
    history.segment(tmp_path / "fresh")

    (resumed, masks), (fresh, fresh_masks) = outcome(history.run), outcome(tmp_path / "fresh")
    assert [row["path"] for row in resumed] == sorted(row["path"] for row in fresh)
    for row, expected in zip(resumed, fresh, strict=True):
        if correction := history.corrections.get((row["path"], row["record"])):
            assert row["edited"] and history.run / row["mask_path"] == correction[0]
            assert row["foreground_fraction"] == read(correction[0]).mean()
            del fresh_masks[Path(expected["mask_path"])]
        else:
            assert row == expected
    for file, saved in history.corrections.values():
        assert masks.pop(file.relative_to(history.run)) == saved
    assert masks == fresh_masks
    assert not list(history.run.glob(".ridgeseg/results/*"))
