"""Passes large things between tasks by name and checksum, through the command's scratch folder."""

import hashlib
import os
import pickle
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Generic, TypeVar

from ridgeseg.errors import RidgesegError
from ridgeseg.storage.hold import Hold

Content = TypeVar("Content")


@dataclass(frozen=True)
class Parcel(Generic[Content]):
    """A pickled object. The checksum comes with the task, so writing to the folder cannot plant code."""

    hold: Hold
    name: str
    sha256: str

    @staticmethod
    def of(content: Content, hold: Hold) -> "Parcel[Content]":
        data = pickle.dumps(content, pickle.HIGHEST_PROTOCOL)
        with hold.creating(name := hold.scratch(f"parcel-{os.urandom(8).hex()}")) as file:
            file.write(data)
        return Parcel(hold, name, hashlib.sha256(data).hexdigest())

    def open(self) -> Content:
        data = self.hold.folder.read_if_there(self.name)
        if data is None or hashlib.sha256(data).hexdigest() != self.sha256:
            self.hold.check()
            raise RidgesegError(f"something changed {self.hold.folder.location}/{self.name}; run again")
        return pickle.loads(data)

    def shared(self) -> Content:
        """As `open`, but read only once in each process."""
        return _shared(self)


@lru_cache(maxsize=4)
def _shared(parcel: Parcel[Any]) -> Any:
    return parcel.open()
