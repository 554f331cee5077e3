"""Pairs images with truth files: by mirrored path, by FVC numbers, or by SD27 name."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from ridgeseg.catalog.naming import (
    MASK_ENDING,
    SD27_NAME,
    SD27_NUMBER,
    Identity,
    as_text,
    folded,
    identify,
    is_benchmark_mask,
    stem_of,
    suffix_of,
)
from ridgeseg.catalog.plan import Planned, Truth
from ridgeseg.catalog.selection import Collection
from ridgeseg.catalog.walk import files_under
from ridgeseg.errors import RidgesegError
from ridgeseg.images.suffixes import GRID_SUFFIX, LABELME_SUFFIX, MASK_SUFFIXES, TRANSACTIONS

# Where a print has several kinds of truth file, they are tried in this order. LabelMe's comes first
# because it lies beside a copy of the image.
LABELME, NAMED_AS_MASK, PICTURE, TRANSACTION, GRID = range(5)


def black_is_foreground(name: str, foreground: str | None) -> bool:
    return foreground == "black" if foreground else is_benchmark_mask(name)


def unmarked_stem(name: str) -> str:
    """`a` for both `a.png` and `A_mask.png`."""
    return MASK_ENDING.sub("", folded(stem_of(as_text(name))))


def _kind(name: str) -> int:
    suffix = suffix_of(name)
    if suffix in TRANSACTIONS:
        return TRANSACTION
    is_named = MASK_ENDING.search(stem_of(name).lower()) or is_benchmark_mask(name)
    return {LABELME_SUFFIX: LABELME, GRID_SUFFIX: GRID}.get(suffix, NAMED_AS_MASK if is_named else PICTURE)


def masks_among(names: Iterable[str]) -> set[str]:
    """Of one folder's images, those that are masks of the others, as `a_mask.png` is of `a.png`."""
    stems = {name: folded(stem_of(as_text(name))) for name in names}
    known = set(stems.values())
    return {
        name
        for name, stem in stems.items()
        if is_benchmark_mask(name) or (unmarked_stem(name) != stem and unmarked_stem(name) in known)
    }


def truth_files(collection: Collection) -> list[str]:
    """The truth folder's files. Where it holds the input too, no print is taken for truth."""
    assert collection.truth_root is not None
    input_at = collection.truth_root.name_of(collection.root)

    def is_print(name: str) -> bool:
        if input_at is None or (input_at and not name.startswith(f"{input_at}/")):
            return False
        own = name.removeprefix(f"{input_at}/")
        if collection.holds_masks and input_at:
            return True
        return _kind(name) == PICTURE and collection.includes(as_text(own)) and collection.only in (None, own)

    return sorted(e.name for e in files_under(collection.truth_root, MASK_SUFFIXES) if not is_print(e.name))


