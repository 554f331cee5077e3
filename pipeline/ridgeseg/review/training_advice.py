"""The commands that learn from a run's reviewed masks, written to be pasted into a shell."""

import os
import shlex
import subprocess
from dataclasses import dataclass

import numpy as np

from ridgeseg.catalog.layout import MANIFEST
from ridgeseg.review.live_run import LiveRun
from ridgeseg.runs.reviews import REVIEWED

CLASSIFIERS = ("linear", "pixel")
ENOUGH_MASKS = 20


@dataclass(frozen=True)
class Advice:
    """How far the review has got, and the three commands to run next."""

    masks: int  # accepted or corrected
    enough: int
    train: str
    segment: str  # the same prints with the new model
    compare: str


def advise(live: LiveRun) -> Advice:
    """The commands for this run, as it is reviewed so far."""
    index, standings = live.standings()
    reviewed = np.flatnonzero(np.isin(standings, REVIEWED))
    run, method = live.folder.location, live.run.info.settings.get("method")
    # The run's manifest knows where its prints are, which they are, and how each is to be read.
    prints = f"{run}/{MANIFEST}"
    new_run = f"tuned-{live.name}-{len(reviewed)}"  # a second round must not meet the first one's run
    if method in CLASSIFIERS:
        model, chosen, start = f"{new_run}.json", ["--method", method], []
    else:
        are_latents = len(reviewed) > 0 and all(index.table["latent"].take(reviewed).to_pylist())
        model, chosen, start = f"{new_run}.onnx", [], ["--model", "latent"] if are_latents else []
    return Advice(
        len(reviewed),
        ENOUGH_MASKS,
        command_line("train", prints, "--truth", run, *chosen, *start, "--out", model),
        command_line("segment", prints, *chosen, "--model", model, "--out", new_run),
        command_line("review", new_run, run),
    )


def command_line(*arguments: str) -> str:
    """A ridgeseg command, quoted for this system's shell."""
    if os.name == "nt":
        return subprocess.list2cmdline(["ridgeseg", *arguments])
    return " ".join(["ridgeseg", *map(_quoted, arguments)])


def _quoted(word: str) -> str:
    """Control characters and stray bytes would not survive the clipboard, so they are spelt out."""
    if word.isprintable():
        return shlex.quote(word)
    spelt = (chr(b) if chr(b).isascii() and chr(b).isalnum() else f"\\{b:03o}" for b in os.fsencode(word))
    return f"$'{''.join(spelt)}'"
