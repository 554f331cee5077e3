"""Finds the files worth opening under a folder, and counts the rest."""

from collections import Counter
from collections.abc import Collection, Iterator

from ridgeseg.catalog.layout import HOME, RUN_FILE, is_run, names_of_run
from ridgeseg.catalog.naming import as_text, suffix_of
from ridgeseg.errors import RidgesegError, reason
from ridgeseg.images.suffixes import ADVICE
from ridgeseg.storage import Entry, Folder
from ridgeseg.storage.folder import Listing

SYSTEM_NAMES = ("__macosx", "thumbs.db", "desktop.ini", "$recycle.bin", "@eadir")
MOST_SKIPPED_SHOWN = 12
LONGEST_SUFFIX = 8  # anything longer is part of a name, which a summary should not show


def scan(root: Folder, name: str, suffixes: Collection[str], skipped: Counter[str]) -> Listing:
    """One folder's subfolders, and its files with these suffixes. What is left out is counted."""
    try:
        listing = root.scan(name)
        has_run = any(entry.name == RUN_FILE for entry in listing.files) and is_run(root, name)
        ours = names_of_run(root, name) if has_run else set()
    except OSError as error:
        if not name or isinstance(error, ConnectionError):
            raise RidgesegError(f"cannot read {root.location}: {reason(error)}") from error
        skipped["unreadable folders"] += 1
        return Listing()
    skipped.update(listing.passed_over)
    if has_run:
        skipped["ridgeseg runs"] += 1

    def is_wanted(child: str) -> bool:
        is_hidden = child.startswith(".") or child.lower() in SYSTEM_NAMES
        if is_hidden and not child.endswith(HOME):
            skipped["hidden or system files"] += 1
        return not is_hidden and child not in ours

    found = Listing([child for child in listing.folders if is_wanted(child)])
    for entry in listing.files:
        if is_wanted(entry.name):
            if (suffix := suffix_of(entry.name)) in suffixes:
                found.files.append(entry)
            else:
                skipped[_kind_of_file(suffix)] += 1
    return found


def _kind_of_file(suffix: str) -> str:
    if suffix in ADVICE:
        return f"{suffix} files ({ADVICE[suffix]})"
    if 1 < len(suffix) <= LONGEST_SUFFIX and not suffix[1:].isdecimal():
        return f"{as_text(suffix)} files"
    return "files without a known suffix"


def skipped_text(skipped: dict[str, int]) -> str:
    """The commonest reasons, and first those that come with advice."""
    ordered = sorted(skipped, key=lambda what: ("(" not in what, -skipped[what]))
    counts = [f"{what}: {skipped[what]}" for what in ordered[:MOST_SKIPPED_SHOWN]]
    if rest := ordered[MOST_SKIPPED_SHOWN:]:
        counts.append(f"other files: {sum(skipped[what] for what in rest)}")
    return "; ".join(counts)


def files_under(root: Folder, suffixes: Collection[str]) -> Iterator[Entry]:
    """At any depth, in no fixed order, named from `root`."""
    folders = [""]
    while folders:
        prefix = folders.pop()
        listing = scan(root, prefix[:-1], suffixes, Counter())
        yield from (entry._replace(name=prefix + entry.name) for entry in listing.files)
        folders += (f"{prefix}{child}/" for child in listing.folders)