class TruthIndex:
    """The truth folder's files, under every key by which an image may ask for them."""

    def __init__(self, collection: Collection, names: list[str]) -> None:
        assert collection.truth_root is not None
        self.collection, self.location = collection, collection.truth_root.location
        self.is_beside_prints = collection.truth_root.name_of(collection.root) == ""
        self.files: dict[Hashable, list[str]] = defaultdict(list)
        self.records: dict[str, set[int]] = defaultdict(set)  # numbered masks in each folder
        self.has_fvc_numbers = False
        for name in names:
            for key in self._keys_of_truth(name):
                self.files[key].append(name)

    def _keys_of_truth(self, name: str) -> Iterator[Hashable]:
        stem = unmarked_stem(name)
        parent, _, base = stem.rpartition("/")
        if SD27_NAME.fullmatch(base) or SD27_NUMBER.fullmatch(base):
            yield "sd27", base
        elif _kind(name) == GRID:
            return  # notes, not a grid
        yield from {stem, folded(stem_of(as_text(name)))}
        if "." in parent and base.isdecimal():
            self.records[parent].add(int(base))
        identity = identify(self.location, stem + suffix_of(name))
        if identity.database and identity.finger is not None:
            self.has_fvc_numbers = True
            yield identity.database, identity.subject, identity.finger, identity.impression

    def truths(self, planned: Planned) -> tuple[Truth, ...]:
        """The files that may hold this file's truth, and that of each of its records."""
        path, identity = folded(planned.path), planned.identity
        stem = unmarked_stem(path) if self.collection.holds_masks else stem_of(path)
        keys: list[Hashable] = [path, stem_of(path), stem]
        if identity.database and identity.finger is not None:
            keys.append((identity.database, identity.subject, identity.finger, identity.impression))
        base = stem.rpartition("/")[2]
        if identity.role == "latent" or SD27_NAME.fullmatch(base):
            keys.append(("sd27", base))
        if identity.role == "latent" and identity.quality_class and identity.case is not None:
            keys.append(("sd27", f"{identity.quality_class[0]}{identity.case:03}"))
        found = self._first_that_fits(planned, None, keys)
        for record in sorted(self.records.get(path, ())) if planned.record is None else [planned.record]:
            found += self._first_that_fits(planned, record, [f"{path}/{record}"])
        return tuple(found)

    def _first_that_fits(self, planned: Planned, record: int | None, keys: list[Hashable]) -> list[Truth]:
        for key in keys:
            by_kind = defaultdict(list)
            for name in self.files.get(key, ()):
                if self._fits(name, planned.identity):
                    by_kind[_kind(name)].append(name)
            if PICTURE in by_kind and any(
                self._mirrors_a_print(n, planned) for n in by_kind.get(NAMED_AS_MASK, ())
            ):
                del by_kind[NAMED_AS_MASK]
            if by_kind:
                names = (_the_one(names, planned) for _, names in sorted(by_kind.items()))
                foreground = self.collection.truth_foreground
                return [Truth.named(record, name, black_is_foreground(name, foreground)) for name in names]
        return []

    def _mirrors_a_print(self, name: str, planned: Planned) -> bool:
        """Whether `a_seg.png` is the truth of a print with that name, and so not of `a`."""
        print_name = stem_of(name) + planned.name[len(stem_of(planned.name)) :]
        return not self.is_beside_prints and self.collection.root.stat(print_name) is not None

    def _fits(self, name: str, image: Identity) -> bool:
        """Every FVC database has a 101_1, and several share a size."""
        mask = identify(self.location, name)
        pairs = (mask.year, image.year), (mask.db, image.db)
        return all(ours == theirs or None in (ours, theirs) for ours, theirs in pairs)

    def none_matched(self, example: Planned) -> RidgesegError:
        if self.has_fvc_numbers and not example.identity.database and example.identity.finger is not None:
            return RidgesegError(
                f"the truth masks are named by FVC year and database, and the folders of {example.path} "
                "do not give both; add, for example, --database FVC2002/DB1"
            )
        ending = "_mask" if self.is_beside_prints else ""
        return RidgesegError(
            f"no mask in {self.location} matches any image; "
            f"for {example.path}, expected {stem_of(example.path)}{ending}.png"
        )


def _the_one(names: list[str], planned: Planned) -> str:
    # Names that differ only in case are told apart where the spelling is exact.
    names = [name for name in names if stem_of(name) in (planned.name, stem_of(planned.name))] or names
    if len(names) > 1 and planned.name in names and _kind(planned.name) == TRANSACTION:
        names.remove(planned.name)  # a latent's markup, beside the file that holds its image
    if len(names) > 1:
        both = " and ".join(map(as_text, names[:2]))
        raise RidgesegError(f"both {both} could be the truth for {planned.path}; keep one")
    return names[0]


def truths_without_masks(collection: Collection, names: list[str], masks: list[Planned]) -> list[Planned]:
    """A row for each truth that `evaluate` was given no mask for.

    A truth folder may cover all of FVC, so a known database and set with no mask at all is not counted.
    """
    assert collection.truth_root is not None
    used = [truth.name for planned in masks for truth in planned.truths]
    covered, kinds = set(map(unmarked_stem, used)), {PICTURE, NAMED_AS_MASK, *map(_kind, used)}
    sets = {(planned.identity.database, planned.identity.set) for planned in masks}
    paths, lacking = {planned.path for planned in masks}, []
    for name in sorted(names, key=_kind):
        identity, path = identify(collection.truth_root.location, name, collection.database), as_text(name)
        is_asked_for = not identity.database or (identity.database, identity.set) in sets
        if unmarked_stem(name) in covered or _kind(name) not in kinds or path in paths:
            continue
        if is_asked_for and collection.includes(path):
            covered.add(unmarked_stem(name))
            truth = Truth.named(None, name, black_is_foreground(name, collection.truth_foreground))
            database = identity.database or path.rpartition("/")[0] or masks[0].database
            lacking.append(
                Planned(path, database=database, identity=identity, truths=(truth,), lacks_mask=True)
            )
    return lacking
