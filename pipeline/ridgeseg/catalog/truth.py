"""Pairs images with truth masks: by mirrored path, by FVC numbers, or by SD27 name."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable

from ridgeseg.catalog.naming import SD27_NAME, SD27_NUMBER, Identity, identify, is_benchmark_mask, stem_of
from ridgeseg.catalog.source import Source, Truth, as_text
from ridgeseg.catalog.walk import walk
from ridgeseg.errors import RidgesegError
from ridgeseg.images.suffixes import GRID_SUFFIX, MASK_SUFFIXES
from ridgeseg.storage import Entry, Folder


def _key(name: str) -> str:
    # macOS stores accents decomposed, and archives change letter case.
    return unicodedata.normalize("NFC", name).casefold()


def black_is_foreground(name: str, foreground: str | None) -> bool:
    return foreground == "black" if foreground else is_benchmark_mask(name)


class TruthIndex:
    def __init__(self, folder: Folder, foreground: str | None) -> None:
        self.folder, self.foreground = folder, foreground
        self.masks: dict[Hashable, list[Entry]] = defaultdict(list)
        self.records: dict[str, set[int]] = defaultdict(set)  # numbered masks in each folder
        self.has_fvc_numbers = False
        for entry in walk(folder, MASK_SUFFIXES, Counter()):
            stem = _key(stem_of(as_text(entry.name)))
            parent, _, base = stem.rpartition("/")
            if SD27_NAME.fullmatch(base) or SD27_NUMBER.fullmatch(base):
                self.masks["sd27", base].append(entry)
            elif entry.name.lower().endswith(GRID_SUFFIX):
                continue  # notes, not a grid
            self.masks[stem].append(entry)
            if "." in parent and base.isdecimal():
                self.records[parent].add(int(base))
            identity = identify(folder.location, entry.name)
            if identity.database and identity.finger is not None:
                self.masks[identity.database, identity.finger, identity.impression].append(entry)
                self.has_fvc_numbers = True

    def _one(
        self, source: Source, record: int | None, keys: list[Hashable], identity: Identity
    ) -> list[Truth]:
        for key in keys:
            found = [entry for entry in self.masks.get(key, ()) if self._fits(entry, identity)]
            found = [entry for entry in found if not entry.name.lower().endswith(GRID_SUFFIX)] or found
            # Names that differ only in case are told apart where the spelling is exact.
            exact = (source.path, stem_of(source.path))
            found = [entry for entry in found if stem_of(entry.name) in exact] or found
            if len(found) > 1:
                names = " and ".join(as_text(entry.name) for entry in found[:2])
                raise RidgesegError(f"both {names} could be the truth for {source.path}; keep one")
            if found:
                return [Truth(record, *found[0], black_is_foreground(found[0].name, self.foreground))]
        return []

    def _fits(self, entry: Entry, image: Identity) -> bool:
        """Every FVC database has a 101_1, and several share a size."""
        mask = identify(self.folder.location, entry.name)
        pairs = (mask.year, image.year), (mask.db, image.db)
        return all(ours == theirs or None in (ours, theirs) for ours, theirs in pairs)

    def truths(self, source: Source, identity: Identity) -> tuple[Truth, ...]:
        path = _key(source.path)
        keys: list[Hashable] = [path, stem_of(path)]
        if identity.database and identity.finger is not None:
            keys.append((identity.database, identity.finger, identity.impression))
        base = stem_of(path).rpartition("/")[2]
        if identity.role == "latent" or SD27_NAME.fullmatch(base):
            keys.append(("sd27", base))
        if identity.role == "latent" and identity.quality_class and identity.case is not None:
            keys.append(("sd27", f"{identity.quality_class[0]}{identity.case:03}"))
        found = self._one(source, None, keys, identity)
        for record in sorted(self.records.get(path, ())):
            found += self._one(source, record, [f"{path}/{record}"], identity)
        return tuple(found)


def pair_with_truth(sources: list[Source], root: str, folder: Folder, foreground: str | None) -> None:
    index = TruthIndex(folder, foreground)
    yearless = None
    for source in sources:
        identity = identify(root, source.name, source.database)
        source.truths = index.truths(source, identity)
        if not source.truths and not identity.database and identity.finger is not None:
            yearless = source
    if any(source.truths for source in sources):
        return
    if yearless and index.has_fvc_numbers:
        raise RidgesegError(
            f"the truth masks are named by FVC year and database, and the folders of {yearless.path} "
            "do not give both; add, for example, --database FVC2002/DB1"
        )
    raise RidgesegError(
        f"no mask in {folder.location} matches any image; "
        f"for {sources[0].path}, expected {stem_of(sources[0].path)}.png"
    )
