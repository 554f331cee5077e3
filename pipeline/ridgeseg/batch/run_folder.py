"""The run folder: its layout, its run.json, and who may write to it."""

import errno
import json
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import metadata
from typing import Any

import pyarrow as pa

import ridgeseg
from ridgeseg.batch.ledger import content_hash, parquet_file
from ridgeseg.catalog.manifest import SAMPLE, find_place, place_of, real_name
from ridgeseg.catalog.selection import Collection
from ridgeseg.catalog.walk import RUN_FILE, RUN_MASKS, is_run
from ridgeseg.errors import BadImage, CannotWrite, RidgesegError
from ridgeseg.images import png
from ridgeseg.storage import Folder, Location, open_folder

FORMAT_VERSION = 1
RESULTS, MANIFEST, WORK = "results.parquet", "manifest.parquet", ".ridgeseg"
RESULT_PARTS = f"{WORK}/results"
PICTURE_COLUMNS = {"cleaned": "cleaned_path", "crops": "crop_path", "overlays": "overlay_path"}
OUTPUTS = {"mask_path": RUN_MASKS} | {column: kind for kind, column in PICTURE_COLUMNS.items()}
LIBRARIES = (
    "numpy",
    "opencv-python-headless",
    "onnxruntime",
    "numba",
    "dask",
    "pyarrow",
    "tifffile",
    "pillow",
)
# These concern one image's name; any other failure to write concerns the whole run.
NAME_ERRORS = (errno.ENAMETOOLONG, errno.ENOTDIR, errno.EISDIR, errno.EEXIST, errno.EINVAL, errno.EILSEQ)


def publish_output(folder: Folder, name: str, data: bytes) -> None:
    """Write one image's output, but never over a picture that someone else put there."""
    try:
        if (
            name.endswith(".png")
            and (existing := folder.head(name)) is not None
            and not png.is_ours(existing)
        ):
            raise BadImage(f"{name} is in the way, and ridgeseg did not write it; move it and run again")
        folder.publish(name, data)
    except OSError as error:
        if error.errno in NAME_ERRORS:
            raise BadImage(f"cannot write {name}: {error.strerror}") from error
        raise CannotWrite.to(folder.location, error) from error


