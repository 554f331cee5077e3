"""Names outputs so that no two prints share one, on any file system."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

from ridgeseg.catalog.naming import folded, stem_of

# The children of each folder, by the folder's path. Folders end in "/", and the top one is "".
Tree: TypeAlias = dict[str, set[str]]


class OutputName(NamedTuple):
    """The name after which a file's outputs are called."""

    name: str
    keeps_suffix: bool


def split_path(path: str) -> tuple[str, str]:
    """A path's folder and its own name. In an object store's key, all after a `//` is the name."""
    end = path.find("//") if "//" in path else path.rstrip("/").rfind("/")
    return path[: end + 1], path[end + 1 :]


def tree_of(paths: Iterable[str]) -> Tree:
    tree: Tree = defaultdict(set)
    for path in paths:
        is_new = True
        while path and is_new:
            path, child = split_path(path)
            is_new = path not in tree
            tree[path].add(child)
    return dict(tree)


def name_outputs(children: set[str]) -> dict[str, OutputName]:
    """For each child of one folder. `a.tif` gives `a.png` unless something else could."""
    spellings = Counter(folded(child.rstrip("/")) for child in children)
    names = {
        child: _told_apart(child) if spellings[folded(child.rstrip("/"))] > 1 else child for child in children
    }
    taken = set(map(folded, names.values()))
    stems = Counter(stem_of(name) for name in taken if not name.endswith("/"))
    found = {}
    for child, name in names.items():
        stem = stem_of(folded(name))
        clashes = stems[stem] > 1 or stem in taken or f"{stem}.png/" in taken
        found[child] = OutputName(name.replace("/", "%2F") if name.startswith("/") else name, clashes)
    return found


def _told_apart(child: str) -> str:
    stem = child.rstrip("/") if child.endswith("/") else stem_of(child)
    return f"{stem}~{zlib.crc32(child.encode()):08x}{child[len(stem) :]}"
