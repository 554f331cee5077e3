"""The right to write to a folder, which one command has at a time and can lose.

A command gets a scratch folder of its own, and whatever it or its workers write starts there as a
draft and is then moved into place. The next command begins by deleting that scratch folder. From
then on no draft can arrive, however long a worker stalled and whatever became of the lock.
"""

import errno
import itertools
import os
import shutil
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import BinaryIO

from ridgeseg.errors import CannotWrite, RidgesegError
from ridgeseg.storage.folder import Folder
from ridgeseg.storage.local import LocalFolder, flush_to_disk

ALIVE, BEAT = "alive", "beat"
BEAT_SECONDS, BEATS_MISSED = 2.0, 4
NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
# These concern the whole disk. Any other failure to move a draft concerns that one name.
DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO, errno.EFBIG, errno.ESTALE, None)

_PROCESS = os.urandom(6).hex()  # process ids repeat across a cluster's machines
_serial = itertools.count()


@dataclass(frozen=True)
class Hold:
    """One command's right to write to `folder`. It is plain data, so workers can carry it."""

    folder: Folder
    home: str  # the hidden folder, within `folder`, for all that is not a result
    token: str

    def scratch(self, name: str = "") -> str:
        """The name of a file that lasts only as long as the hold."""
        return f"{self.home}/work/{self.token}/{name}".rstrip("/")

    def check(self) -> None:
        """Raise `CannotWrite` if the hold has ended."""
        if self.folder.stat(self.scratch(ALIVE)) is None:
            raise CannotWrite(
                f"another ridgeseg command has taken over {self.folder.location}, so this one has stopped"
            )

    def _stop(self, error: OSError) -> CannotWrite:
        with suppress(OSError):
            self.check()
        return CannotWrite.to(self.folder.location, error)

    @contextmanager
    def creating(self, scratch_name: str) -> Iterator[BinaryIO]:
        try:
            with self.folder.create(scratch_name) as file:
                yield file
        except OSError as error:
            raise self._stop(error) from error

    def _new_draft(self) -> str:
        return self.scratch(f"draft-{_PROCESS}-{next(_serial)}")

    def draft(self, data: bytes) -> str:
        """Write a file for `commit` to move later, without waiting for the disk. Returns its name."""
        with self.creating(name := self._new_draft()) as file:
            file.write(data)
        return name

    def commit(self, drafts: dict[str, str]) -> dict[str, OSError]:
        """Move each draft (a value) to its name (the key). Returns the names that would not take it."""

        def move(name: str) -> OSError | None:
            try:
                self.folder.move(drafts[name], name)
            except OSError as error:
                self.check()
                if error.errno in DISK_ERRORS:
                    raise self._stop(error) from error
                return error
            return None

        # An object store takes drafts even after the hold has ended. But those written before this
        # check passes are deleted by whoever ends it, so they are moved before then or never.
        self.check()
        errors = self.folder.each(move, drafts)
        return {name: error for name, error in zip(drafts, errors, strict=True) if error}

    @contextmanager
    def writing(self, name: str) -> Iterator[BinaryIO]:
        """Write a file that appears whole, and safe from a power cut, when the block ends."""
        with self.creating(draft := self._new_draft()) as file:
            yield file
            if self.folder.is_local:
                flush_to_disk(file)
        for error in self.commit({name: draft}).values():
            raise self._stop(error) from error

    def remove(self, names: Iterable[str]) -> dict[str, OSError]:
        """Delete files. Returns those that would not go."""

        def remove(name: str) -> OSError | None:
            try:
                if isinstance(self.folder, LocalFolder):  # into the scratch folder, which needs the hold
                    os.replace(self.folder.path(name), self.folder.path(self.scratch("removed")))
                else:
                    self.check()
                    self.folder.remove(name)
            except OSError as error:
                self.check()
                return None if isinstance(error, FileNotFoundError) else error
            return None

        errors = self.folder.each(remove, names := list(names))
        return {name: error for name, error in zip(names, errors, strict=True) if error}

    def tidy(self, removed: Iterable[str]) -> None:
        """Delete the folders that removing these files left empty. No worker may be writing."""
        if isinstance(self.folder, LocalFolder):
            for name in {name.rpartition("/")[0]: name for name in removed}.values():
                self.folder.remove_empty_parents(name)

    def end(self) -> None:
        folder = self.folder
        if isinstance(folder, LocalFolder):
            ended = folder.path(self.scratch()).removesuffix(".ended") + ".ended"
            with suppress(FileNotFoundError):
                os.rename(folder.path(self.scratch()), ended)
            shutil.rmtree(ended, ignore_errors=True)
        else:
            folder.remove(self.scratch(ALIVE))
            list(folder.each(folder.remove, folder.names_under(self.scratch())))