class RunFolder:
    def __init__(self, location: Location) -> None:
        self.folder = replace(open_folder(location), drafts=f"{WORK}/drafts")
        self.info: dict[str, Any] = {}

    @classmethod
    def finished(cls, location: Location) -> "RunFolder":
        """An existing run, to read."""
        run = cls(location)
        if not is_run(run.folder):
            raise RidgesegError(f"{run.folder.location} is not a run: it has no {RUN_FILE} from ridgeseg")
        run._load()
        if not run.folder.stat(RESULTS):
            raise RidgesegError(f"{run.folder.location} has no results yet; repeat its command to finish it")
        return run

    def _load(self) -> None:
        try:
            self.info = json.loads(self.folder.read(RUN_FILE))
        except ValueError as error:
            raise RidgesegError(f"{self.folder.location}/{RUN_FILE} is damaged: {error}") from error
        if self.info["format_version"] > FORMAT_VERSION:
            raise RidgesegError(f"{self.folder.location} comes from a newer ridgeseg; upgrade to open it")

    def save(self, **changes: Any) -> None:
        info = self.info | changes
        if info != self.info or not self.folder.stat(RUN_FILE):
            with self.folder.writing(RUN_FILE) as file:
                file.write(json.dumps(info, indent=2).encode())
        self.info = info

    def results(self, columns: list[str]) -> pa.Table:
        with parquet_file(self.folder, RESULTS) as file:
            return file.read(columns, use_threads=False)

    def place(self, key: str, names: list[str]) -> Folder | None:
        """Where the images ("root") or the truth ("truth_root") are now."""
        return find_place(self.info, key, self.folder, names)

    def reserve(self, names: tuple[str, ...]) -> None:
        """Record that these files and folders are ours, unless someone else has used a name."""
        ours = self.info.get("reserved", [])
        for name in names:
            if name not in ours and (self.folder.stat(name) or self.folder.is_folder(name)):
                raise RidgesegError(
                    f"{self.folder.location}/{name} was not written by ridgeseg; move it first"
                )
        self.save(reserved=sorted({*ours, *names}))

    @contextmanager
    def held(self) -> Iterator[None]:
        """Sole use of the folder, cleared of the drafts that a killed command left."""
        try:
            with self.folder.locked(f"{WORK}/lock"):
                for name in list(self.folder.names_under(str(self.folder.drafts))):
                    self.folder.remove(name)
                if is_run(self.folder):
                    self._load()
                yield
        except OSError as error:
            raise CannotWrite.to(self.folder.location, error) from error

    @contextmanager
    def claimed(
        self, collection: Collection, settings: dict[str, Any], pictures: tuple[str, ...]
    ) -> Iterator[None]:
        """Start a run here, or take up one with the same collection and settings."""
        self._check_room(collection, pictures)
        with self.held():
            if self.info:
                self._check_same(collection, settings, pictures)
            else:
                versions: dict[str, Any] = {
                    "ridgeseg": ridgeseg.__version__,
                    "python": platform.python_version(),
                }
                versions |= {name: _version(name) for name in LIBRARIES}
                self.info = {"kind": "ridgeseg_run", "format_version": FORMAT_VERSION, "versions": versions}
            self.save(
                settings=settings,
                pictures=list(pictures),
                **place_of("root", collection.root, self.folder),
                **place_of("truth_root", collection.truth_root, self.folder),
            )
            yield

    def _check_room(self, collection: Collection, pictures: tuple[str, ...]) -> None:
        folder = self.folder
        if folder.location == collection.root.location and collection.is_whole_folder:
            raise RidgesegError("--out is the input folder itself; name a folder inside it or elsewhere")
        if folder.is_local and not folder.is_folder() and folder.stat(""):
            raise RidgesegError(f"--out {folder.location} is a file, not a folder")
        for used in filter(None, (collection.root, collection.truth_root)):
            if any(used.is_within(open_folder(f"{folder.location}/{place}")) for place in OUTPUTS.values()):
                raise RidgesegError(f"{used.location} is an output of this very run; choose another --out")
        names = (RUN_FILE, RESULTS, MANIFEST, RUN_MASKS, *pictures)
        taken = [name for name in names if folder.stat(name) or folder.is_folder(name)]
        if taken and not is_run(folder):
            raise RidgesegError(
                f"{folder.location} already holds {taken[0]}, and is not a ridgeseg run; choose another --out"
            )

    def _check_same(
        self, collection: Collection, settings: dict[str, Any], pictures: tuple[str, ...]
    ) -> None:
        before = self.info["settings"]
        changes = [
            f"{key} was {before.get(key)}, now {value}"
            for key, value in settings.items()
            if before.get(key) != value
        ]
        # These can be added to a run. Leaving them out would throw results away.
        changes += [f"it was made with --{kind}" for kind in self.info["pictures"] if kind not in pictures]
        if self.info["truth_root"] and not collection.truth_root:
            changes.append("it was made with --truth")
        if changes:
            raise RidgesegError(
                f"{self.folder.location} holds a run with other settings ({'; '.join(changes[:2])}); "
                "repeat those settings or choose another --out"
            )
        root = place_of("root", collection.root, self.folder)
        if all(self.info[key] != place for key, place in root.items()) and not self._same_images(collection):
            raise RidgesegError(
                f"{self.folder.location} holds a run of another collection ({self.info['root_absolute']}); "
                "choose another --out"
            )

    def _same_images(self, collection: Collection) -> bool:
        """Whether a collection at a new place is the old one, moved."""
        rows = []
        for name in (
            [RESULTS] if self.folder.stat(RESULTS) else list(self.folder.names_under(RESULT_PARTS))[:1]
        ):
            with parquet_file(self.folder, name) as file:
                rows = file.read(["path", "path_bytes", "sha256"]).slice(0, SAMPLE).to_pylist()
        same = sum(content_hash(collection.root, real_name(row)) == (row["sha256"] or "") for row in rows)
        return 2 * same >= len(rows)


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None
