"""What every request must pass, and every answer carries. Prints are personal data."""

import hmac
import logging
import re
from types import TracebackType
from typing import Any

from tornado.web import Finish, HTTPError, RequestHandler

# Any port will do, since an SSH tunnel's may differ. Any other name is a site that poses as this machine.
LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.IGNORECASE)
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}
REFUSAL = "Open the whole address that `ridgeseg review` printed. It changes each time the command starts.\n"

log = logging.getLogger("ridgeseg")


class Guarded(RequestHandler):
    """A handler that answers only our own page, which puts the token at the start of every path.

    A cookie would not do, since it goes to every other port on this machine too.
    """

    def set_default_headers(self) -> None:
        self.clear_header("Server")
        for name, value in HEADERS.items():
            self.set_header(name, value)

    def compute_etag(self) -> None:
        """Nothing is cached, so there is nothing to compare."""

    def prepare(self) -> None:
        headers, token = self.request.headers, self.request.path.removeprefix("/").partition("/")[0]
        host = headers.get("Host", "")
        is_allowed = (
            LOOPBACK_HOST.fullmatch(host)
            and headers.get("Origin") in (None, f"http://{host}")
            and hmac.compare_digest(token.encode(errors="replace"), self.settings["token"].encode())
        )
        if not is_allowed:
            self.set_status(403)
            self.set_header("Content-Type", "text/plain; charset=utf-8")
            raise Finish(REFUSAL)

    def write_error(self, status_code: int, **_: Any) -> None:
        self.finish({"error": "there is nothing here" if status_code < 500 else "see the terminal"})

    def log_exception(
        self, typ: type[BaseException] | None, value: BaseException | None, tb: TracebackType | None
    ) -> None:
        """Tornado's own would log the address, and the token with it."""
        if not isinstance(value, HTTPError):
            log.error("The review page could not be answered.", exc_info=value)
