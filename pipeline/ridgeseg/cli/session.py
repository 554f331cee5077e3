"""What commands share while they run: the log, workers, a progress bar and the exit status."""

import functools
import inspect
import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ridgeseg.errors import RidgesegError, reason

if TYPE_CHECKING:
    from ridgeseg.batch.execution import Execution

SOME_FAILED, WRONG_CALL, INTERRUPTED = 1, 2, 130

Quiet = Annotated[bool, typer.Option("--quiet", help="Print only what went wrong.")]
LogFile = Annotated[
    str | None, typer.Option("--log", metavar="FILE", help="Append a log, with every failure and traceback.")
]

log = logging.getLogger("ridgeseg")
is_quiet = ContextVar("is_quiet", default=False)


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command, with --quiet and --log. Those of a recipe hold for all its steps."""

    @functools.wraps(command)
    def wrapped(*arguments: Any, quiet: bool, log: str | None, **options: Any) -> None:
        token = is_quiet.set(quiet or is_quiet.get())
        try:
            with _logging_to(log, command.__name__):
                command(*arguments, **options)
        finally:
            is_quiet.reset(token)

    signature, by_name = inspect.signature(command), inspect.Parameter.KEYWORD_ONLY
    shared = (
        inspect.Parameter("quiet", by_name, default=False, annotation=Quiet),
        inspect.Parameter("log", by_name, default=None, annotation=LogFile),
    )
    wrapped.__signature__ = signature.replace(parameters=[*signature.parameters.values(), *shared])  # type: ignore[attr-defined]
    wrapped.__annotations__ = command.__annotations__ | {option.name: option.annotation for option in shared}
    return wrapped


@contextmanager
def _logging_to(file: str | None, command: str) -> Iterator[None]:
    if not file:
        yield
        return
    try:
        os.makedirs(os.path.dirname(os.path.abspath(file)), exist_ok=True)
        handler = logging.FileHandler(file, encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise RidgesegError(f"cannot write the log {file}: {reason(error)}") from error
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.info("Started %s: %r", command, sys.argv[1:])
    try:
        yield
    except typer.Exit:
        raise
    except BaseException as error:
        is_expected = isinstance(error, RidgesegError | KeyboardInterrupt)
        log.info("Stopped: %s", str(error) or type(error).__name__, exc_info=not is_expected)
        raise
    finally:
        log.removeHandler(handler)
        handler.close()


@contextmanager
def running(
    label: str,
    preload: str,
    workers: int | None,
    scheduler: str | None = None,
    timeout: float = 30,
    input: str = "",
) -> Iterator["Execution"]:
    """An execution whose first worker is already importing `preload`. On a terminal it shows its progress."""
    from ridgeseg.batch.execution import Execution
    from ridgeseg.batch.worker import fewer_full_collections, import_lean_arrow

    with ExitStack() as stack:
        progress = _progress_bar(label, stack) if sys.stderr.isatty() and not is_quiet.get() else None
        execution = Execution(workers, scheduler, timeout, progress)
        with execution.warmed(preload, many_files=os.path.isdir(input)):
            fewer_full_collections()
            import_lean_arrow()
            yield execution


def _progress_bar(label: str, stack: ExitStack) -> Callable[[int, int], None]:
    @functools.cache
    def bar() -> Any:
        from rich import progress
        from rich.console import Console

        remaining = progress.TimeRemainingColumn(elapsed_when_finished=True)
        columns = label, progress.BarColumn(), progress.MofNCompleteColumn(), remaining
        shown = stack.enter_context(
            progress.Progress(*columns, console=Console(stderr=True), refresh_per_second=2)
        )
        shown.add_task(label)
        return shown

    def show(done: int, total: int) -> None:
        task = bar().tasks[0]
        if done < task.completed or total != task.total:
            bar().reset(0)  # the next stage of a command that has several
        bar().update(0, completed=done, total=total)

    return show


def say(text: object) -> None:
    """Print, unless --quiet; and log."""
    log.info("%s", text)
    if not is_quiet.get():
        typer.echo(str(text).encode(errors="replace").decode())


def finish(text: object, problems: Sequence[str] = ()) -> None:
    """Show a command's outcome, which includes its `problems`. Those alone get past --quiet."""
    say(text)
    if problems:
        if is_quiet.get():
            typer.echo("\n".join(problems).encode(errors="replace").decode(), err=True)
        raise typer.Exit(SOME_FAILED)


def importable(method: str) -> str:
    """The method, with the current folder added to those that MODULE:FUNCTION is looked for in."""
    if ":" in method and os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    return method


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
