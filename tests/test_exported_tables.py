import csv
import json
import re
import shutil
import subprocess

import pytest

import ridgeseg
from handmade import scored, write_run
from support import cli, put, snapshot

NAMES = [
    *("=1+1", "+1+1", "-1+1", "@SUM(1,1)", " =1+1", "a;=1+1", "007", "1e5", "2024-01-02", "MARCH1", "true"),
    *(
        r"\input{secret}",
        "50% & $5 #1_a^b~",
        "[x]",
        "*y",
        "a--b <c> |d|",
        "!`",
        "Zoë Łódź",
        "指紋",
        'a,"b"\nc',
    ),
]


@pytest.fixture
def runs(tmp_path):
    """Two runs whose databases have awkward names, and errors of a third and a sixth of a per cent."""
    return [
        write_run(tmp_path / name, [scored(n, error, database=label) for n, label in enumerate(NAMES)])
        for name, error in (("=first_%", 1 / 300), ("images", 1 / 600))
    ]


def exported(runs, format, name):
    return runs[0] / ridgeseg.write_report(runs, tables=format).tables / name


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_json_has_exact_names_and_unrounded_numbers(runs):
    table = json.loads(exported(runs, "json", "comparison-pixel-error.json").read_bytes())
    *databases, total = table["rows"]
    assert [row["database"] for row in databases] == sorted(NAMES)
    assert databases[0]["=first_% margin"] is None
    assert total == pytest.approx(
        {"database": "all", "training": "unseen", "images": 20, "groups": 20}
        | {"=first_%": 1 / 3, "=first_% margin": 0, "images_": 1 / 6, "images margin": 0}
    )


def test_csv_has_numbers_and_nothing_that_a_spreadsheet_would_run(runs):
    rows = read_csv(exported(runs, "csv", "comparison-pixel-error-differences.csv"))
    assert float(list(rows[-1].values())[2]) == pytest.approx(-1 / 6)
    for text in (
        *(row["database"] for row in rows),
        *read_csv(exported(runs, "csv", "comparison-time.csv"))[0],
    ):
        assert not re.search(r"(^|;)\s*[=+\-@\d]", text)
    assert {"'007", "'MARCH1", "Zoë Łódź", "指紋"} < {row["database"] for row in rows}


def test_names_stay_text_in_a_real_spreadsheet(runs, tmp_path):
    gnumeric = shutil.which("ssconvert") or pytest.skip("Gnumeric is not installed")
    table = exported(runs, "csv", "run1-errors.csv")
    subprocess.run([gnumeric, "-T", "Gnumeric_XmlIO:sax:0", table, tmp_path / "sheet.xml"], check=True)
    sheet = (tmp_path / "sheet.xml").read_text(encoding="utf-8")
    text, number = "60", "40"
    assert re.findall(r'Cell Row="[1-9]\d*" Col="0" ValueType="(\d+)"', sheet) == [text] * 21
    assert re.findall(r'Cell Row="[1-9]\d*" Col="3" ValueType="(\d+)"', sheet) == [number] * 21


def test_latex_escapes_names_and_marks_the_best(runs):
    tex = exported(runs, "latex", "comparison-pixel-error.tex").read_text(encoding="utf-8")
    assert r"\textbackslash{}input\{secret\}" in tex and r"\input" not in tex
    assert r"50\% \& \$5 \#1\_a\textasciicircum{}b\textasciitilde{}" in tex
    assert r"all & unseen & $20$ & $20$ & $0.33 \pm 0.00$ & $\mathbf{0.17 \pm 0.00}$ \\" in tex


def test_names_stay_text_in_real_tex(runs):
    if not shutil.which("pdflatex") or not shutil.which("pdftotext"):
        pytest.skip("pdflatex or pdftotext is not installed")
    folder = exported(runs, "latex", "")
    inputs = "".join(rf"\input{{{file.name}}}\clearpage" for file in folder.glob("*.tex"))
    put(
        folder / "paper.tex", rf"\documentclass{{article}}\begin{{document}}{inputs}\end{{document}}".encode()
    )
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=folder, check=True, stdin=subprocess.DEVNULL)
    text = subprocess.check_output(["pdftotext", "paper.pdf", "-"], cwd=folder, encoding="utf-8")
    for name in (r"\input{secret}", "50% & $5 #1", "[x]", "*y", "a--b <c> |d|", "[U+6307][U+7D0B]"):
        assert name in text


def test_only_our_own_unchanged_tables_are_replaced(runs):
    folder = runs[0] / "report-tables"
    notes = put(folder / "notes.csv", b"mine")
    assert str(folder) in cli("report", *runs, "--tables", "csv")
    ridgeseg.write_report(runs[:1], tables="json")
    ridgeseg.write_report(runs[:1], tables="csv")  # the comparison's files would now be out of date
    names = {file.name for file in folder.glob("[!.]*")}
    assert names == {"errors.csv", "times.csv", "errors.json", "times.json", notes.name}
    put(folder / "times.csv", b"edited")
    before = snapshot(runs[0])
    with pytest.raises(ridgeseg.RidgesegError, match=r"times\.csv is not as ridgeseg wrote it"):
        ridgeseg.write_report(runs[:1], tables="csv")
    assert snapshot(runs[0]) == before
