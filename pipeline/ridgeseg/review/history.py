"""Undo and redo: the files that a print's mask has been since the server started."""

from dataclasses import dataclass, field

MOST_STEPS = 200


@dataclass
class History:
    """One print's masks in order. It holds only while the file is `present`, since others may change it."""

    present: bytes
    past: list[bytes] = field(default_factory=list)  # each ends with the nearest
    future: list[bytes] = field(default_factory=list)

    def add(self, data: bytes) -> None:
        self.past = [*self.past, self.present][-MOST_STEPS:]
        self.present, self.future = data, []

    def undo(self) -> None:
        self.future.append(self.present)
        self.present = self.past.pop()

    def redo(self) -> None:
        self.past.append(self.present)
        self.present = self.future.pop()
