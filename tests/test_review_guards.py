"""Prints are personal data: the server answers only its own page, and only with the run's own files."""

import json
import os
import signal
import stat
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from review_support import review_command, reviewing
from ridgeseg.review.index import id_of
from support import cli, put, snapshot, wait_for

pytest_plugins = ["review_support"]

PRINT = f"api/prints/{id_of(('1_1.png', None))}"
PATHS = ("", "main.js", "api/run", "api/search", PRINT, f"{PRINT}/image", f"{PRINT}/thumbnail")


def test_each_request_needs_the_token_and_this_machines_name(run):
    before = snapshot(run)
    with reviewing(run) as client:
        edit = json.dumps({"action": "clear", "version": client.view("1_1.png")["card"]["version"]})
        for path, body in (*((path, None) for path in PATHS), (PRINT, edit)):
            for start in ("/", "/0/", client.base[:-2] + "/", client.base[:-1] + "0/", "/%E9/"):
                assert client.send(start + path, body).status == 403
            for host in ("example.test", f"localhost.example.test:{client.port}", "127.0.0.1.example.test"):
                assert client.send(path, body, Host=host).status == 403
            for origin in ("http://example.test", "null", f"http://127.0.0.1:{client.port + 1}"):
                assert client.send(path, body, Origin=origin).status == 403
        for path in PATHS:  # as through a tunnel whose own port differs
            answer = client.send(path, Host="localhost:9", Origin="http://localhost:9")
            assert answer.status == 200
            assert (answer.headers["Cache-Control"], answer.headers["Referrer-Policy"]) == (
                "no-store",
                "no-referrer",
            )
            policy = answer.headers["Content-Security-Policy"]
            assert (
                "default-src 'none'" in policy
                and "unsafe" not in policy
                and "Set-Cookie" not in answer.headers
            )
    assert snapshot(run) == before


def test_a_request_names_no_file_and_a_bad_edit_changes_nothing(run):
    before = snapshot(run)
    with reviewing(run) as client:
        for path in (
            "run.json",
            "masks/1_1.png",
            "../routes.py",
            "..%2Froutes.py",
            "api/prints/1_1.png/image",
        ):
            assert client.send(path).status == 404
        for body in (b"", b"[]", b"{}", b"\xff", b"[" * 100_000):
            assert client.send(PRINT, body).status == 422
        for details in (
            {"points": [[1]]},
            {"points": [[0, float("nan")]]},
            {"points": "a"},
            {"number": 1e999},
        ):
            client.edit("1_1.png", "stroke", status=422, **details)
        for action in ("stroke", "polygon", "threshold", "candidate", "other-run", "delete"):
            client.edit("1_1.png", action, status=422, number=-1, points=[[5, 5]])
    assert snapshot(run / "masks") == {
        Path(*n.parts[1:]): d for n, d in before.items() if n.parts[0] == "masks"
    }


def test_a_table_or_a_link_cannot_lead_out_of_the_run(run):
    outside = run.parent / "truth/1_1.png"
    (run / "masks/link").symlink_to(outside.parent)
    names = ["../truth/1_1.png", "masks/../../truth/1_1.png", str(outside), "masks/link/1_1.png", "run.json"]
    table = pq.read_table(run / "results.parquet").slice(0, len(names))
    column = table.schema.get_field_index("mask_path")
    pq.write_table(table.set_column(column, "mask_path", pa.array(names)), run / "results.parquet")
    before = snapshot(run.parent)
    with reviewing(run) as client:
        for name in table["path"].to_pylist():
            assert client.view(name)["mask"]["path"] is None and client.part(name, "thumbnail").status == 422
            client.edit(name, "clear", status=422)
    assert snapshot(run.parent) == before


@pytest.mark.skipif(sys.platform != "linux", reason="stands in for the browser with a shell script")
def test_the_command_listens_on_loopback_and_keeps_its_token_to_the_terminal(run, tmp_path):
    called, log = tmp_path / "called", tmp_path / "log"
    browser = put(tmp_path / "browser", f'#!/bin/sh\necho "$@" > {called}\n'.encode())
    browser.chmod(0o755)
    env = os.environ | {"BROWSER": str(browser), "HOME": str(tmp_path)}
    with review_command(run, "--log", log, env=env) as (process, client):
        token = client.base.strip("/")
        listening = [c.laddr for c in psutil.Process(process.pid).net_connections() if c.status == "LISTEN"]
        assert listening == [("127.0.0.1", client.port)] and len(token) >= 32
        argument = wait_for(lambda: called.exists() and called.read_text().strip())
        leading_on = Path(unquote(urlsplit(argument).path))
        assert token not in argument and client.address in leading_on.read_text()
        assert stat.S_IMODE(leading_on.parent.stat().st_mode) == 0o700
        assert [client.send(path).status for path in ("nothing", "api/search?search=%FF")] == [404, 400]
        assert "another --port" in cli("review", run, "--no-browser", "--port", client.port, status=2)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
        assert token not in process.stdout.read() + log.read_text() and not leading_on.parent.exists()
