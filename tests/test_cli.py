import json

import pytest

from support import cli, put, rows


def test_the_demo_runs_the_whole_pipeline_and_resumes(tmp_path):
    output = cli("demo", cwd=tmp_path)
    assert all(word in output for word in ("median", "p95", "worst", "report.html"))
    results = rows(tmp_path / "ridgeseg-demo/run")
    assert "Segmenting" not in output  # no progress bar off a terminal
    assert len(results) == 48 and max(row["err_pixel"] for row in results) < 0.05
    assert "already done, and kept: 48" in cli("demo", cwd=tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["segment", "missing", "--out", "run"], "nothing has that name"),
        (["segment", "{prints}"], "--out"),
        (["segment", "{prints}", "--out", "run", "--method", "best"], "unknown method 'best'"),
        (["segment", "{prints}", "--out", "run", "--truth", "missing"], "is not a folder"),
        (["segment", "{prints}", "--out", "run", "--database", "FVC2002/DB5"], "unknown database"),
        (["segment", "{prints}", "--out", "run", "--dpi", "nan"], "dpi must be"),
        (["segment", "{prints}", "--out", "run", "--workers", "0"], "workers must be"),
        (["train", "{prints}", "--out", "m", "--method", "mcmc"], "nothing to train"),
        (["segment", "{prints}", "--out", ""], "a path is empty"),
        (["report", "."], "is not a run"),
    ],
)
def test_a_wrong_call_says_why_and_writes_nothing(generated, tmp_path, arguments, message):
    assert message in cli(*(a.format(prints=generated / "prints") for a in arguments), status=2, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


def test_failures_give_status_1_and_names_cannot_steer_the_terminal(sample, tmp_path):
    put(tmp_path / "in/good.png", sample[0])
    put(tmp_path / "in/\x1b[2J[bold]bad.png", b"text")
    output = cli("segment", tmp_path / "in", "--out", tmp_path / "run", status=1)
    assert "Failed: \\x1b[2J[bold]bad.png: not an image" in output


def test_a_recipe_saved_on_windows_carries_its_parameters(generated, tmp_path):
    lines = (
        f"input = '{generated}/prints/clean'",
        "out = 'run'",
        "method = 'mcmc'",
        "[parameters]",
        "iterations = 7",
    )
    text = "\ufeff" + "\r\n".join(lines)
    cli("run", put(tmp_path / "job.toml", text.encode()), cwd=tmp_path)
    assert {row["iterations"] for row in rows(tmp_path / "run")} == {7}
    assert json.loads((tmp_path / "run/run.json").read_text())["settings"]["parameters"]["iterations"] == 7


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("metod = 'linear'", "unknown key 'metod'; did you mean 'method'?"),
        ("postprocess = 'no'", "postprocess is true or false"),
        ("seed = 'x'", "--seed"),
        ("truth = '${masks}'", "unknown key 'masks'"),
        ('truth = "C:\\temp"', "single quotes"),
        ("method = 'mcmc'\nparameters = { stepp = 1 }", "unknown parameter 'stepp'"),
        ("[stepp]", "unknown key 'stepp'"),
    ],
)
def test_a_recipe_is_checked_whole_before_it_starts(generated, tmp_path, line, message):
    step = f"[[step]]\ninput = '{generated}/prints'\nout = 'run'\n"
    assert message in cli(
        "run", put(tmp_path / "job.toml", (step + step + line).encode()), status=2, cwd=tmp_path
    )
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("name", ["fvc", "sd27", "chen2004", "zhan2005"])
def test_the_shipped_recipes_run(generated, tmp_path, pytestconfig, name):
    for part in ("prints", "truth"):
        for db, sensor in enumerate(sorted((generated / part).iterdir()), 1):
            for finger in (1, 4):
                put(tmp_path / part / f"DB{db}_B/{finger}_1.png", (sensor / f"{finger}_1.png").read_bytes())
    values = ["--set=images=prints", "--set=out=out", *["--set=truth=truth"] * (name != "fvc")]
    assert "8 ok" in cli("run", pytestconfig.rootpath / f"jobs/{name}.toml", *values, cwd=tmp_path)
    assert len(list(tmp_path.glob("out/**/report.html"))) == 1
