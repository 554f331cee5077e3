"""The server's addresses. A request names a print only by its id, so no path from it reaches the disk."""

import asyncio
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from importlib.resources import files
from typing import NamedTuple

from tornado.web import Application, HTTPError

from ridgeseg.arrays import WORKING_DPI, Grey
from ridgeseg.errors import CannotWrite, RidgesegError
from ridgeseg.review import drawing, later_stages, views
from ridgeseg.review.editor import Conflict, Editor
from ridgeseg.review.edits import Edit
from ridgeseg.review.follower import Follower
from ridgeseg.review.guard import Guarded
from ridgeseg.review.index import NoSuchPrint, Query
from ridgeseg.review.live_run import LiveRun, Seen
from ridgeseg.review.pixels import mask_of, pixels_of
from ridgeseg.review.recomputing import probability_of
from ridgeseg.runs.reviews import Busy

MOST_CARDS = 200
STATIC_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


class Content(NamedTuple):
    """An answer's bytes, with their media type."""

    type: str
    data: bytes


def _png(image: Grey) -> Content:
    return Content("image/png", drawing.picture(image))


def _grey(live: LiveRun, seen: Seen) -> Grey:
    return pixels_of(live, seen.row).grey


# What there is to ask about one print. An answer that is not `Content` is sent as JSON.
PARTS: dict[str, Callable[[LiveRun, Seen], object]] = {
    "thumbnail": lambda live, seen: Content("image/jpeg", drawing.thumbnail(live, seen)),
    "image": lambda live, seen: _png(_grey(live, seen)),
    "evened": lambda live, seen: _png(drawing.evened(_grey(live, seen), seen.row.facts.dpi or WORKING_DPI)),
    "probability": lambda live, seen: _png(probability_of(live, seen)),
    "regions": lambda live, seen: later_stages.regions(seen.row, _grey(live, seen), mask_of(seen)),
    "minutiae": lambda live, seen: later_stages.minutiae(seen.row, _grey(live, seen), mask_of(seen)),
}


@dataclass
class Site:
    """All that the handlers share. Edits have their own thread, so they never wait for thumbnails."""

    editor: Editor
    follower: Follower
    readers: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(4))
    writer: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1))


class Handler(Guarded):
    """What the handlers of all addresses share: the site, and how to answer."""

    @property
    def site(self) -> Site:
        return self.settings["site"]

    @property
    def live(self) -> LiveRun:
        return self.site.editor.live

    def send(self, answer: object) -> None:
        if not isinstance(answer, Content):
            answer = Content("application/json", json.dumps(answer, default=vars).encode())
        self.set_header("Content-Type", answer.type)
        self.finish(answer.data)

    async def answer(self, work: Callable[[], object], writes: bool = False) -> None:
        """Send what `work` returns, or its error. It runs in a thread, on the newest results."""

        def fresh_work() -> object:
            self.live.refresh()
            return work()

        threads = self.site.writer if writes else self.site.readers
        try:
            self.send(await asyncio.get_running_loop().run_in_executor(threads, fresh_work))
        except NoSuchPrint:
            self._refuse(404, "this print is no longer in the run")
        except Conflict as error:
            self._refuse(409, error)
        except (Busy, CannotWrite, OSError) as error:  # these may pass, so the page tries again
            self._refuse(503, error)
        except RidgesegError as error:
            self._refuse(422, error)

    def _refuse(self, status: int, reason: object) -> None:
        self.set_status(status)
        self.send({"error": str(reason)})


class Static(Handler):
    """The page's own files."""

    def get(self, name: str) -> None:
        if (content := self.settings["pages"].get(name or "index.html")) is None:
            raise HTTPError(404)
        self.send(content)


class WithoutSlash(Handler):
    """Leads to the address with its slash, which the page's relative links need."""

    def get(self) -> None:
        self.redirect(f"/{self.settings['token']}/")


class Nowhere(Handler):
    """Any other address."""

    def prepare(self) -> None:
        super().prepare()
        raise HTTPError(404)


class WholeRun(Handler):
    """The run's counts and notes."""

    async def get(self) -> None:
        await self.answer(lambda: views.run_view(self.live, self.site.follower))


class Search(Handler):
    """The prints that pass the grid's filters."""

    async def get(self) -> None:
        query = Query(*(self.get_query_argument(name, "", strip=False) for name in Query._fields))
        await self.answer(lambda: views.find(self.live, query))


class Cards(Handler):
    """The cards of some prints."""

    async def get(self) -> None:
        ids = self.get_query_argument("ids", "").split(",")[:MOST_CARDS]
        await self.answer(lambda: [views.card(self.live, seen) for seen in self.live.look_at_many(ids)])


class OnePrint(Handler):
    """One print, to read or to edit."""

    def _view(self, id: str) -> views.PrintView:
        return views.print_view(self.site.editor, self.live.look(id))

    async def get(self, id: str) -> None:
        await self.answer(lambda: self._view(id))

    async def post(self, id: str) -> None:
        def edit() -> views.PrintView:
            self.site.editor.apply(id, Edit.from_json(self.request.body))
            return self._view(id)

        await self.answer(edit, writes=True)


class PartOfPrint(Handler):
    """A picture or a layer of one print."""

    async def get(self, id: str, part: str) -> None:
        await self.answer(lambda: PARTS[part](self.live, self.live.look(id)))


def application(site: Site, token: str) -> Application:
    """The page's files and the run's data, at addresses that start with the token."""
    pages = {
        file.name: Content(f"{STATIC_TYPES[suffix]}; charset=utf-8", file.read_bytes())
        for file in (files("ridgeseg.review") / "static").iterdir()
        if (suffix := file.name.rpartition(".")[2]) in STATIC_TYPES
    }
    routes = {
        "": WithoutSlash,
        r"/([\w.]*)": Static,
        "/api/run": WholeRun,
        "/api/search": Search,
        "/api/cards": Cards,
        r"/api/prints/([\w-]+)": OnePrint,
        rf"/api/prints/([\w-]+)/({'|'.join(PARTS)})": PartOfPrint,
    }
    return Application(
        [(f"/[^/]+{route}", handler) for route, handler in routes.items()],
        default_handler_class=Nowhere,
        log_function=lambda _: None,  # an access log would hold the token
        site=site,
        token=token,
        pages=pages,
    )
