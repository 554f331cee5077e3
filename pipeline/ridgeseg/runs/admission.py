"""The checks that a command must pass before it changes a run: one collection, one set of settings."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

from ridgeseg.batch.listing import Plan
from ridgeseg.batch.partitions import by_file, cut, paths_in
from ridgeseg.batch.rows import OK
from ridgeseg.catalog.layout import MANIFEST, MASKS, RESULTS, RUN_FILE
from ridgeseg.catalog.places import WITNESSES, Whereabouts, content_hash
from ridgeseg.catalog.plan import Planned, real_name
from ridgeseg.catalog.selection import Collection
from ridgeseg.errors import RidgesegError
from ridgeseg.runs.folder import Run
from ridgeseg.runs.manifest_file import is_untouched, predates_seals
from ridgeseg.runs.results import Result
from ridgeseg.storage import Folder


def check_room(run: Run, collection: Collection, pictures: tuple[str, ...]) -> None:
    """The run must not take the place of the input, or of anything else."""
    folder = run.folder
    if folder.name_of(collection.root) == "" and not (collection.manifest or collection.only):
        raise RidgesegError("--out is the input folder itself; name a folder inside it or elsewhere")
    if folder.is_local and folder.stat(""):
        raise RidgesegError(f"--out {folder.location} is a file, not a folder")
    for used in filter(None, (collection.root, collection.truth_root)):
        if (folder.name_of(used) or "").partition("/")[0] in (MASKS, *pictures):
            raise RidgesegError(f"{used.location} is an output of this very run; choose another --out")
    run.load()
    for name in () if run.exists else (RUN_FILE, RESULTS, MANIFEST, MASKS, *pictures):
        if folder.exists(name):
            raise RidgesegError(
                f"{folder.location} already holds {name}, and is not a ridgeseg run; choose another --out"
            )


def check_settings(run: Run, settings: dict[str, Any], pictures: tuple[str, ...]) -> None:
    """Pictures may be added to a run. Anything else that differs would mix two runs in one."""
    before = run.info.settings
    changes = [
        f"{key} was {before.get(key)}, now {value}"
        for key, value in settings.items()
        if before.get(key) != value
    ]
    changes += [f"it was made with --{kind}" for kind in run.info.pictures if kind not in pictures]
    if changes:
        raise RidgesegError(
            f"{run.folder.location} holds a run with other settings ({'; '.join(changes[:2])}); "
            "repeat those settings or choose another --out"
        )
    run.check_free(pictures)


def check_plan(run: Run, collection: Collection, plan: Plan, prune: bool) -> bool:
    """In a worker: compare the plan with the run. Returns whether files' times can be trusted."""
    _check_manifest_not_edited(run.folder, collection)
    if not collection.is_whole_folder and not (prune and collection.manifest and not collection.include):
        _check_not_narrower(run.folder, collection, plan)
    shared = list(itertools.islice(_shared_files(run.folder, plan), WITNESSES))
    hashes = collection.root.each(partial(content_hash, collection.root), (now.name for now, _ in shared))
    changed = [
        (now, row) for (now, row), found in zip(shared, hashes, strict=True) if found != row.facts.sha256
    ]
    if run.info.root_absolute == Whereabouts.of(collection.root, run.folder).absolute:
        return not any(
            (now.size, now.mtime_ns) == (row.facts.size, row.facts.mtime_ns) for now, row in changed
        )
    if plan.stored.chunks and (not shared or 2 * len(changed) > len(shared)):
        raise RidgesegError(
            f"{run.folder.location} holds a run of another collection ({run.info.root_absolute}); "
            "choose another --out"
        )
    return False


def _shared_files(folder: Folder, plan: Plan) -> Iterator[tuple[Planned, Result]]:
    """Files that are planned and have a row with a hash, spread over each partition in turn."""
    for partition in cut(plan.chunks, plan.stored.chunks):
        planned, stored = (
            set(paths_in(folder, own, partition.span)) for own in (partition.inputs, partition.stored)
        )
        shared = sorted(planned & stored)
        if sample := set(shared[:: len(shared) // WITNESSES + 1]):
            now = by_file(folder, partition.inputs, partition.span, Planned, only=sample)
            before = by_file(folder, partition.stored, partition.span, Result, only=sample)
            yield from ((now[path][0], rows[0]) for path, rows in before.items() if rows[0].facts.sha256)


def _check_not_narrower(folder: Folder, collection: Collection, plan: Plan) -> None:
    for partition in cut(plan.chunks, plan.stored.chunks):
        planned, stored = (
            set(paths_in(folder, own, partition.span)) for own in (partition.inputs, partition.stored)
        )
        left_out = (
            by_file(folder, partition.stored, partition.span, Result, stored - planned)
            if stored - planned
            else {}
        )
        for path, (row, *_) in left_out.items():
            if (
                row.status == OK
                and not row.missing
                and collection.root.stat(real_name(path, row.facts.path_bytes))
            ):
                remedy = (
                    ", or add --prune to delete them"
                    if collection.manifest and not collection.include
                    else ""
                )
                raise RidgesegError(
                    f"{folder.location} holds results for {path}, which still exists but is not part of "
                    f"this input; choose another --out{remedy}"
                )


def _check_manifest_not_edited(folder: Folder, collection: Collection) -> None:
    given = collection.manifest
    is_the_input = given is not None and given.name == MANIFEST and folder.name_of(given.holder) == ""
    if is_the_input or not folder.stat(MANIFEST):
        return
    if not is_untouched(folder, MANIFEST) and not predates_seals(folder, MANIFEST):
        raise RidgesegError(
            f"{folder.location}/{MANIFEST} has been edited, and this command would write over it; "
            "give it as the input to have it obeyed, or move it away"
        )
