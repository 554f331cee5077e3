"""Several runs side by side, with 95 % confidence intervals."""

import numpy as np
import pyarrow as pa

from ridgeseg.evaluation.statistics import Numbers, database_groups, numbers
from ridgeseg.evaluation.tables import Table, number

COLUMNS = ["path", "record", "database", "finger", "case", "err_block", "err_pixel", "time_total"]
MEASURES = {
    "err_block": ("Err on 12x12 blocks (%)", 100),
    "err_pixel": ("Pixel error (%)", 100),
    "time_total": ("Time per image (ms)", 1000),
}


def interval(values: Numbers, clusters: Numbers) -> tuple[float, float | None]:
    """The mean and its margin. One finger's impressions are alike, so each cluster counts once."""
    mean = float(values.mean())
    _, cluster = np.unique(clusters, return_inverse=True)
    residuals = np.bincount(cluster, values - mean)
    count = len(residuals)
    if count < 2:
        return mean, None
    from scipy.special import stdtrit  # Student's t; slow to load, and only comparisons need it

    error = np.sqrt(count / (count - 1) * (residuals @ residuals)) / len(values)
    return mean, float(stdtrit(count - 1, 0.975) * error)


def _cell(values: Numbers, clusters: Numbers, scale: float, signed: bool = False) -> str:
    mean, margin = interval(values, clusters)
    sign = "+" if signed and mean >= 0 else ""
    return sign + number(mean, scale) + ("" if margin is None else f" ± {number(margin, scale)}")


def _keys(results: pa.Table) -> list[tuple[str, int | None]]:
    """Without suffixes where that is safe, so that `evaluate`'s masks meet their images."""
    paths, records = results["path"].to_pylist(), results["record"].to_pylist()
    stems = [(path.rpartition(".")[0], record) for path, record in zip(paths, records, strict=True)]
    return stems if len(set(stems)) == len(stems) else list(zip(paths, records, strict=True))


def compare_runs(runs: dict[str, pa.Table]) -> list[Table]:
    """Over the images that every run has, so that differences are paired."""
    names, first = list(runs), next(iter(runs.values()))
    keys, groups = _keys(first), database_groups(first["database"])
    places = []
    for results in runs.values():
        index = {key: row for row, key in enumerate(_keys(results))}
        places.append(np.array([index.get(key, -1) for key in keys]))
    subjects = np.fmax(numbers(first["finger"]), numbers(first["case"]))
    clusters = np.where(np.isnan(subjects), -1 - np.arange(len(keys)), subjects * len(groups))
    for offset, rows in enumerate(groups.values()):
        clusters[rows] += offset * (clusters[rows] >= 0)
    tables = []
    for column, (title, scale) in MEASURES.items():
        values = [
            np.append(numbers(r[column]), np.nan)[rows] for r, rows in zip(runs.values(), places, strict=True)
        ]
        shared = ~np.isnan(np.sum(values, 0))
        lines = [
            [
                label,
                str(len(rows)),
                *(_cell(run[rows], clusters[rows], scale) for run in values),
                *(
                    _cell(run[rows] - values[0][rows], clusters[rows], scale, signed=True)
                    for run in values[1:]
                ),
            ]
            for label, group in (groups | {"all": np.arange(len(keys))}).items()
            if len(rows := group[shared[group]])
        ]
        header = ["database", "images", *names, *(f"{name} − {names[0]}" for name in names[1:])]  # noqa: RUF001
        tables += [Table(f"{title}: mean ± 95 % interval, on the images in every run", header, lines)] * bool(
            lines
        )
    return tables
