"""Writes a collection's plan as Parquet partitions. Workers do the listing, each in a lane of its own."""

import itertools
import os
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

import pyarrow as pa

from ridgeseg.batch import partitions
from ridgeseg.batch.execution import Runner
from ridgeseg.batch.extras import extra_names
from ridgeseg.batch.guard import Supervisor
from ridgeseg.batch.ledger import Ledger, Stored
from ridgeseg.batch.parcel import Parcel
from ridgeseg.batch.partitions import Chunk, Span, chunks_of, paths_in, write_quickly
from ridgeseg.batch.steps import Graph, Step
from ridgeseg.catalog import manifest
from ridgeseg.catalog.naming import suffix_of
from ridgeseg.catalog.output_names import tree_of
from ridgeseg.catalog.plan import Planned
from ridgeseg.catalog.planner import Planner, Subfolder, nothing_found, pairs_by_name, with_lacking_masks
from ridgeseg.catalog.selection import Collection
from ridgeseg.catalog.truth import TruthIndex, truth_files
from ridgeseg.columns import schema_of, to_table
from ridgeseg.images.suffixes import DECODING_EFFORT
from ridgeseg.storage.hold import Hold

MOST_LANES = 256
TOP_LEVELS = 4  # of folders that one task may list, looking for enough to share out
LEAST_FILES_PER_LANE = 512


class Plan(NamedTuple):
    """A listed collection. It names partitions, not files."""

    chunks: list[Chunk]  # of `Planned` rows
    stored: Stored  # the ledger that the plan was made beside
    extras: list[Chunk]  # a manifest's own columns
    skipped: Counter[str]
    example: Planned  # the first file


class _Top(NamedTuple):
    lanes: list[Parcel[list[Planned | Subfolder]]]
    extras: list[Chunk]
    skipped: Counter[str]


class _Lane(NamedTuple):
    chunks: list[Chunk]
    skipped: Counter[str]
    first: Planned | None
    has_truth: bool


def megabytes_of(planned: Planned) -> float:
    """Roughly how many megabytes of plain pixels cost as much as this file."""
    return planned.size / 1e6 * DECODING_EFFORT.get(suffix_of(planned.path), 1)


def list_collection(runner: Runner, hold: Hold, collection: Collection, ledger: Ledger[Any]) -> Plan:
    """Plan every file. Raises `RidgesegError` if there is none, or if the truth fits none."""
    runner.require(hold.folder)
    for folder in filter(None, (collection.root, collection.truth_root)):
        runner.require(folder)
    # `evaluate` must see every mask to know which truths have none.
    lanes = 1 if collection.only or collection.holds_masks else min(runner.workers, MOST_LANES)
    runner.warm(1 if collection.only else 2)
    graph: Graph = {"stored": Step(ledger.survey, (hold,))}
    graph["top"] = Step(_split_top, (hold, collection, ledger, lanes), ("stored",))
    truth = ("truth",) if pairs_by_name(collection) else ()
    if truth:
        graph["truth"] = Step(_pack_truth_files, (hold, collection))
    listing = {
        f"list-{lane}": Step(
            _supervise_lane, (hold, collection, lane), ("top", "stored", *truth), supervises=True
        )
        for lane in range(lanes)
    }
    graph |= listing | {
        "plan": Step(_join_lanes, (collection,), ("top", "stored", *listing), supervises=True)
    }
    plan, has_truth = runner.compute(graph)
    if truth and not has_truth:
        raise runner.call(_why_no_truth, collection, plan.example)
    if plan.example.size:
        runner.require(collection.root, plan.example.name)  # an empty mount point would pass for the folder
    return plan


def _split_top(hold: Hold, collection: Collection, ledger: Ledger[Any], lanes: int, stored: Stored) -> _Top:
    """Read the manifest or list the top folders, and cut what they hold into lanes."""
    planner, extras = Planner(collection), []
    items: list[Planned | Subfolder] = [Subfolder()]
    if collection.manifest:
        planner.remembered = tree_of(paths_in(hold.folder, stored.chunks, Span()))
        rows, table = planner.from_manifest()
        items, extras = [*rows], _save_extras(hold, rows, table, schema_of(ledger.row_type))
    for depth in range(1, TOP_LEVELS + 1):
        if not 0 < sum(isinstance(item, Subfolder) for item in items) < 2 * lanes:
            break
        paths = paths_in(hold.folder, stored.chunks, Span())
        planner.remembered = tree_of(_first_levels(path, depth) for path in paths)
        items = [
            i for item in items for i in (planner.contents(item) if isinstance(item, Subfolder) else [item])
        ]
    return _Top([Parcel.of(own, hold) for own in _cut_lanes(items, lanes)], extras, planner.skipped)


