"""The command that opens a run for a person to look through and correct."""

import signal
import time
from contextlib import ExitStack, suppress
from typing import Annotated

import typer
from typer import Argument, Option

from ridgeseg.cli import options as o
from ridgeseg.cli.session import finish, say


def review(
    run: o.Run,
    others: Annotated[
        list[str] | None, Argument(metavar="[OTHER_RUN]...", help="Runs whose masks to show beside it.")
    ] = None,
    browser: Annotated[bool, Option(help="Open the page, besides printing its address.")] = True,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="Any free one by default.")] = 0,
) -> None:
    """Look through a run in your browser, and accept or correct its masks."""
    from ridgeseg.batch.worker import import_lean_arrow
    from ridgeseg.review.launching import has_screen, in_browser
    from ridgeseg.review.server import serving

    import_lean_arrow()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with serving(run, others or (), port) as server:
        with ExitStack() as stack, suppress(KeyboardInterrupt):  # which is how a review ends
            typer.echo(server.address)  # even with --quiet, and never into the log
            say(
                "Open that address, and keep it to yourself. Each change is saved at once. Ctrl-C stops.\n"
                f"On another machine, first run: ssh -N -L {server.port}:127.0.0.1:{server.port} THIS_HOST"
            )
            if browser and has_screen():
                stack.enter_context(in_browser(server.address))
            while True:
                time.sleep(3600)
        if server.follower.is_behind:
            say("\nBringing the run's tables up to date with your corrections.")
    if problem := server.follower.problem:
        text = f"The corrections are saved, but the tables have yet to follow them: {problem}."
        finish(text, [text])
    finish("Stopped. Every change is saved.")


COMMANDS = (review,)
