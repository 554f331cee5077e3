"""`report`: a run's tables as text, and one HTML page that needs no network."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from ridgeseg.catalog.naming import as_text
from ridgeseg.errors import RidgesegError
from ridgeseg.evaluation import comparison
from ridgeseg.evaluation.statistics import numbers, summarise
from ridgeseg.evaluation.tables import number, printable
from ridgeseg.report import charts
from ridgeseg.report.gallery import galleries
from ridgeseg.runs.folder import Run
from ridgeseg.runs.prune import is_our_page
from ridgeseg.storage import Location

PAGE = "report.html"
MOST_CAUSES, PATHS_PER_CAUSE = 20, 5
CHARTS = {
    "err_block": ("Err on 12x12 blocks (%)", 100),
    "err_pixel": ("Pixel error (%)", 100),
    "confidence": ("Confidence", 1),
    "time_total": ("Time per image (ms)", 1000),
}


class Report(NamedTuple):
    text: str
    page: str  # where the HTML is


def write_report(runs: Sequence[Location], images: bool = True) -> Report:
    """Write report.html into the first run. Without `images` the page shows no print."""
    opened = [Run.finished(run) for run in runs]
    home = opened[0].folder
    if home.exists(PAGE) and not is_our_page(home, PAGE):
        raise RidgesegError(f"{home.location}/{PAGE} was not written by ridgeseg; move it first")
    names = _names(opened)
    sections = [_section(name, run, images) for name, run in zip(names, opened, strict=True)]
    results = {
        name: run.results(comparison.COLUMNS)
        for name, run in zip(names, opened, strict=True)
        if len(runs) > 1
    }
    compared = comparison.compare_runs(results) if results else []
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("page.html").render(
        sections=sections, compared=compared, charts=charts, number=number
    )
    home.publish(PAGE, as_text(page).encode())
    texts = [f"== {printable(section['name'])}\n\n{section['summary']}" for section in sections]
    if len(runs) > 1:
        texts += [table.as_text() for table in compared] or ["The runs have no image in common to compare."]
    return Report("\n\n".join(texts), f"{home.location}/{PAGE}")


def _names(runs: list[Run]) -> list[str]:
    """Folder names, numbered where they repeat; whole paths would tell a reader about the machine."""
    names = [Path(run.folder.location).name for run in runs]
    return [f"{name} ({i})" if names.count(name) > 1 else name for i, name in enumerate(names, 1)]


def _section(name: str, run: Run, images: bool) -> dict[str, Any]:
    settings = run.info.settings
    values = run.results([*CHARTS, "model"])
    used = ", ".join(sorted(filter(None, values["model"].unique().to_pylist())))
    shown = settings | settings.get("parameters", {}) | {"parameters": None, "model": used or None}
    return {
        "name": name,
        "complete": run.info.complete,
        "summary": summarise(run.results, run.info.skipped),
        "settings": {key: value for key, value in shown.items() if value is not None} | run.info.versions,
        "histograms": [
            charts.histogram(title, numbers(values[c]) * scale) for c, (title, scale) in CHARTS.items()
        ],
        "causes": _causes(run),
        "galleries": galleries(run, images),
    }


def _causes(run: Run) -> list[tuple[str, int, list[str]]]:
    """Failures grouped by their message, less the numbers and names that vary within one cause."""
    rows = run.results(["path", "error"])
    paths = defaultdict(list)
    for row in rows.filter(rows["error"].is_valid()).to_pylist():
        cause = re.sub(r"(?<=truth mask) .*(?=: )", "", row["error"])
        paths[re.sub(r"\d[\d,]{2,}", "N", cause)].append(row["path"])
    common = sorted(paths.items(), key=lambda item: -len(item[1]))[:MOST_CAUSES]
    return [(cause, len(found), found[:PATHS_PER_CAUSE]) for cause, found in common]
