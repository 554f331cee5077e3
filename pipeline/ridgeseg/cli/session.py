"""What commands share while they run: workers, a progress bar, parameters and the exit status."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import typer

from ridgeseg.errors import RidgesegError

if TYPE_CHECKING:
    from ridgeseg.batch.execution import Execution

SOME_FAILED, WRONG_CALL, INTERRUPTED = 1, 2, 130


@contextmanager
def running(
    label: str, preload: str, workers: int | None, scheduler: str | None = None, timeout: float = 30
) -> Iterator["Execution"]:
    """An execution with a progress bar, whose first worker is already importing `preload`."""
    from ridgeseg.batch.execution import Execution
    from ridgeseg.batch.worker import arrow_without_pandas

    with ExitStack() as stack:
        bars: list[Any] = []

        def progress(done: int, total: int) -> None:
            if not bars:
                from rich import progress as rich
                from rich.console import Console

                columns = (
                    label,
                    rich.BarColumn(),
                    rich.MofNCompleteColumn(),
                    rich.TimeRemainingColumn(elapsed_when_finished=True),
                )
                bars.append(
                    stack.enter_context(
                        rich.Progress(*columns, console=Console(stderr=True), refresh_per_second=2)
                    )
                )
                bars[0].add_task(label)
            if done < bars[0].tasks[0].completed or total != bars[0].tasks[0].total:
                bars[0].reset(0)  # the next stage of a command that has several
            bars[0].update(0, completed=done, total=total)

        execution = Execution(workers, scheduler, timeout, progress)
        with execution.warmed(preload):
            arrow_without_pandas()
            yield execution


def finish(text: object, failed: object = False) -> None:
    typer.echo(str(text).encode(errors="replace").decode())
    if failed:
        raise typer.Exit(SOME_FAILED)


def assignments(texts: list[str] | None, option: str) -> dict[str, str]:
    for text in texts or ():
        if "=" not in text:
            raise RidgesegError(f"{option} takes NAME=VALUE, not {text!r}")
    return dict(text.split("=", 1) for text in texts or ())


def parameters_from(texts: list[str] | None) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, text in assignments(texts, "--parameter").items():
        try:
            values[name] = int(text) if text.lstrip("-").isdecimal() else float(text)
        except ValueError:
            raise RidgesegError(f"parameter {name} must be a number, not {text!r}") from None
    return values
