"""The graph of every stage: reconcile -> shards -> merge, for each partition; then compact -> conclude."""

import logging
import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ridgeseg.batch.compact import compact, merge, salvage
from ridgeseg.batch.execution import Runner
from ridgeseg.batch.ledger import Stored
from ridgeseg.batch.parcel import Parcel
from ridgeseg.batch.partitions import Chunk, Partition, cut
from ridgeseg.batch.reconcile import Reconciled, reconcile
from ridgeseg.batch.shards import supervise_shard
from ridgeseg.batch.stage import Job, Stage, Totals
from ridgeseg.batch.steps import Graph, Step
from ridgeseg.errors import RidgesegError
from ridgeseg.storage.hold import Hold

SHARD_SECONDS = (0.06, 1.0)  # the least and the most
SHARDS_PER_WORKER = 12  # so that all workers finish at about the same time
REMOTE_SHARDS_PER_WORKER = 2  # there each costs a dozen requests, one after another
SECONDS_PER_FILE = 0.0003
MOST_PASSES = 3

log = logging.getLogger("ridgeseg")


def run_stage(
    runner: Runner,
    hold: Hold,
    stage: Stage[Any, Any],
    inputs: list[Chunk],
    *,
    stored: Stored | None = None,
    extras: Sequence[Chunk] = (),
    prune: bool = False,
) -> Any:
    """Bring a stage's table up to date with its input, and return what its `conclude` does.

    Args:
        inputs: The chunks of a table of `stage.input_type`, within the held folder.
        stored: The stage's ledger, if it has been surveyed already.
        extras: The chunks of a table of users' own columns.
        prune: Whether to delete the rows and outputs of prints that have left the input.
    """
    parcel = Parcel.of(stage, hold)
    try:
        for _ in range(MOST_PASSES):
            stored = stored or runner.call(stage.ledger.survey, hold)
            job = Job(hold, parcel, stored.generation, prune)
            if (summary := _one_pass(runner, job, stage.effort, inputs, stored, extras)) is not None:
                return summary
            log.warning(
                "Some finished rows were lost before they were merged, so their files are done again."
            )
            stored = None
    except KeyboardInterrupt:
        runner.stop()
        with suppress(RidgesegError, OSError):  # the next command merges them if this cannot
            salvage(hold, stage.ledger)
        raise
    raise RidgesegError(
        f"something keeps deleting files in {hold.folder.location}/{hold.home}; stop it and run again"
    )


def _one_pass(
    runner: Runner, job: Job, effort: float, inputs: list[Chunk], stored: Stored, extras: Sequence[Chunk]
) -> Any:
    def seconds(chunks: list[Chunk]) -> float:
        return sum(chunk.rows * SECONDS_PER_FILE + chunk.megabytes * effort for chunk in chunks)

    partitions, total = cut(inputs, stored.chunks, extras), sum(chunk.rows for chunk in inputs)
    wanted = runner.workers * (SHARDS_PER_WORKER if job.hold.folder.is_local else REMOTE_SHARDS_PER_WORKER)
    per_shard = min(max(seconds(inputs) / wanted, SHARD_SECONDS[0]), SHARD_SECONDS[1])
    shards = [
        max(1, min(math.ceil(seconds(p.inputs) / per_shard), sum(chunk.rows for chunk in p.inputs)))
        for p in partitions
    ]
    advance = runner.counter(total)

    def on_value(key: str, value: Any) -> None:
        if isinstance(value, Reconciled):
            runner.warm(sum(shard is not None for shard in value.shards))
            advance(value.kept)
        elif key.startswith("shard"):
            advance(sum(report.files for report in value))

    log.info("Planned %d rows in %d partitions and %d shards.", total, len(partitions), sum(shards))
    summary = runner.compute(stage_graph(job, partitions, shards, stored), on_value)
    if runner.execution.progress:  # a file of several prints has several rows, and counted as one
        runner.execution.progress(total, total)
    return summary


def stage_graph(job: Job, partitions: list[Partition], shards: list[int], stored: Stored) -> Graph:
    """`shards` is how many each partition is split into."""
    graph = {
        f"reconcile-{partition.number}": Step(reconcile, (job, partition, count))
        for partition, count in zip(partitions, shards, strict=True)
    }
    pruned: tuple[str, ...] = ()
    if job.prune:  # reconciling then frees names that a shard of another partition may take
        graph["pruned"], pruned = Step(_nothing, needs=tuple(graph), supervises=True), ("pruned",)
    merges = []
    for partition, count in zip(partitions, shards, strict=True):
        reconciled = f"reconcile-{partition.number}"
        own = {
            f"shard-{partition.number}-{number}": Step(
                supervise_shard, (job, partition.number, number), (reconciled, *pruned), supervises=True
            )
            for number in range(count)
        }
        merges.append(f"merge-{partition.number}")
        graph |= own | {merges[-1]: Step(merge, (job, partition), (reconciled, *own))}
    graph["compact"] = Step(compact, (job, partitions, stored), tuple(merges))
    graph["conclude"] = Step(_conclude, (job,), ("compact",))
    return graph


def _nothing(*_: object) -> None:
    pass


def _conclude(job: Job, totals: Totals) -> Any:
    return job.stage.conclude(job.hold, totals) if totals.is_complete else None
