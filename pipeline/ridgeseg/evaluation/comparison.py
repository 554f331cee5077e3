"""Several runs side by side, on the same prints: means, paired differences, and which run is best."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ridgeseg.evaluation import pairing
from ridgeseg.evaluation.significance import LEAST_GROUPS, LEVEL, Mean, mean_of
from ridgeseg.evaluation.statistics import SEEN, UNSEEN, Numbers, database_groups, numbers, with_total
from ridgeseg.evaluation.tables import TOTAL, Estimate, Number, Table, count, counted, number


class Measure(NamedTuple):
    """Something by which runs are compared."""

    name: str
    title: str
    columns: tuple[str, ...]  # it is their sum
    scale: float = 100
    digits: int = 2
    higher_is_better: bool = False


PIXEL_ERROR = Measure("pixel-error", "Pixel error (%)", ("err_pixel",))
BLOCK_ERROR = Measure("block-error", "Err on 12x12 blocks (%)", ("err_block",))
LATENT_IOU = Measure("latent-iou", "IoU on latents", ("iou",), 1, 3, higher_is_better=True)
TIME = Measure("time", "Time in the method, per image (ms)", ("time_segment", "time_postprocess"), 1000)

COLUMNS = [*pairing.COLUMNS, "error", "edited", "seen_in_training", "latent"]
COLUMNS += [column for measure in (PIXEL_ERROR, BLOCK_ERROR, LATENT_IOU, TIME) for column in measure.columns]

SMALLEST_P = 0.001  # to print
MEANS_NOTE = (
    "A group is the prints of one finger or, where that is known, of one person. Each group counts as one "
    f"observation, and under {LEAST_GROUPS} groups there is no interval. "
    "A print is seen if any of the models was trained on it."
)
DIFFERENCES_NOTE = (
    "Print by print, so a negative difference is a lower figure than the first run's. p is the chance of "
    "a difference at least this large between equally good runs (a two-sided paired t-test over groups, "
    "not adjusted for the number of tests)."
)


class Comparison(NamedTuple):
    """What `compare_runs` found."""

    verdict: str  # which run is best, and whether that may be chance
    notes: list[str]  # what was left out, and why
    tables: list[Table]
    rows: Numbers  # (runs, prints): each print's row in each run, for those that every run has a mask of
    errors: Numbers  # (runs, prints): their pixel errors; NaN for prints left out or set apart


class _Paired:
    """The prints that every run has made a mask of, in the same order in each."""

    def __init__(self, runs: dict[str, pa.Table]) -> None:
        self.external = [name for name, results in runs.items() if pairing.is_external(results)]
        # A run that read the prints themselves knows most about them.
        lead = next((name for name in runs if name not in self.external), next(iter(runs)))
        places = np.array([pairing.same_prints(runs[lead], results) for results in runs.values()])
        places = places[:, (places != pairing.ABSENT).all(0)]
        failed = [
            results["error"].is_valid().to_numpy()[rows]
            for results, rows in zip(runs.values(), places, strict=True)
        ]
        self.rows = places[:, ~np.any(failed, 0)]
        self.runs = {name: runs[name].take(rows) for name, rows in zip(runs, self.rows, strict=True)}
        reference = self.runs[lead]
        self.databases = database_groups(reference["database"])
        self.groups = pairing.finger_groups(reference)
        self.latent = numbers(reference["latent"]) == 1
        self.edited, self.seen = ((self.values(c) == 1).any(0) for c in ("edited", "seen_in_training"))
        self.scored: Numbers = ~np.isnan(self.values("err_pixel").sum(0))
        self.same_truth = np.all([pairing.same_truth(reference, other) for other in self.runs.values()], 0)
        self.comparable = self.scored & self.same_truth & ~self.edited
        self.fair = self.comparable & ~self.seen

    def values(self, *columns: str) -> Numbers:
        """(runs, prints): the sum of these columns."""
        return np.array([sum(numbers(run[column]) for column in columns) for run in self.runs.values()])


def compare_runs(runs: dict[str, pa.Table]) -> Comparison:
    """Compare runs on the prints that they share, against the same truth, without corrected masks.

    Args:
        runs: The `COLUMNS` of each run's results, by the run's name. Differences are from the first.
    """
    paired = _Paired(runs)
    tables = [
        *_tables(paired, PIXEL_ERROR, list(runs), paired.comparable),
        *_tables(paired, BLOCK_ERROR, list(runs), paired.comparable),
        *_tables(paired, LATENT_IOU, list(runs), paired.comparable & paired.latent),
    ]
    timed = [name for name in runs if name not in paired.external]
    if len(timed) > 1:
        tables += _tables(paired, TIME, timed, ~paired.edited)
    errors = np.where(
        paired.fair if paired.fair.any() else paired.comparable, paired.values("err_pixel"), np.nan
    )
    return Comparison(_verdict(paired), _notes(paired, runs), tables, paired.rows, errors)


def _estimate(mean: Mean, measure: Measure, signed: bool = False) -> Estimate:
    value, margin = (number(part, measure.scale, measure.digits) for part in (mean.value, mean.margin))
    text = f"+{value}" if signed and mean.value > 0 else str(value)
    cell = Estimate(text if mean.margin is None else f"{text} ± {margin}", value.value)
    cell.margin = margin.value
    return cell


def _p_value(mean: Mean) -> Number:
    if mean.p_value is not None and mean.p_value < SMALLEST_P:
        return Number(f"<{SMALLEST_P}", mean.p_value)
    return number(mean.p_value, 1, 3)


def _ranked(measure: Measure, means: Numbers) -> list[int]:
    """The runs, best first."""
    order: list[int] = np.argsort(-means if measure.higher_is_better else means, kind="stable").tolist()
    return order


def _tables(paired: _Paired, measure: Measure, names: list[str], usable: Numbers) -> list[Table]:
    """The named runs' means, and their differences from the first of them; nothing without prints."""
    values = paired.values(*measure.columns)[[name in names for name in paired.runs]]
    usable = usable & ~np.isnan(values).any(0)
    parts: dict[tuple[str, ...], Numbers]
    if measure is TIME:  # training on a print does not make it quicker
        labels, parts = ["database"], {(): usable}
    else:
        labels = ["database", "training"]
        parts = {(UNSEEN,): usable & ~paired.seen, (SEEN,): usable & paired.seen}
    means: list[list[str]] = []
    differences: list[list[str]] = []
    for training, part in parts.items():
        # Beside unseen prints, the seen ones deserve only a line.
        is_aside = training == (SEEN,) and bool(means)
        databases = {TOTAL: np.arange(len(part))} if is_aside else paired.databases
        for database, rows in with_total(databases, part):
            own, groups = values[:, rows], paired.groups[rows]
            cells = [_estimate(mean_of(run, groups), measure) for run in own]
            best = cells[_ranked(measure, own.mean(1))[0]].value
            for cell in cells:
                cell.is_best = cell.value == best
            means.append([database, *training, count(len(rows)), count(len(np.unique(groups))), *cells])
            differences.append([database, *training])
            for difference in (mean_of(run - own[0], groups) for run in own[1:]):
                differences[-1] += _estimate(difference, measure, signed=True), _p_value(difference)
    if not means:
        return []
    changes = [text for name in names[1:] for text in (f"{name} − {names[0]}", f"p ({name})")]  # noqa: RUF001
    return [
        Table(
            f"{measure.title}: mean ± 95 % interval",
            [*labels, "images", "groups", *names],
            means,
            len(labels),
            measure.name,
            MEANS_NOTE,
        ),
        Table(
            f"{measure.title}: difference from the first run ± 95 % interval",
            [*labels, *changes],
            differences,
            len(labels),
            f"{measure.name}-differences",
            DIFFERENCES_NOTE,
        ),
    ]


