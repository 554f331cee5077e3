"""A shard: about a second's work, done by the same routine on a laptop and on a cluster."""

import time
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ridgeseg.batch.guard import Guard, Supervisor, cause_of
from ridgeseg.batch.outbox import Outbox, remove_ours
from ridgeseg.batch.parcel import Parcel
from ridgeseg.batch.reconcile import Errand, Reconciled
from ridgeseg.batch.rows import OK, Output, Row, outputs_of
from ridgeseg.batch.stage import Bench, Job, PrintKey
from ridgeseg.errors import reason
from ridgeseg.storage.ahead import reading_ahead

COMMIT_SECONDS = 2.0  # the most work that a kill can undo, however slow the method
COMMIT_BYTES = 2**23  # of outputs, which wait in memory


@dataclass
class ShardReport:
    """What a shard did, beyond the rows that it published."""

    files: int = 0
    reused: int = 0
    without_prints: list[str] = field(default_factory=list)
    dropped: list[PrintKey] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)


class _Worked(NamedTuple):
    """One file, ready to commit."""

    rows: list[Row]
    written: dict[str, bytes]
    to_remove: dict[str, Output]


def supervise_shard(
    supervisor: Supervisor, job: Job, partition: int, number: int, reconciled: Reconciled, *_: object
) -> list[ShardReport]:
    if (shard := reconciled.shards[number]) is None:
        return []
    return supervisor.over_files(run_shard, shard.files, job, partition, shard.errands)


def run_shard(
    job: Job, partition: int, parcel: Parcel[list[Errand]], indexes: range, guard: Guard
) -> ShardReport:
    """Runs in a worker process."""
    stage, errands, report = job.stage, parcel.open(), ShardReport(len(indexes))
    stage.prepare(errands[indexes[0]].inputs)
    parts = stage.ledger.parts_folder(job.generation, partition)
    worked, size, deadline = [], 0, time.monotonic() + COMMIT_SECONDS
    with reading_ahead(indexes, lambda index: stage.needs(errands[index].inputs, job.hold.folder)) as ahead:
        for index in indexes:
            ahead.reach(index)
            worked.append(file := _work(job, errands[index], index, guard, report))
            size += sum(map(len, file.written.values()))
            if index == indexes[-1] or size > COMMIT_BYTES or time.monotonic() > deadline:
                guard.rest()
                _commit(job, parts, worked)
                worked, size, deadline = [], 0, time.monotonic() + COMMIT_SECONDS
    return report


def _work(job: Job, errand: Errand, index: int, guard: Guard, report: ShardReport) -> _Worked:
    stage, recorded = job.stage, outputs_of(errand.earlier)
    outbox = Outbox(job.hold.folder, recorded)
    try:
        guard.begin_file(index)
        rows = list(stage.work(errand.inputs, errand.earlier, Bench(outbox, guard)))
    except Exception as error:
        rows = list(stage.failed(errand.inputs, cause_of(error, errand.path)))
    report.reused += bool(rows) and stage.reuses(rows, errand.earlier)
    if not rows:
        report.without_prints.append(errand.path)
    if stage.keeps_missing and errand.earlier:
        records = {row.record for row in rows}
        gone = [row for row in errand.earlier if row.record not in records and row.status == OK]
        if job.prune:
            report.dropped += [(row.path, row.record) for row in gone]
        elif gone:
            rows = sorted(
                [*rows, *(replace(row, missing=True) for row in gone)], key=lambda row: row.record or 0
            )
    wanted = outputs_of(rows)
    superseded = {name: output for name, output in recorded.items() if name not in wanted}
    if not job.prune and any(row.status != OK and stage.may_pass(row) for row in rows):
        rows, superseded = _with_leftovers(rows, superseded), {}
    report.removed += superseded
    return _Worked(
        [replace(row, stamp=errand.stamp) for row in rows],
        {name: data for name, data in outbox.written.items() if name in wanted},
        superseded | {name: output for name, output in outbox.in_the_way.items() if name in wanted},
    )


def _with_leftovers(rows: list[Row], outputs: dict[str, Output]) -> list[Row]:
    """The first failed row takes charge of these files, so that they stay known as ours."""
    first = next(index for index, row in enumerate(rows) if row.status != OK)
    leftovers = (*rows[first].leftovers, *outputs.values())
    return [*rows[:first], replace(rows[first], leftovers=leftovers), *rows[first + 1 :]]


def _commit(job: Job, parts: str, worked: list[_Worked]) -> None:
    """Old files out, rows in, new files in.

    In that order, no kill leaves a file of ours beside a row that describes another. So a file that
    differs from its row was changed by a person, and a row without its file is simply done again.
    """
    hold, ledger = job.hold, job.stage.ledger
    outputs = {name: data for file in worked for name, data in file.written.items()}
    drafted = dict(zip(outputs, hold.folder.each(hold.draft, outputs.values()), strict=True))
    stuck = remove_ours(hold, (output for file in worked for output in file.to_remove.values()))
    worked = [_blocked(file, stuck) or file for file in worked]
    if rows := [row for file in worked for row in file.rows]:
        ledger.publish(hold, parts, rows)
    drafts = {name: drafted[name] for file in worked for name in file.written}
    replaced = [name for file in worked for name in file.to_remove if name in drafts]
    for name, entry in zip(replaced, hold.folder.each(hold.folder.stat, replaced), strict=True):
        if entry:  # someone saved it while we worked, which the next command finds to be a correction
            del drafts[name]
    refused = hold.commit(drafts)
    if amended := [row for file in worked if (blocked := _blocked(file, refused)) for row in blocked.rows]:
        ledger.publish(hold, parts, amended)


def _blocked(file: _Worked, errors: dict[str, OSError]) -> _Worked | None:
    """The file as failed, if one of its outputs would not go or would not take its place."""
    name = next((name for name in (*file.to_remove, *file.written) if name in errors), None)
    if name is None or not file.rows:
        return None
    cause = f"cannot write {name}: {reason(errors[name])}"
    rows = [replace(row.failed(cause), stamp=row.stamp) for row in file.rows]
    stuck = {name: output for name, output in file.to_remove.items() if name in errors}
    return _Worked(_with_leftovers(rows, outputs_of(file.rows) | stuck), {}, {})