def _first_levels(path: str, depth: int) -> str:
    *levels, rest = path.split("/", depth)
    return path.removesuffix(rest) if len(levels) == depth and "//" not in path else path


def _cut_lanes(items: list[Planned | Subfolder], lanes: int) -> Iterator[list[Planned | Subfolder]]:
    """Stretches of about equal work, where a folder counts as many files."""
    sizes = [LEAST_FILES_PER_LANE if isinstance(item, Subfolder) else 1 for item in items]
    per_lane, start, size = max(sum(sizes) / lanes, LEAST_FILES_PER_LANE), 0, 0
    for end, item in enumerate(items, 1):
        size += sizes[end - 1]
        if end == len(items) or (size >= per_lane and items[end].path != item.path):
            yield items[start:end]
            start, size = end, 0


def _save_extras(hold: Hold, rows: list[Planned], table: pa.Table, results: pa.Schema) -> list[Chunk]:
    """A manifest's own columns. One that is named like a result is given a prefix."""
    columns = {
        f"manifest_{name}" if name in results.names else name: table[name]
        for name in extra_names(table.schema, manifest.SCHEMA)
    }
    if not columns or not rows:
        return []
    keys = {"path": [row.path for row in rows], "record": pa.array([row.record for row in rows], pa.int32())}
    with hold.creating(name := hold.scratch(f"extras-{os.urandom(8).hex()}")) as file:
        write_quickly(pa.table(keys | columns), file)
    return chunks_of(hold.folder, name) or []


def _pack_truth_files(hold: Hold, collection: Collection) -> Parcel[list[str]]:
    return Parcel.of(truth_files(collection), hold)


@lru_cache(maxsize=1)
def _truth_index(collection: Collection, names: Parcel[list[str]]) -> TruthIndex:
    return TruthIndex(collection, names.shared())


def _why_no_truth(collection: Collection, example: Planned) -> Exception:
    return TruthIndex(collection, truth_files(collection)).none_matched(example)


def _supervise_lane(
    supervisor: Supervisor,
    hold: Hold,
    collection: Collection,
    lane: int,
    top: _Top,
    stored: Stored,
    truth: Parcel[list[str]] | None = None,
) -> _Lane:
    if lane >= len(top.lanes):
        return _Lane([], Counter(), None, False)
    return supervisor.call(_list_lane, hold, collection, top.lanes[lane], stored, truth)


def _list_lane(
    hold: Hold,
    collection: Collection,
    parcel: Parcel[list[Planned | Subfolder]],
    stored: Stored,
    truth: Parcel[list[str]] | None,
) -> _Lane:
    items = parcel.open()
    planner = Planner(collection)
    if folders := [item.path for item in items if isinstance(item, Subfolder)]:
        below = Span(folders[0], folders[-1][:-1] + chr(ord("/") + 1))
        planner.remembered = tree_of(paths_in(hold.folder, stored.chunks, below))
    files = planner.files(items, _truth_index(collection, truth) if truth else None)
    if truth and collection.holds_masks:
        files = iter(with_lacking_masks(collection, truth.shared(), files))
    chunks, first, has_truth = [], None, False
    for rows in _batches(files):
        with hold.creating(name := hold.scratch(f"plan-{os.urandom(8).hex()}")) as file:
            write_quickly(to_table(rows, Planned), file, one_group=True)
        megabytes = sum({row.path: megabytes_of(row) for row in rows}.values())
        chunks.append(Chunk(name, 0, rows[0].path, rows[-1].path, len(rows), megabytes))
        first, has_truth = first or rows[0], has_truth or any(row.truths for row in rows)
    return _Lane(chunks, planner.skipped, first, has_truth)


def _batches(files: Iterator[Planned]) -> Iterator[list[Planned]]:
    """Partitions' worth of rows. Those of one file stay together."""
    batch: list[Planned] = []
    for _, rows in itertools.groupby(files, attrgetter("path")):
        batch += rows
        if len(batch) >= partitions.FILES_PER_PARTITION:
            yield batch
            batch = []
    if batch:
        yield batch


def _join_lanes(
    _: Supervisor, collection: Collection, top: _Top, stored: Stored, *lanes: _Lane
) -> tuple[Plan, bool]:
    skipped = sum((lane.skipped for lane in lanes), top.skipped)
    example = next((lane.first for lane in lanes if lane.first), None)
    if example is None:
        raise nothing_found(collection, skipped)
    chunks = [chunk for lane in lanes for chunk in lane.chunks]
    return Plan(chunks, stored, top.extras, skipped, example), any(lane.has_truth for lane in lanes)
