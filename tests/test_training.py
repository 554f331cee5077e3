import json

import pytest

import ridgeseg
from ridgeseg.catalog.naming import identify
from ridgeseg.catalog.plan import Planned
from ridgeseg.training.split import hold_out
from support import cli, put, rows, segment


def test_whole_fingers_are_held_out():
    def held(names, fingers=None):
        return [
            planned.path
            for planned in hold_out([Planned(n, identity=identify("", n)) for n in names], fingers)[1]
        ]

    assert held([f"{f}_{i}.tif" for f in (103, 104, 105) for i in (1, 2)]) == ["104_1.tif", "104_2.tif"]
    assert held(["1_1.tif", "1_2.tif", "2_1.tif", "2_2.tif"]) == ["2_1.tif", "2_2.tif"]
    assert held(["1_1.tif", "2_1.tif"], "1") == ["1_1.tif"]
    assert held([f"{letter}.png" for letter in "abcdefgh"]) == ["d.png", "h.png"]
    with pytest.raises(ridgeseg.RidgesegError, match="no image has finger 9"):
        held(["1_1.tif"], "9")


@pytest.mark.parametrize("method", ["linear", "pixel"])
def test_a_trained_model_is_data_and_knows_what_it_saw(generated, tmp_path, method):
    model = tmp_path / "model.json"
    output = cli(
        "train", generated / "prints", "--truth", generated / "truth", "--method", method, "--out", model
    )
    assert "own best threshold" in output and "On 8 held-out images" in output
    assert len(json.loads(model.read_text())["trained_on"]) == 24
    summary = segment(generated / "prints", tmp_path / "run", generated / "truth", method, model=model)
    assert [row["seen_in_training"] for row in rows(tmp_path / "run")] == [
        row["finger"] != 4 for row in rows(tmp_path / "run")
    ]
    totals = {row[1]: (int(row[2]), float(row[3])) for row in summary.tables[0].rows if row[0] == "all"}
    assert (totals["seen"][0], totals["unseen"][0]) == (24, 8) and totals["unseen"][1] < 8


def test_training_does_not_replace_other_files(generated, tmp_path):
    notes = put(tmp_path / "notes.json", b"{}")
    with pytest.raises(ridgeseg.RidgesegError, match="not a ridgeseg model"):
        ridgeseg.train(ridgeseg.Selection(generated / "prints", generated / "truth"), notes, "linear")
    assert notes.read_bytes() == b"{}"
