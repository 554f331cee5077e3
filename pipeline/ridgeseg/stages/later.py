"""The footing of the stages that follow `segment`: they read a run's rows, masks and images."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, TypeVar

from ridgeseg.batch.execution import Execution, Runner
from ridgeseg.batch.graph import run_stage
from ridgeseg.batch.ledger import Ledger, RowType
from ridgeseg.batch.stage import Stage
from ridgeseg.catalog.places import content_hash
from ridgeseg.catalog.plan import Facts, real_name
from ridgeseg.errors import RidgesegError
from ridgeseg.evaluation.statistics import EXTERNAL
from ridgeseg.evaluation.summary import Summary
from ridgeseg.runs.folder import Run
from ridgeseg.runs.results import LEDGER
from ridgeseg.stages.corrections import CorrectionStage
from ridgeseg.stages.finishing import Finishing
from ridgeseg.stages.prints import IMAGE_CHANGED
from ridgeseg.storage import Folder, Location
from ridgeseg.storage.hold import Hold


class AboutPrint(Protocol):
    """A row that says which print it is of."""

    @property
    def path(self) -> str: ...

    @property
    def facts(self) -> Facts: ...


Input = TypeVar("Input", bound=AboutPrint)


@dataclass(frozen=True)
class LaterStage(Stage[Input, RowType]):
    """A stage that reads an earlier one's rows, and the images behind them."""

    root: Folder

    def still_hold(self, inputs: Sequence[Input], rows: Sequence[RowType]) -> bool:
        """Not if the image seems to have changed. One that is out of reach keeps its results."""
        facts = inputs[0].facts
        with suppress(OSError):
            if entry := self.root.stat(real_name(inputs[0].path, facts.path_bytes)):
                is_as_it_was = (entry.size, entry.mtime_ns) == (facts.size, facts.mtime_ns)
                return is_as_it_was or content_hash(self.root, entry.name) == facts.sha256
        return True

    def may_pass(self, failed: RowType) -> bool:
        return failed.error != IMAGE_CHANGED


@dataclass
class OpenRun:
    """A finished run that this command holds, and the workers to run stages on it."""

    run: Run
    hold: Hold
    runner: Runner

    @cached_property
    def root(self) -> Folder | None:
        """Where the run's images are now, if they can be found."""
        return self.run.find_root()

    def require_images(self) -> Folder:
        if self.run.info.settings["method"] == EXTERNAL:
            raise RidgesegError(f"{self.run.folder.location} is not a finished run of `segment`")
        if self.root is None:
            raise RidgesegError(
                f"the run's images are neither at {self.run.info.root} beside it nor at "
                f"{self.run.info.root_absolute}; repeat `segment` with their new place"
            )
        self.runner.require(self.root)
        return self.root

    def bring_up_to_date(self, stage: Stage[Any, Any], source: Ledger[Any]) -> Any:
        """Run `stage` on the rows of an earlier one, and return what its `conclude` does."""
        return run_stage(self.runner, self.hold, stage, self.runner.call(source.survey, self.hold).chunks)

    def follow_corrections(self) -> Summary:
        """Measure, score and draw again each mask that a person has changed."""
        info = self.run.info
        finishing = Finishing(self.run.find_truth_root(), tuple(info.pictures), inherits_truth=True)
        summary: Summary = self.bring_up_to_date(CorrectionStage(self.root, finishing, info.skipped), LEDGER)
        self.run.save(self.hold, summary=summary.as_json() | {"reused": info.summary.get("reused", 0)})
        return summary


@contextmanager
def opened(location: Location, execution: Execution | None, preload: str) -> Iterator[OpenRun]:
    """Take a finished run, whose rows then follow any corrections. Workers import `preload`."""
    run = Run.finished(location)
    with run.held() as hold, (execution or Execution()).started(preload) as runner:
        if not run.info.complete:
            raise RidgesegError(f"{run.folder.location} is not finished; repeat its command first")
        runner.require(run.folder)
        open_run = OpenRun(run, hold, runner)
        open_run.follow_corrections()
        yield open_run