@contextmanager
def holding(folder: Folder, home: str) -> Iterator[Hold]:
    """Take the folder, or refuse if a live command has it. Folders made for nothing are removed again."""
    hold = Hold(folder, home, os.urandom(8).hex())
    with ExitStack() as stack:
        try:
            is_locked = isinstance(folder, LocalFolder) and _lock(folder, hold, stack)
            stack.callback(_quietly_end, hold)
            with folder.create(hold.scratch(ALIVE)):
                pass
            others = [Hold(folder, home, token) for token in folder.scan(f"{home}/work").folders]
            others.remove(hold)
            if not is_locked:
                stack.enter_context(_beating(hold))
                _wait_out(others)
            for other in others:
                other.end()
        except OSError as error:
            raise CannotWrite.to(folder.location, error) from error
        yield hold


def _quietly_end(hold: Hold) -> None:
    with suppress(OSError):  # the next command ends it
        hold.end()


def _busy(folder: Folder) -> RidgesegError:
    return RidgesegError(f"another ridgeseg command is writing to {folder.location}; wait for it to end")


def _lock(folder: LocalFolder, hold: Hold, stack: ExitStack) -> bool:
    """Make the scratch folder, under a lock that dies with the process if the file system has those."""
    import locket

    made, is_locked = folder.make(hold.home), True
    lock = locket.lock_file(lock_path := folder.path(f"{hold.home}/lock"), timeout=0)
    try:
        lock.acquire()
    except locket.LockError:
        raise _busy(folder) from None
    except OSError as error:
        if error.errno not in NO_FLOCK:
            raise
        is_locked = False

    def leave() -> None:
        with suppress(OSError):
            os.rmdir(folder.path(f"{hold.home}/work"))
        if is_locked:
            lock.release()
        with suppress(OSError):
            if made and os.listdir(made[-1]) == ["lock"]:
                os.unlink(lock_path)
                for path in reversed(made):
                    os.rmdir(path)

    stack.callback(leave)
    folder.make(hold.scratch())
    return is_locked


@contextmanager
def _beating(hold: Hold) -> Iterator[None]:
    """Where there are no locks, a holder shows that it lives by rewriting a file."""
    stopped = threading.Event()

    def beat() -> None:
        while not stopped.wait(BEAT_SECONDS):
            with suppress(OSError), hold.folder.create(hold.scratch(BEAT)) as file:
                file.write(os.urandom(8))

    (thread := threading.Thread(target=beat, daemon=True)).start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()


def _wait_out(others: list[Hold]) -> None:
    """Return once the other holders have ended or fallen silent."""

    def beats() -> dict[Hold, bytes | None]:
        living = (other for other in others if other.folder.stat(other.scratch(ALIVE)))
        return {other: other.folder.read_if_there(other.scratch(BEAT)) for other in living}

    first = beats()
    for _ in range(BEATS_MISSED if first else 0):
        time.sleep(BEAT_SECONDS)
        if not beats().items() <= first.items():
            raise _busy(others[0].folder)
