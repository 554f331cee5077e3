"""Helpers and fixtures that the tests of `ridgeseg review` share. (PYTEST_DONT_REWRITE)"""

import http.client
import json
import shutil
import subprocess
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

import pytest

from ridgeseg.review import follower
from ridgeseg.review.index import id_of
from ridgeseg.review.server import serving
from support import COMMAND, segment

CORNER = [[10, 10], [60, 10], [60, 50], [10, 50]]  # background in every generated print


@pytest.fixture(scope="session")
def segmented(generated, tmp_path_factory):
    folder = tmp_path_factory.mktemp("segmented")
    for part in ("prints", "truth"):
        shutil.copytree(generated / part / "clean", folder / part)
    segment(folder / "prints", folder / "run", folder / "truth", method="blocknet")
    return folder


@pytest.fixture
def run(segmented, tmp_path):
    """A scored run of eight prints to change at will, beside its prints/ and truth/."""
    return shutil.copytree(segmented, tmp_path / "copy") / "run"


@pytest.fixture
def unfollowed(monkeypatch):
    """Saves the second that it takes the tables to follow, for tests that do not look at them."""
    monkeypatch.setattr(follower, "follow_masks", lambda run: None)


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


class Client:
    """Talks to a review server as its page does."""

    def __init__(self, address):
        self.address, self.port, self.base = address, urlsplit(address).port, urlsplit(address).path

    def send(self, path, body=None, **headers):
        """`path` goes out just as it is, after the token unless it starts with a slash."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        target = path if path.startswith("/") else self.base + path
        connection.request("GET" if body is None else "POST", target, body, headers)
        with connection.getresponse() as response:
            answer = Answer(response.status, response.headers, response.read())
        connection.close()
        return answer

    def get(self, path, **query):
        answer = self.send(f"api/{path}?{urlencode(query)}")
        assert answer.status == 200, answer.body
        return answer.json()

    def view(self, name, record=None):
        return self.get(f"prints/{id_of((name, record))}")

    def part(self, name, part, record=None):
        return self.send(f"api/prints/{id_of((name, record))}/{part}")

    def edit(self, name, action, record=None, status=200, version=None, **details):
        edit = {"action": action, "version": version or self.view(name, record)["card"]["version"], **details}
        answer = self.send(f"api/prints/{id_of((name, record))}", json.dumps(edit))
        assert answer.status == status, answer.body
        return answer.json()

    def add_corner(self, name, **options):
        return self.edit(name, "polygon", mode="add", points=CORNER, **options)

    def cards(self, **query):
        ids = self.get("search", **query)["ids"]
        return sorted(self.get("cards", ids=",".join(ids)), key=lambda card: ids.index(card["id"]))

    def names(self, **query):
        return [card["path"] for card in self.cards(**query)]


@contextmanager
def reviewing(run, *others):
    with serving(run, others) as server:
        yield Client(server.address)


@contextmanager
def review_command(*arguments, **options):
    """The real command: its process, and a client of it."""
    command = [*COMMAND, "review", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, **pipes, **options) as process:
        try:
            yield process, Client(process.stdout.readline().strip())
        finally:
            process.kill()
