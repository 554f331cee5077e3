"""The manifest is the plan: every edit that makes sense is obeyed, whichever tool made it."""

import shutil

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import ridgeseg
from support import by_path, cli, print_record, put, read, rows, segment, transaction

EDITS = {
    "latent": True,
    "finger": 77,
    "finger_position": 7,
    "database": "my sensor",
    "dpi": 520.0,
    "note": "=1",
}


def with_pandas(file):
    pd.read_parquet(file).drop(columns="sha256").assign(**EDITS).iloc[[3, 0]].to_parquet(file)


def with_polars(file):
    edits = (pl.lit(value).alias(name) for name, value in EDITS.items())
    pl.read_parquet(file).drop("sha256").with_columns(*edits)[[3, 0]].write_parquet(file)


def with_duckdb(file):
    replaced = ", ".join(f"{value!r} AS {name}" for name, value in EDITS.items() if name != "note")
    query = f"SELECT * EXCLUDE (sha256) REPLACE ({replaced}), '=1' AS note FROM '{file}'"
    duckdb.sql(f"COPY ({query} WHERE path IN ('1_1.png', '2_2.png')) TO '{file}.new' (FORMAT parquet)")
    shutil.move(f"{file}.new", file)


def with_pyarrow(file):
    table = pq.read_table(file).take([3, 0])
    for name, value in EDITS.items():
        table = table.drop_columns([name] if name != "note" else []).append_column(
            name, pa.array([value] * 2)
        )
    pq.write_table(table, file)


@pytest.fixture
def manifest(home):
    ridgeseg.write_manifest(ridgeseg.Selection(home / "prints", home / "truth"), home / "m.parquet")
    return home / "m.parquet"


@pytest.mark.parametrize("edit", [with_pandas, with_polars, with_duckdb, with_pyarrow])
def test_edits_and_a_users_columns_reach_the_results(home, manifest, edit):
    edit(manifest)
    segment(manifest, home / "run", method="blocknet")
    segment(home / "run/manifest.parquet", home / "again", method="blocknet")
    for run in ("run", "again"):
        assert list(by_path(home / run)) == ["1_1.png", "2_2.png"]
        for row in rows(home / run):
            assert row.items() >= (EDITS | {"model": "latent", "dpi_source": "option"}).items()
            assert row["iou"] is not None and "__index_level_0__" not in row


def test_an_edit_after_a_run_redoes_that_print_alone(home, manifest):
    segment(manifest, home / "run")
    table = pd.read_parquet(manifest).assign(score=range(8))
    table.loc[0, "dpi"], table.loc[1, "finger"] = 600, None
    table.to_parquet(manifest)
    assert segment(manifest, home / "run").reused == 7
    first, second, *_ = rows(home / "run")
    assert (first["dpi"], second["dpi_source"], second["finger"]) == (600, "tag", None)
    assert (second["score"], second["manifest_score"]) == (None, 1)
    table[2:].to_parquet(manifest)
    with pytest.raises(ridgeseg.RidgesegError, match="--prune"):
        segment(manifest, home / "run")
    assert segment(manifest, home / "run", prune=True).pruned == 2


def test_an_edited_manifest_is_never_overwritten(home, manifest):
    selection = ridgeseg.Selection(home / "prints")
    ridgeseg.write_manifest(selection, manifest)  # as it was written, it may be replaced
    segment(home / "prints", home / "run")
    for file in (manifest, home / "run/manifest.parquet"):
        table = pq.read_table(file)
        pq.write_table(table.set_column(table.column_names.index("dpi"), "dpi", pa.array([510.0] * 8)), file)
    with pytest.raises(ridgeseg.RidgesegError, match="has been edited"):
        ridgeseg.write_manifest(selection, manifest)
    with pytest.raises(ridgeseg.RidgesegError, match="has been edited"):
        segment(home / "prints", home / "run")
    segment(home / "run/manifest.parquet", home / "run")
    assert {row["dpi"] for row in rows(home / "run")} == {510}


