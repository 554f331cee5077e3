"""Opens an address in the user's browser without putting it on a command line, which all users can read."""

import html
import os
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

SECONDS_TO_START = 60


def has_screen() -> bool:
    """Whether a browser can open a window. If not, Python would start a text browser in this terminal."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))


@contextmanager
def in_browser(address: str) -> Iterator[None]:
    """Open the address, by way of a private file that leads on to it and that soon goes again."""
    with ExitStack() as stack:
        with suppress(OSError, RuntimeError):  # the address has been printed too
            # Browsers in a sandbox, such as Ubuntu's, can read neither /tmp nor hidden folders.
            folder = tempfile.TemporaryDirectory(prefix="ridgeseg-review-", dir=Path.home())
            page = Path(stack.enter_context(folder), "open.html")
            page.write_text(f'<meta http-equiv="refresh" content="0;url={html.escape(address)}">')
            threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()
            timer = threading.Timer(SECONDS_TO_START, folder.cleanup)
            timer.start()
            stack.callback(timer.cancel)
        yield