def _verdict(paired: _Paired) -> str:
    fair = paired.fair
    if not fair.any():
        return f"No run can be called best: {_why_not(paired)}."
    # A latent fills so little of its image that an empty mask has a low pixel error.
    measure = LATENT_IOU if paired.latent[fair].all() else PIXEL_ERROR
    values, groups, names = paired.values(*measure.columns)[:, fair], paired.groups[fair], list(paired.runs)
    best, *others = _ranked(measure, values.mean(1))
    prints = f"On the {counted(int(fair.sum()), 'unseen print')} that the runs share"
    if (values == values[0]).all():
        return f"{prints}, their errors are identical."
    what, unit = ("highest mean IoU", "") if measure is LATENT_IOU else ("lowest mean pixel error", " %")
    first, second = (number(values[run].mean(), measure.scale, measure.digits) for run in (best, others[0]))
    found = f"{prints}, {names[best]} has the {what}: {first}{unit}, "
    found += f"against {second}{unit} for {names[others[0]]}."
    leads = {names[run]: mean_of(values[run] - values[best], groups).p_value for run in others}
    if None in leads.values():
        return f"{found} With under {LEAST_GROUPS} fingers, there is no telling whether that is chance."
    if close := [name for name, p_value in leads.items() if p_value and p_value >= LEVEL]:
        return f"{found} Its lead over {', '.join(close)} may be chance (p ≥ {LEVEL})."
    return f"{found} Its lead over every other run is significant (p < {LEVEL})."


def _why_not(paired: _Paired) -> str:
    if not len(paired.scored):
        return "the runs have no print in common"
    if not paired.scored.any():
        return "no print has truth in every run"
    if not paired.same_truth.any():
        return "the runs were scored against different truth"
    if not paired.comparable.any():
        return "every print that could be compared has a corrected mask"
    return "every print that could be compared is one that a model was trained on"


def _notes(paired: _Paired, runs: dict[str, pa.Table]) -> list[str]:
    def prints(chosen: Numbers) -> str:
        return counted(int(chosen.sum()), "print")

    notes = []
    for name, results in runs.items():
        failed = len(results) - results["error"].null_count
        unpaired = len(results) - failed - len(paired.scored)
        if failed:
            notes.append(f"Left out: {counted(failed, 'print')} for which {name} has no mask.")
        if unpaired:
            notes.append(f"Left out: {counted(unpaired, 'print')} of {name} that not every run has.")
    if (different := paired.scored & ~paired.same_truth).any():
        notes.append(
            f"Left out: {prints(different)} that the runs scored against different truth. "
            "Repeat each run's command with the same --truth to compare them."
        )
    if paired.scored.any() and not paired.scored.all():
        notes.append(f"Left out of the errors: {prints(~paired.scored)} without truth in every run.")
    if paired.edited.any():
        notes.append(
            f"Left out: {prints(paired.edited)} whose mask a person has corrected in some run. "
            "If those were a method's worst, that flatters it."
        )
    if (seen := paired.comparable & paired.seen).any():
        notes.append(f"Shown apart, as seen: {prints(seen)} that a model was trained on.")
    if paired.external:
        notes.append(
            f"The masks of {', '.join(paired.external)} were made elsewhere, so their time and training "
            "images are unknown, and they pair only with prints that were scored against the same truth."
        )
    return notes
