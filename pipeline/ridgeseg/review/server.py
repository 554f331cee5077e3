"""Serves the review page on this machine's loopback address."""

import asyncio
import secrets
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from socket import socket
from typing import NamedTuple

from tornado.httpserver import HTTPServer
from tornado.netutil import bind_sockets
from tornado.web import Application

from ridgeseg.errors import RidgesegError, reason
from ridgeseg.review.editor import Editor
from ridgeseg.review.follower import Follower
from ridgeseg.review.live_run import LiveRun
from ridgeseg.review.routes import Site, application
from ridgeseg.storage import Location

LOOPBACK = "127.0.0.1"
LARGEST_REQUEST = 2**20  # bytes; a stroke of several minutes fits


class Server(NamedTuple):
    """A review in progress."""

    address: str  # it holds the token, so it must stay out of logs and command lines
    port: int
    follower: Follower


@contextmanager
def serving(run: Location, others: Sequence[Location] = (), port: int = 0) -> Iterator[Server]:
    """Serve until the block ends, and then have the run's tables follow any corrections.

    Args:
        run: The run to review.
        others: Runs whose masks of the same prints are shown beside its own. They are only read.
        port: 0 takes any free one.
    """
    live = LiveRun(run)
    site = Site(Editor(live, [LiveRun(other) for other in others]), Follower(live))
    try:
        sockets = bind_sockets(port, LOOPBACK)
    except OSError as error:
        raise RidgesegError(f"cannot listen on port {port}: {reason(error)}; try another --port") from error
    port, token = sockets[0].getsockname()[1], secrets.token_hex(20)
    stop: Future[None] = Future()
    listening = _listen(application(site, token), sockets, stop)
    thread = threading.Thread(target=asyncio.run, args=(listening,), daemon=True)
    thread.start()
    site.follower.start()
    try:
        yield Server(f"http://{LOOPBACK}:{port}/{token}/", port, site.follower)
    finally:
        stop.set_result(None)
        thread.join()
        site.readers.shutdown(wait=False, cancel_futures=True)
        site.writer.shutdown()
        site.follower.finish()


async def _listen(app: Application, sockets: list[socket], stop: Future[None]) -> None:
    server = HTTPServer(app, max_body_size=LARGEST_REQUEST)
    server.add_sockets(sockets)
    await asyncio.wrap_future(stop)
    server.stop()
    await server.close_all_connections()
