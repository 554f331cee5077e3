import os
import shutil
from pathlib import Path

import pytest

from ridgeseg.storage import open_folder
from ridgeseg.synthetic.collection import write_collection
from ridgeseg.synthetic.prints import Conditions, random_print

os.environ.setdefault("OMP_NUM_THREADS", "1")  # tests run side by side, and PyTorch's threads spin


@pytest.fixture(scope="session")
def data():
    """The folder of real prints; tests that ask for it skip when it is absent."""
    folder = Path(os.environ.get("RIDGESEG_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not (folder / "fvc").is_dir():
        pytest.skip("no real prints; set RIDGESEG_DATA")
    return folder


@pytest.fixture(scope="session")
def sample():
    """One generated print and its exact mask."""
    return random_print(3, conditions=Conditions(paper=240))


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    """prints/ and truth/: four sensors, four fingers, two impressions. Tests must not change it."""
    folder = tmp_path_factory.mktemp("generated")
    write_collection(open_folder(folder), fingers=4, impressions=2, seed=7)
    return folder


@pytest.fixture
def home(generated, tmp_path):
    """A folder to change at will: prints/ and truth/ of one sensor, eight images each."""
    for part in ("prints", "truth"):
        shutil.copytree(generated / part / "clean", tmp_path / "home" / part)
    return tmp_path / "home"
