"""Runs the Python in the manual, in a folder where the demo has run."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import cli

ROOT = Path(__file__).parents[1]
EXAMPLES = re.findall(
    r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(encoding="utf-8"), re.DOTALL
)


@pytest.fixture(scope="module")
def after_demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    cli("demo", cwd=folder)
    return folder


@pytest.mark.parametrize("code", EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_example_runs_and_finds_something(after_demo, code):
    python = sys.executable
    if "pyfing" in code:
        python = os.environ.get("PYFING_PYTHON") or pytest.skip(
            "set PYFING_PYTHON to a Python that has pyfing"
        )
    output = subprocess.run(
        [python, "-c", code], cwd=after_demo, capture_output=True, text=True, check=True
    ).stdout
    assert re.search(r"[1-9]", output)


def test_every_column_is_documented():
    from ridgeseg.catalog.manifest import SCHEMA
    from ridgeseg.columns import schema_of
    from ridgeseg.runs.results import Result

    manual = "".join(
        (ROOT / page).read_text(encoding="utf-8") for page in ("docs/schemas.md", "manifests/README.md")
    )
    assert not [name for name in {*schema_of(Result).names, *SCHEMA.names} if f"`{name}`" not in manual]