def test_a_copy_beside_other_prints_of_the_same_names_keeps_to_its_own(home, manifest, generated, tmp_path):
    shutil.copytree(generated / "prints/dirty", tmp_path / "other/prints")
    copy = shutil.copy(manifest, tmp_path / "other")
    segment(copy, tmp_path / "run")
    assert [row["sha256"] for row in rows(tmp_path / "run")] == pq.read_table(copy)["sha256"].to_pylist()
    shutil.rmtree(home / "prints")
    with pytest.raises(ridgeseg.RidgesegError, match="move a manifest together"):
        segment(copy, tmp_path / "lost")


def test_a_manifest_survives_a_move(generated, tmp_path):
    home = shutil.copytree(generated, tmp_path / "home")
    cli("manifest", "prints", "--truth", "truth", cwd=home)
    table = pd.read_parquet(home / "manifests/prints.parquet")
    assert len(table) == 32 and table.sha256.nunique() == 32
    chosen = table[(table.finger == 2) & (table.database != "clean")].astype({"database": "category"})
    chosen.to_parquet(home / "manifests/some.parquet")
    away = home.rename(tmp_path / "away")
    assert segment(away / "manifests/some.parquet", tmp_path / "run").with_truth == 6
    assert [row["path"] for row in rows(tmp_path / "run")] == list(chosen.path)
    assert sorted(path.name for path in (away / "manifests").iterdir()) == ["prints.parquet", "some.parquet"]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"path": "../x.png"}, "not a path inside"),
        ({"finger": "left thumb"}, "column finger"),
        ({"dpi": 5}, "dpi must be"),
        ({"truth_foreground": "red"}, "white or black"),
        ({"path": "1_1.png"}, "twice"),
        ({"format_version": 99}, "newer ridgeseg"),
    ],
)
def test_an_edit_that_makes_no_sense_is_named(home, manifest, edit, message):
    pd.read_parquet(manifest).assign(**edit).to_parquet(manifest)
    with pytest.raises(ridgeseg.RidgesegError, match=message):
        segment(manifest, home / "run")
    assert not (home / "run").exists()


def test_a_row_added_by_hand_needs_only_its_path(home, manifest):
    put(home / "prints/9_3.png", read(home / "prints/1_1.png"))
    pd.concat([pd.read_parquet(manifest), pd.DataFrame({"path": ["9_3.png"]})]).to_parquet(manifest)
    segment(manifest, home / "run")
    assert by_path(home / "run")["9_3.png"].items() >= {"finger": 9, "status": "ok", "dpi": 500}.items()


def test_a_manifest_can_pick_one_record(sample, tmp_path):
    put(tmp_path / "in/card.eft", transaction(*(print_record(14, sample[0][:n]) for n in (200, 300, 400))))
    ridgeseg.write_manifest(ridgeseg.Selection(tmp_path / "in"), tmp_path / "all.parquet")
    pd.read_parquet(tmp_path / "all.parquet").query("record == 2").to_parquet(tmp_path / "one.parquet")
    segment(tmp_path / "one.parquet", tmp_path / "run")
    assert [row["mask_path"] for row in rows(tmp_path / "run")] == ["masks/card.eft/2.png"]
    assert np.shape(read(tmp_path / "run/masks/card.eft/2.png")) == (300, 320)


def test_the_plan_is_written_before_any_print_is_segmented(home):
    def interrupt(image):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        segment(home / "prints", home / "run", home / "truth", method=interrupt)
    planned = rows(home / "run", "manifest.parquet")
    assert [(row["finger"], row["truth_path"], row["sha256"]) for row in planned[:2]] == [
        (1, "1_1.png", None),
        (1, "1_2.png", None),
    ]
    segment(home / "run/manifest.parquet", home / "from the plan")
    segment(home / "prints", home / "direct", home / "truth")
    for first, second in zip(rows(home / "from the plan"), rows(home / "direct"), strict=True):
        assert all(first[name] == second[name] for name in ("dpi_source", "latent_source", "iou", "database"))
