"""Plans a collection's files, in the order of their paths, without opening them."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import pyarrow as pa

from ridgeseg.catalog.edits import apply_row
from ridgeseg.catalog.naming import as_text, identify, stem_of
from ridgeseg.catalog.output_names import OutputName, Tree, name_outputs, split_path, tree_of
from ridgeseg.catalog.plan import Edits, Planned, exact_bytes
from ridgeseg.catalog.selection import Collection
from ridgeseg.catalog.truth import TruthIndex, masks_among, truth_files, truths_without_masks
from ridgeseg.catalog.walk import scan, skipped_text
from ridgeseg.errors import RidgesegError
from ridgeseg.images.suffixes import IMAGE_SUFFIXES, RAW_SUFFIXES
from ridgeseg.storage import Entry


class Subfolder(NamedTuple):
    """A folder that has yet to be listed. Each field ends in "/", or is empty for the top one."""

    path: str = ""
    name: str = ""
    output_name: str = ""


class Planner:
    """Lists a collection, or some of its folders, and counts what it leaves out.

    `remembered` holds the paths that a run already has rows for. Their outputs keep their names
    even while their files are missing, so new files must not take those names.
    """

    def __init__(self, collection: Collection, remembered: Tree | None = None) -> None:
        self.collection, self.remembered = collection, remembered or {}
        self.skipped: Counter[str] = Counter()
        self._edits = Edits(collection.dpi)
        self._root_name = as_text(os.path.basename(collection.root.location))
        self._suffixes = IMAGE_SUFFIXES | RAW_SUFFIXES if collection.raw else IMAGE_SUFFIXES
        truth = collection.truth_root
        self._truth_at = collection.root.name_of(truth) if truth else None

    def contents(self, folder: Subfolder) -> list[Planned | Subfolder]:
        """One folder's files and subfolders."""
        root, only = self.collection.root, self.collection.only
        if only:
            files, folders = [root.stat(only) or Entry(only, 0, 0)], []
        else:
            listing = scan(root, folder.name[:-1], self._suffixes, self.skipped)
            files = self._without_truth(listing.files)
            folders = [f"{child}/" for child in listing.folders if folder.name + child != self._truth_at]
        texts = _unique_texts([*(entry.name for entry in files), *folders])
        outputs = name_outputs({*texts.values(), *self.remembered.get(folder.path, ())})
        found: list[Planned | Subfolder] = [
            Subfolder(
                folder.path + texts[name], folder.name + name, folder.output_name + outputs[texts[name]].name
            )
            for name in folders
        ]
        for entry in files:
            path, output = folder.path + texts[entry.name], outputs[texts[entry.name]]
            if self.collection.includes(path):
                whole = OutputName(folder.output_name + output.name, output.keeps_suffix)
                found.append(self._planned(path, folder.name + entry.name, entry, whole))
        return sorted(found, key=lambda item: item.path)

    def _without_truth(self, files: list[Entry]) -> list[Entry]:
        masks = masks_among(entry.name for entry in files) if self._truth_at == "" else set()
        if masks:
            self.skipped["truth masks beside their images"] += len(masks)
        return [entry for entry in files if entry.name not in masks]

    def _planned(self, path: str, name: str, entry: Entry, output: OutputName) -> Planned:
        collection = self.collection
        identity = identify(collection.root.location, name, collection.database)
        return Planned(
            path,
            exact_bytes(name, path),
            size=entry.size,
            mtime_ns=entry.mtime_ns,
            changed_ns=entry.changed_ns,
            output_name=output.name,
            keeps_suffix=output.keeps_suffix,
            database=identity.database or path.rpartition("/")[0] or self._root_name,
            identity=identity,
            raw=collection.raw,
            edits=self._edits,
        )

    def from_manifest(self) -> tuple[list[Planned], pa.Table]:
        """The manifest's rows, yet to be given sizes and times, and its table with one row for each."""
        manifest = self.collection.manifest
        assert manifest is not None
        table, rows = manifest.read()
        names = [manifest.name_in_collection(row) for row in rows]
        paths = [
            str(row.path) if row.facts.path_bytes else name for row, name in zip(rows, names, strict=True)
        ]
        tree, columns = tree_of(paths), set(table.column_names)

        @cache
        def outputs_in(folder: str) -> dict[str, OutputName]:
            return name_outputs(tree[folder] | self.remembered.get(folder, set()))

        def output_of(path: str) -> OutputName:
            steps = []
            while path:
                path, child = split_path(path)
                steps.append(outputs_in(path)[child])
            return OutputName("".join(step.name for step in reversed(steps)), steps[0].keeps_suffix)

        found: dict[tuple[str, int], tuple[Planned, int]] = {}
        for index, (row, name, path) in enumerate(zip(rows, names, paths, strict=True)):
            if self.collection.includes(path):
                plain = self._planned(path, name, Entry(name, 0, 0), output_of(path))
                planned = apply_row(plain, row, columns, self.collection)
                if found.setdefault((path, row.record or 0), (planned, index))[0] != planned:
                    raise RidgesegError(
                        f"{manifest.name} lists {path} twice, with different values; keep one"
                    )
        ordered = [found[key] for key in sorted(found)]
        return [planned for planned, _ in ordered], table.take(pa.array([i for _, i in ordered], pa.int64()))

    def files(self, items: list[Planned | Subfolder], truth: TruthIndex | None) -> Iterator[Planned]:
        """These files, and all below these folders, each paired with its truth."""
        waiting = (self._as_now(items) if self.collection.manifest else items)[::-1]
        while waiting:
            item = waiting.pop()
            if isinstance(item, Subfolder):
                waiting += reversed(self.contents(item))
            else:
                yield replace(item, truths=truth.truths(item)) if truth else item

    def _as_now(self, items: list[Planned | Subfolder]) -> list[Planned | Subfolder]:
        """A listed file that is gone or forbidden stays in the plan, so that it ends as a failed row."""
        root, files = self.collection.root, [item for item in items if isinstance(item, Planned)]

        def look(name: str) -> Entry:
            with suppress(OSError):
                return root.stat(name) or Entry(name, 0, 0)
            return Entry(name, 0, 0)

        now = {entry.name: entry for entry in root.each(look, {file.name for file in files})}
        return [
            replace(file, size=entry.size, mtime_ns=entry.mtime_ns, changed_ns=entry.changed_ns)
            for file in files
            for entry in [now[file.name]]
        ]


