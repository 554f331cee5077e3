"""A real `dask scheduler` and `dask worker` processes, and an S3 stand-in, all on loopback."""

import datetime
import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress

import psutil
import pytest

from support import COMMAND, cli, outcome, patched, put, rows, segment, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses POSIX process groups")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def background(log, *arguments, env=None):
    with log.open("w") as stream:
        process = subprocess.Popen(
            [sys.executable, "-m", *map(str, arguments)],
            stdout=stream,
            stderr=stream,
            env=os.environ | (env or {}),
            start_new_session=True,
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def scheduler(folder, env=None):
    file = folder / "scheduler.json"
    loopback = "--host", "127.0.0.1", "--port", 0, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    protocol = ("--protocol", "tls") if env else ()
    with background(
        folder / "scheduler.log", "dask", "scheduler", *loopback, *protocol, "--scheduler-file", file, env=env
    ):
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        yield json.loads(file.read_text())["address"]


@contextmanager
def worker(log, address, env=None):
    options = (
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--no-nanny",
        "--nthreads",
        1,
    )
    with background(log, "dask", "worker", address, *options, env=env) as process:
        wait_for(lambda: "Registered to" in log.read_text())
        yield process


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with scheduler(tmp_path_factory.mktemp("scheduler")) as found:
        yield found


def test_a_cluster_gives_the_local_masks_though_a_worker_is_killed(generated, address, tmp_path):
    prints = tmp_path / "prints"
    for copy in range(25):
        (prints / str(copy)).mkdir(parents=True)
        for file in (generated / "prints").glob("*/*.png"):
            os.link(file, prints / str(copy) / f"{file.parent.name}-{file.name}")
    cli("segment", prints, "--out", tmp_path / "local", "--method", "mcmc-ga")
    with worker(tmp_path / "a.log", address) as doomed, worker(tmp_path / "b.log", address):
        command = [
            *COMMAND,
            "segment",
            prints,
            "--out",
            tmp_path / "run",
            "--method",
            "mcmc-ga",
            "--scheduler",
            address,
        ]
        client = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_for(lambda: any(tmp_path.glob("run/masks/*")))
        doomed.kill()
        assert client.poll() is None
        assert client.wait(120) == 0
    assert outcome(tmp_path / "run") == outcome(tmp_path / "local")


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        ("import ridgeseg; ridgeseg.__version__ = '0.0.0'", "has ridgeseg 0.0.0"),
        ("from ridgeseg.storage import LocalFolder; LocalFolder.stat = lambda *_: None", "cannot see"),
        ("import sys; sys.modules['ridgeseg'] = None", "every worker need ridgeseg"),
    ],
)
def test_an_unfit_worker_is_named(generated, address, tmp_path, patch, message):
    put(tmp_path / "patch/sitecustomize.py", patch.encode())
    with worker(tmp_path / "log", address, patched(tmp_path / "patch")):
        assert message in cli(
            "segment", generated / "prints", "--out", tmp_path / "run", "--scheduler", address, status=2
        )


def test_an_unreachable_scheduler_is_named(generated, tmp_path):
    with socket.socket() as ours:  # bound and not listening, so nobody else can be there
        ours.bind(("127.0.0.1", 0))
        nowhere = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        output = cli("segment", generated / "prints", "--out", tmp_path, "--scheduler", nowhere, status=2)
    assert f"cannot reach a Dask scheduler at {nowhere}" in output


SLOW_METHOD = b"""
import time
def segment(image):
    open("{0}", "w").close()
    time.sleep(1)
    return image < 0
"""


def test_a_users_method_runs_on_a_cluster_and_ctrl_c_ends_its_shards(home, address):
    put(home / "mine.py", SLOW_METHOD.replace(b"{0}", bytes(home / "begun")))
    command = "segment", "prints", "--out", "run", "--method", "mine:segment", "--scheduler", address
    with worker(home / "log", address) as process:
        client = subprocess.Popen([*COMMAND, *command], cwd=home, stderr=subprocess.DEVNULL)
        wait_for((home / "begun").exists)
        client.send_signal(signal.SIGINT)
        assert client.wait(60) == 130
        wait_for(lambda: not psutil.Process(process.pid).children())
        put(home / "mine.py", b"segment = lambda image: image >= 0")
        cli(*command, cwd=home)
    assert [row["foreground_fraction"] for row in rows(home / "run")] == [1] * 8


