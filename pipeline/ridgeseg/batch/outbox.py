"""A shard's output files, which may take their place in the run but never over anyone else's work."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from ridgeseg.batch.rows import Output, digest_of_file
from ridgeseg.errors import BadImage, reason
from ridgeseg.images import authorship
from ridgeseg.storage import ahead
from ridgeseg.storage.folder import Folder, stays_inside
from ridgeseg.storage.hold import Hold


class State(Enum):
    """Whose a file in the run is."""

    ABSENT = auto()
    OURS = auto()  # just as we wrote it
    SPOILED = auto()  # ours, after a power cut
    THEIRS = auto()  # someone has changed it, or put another file there


class Found(NamedTuple):
    """What lies in the run under some name."""

    state: State
    data: bytes = b""


def state_of(data: bytes, name: str, recorded: Output | None) -> State:
    if recorded and recorded.digest:
        is_ours = digest_of_file(data) == recorded.digest
    else:  # with no digest to go by, only a PNG can show who wrote it
        is_ours = authorship.is_as_written(data) if name.endswith(".png") else recorded is not None
    if is_ours:
        return State.OURS
    return State.SPOILED if authorship.is_spoiled(data) else State.THEIRS


def remove_ours(hold: Hold, outputs: Iterable[Output]) -> dict[str, OSError]:
    """Delete those of these files that are as we wrote them. Returns those that would not go."""

    def is_ours(output: Output) -> bool:
        try:
            return state_of(hold.folder.read(output.name), output.name, output) is not State.THEIRS
        except OSError:
            return False

    inside = [output for output in outputs if stays_inside(output.name)]
    return hold.remove(
        o.name for o, ours in zip(inside, hold.folder.each(is_ours, inside), strict=True) if ours
    )


class Outbox:
    """Collects the files that a stage writes for one input file."""

    def __init__(self, folder: Folder, recorded: dict[str, Output]) -> None:
        """`recorded` are the outputs of that file's earlier rows."""
        self._folder, self._recorded = folder, recorded
        self._found: dict[str, Found] = {}
        self.written: dict[str, bytes] = {}  # by the name that each is to take
        self.in_the_way: dict[str, Output] = {}  # files of ours that must go first

    def look(self, name: str) -> Found:
        """What the run held under this name when it was first asked."""
        if name not in self._found:
            if not stays_inside(name):
                raise BadImage(f"{name} is not a name inside the run")
            try:
                data = ahead.read_if_there(self._folder, name)
            except OSError as error:
                raise BadImage(f"cannot write {name}: {reason(error)}") from error
            state = State.ABSENT if data is None else state_of(data, name, self._recorded.get(name))
            self._found[name] = Found(state, data or b"")
        return self._found[name]

    def write(self, name: str, data: bytes) -> str:
        """Add a file, and return the digest for its row. Raises `BadImage` if someone else's is there."""
        found = self.look(name)
        if found.state is State.ABSENT or found.data != data:
            if found.state is State.THEIRS and not _is_remnant(found.data, data):
                raise BadImage(
                    f"{name} is in the way, and is not as ridgeseg wrote it; move it and run again"
                )
            if found.state is not State.ABSENT:
                self.in_the_way[name] = Output(name, digest_of_file(found.data))
            self.written[name] = data
        return digest_of_file(data)


def _is_remnant(old: bytes, new: bytes) -> bool:
    """Whether `old` is what a power cut would leave of `new`: cut short, or with zeros for some bytes."""
    return len(old) <= len(new) and all(byte in (0, wanted) for byte, wanted in zip(old, new, strict=False))
