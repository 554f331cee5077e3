"""The shipped models, one folder per method, and the loading of users' model files."""

import hashlib
import os
from functools import cache, lru_cache
from pathlib import Path

from ridgeseg.errors import RidgesegError
from ridgeseg.methods import METHODS, find_method
from ridgeseg.methods.classifier_model import Classifier
from ridgeseg.methods.model import Model
from ridgeseg.methods.network_model import ONNX_START, NetworkModel

FOLDER = Path(__file__).parent
GENERAL, LATENT = "general", "latent"
MAX_MODEL_BYTES = 100_000_000


@cache
def shipped(method: str) -> dict[str, Path]:
    """A method's shipped model files, by name."""
    return {path.stem: path for path in sorted(FOLDER.glob(f"{method}/*.*"))} if method in METHODS else {}


@lru_cache(maxsize=64)
def from_bytes(name: str, data: bytes) -> Model:
    """One object per model and process, so that a network is prepared once."""
    return (NetworkModel if data.startswith(ONNX_START) else Classifier)(name, data)


@cache
def _shipped_model(method: str, name: str) -> Model:
    return from_bytes(name, shipped(method)[name].read_bytes())


@lru_cache(maxsize=8)
def _model_file(path: Path, version: tuple[int, int, int]) -> Model:
    return from_bytes(path.name, path.read_bytes())


def load(method: str, name: str | os.PathLike[str]) -> Model:
    """A shipped model by name, or a model file."""
    if method not in METHODS or find_method(method).model_type is None:
        raise RidgesegError(f"{method} takes no model")
    if isinstance(name, str) and name.lower() in shipped(method):
        return _shipped_model(method, name.lower())
    path = Path(name).expanduser().absolute()
    if not path.is_file():
        others = [other for other in METHODS if name in shipped(other)]
        hint = (
            f"it belongs to --method {others[0]}" if others else f"{method} has {', '.join(shipped(method))}"
        )
        raise RidgesegError(f"model {str(name)!r} is neither a file nor a shipped {method} model; {hint}")
    status = path.stat()
    if status.st_size > MAX_MODEL_BYTES:
        raise RidgesegError(f"{name} is too large to be a ridgeseg model file")
    model = _model_file(path, (status.st_ino, status.st_size, status.st_mtime_ns))
    if (owner := model.description["method"]) != method:
        raise RidgesegError(f"{name} is a {owner} model; use it with --method {owner}")
    return model


def name_for(database: str) -> str:
    return database.lower().replace("/", "-")


def default_for(method: str, database: str | None = None, latent: bool = False) -> Model | None:
    """The latent model for a latent, else the known database's own model, else the general one."""
    names = (LATENT if latent else "", name_for(database or ""), GENERAL)
    return next((_shipped_model(method, name) for name in names if name in shipped(method)), None)


def defaults_checksum(method: str) -> str | None:
    """One checksum over every model that `default_for` might pick."""
    checksums = [_shipped_model(method, name).checksum for name in shipped(method)]
    return hashlib.sha256("".join(checksums).encode()).hexdigest() if checksums else None