@pytest.mark.parametrize(
    ("sbatch", "message"),
    [
        ("echo 'invalid partition' >&2; exit 1", "invalid partition"),
        ("echo Submitted batch job 7", "expired"),
    ],
)
def test_the_slurm_script_stops_when_no_job_will_come(home, pytestconfig, sbatch, message):
    for name, body in {"sbatch": sbatch, "squeue": "true", "scancel": "true"}.items():
        put(home / "bin" / name, f"#!/bin/sh\n{body}\n".encode()).chmod(0o755)
    script = "import sys, slurm; slurm.POLL_SECONDS = 0.2; sys.exit(slurm.main())"
    env = os.environ | patched(pytestconfig.rootpath / "jobs") | {"PATH": f"{home}/bin:{os.environ['PATH']}"}
    command = [sys.executable, "-c", script, "prints", "run", "--host", "127.0.0.1", "--jobs", "2"]
    done = subprocess.run(command, cwd=home, env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 2 and message in done.stderr.rpartition("Error: ")[2]


def self_signed(path):
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import rsa

    key, name = rsa.generate_private_key(65537, 2048), x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day).sign(
        key, hashes.SHA256()
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return str(put(path, secret + certificate.public_bytes(pem)))


def test_tls_comes_from_dasks_configuration(generated, tmp_path):
    pem = self_signed(tmp_path / "test.pem")
    keys = ("CA_FILE", "SCHEDULER__CERT", "WORKER__CERT", "CLIENT__CERT")
    env = {f"DASK_DISTRIBUTED__COMM__TLS__{key}": pem for key in keys} | {
        "DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION": "True"
    }
    with scheduler(tmp_path, env) as secure, worker(tmp_path / "log", secure, env):
        assert secure.startswith("tls://127.0.0.1")
        command = "segment", generated / "prints", "--out", tmp_path / "run", "--scheduler", secure
        assert "cannot reach" in cli(*command, status=2)
        assert "32 ok" in cli(*command, env=env)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """An S3 stand-in with one bucket, which every command of the test then talks to."""
    s3fs, log = pytest.importorskip("s3fs"), tmp_path_factory.mktemp("s3") / "log"
    endpoint = f"http://127.0.0.1:{(port := free_port())}"
    env = {
        **dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "dummy"),
        **dict.fromkeys(("AWS_ENDPOINT_URL", "FSSPEC_S3_ENDPOINT_URL"), endpoint),
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_DEFAULT_REGION": "us-east-1",
    }
    with background(log, "moto.server", "-H", "127.0.0.1", "-p", port), pytest.MonkeyPatch.context() as patch:
        for name, value in env.items():
            patch.setenv(name, value)
        wait_for(lambda: "Running on" in log.read_text())
        system = s3fs.S3FileSystem(
            key="dummy", secret="dummy", endpoint_url=endpoint, use_listings_cache=False
        )
        system.mkdir("bucket")
        yield system


def test_input_truth_and_output_on_s3(generated, store, tmp_path):
    for part in ("prints", "truth"):
        store.put(str(generated / part / "dirty"), f"bucket/{part}", recursive=True)
    store.pipe("bucket/prints//odd.png", (generated / "prints/dirty/1_1.png").read_bytes())
    command = "segment", "s3://bucket/prints", "--truth", "s3://bucket/truth", "--out", "s3://bucket/run"
    assert "9 ok, 0 failed, 8 with truth" in cli(*command, "--method", "linear")
    for key in ("1_1.png", "/odd.png"):
        store.rm_file(f"bucket/prints/{key}")
    assert "already done, and kept: 7" in cli(*command, "--method", "linear", "--prune")
    cli("report", "s3://bucket/run")
    store.get("bucket/run", str(tmp_path / "fetched"), recursive=True)
    segment(generated / "prints/dirty", tmp_path / "local", generated / "truth/dirty")
    assert [row["err_pixel"] for row in rows(tmp_path / "fetched")] == [
        row["err_pixel"] for row in rows(tmp_path / "local")[1:]
    ]
    assert outcome(tmp_path / "fetched")[1].items() < outcome(tmp_path / "local")[1].items()
    assert len(outcome(tmp_path / "fetched")[1]) == 7
    assert "data:image/jpeg" in (tmp_path / "fetched/report.html").read_text()
    assert not store.find("bucket/run/.ridgeseg")


def test_a_command_that_stalls_on_s3_wakes_up_harmless(home, store):
    put(home / "mine.py", SLOW_METHOD.replace(b"{0}", bytes(home / "begun")))
    command = "segment", "prints", "--out", "s3://bucket/stalled", "--method", "mine:segment"
    stalled = subprocess.Popen([*COMMAND, *command], cwd=home, stderr=subprocess.PIPE, start_new_session=True)
    wait_for((home / "begun").exists)
    os.killpg(stalled.pid, signal.SIGSTOP)
    try:
        put(home / "mine.py", b"segment = lambda image: image >= 0")
        cli(*command, cwd=home)
        before = store.cat("bucket/stalled", recursive=True, on_error="omit")
    finally:
        os.killpg(stalled.pid, signal.SIGCONT)
    assert b"taken over" in stalled.communicate()[1] and stalled.returncode == 2
    assert store.cat("bucket/stalled", recursive=True, on_error="omit") == before
