import re
import shutil
import subprocess
from pathlib import Path

import pytest

import ridgeseg
from handmade import scored, write_run

pytest_plugins = ["browser"]

A4_BETWEEN_MARGINS = 687  # CSS pixels
LONG = "a_name_with_no_place_to_break_" * 3
HOSTILE = "<img src=x onerror=document.title=1337>"


@pytest.fixture(
    scope="module", params=[(5, LONG), (9, "MODEL_W")], ids=["five long names", "nine short ones"]
)
def widest(request, tmp_path_factory):
    """The address of a page of many runs with wide figures, and its text for a terminal."""
    count, name = request.param
    home = tmp_path_factory.mktemp("widest")
    runs = [
        write_run(
            home / f"{name}{run}",
            [
                scored(n, 0.1 + (n * (run + 2)) % 7 / 20, database=database, sha256=f"{database}{n}")
                | {
                    "latent": True,
                    "time_segment": 12.3 * (run + 1) + n * run,
                    "time_total": 98.7,
                    "flags": "tiny",
                }
                | {"error": f"{LONG} {LONG}" if n == 6 else None, "path": f"{database}/{n}"}
                for database in (LONG, HOSTILE)
                for n in range(7)
            ],
        )
        for run in range(count)
    ]
    report = ridgeseg.write_report(runs)
    return Path(report.page).as_uri(), report.text


def test_no_column_is_clipped_in_print(page, widest):
    page.set_viewport_size({"width": A4_BETWEEN_MARGINS, "height": 1000})
    page.emulate_media(media="print")
    page.goto(widest[0])
    assert page.locator("table").count() >= 8 + 5 * 5
    sticking_out = """[...document.querySelectorAll("body, .scroll, table, th, td, figure")].filter(
        e => e.getBoundingClientRect().right > innerWidth + 0.5 || e.scrollWidth > e.clientWidth + 1
    ).length"""
    assert page.evaluate(sticking_out) == 0


def test_every_figure_reaches_the_paper_whole(page, widest, tmp_path):
    pdftotext = shutil.which("pdftotext") or pytest.skip("pdftotext is not installed")
    page.goto(widest[0])
    page.pdf(path=tmp_path / "page.pdf", format="A4")
    printed = subprocess.check_output([pdftotext, tmp_path / "page.pdf", "-"], encoding="utf-8")
    figures = set(re.findall(r"\d+\.\d+", widest[1]))
    assert len(figures) > 80 and figures <= set(re.findall(r"\d+\.\d+", printed))


def test_on_a_phone_a_row_keeps_its_name_in_view(page, widest):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(widest[0])
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    table = page.locator(".scroll", has_text="p (").first
    assert table.evaluate("e => { e.scrollLeft = e.scrollWidth; return e.scrollLeft }") > 200
    name, last = (table.locator(f".total > :{end}-child").bounding_box() for end in ("first", "last"))
    assert 0 <= name["x"] < name["x"] + name["width"] <= last["x"] < last["x"] + last["width"] <= 360
    assert HOSTILE in table.inner_text() and "1337" not in page.title()


def test_a_click_enlarges_a_picture_and_the_next_puts_it_back(page, tmp_path):
    run = Path(__file__).with_name("released") / "0.1.0/run"
    page.goto(Path(ridgeseg.write_report([run], out=tmp_path / "page.html").page).as_uri())
    picture = page.locator("img").first
    assert picture.evaluate("e => e.naturalWidth") == 130
    small = picture.bounding_box()
    assert small["width"] > 300
    picture.click()
    assert picture.bounding_box()["height"] == 800
    page.mouse.click(600, 400)
    assert picture.bounding_box()["height"] == small["height"]
