"""Compares a partition's input with its earlier rows, and hands what is left to do to shards."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ridgeseg.batch.outbox import remove_ours
from ridgeseg.batch.parcel import Parcel
from ridgeseg.batch.partitions import Partition, by_file
from ridgeseg.batch.rows import OK, Output, Row, digest_of_file, outputs_of
from ridgeseg.batch.stage import Job, PrintKey
from ridgeseg.errors import CannotWrite
from ridgeseg.storage import Folder


class Errand(NamedTuple):
    """One file for a shard to work on."""

    path: str
    inputs: Sequence[Any]
    earlier: Sequence[Row]
    stamp: int


class Shard(NamedTuple):
    """The files that one task is to work on."""

    errands: Parcel[list[Errand]]
    files: int


class Changes(NamedTuple):
    """What merging must do to a partition's earlier rows."""

    pending: list[str]  # paths that shards will give new rows
    missing: list[str]  # paths to mark as missing
    dropped: list[PrintKey]
    removed: list[str]  # output files


class Reconciled(NamedTuple):
    """What is left to do in a partition, once its plan is compared with its earlier rows."""

    shards: list[Shard | None]  # None has nothing to do
    kept: int  # files
    changes: Parcel[Changes] | None


def reconcile(job: Job, partition: Partition, shards: int) -> Reconciled:
    """A shard's span depends on the input alone, so this may run again after some have finished."""
    stage, folder = job.stage, job.hold.folder
    inputs = by_file(folder, partition.inputs, partition.span, stage.input_type)
    earlier = by_file(folder, partition.stored, partition.span, stage.ledger.row_type)
    if not job.prune:  # a file that is listed but out of reach is as missing as one that is not listed
        inputs = {
            path: own
            for path, own in inputs.items()
            if not (_holds_results(earlier.get(path, [])) and stage.is_absent(own))
        }
    errands = [Errand(path, own, earlier.pop(path, []), stage.stamp(own)) for path, own in inputs.items()]

    def is_done(errand: Errand) -> bool:
        return (
            bool(errand.earlier)
            and all(
                row.stamp == errand.stamp and row.status == OK and not row.missing for row in errand.earlier
            )
            and all(_is_sound(folder, output) for output in outputs_of(errand.earlier).values())
            and stage.still_hold(errand.inputs, errand.earlier)
        )

    sizes = [stage.size_of(errand.inputs) for errand in errands]
    per_shard, before = sum(sizes) / shards or 1, 0.0
    pending: list[list[Errand]] = [[] for _ in range(shards)]
    for errand, size, done in zip(errands, sizes, folder.each(is_done, errands), strict=True):
        if not done:
            pending[min(int(before / per_shard), shards - 1)].append(errand)
        before += size
    changes = _settle_absent(job, earlier)._replace(pending=[e.path for own in pending for e in own])
    return Reconciled(
        [Shard(Parcel.of(own, job.hold), len(own)) if own else None for own in pending],
        len(errands) - len(changes.pending),
        Parcel.of(changes, job.hold) if any(changes) else None,
    )


def _holds_results(rows: list[Row]) -> bool:
    return any(row.status == OK for row in rows)


def _is_sound(folder: Folder, output: Output) -> bool:
    try:
        return digest_of_file(folder.read(output.name)) == (output.edit_digest or output.digest)
    except OSError:
        return False


def _settle_absent(job: Job, absent: dict[str, list[Row]]) -> Changes:
    """Rows whose file is not in the input stay, marked as missing, unless they hold no work or are pruned."""
    missing, dropped = [], []
    for path, rows in absent.items():
        holds_work = _holds_results(rows) or any(row.leftovers for row in rows)
        if job.prune or not holds_work or not job.stage.keeps_missing:
            dropped += rows
        elif not all(row.missing for row in rows):
            missing.append(path)
    outputs = outputs_of(dropped)
    for error in remove_ours(job.hold, outputs.values()).values():
        raise CannotWrite.to(job.hold.folder.location, error)
    return Changes([], missing, [(row.path, row.record) for row in dropped], list(outputs))