def _unique_texts(names: list[str]) -> dict[str, str]:
    """Each name as text. One that had to be escaped must not become another's."""
    texts, taken = {}, set(names)
    for name in sorted(names):
        text = as_text(name)
        while text != name and text in taken:
            stem = text[:-1] if text.endswith("/") else stem_of(text)
            text = f"{stem}~{text[len(stem) :]}"
        taken.add(text)
        texts[name] = text
    return texts


def pairs_by_name(collection: Collection) -> bool:
    return collection.truth_root is not None and not collection.truth_is_listed


def with_lacking_masks(collection: Collection, truths: list[str], masks: Iterable[Planned]) -> list[Planned]:
    """The plan of `evaluate`: the masks, and the truths that have none."""
    masks = list(masks)
    lacking = truths_without_masks(collection, truths, masks) if any(m.truths for m in masks) else []
    return sorted(masks + lacking, key=lambda planned: planned.path)


def nothing_found(collection: Collection, skipped: dict[str, int]) -> RidgesegError:
    matching = f" that match {collection.include!r}" if collection.include else ""
    left_out = f". Skipped {skipped_text(skipped)}" if skipped else ""
    return RidgesegError(f"found no images{matching} in {collection.root.location}{left_out}")


def plan_in_memory(collection: Collection) -> list[Planned]:
    """The whole plan at once, for commands that look at one file or a sample."""
    planner = Planner(collection)
    top: list[Planned | Subfolder] = [*planner.from_manifest()[0]] if collection.manifest else [Subfolder()]
    truth = TruthIndex(collection, truth_files(collection)) if pairs_by_name(collection) else None
    files = list(planner.files(top, truth))
    if not files:
        raise nothing_found(collection, planner.skipped)
    if truth and not any(file.truths for file in files):
        raise truth.none_matched(files[0])
    return files
