"""The `ridgeseg` command: thin Typer commands over the library."""

import gc
import logging
import os
import sys
from typing import Annotated, NoReturn

import typer

import ridgeseg
from ridgeseg.cli import making_masks, recipes, reviewing, showing_runs, using_fingers
from ridgeseg.cli.session import INTERRUPTED, WRONG_CALL, log, with_shared_options
from ridgeseg.errors import RidgesegError
from ridgeseg.evaluation.tables import printable

# Plain help is three times as quick as rich's, and tracebacks must never show pixels.
app = typer.Typer(
    rich_markup_mode=None, pretty_exceptions_enable=False, add_completion=False, no_args_is_help=True
)

for command in (
    *making_masks.COMMANDS,
    *using_fingers.COMMANDS,
    *showing_runs.COMMANDS,
    *reviewing.COMMANDS,
    recipes.run,
):
    app.command()(with_shared_options(command))


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(ridgeseg.__version__)
        raise typer.Exit


@app.callback()
def _ridgeseg(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Separate fingerprint from background across whole collections.

    Exit status: 0 all done, 1 some images failed, 2 wrong call or could not run, 130 interrupted.
    """


def _stop(message: str, status: int) -> NoReturn:
    print(printable(message), file=sys.stderr)
    sys.exit(status)


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle threads would take time from the workers
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    log.addHandler(warnings := logging.StreamHandler())
    warnings.setLevel(logging.WARNING)
    try:
        app(prog_name="ridgeseg")
    except (RidgesegError, OSError) as error:
        _stop(f"Error: {error}", WRONG_CALL)
    except MemoryError:
        _stop("Error: there is not enough memory; try fewer --workers.", WRONG_CALL)
    except SystemExit as ended:
        if ended.code == INTERRUPTED:
            _stop("Interrupted. Finished work is kept, and the same command goes on from there.", INTERRUPTED)
        raise
    finally:
        gc.freeze()  # or Python spends a tenth of a second on its way out, collecting every module
