"""A run's failures, grouped by cause."""

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ridgeseg.evaluation.statistics import Numbers, groups_of
from ridgeseg.evaluation.summary import NO_MASK
from ridgeseg.report.cards import print_name
from ridgeseg.report.source import ReportedRun

MOST_CAUSES, EXAMPLES_PER_CAUSE = 20, 5
TROUBLES = {
    "error": "Failures",
    "score_error": "Masks that could not be scored",
    "picture_error": "Pictures not written",
}
VARYING_PARTS = re.compile(
    r"(?<=truth mask )[^:]*|(masks|cleaned|crops|overlays|probabilities)/.*\.png|\d[\d,.]*"
)

# A message may hold any name, so the page to share has only these fixed words. The first match counts.
OTHER_CAUSE = "another cause"
SHAREABLE_CAUSES = {
    NO_MASK: NO_MASK,
    r"it is \d+x\d+ but the image is": "a mask is not the size of its image",
    "unusable truth mask": "the truth mask is unusable",
    "the file is empty": "the file is empty",
    "damaged or truncated": "the file is damaged or truncated",
    "not an image in a format|(is|are) not read": "the file's format is not read",
    "cannot read the file": "the file cannot be read",
    "cannot write|is in the way": "an output could not be written",
    "over the limit": "the image is too large",
    "memory": "there is not enough memory",
    "its worker process": "it crashed or hung its worker",
    "the method returned": "the method returned no usable mask",
    "so it is not a mask": "the file is not a mask",
}


class Example(NamedTuple):
    """A print that failed for some cause."""

    name: str
    message: str | None  # its own, where that is not the cause's


class Cause(NamedTuple):
    """Rows whose messages differ only in numbers and names."""

    rows: int
    message: str  # the first row's
    examples: list[Example]


def causes(run: ReportedRun, shareable: bool) -> dict[str, list[Cause]]:
    """The commonest causes of each kind of trouble that the run had, by heading."""
    found = {title: _causes(run, column, shareable) for column, title in TROUBLES.items()}
    return {title: own for title, own in found.items() if own}


def _fixed_words(message: str) -> str:
    matching = (words for pattern, words in SHAREABLE_CAUSES.items() if re.search(pattern, message))
    return next(matching, OTHER_CAUSE)


def _causes(run: ReportedRun, column: str, shareable: bool) -> list[Cause]:
    paths, records, messages = run.results(["path", "record", column]).columns
    kinds: dict[str, list[Numbers]] = defaultdict(list)
    for message, rows in groups_of(messages).items():
        kinds[_fixed_words(message) if shareable else VARYING_PARTS.sub("", message)].append(rows)
    merged = {kind: np.sort(np.concatenate(parts)) for kind, parts in kinds.items()}
    commonest = sorted(merged, key=lambda kind: -len(merged[kind]))
    found = []
    for kind in commonest[:MOST_CAUSES]:
        rows = merged[kind]
        if shareable:
            found.append(Cause(len(rows), kind, []))
            continue
        first, examples = messages[rows[0]].as_py(), []
        for row in rows[:EXAMPLES_PER_CAUSE]:
            own = messages[row].as_py()
            name = print_name(paths[row].as_py(), records[row].as_py())
            examples.append(Example(name, None if own == first else own))
        found.append(Cause(len(rows), first, examples))
    if rare := commonest[MOST_CAUSES:]:
        found.append(Cause(sum(len(merged[kind]) for kind in rare), "other causes", []))
    return found
