"""Which code made a run."""

import hashlib
import platform
from functools import cache
from importlib import metadata
from pathlib import Path

import ridgeseg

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


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def versions() -> dict[str, str | None]:
    """For run.json."""
    own = {"ridgeseg": ridgeseg.__version__, "python": platform.python_version()}
    return own | {name: _version(name) for name in LIBRARIES}


@cache
def code_digest(*packages: str) -> str:
    """Of the version, and the source of these parts of ridgeseg, which may change between versions too.

    A stage puts it in its key, so that after an upgrade a resumed run equals a fresh one.
    """
    digest = hashlib.sha256(ridgeseg.__version__.encode())
    for package in packages:
        for file in sorted(Path(ridgeseg.__file__).with_name(package).rglob("*.py")):
            digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()
