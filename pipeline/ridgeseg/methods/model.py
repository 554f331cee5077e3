"""A trained model as methods see it: the bytes of its file, and what they describe."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ridgeseg.errors import RidgesegError

FORMAT_VERSION = 2  # networks of version 1 compute in floating point, and still run


@dataclass(frozen=True, eq=False)
class Model(ABC):
    """A model file. Every kind carries a JSON description of how it was made."""

    name: str
    data: bytes

    @abstractmethod
    def stored_description(self) -> str | bytes:
        """The JSON text, from wherever this kind of file keeps it."""

    @abstractmethod
    def check(self, description: dict[str, Any]) -> None:
        """Raise `RidgesegError` if the weights cannot be used."""

    @cached_property
    def checksum(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    @cached_property
    def description(self) -> dict[str, Any]:
        try:
            description: dict[str, Any] = json.loads(self.stored_description())
            is_newer, _ = description["format_version"] > FORMAT_VERSION, description["method"]
        except Exception as error:  # onnxruntime's errors share no narrower class
            raise RidgesegError(f"{self.name} is not a ridgeseg model file") from error
        if is_newer:
            raise RidgesegError(f"{self.name} comes from a newer ridgeseg; upgrade to use it")
        self.check(description)
        return description

    @cached_property
    def trained_on(self) -> frozenset[str]:
        """SHA-256 of each training image's file."""
        return frozenset(self.description.get("trained_on", ()))


def describe_model(method: str, hashes: Iterable[str], **facts: Any) -> dict[str, Any]:
    """The description of a model that was trained on the files with these hashes."""
    return {"format_version": FORMAT_VERSION, "method": method, **facts, "trained_on": sorted(set(hashes))}
