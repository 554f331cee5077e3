"""Carries out the page's edits, one at a time, and only on the mask that the person saw."""

from collections.abc import Sequence

import numpy as np

from ridgeseg.arrays import Mask, as_mask
from ridgeseg.errors import BadImage, RidgesegError
from ridgeseg.report.truth import target_of
from ridgeseg.review import edits
from ridgeseg.review.edits import Action, Edit
from ridgeseg.review.history import History
from ridgeseg.review.live_run import LiveRun, Seen
from ridgeseg.review.pixels import mask_of, pixels_of
from ridgeseg.review.recomputing import computed_file, probability_of
from ridgeseg.review.saving import encode_correction, replace_mask, reviewing, set_accepted
from ridgeseg.storage.hold import Hold

MOST_HISTORIES = 200  # the prints that were last edited can be undone


class Conflict(RidgesegError):
    """The mask or its image has changed since the page last saw it."""


def why_locked(live: LiveRun, seen: Seen | None = None) -> str | None:
    """Why nothing in the run, or this print, can be accepted or corrected; None if it can."""
    if not live.is_writable:
        return "this run is read-only"
    if not live.has_images:
        return "`evaluate` is given masks alone, so this run has no images to judge them by"
    try:
        if seen and seen.row.missing:
            return "this print is no longer in the run's input"
        if seen:
            pixels_of(live, seen.row)
            return seen.problem
    except BadImage as error:
        return str(error)
    return None


def same_print_in(other: LiveRun, seen: Seen) -> Seen | None:
    """Another run's row for the same bytes. A name alone says nothing: every FVC database has a 101_1."""
    row, truth = seen.row, seen.row.score.truth
    if row.facts.sha256 is None:
        return None
    found = other.look_for(sha256=row.facts.sha256, record=row.record)
    if not found and not other.has_images and truth.truth_sha256:  # `evaluate` knows only the truth's bytes
        found = other.look_for(truth_sha256=truth.truth_sha256, truth_path=truth.truth_path)
    fitting = [own for own in found if own.data is None or target_of(own.row).size == target_of(row).size]
    return min(fitting, key=lambda own: own.row.path != row.path, default=None)


class Editor:
    """Applies edits to a run, and remembers how to undo them. Only one thread may call `apply`."""

    def __init__(self, live: LiveRun, others: Sequence[LiveRun]) -> None:
        self.live, self.others = live, others
        self._histories: dict[str, History] = {}  # by id, the most recent last

    def history_of(self, seen: Seen) -> History:
        history = self._histories.get(seen.id)
        return history if history and history.present == seen.data else History(seen.data or b"")

    def apply(self, id: str, edit: Edit) -> None:
        """Save an edit, or raise `Conflict`, `Busy` or `RidgesegError` and leave the mask as it was."""
        self._checked(id, edit)  # so that a refusal writes nothing at all
        with reviewing(self.live) as hold:
            seen = self._checked(id, edit)
            if edit.action is Action.ACCEPT:
                mask_of(seen)  # one that cannot be shown has not been judged
                set_accepted(self.live, hold, seen, True)
            elif edit.action is Action.UNACCEPT:
                set_accepted(self.live, hold, seen, False)
            else:
                self._change_mask(hold, seen, edit)

    def _checked(self, id: str, edit: Edit) -> Seen:
        seen = self.live.look(id)
        if reason := why_locked(self.live, seen):
            raise RidgesegError(reason)
        if seen.version != edit.version:
            raise Conflict("this mask has been changed in another tab or program")
        return seen

    def _change_mask(self, hold: Hold, seen: Seen, edit: Edit) -> None:
        history = self.history_of(seen)
        data = self._new_file(seen, edit, history)
        if data == seen.data:
            return
        self._checked(seen.id, edit)  # running the method takes a while, and image editors take no hold
        replace_mask(self.live, hold, seen, data)
        if edit.action is Action.UNDO:
            history.undo()
        elif edit.action is Action.REDO:
            history.redo()
        else:
            history.add(data)
        self._histories.pop(seen.id, None)
        self._histories[seen.id] = history
        if len(self._histories) > MOST_HISTORIES:
            del self._histories[next(iter(self._histories))]

    def _new_file(self, seen: Seen, edit: Edit, history: History) -> bytes:
        if edit.action in (Action.UNDO, Action.REDO):
            steps = history.past if edit.action is Action.UNDO else history.future
            return steps[-1] if steps else history.present
        if edit.action is Action.COMPUTED:
            return computed_file(self.live, seen) if seen.state.is_correction else history.present
        mask = mask_of(seen)
        edited = edits.combine(mask, self._shape(seen, edit), edit.mode)
        return history.present if np.array_equal(edited, mask) else encode_correction(edited, seen)

    def _shape(self, seen: Seen, edit: Edit) -> Mask:
        size, number = target_of(seen.row).size, edit.number
        candidates = seen.row.segmentation.candidates or []
        match edit.action:
            case Action.STROKE:
                return edits.stroke(size, edit.points, number)
            case Action.POLYGON:
                return edits.polygon(size, edit.points)
            case Action.CLEAR:
                return np.zeros(size, np.uint8)
            case Action.THRESHOLD if 1 <= number <= 255:
                return as_mask(probability_of(self.live, seen) >= number)
            case Action.CANDIDATE if 0 <= number < len(candidates):
                return edits.polygon(size, np.array(candidates[number]) + 0.5)
            case Action.OTHER_RUN if 0 <= number < len(self.others):
                if theirs := same_print_in(self.others[number], seen):
                    return mask_of(theirs)
        raise RidgesegError(f"this print has no {edit.action} {number}")
