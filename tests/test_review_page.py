"""The review page in a real browser: what is drawn with the mouse is what the run stores."""

import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

from review_support import review_command, reviewing
from ridgeseg.review.index import id_of
from support import put, read, segment

pytest_plugins = ["browser", "review_support"]
expect.set_options(timeout=30_000)


@pytest.fixture
def client(run, unfollowed):
    with reviewing(run) as client:
        yield client


def open_print(page, client, name="1_1.png"):
    page.goto(f"{client.address}#{id_of((name, None))}")
    expect(page.locator("#image")).to_be_visible()


def on_screen(page, x, y):
    """Where the browser has drawn this place of the image."""
    script = "([x, y]) => new DOMPoint(x, y).matrixTransform(stage.getScreenCTM()).toJSON()"
    point = page.evaluate(script, [x, y])
    return point["x"], point["y"]


def drag(page, *places):
    page.mouse.move(*on_screen(page, *places[0]))
    page.mouse.down()
    for place in places[1:]:
        page.mouse.move(*on_screen(page, *place), steps=3)
    page.mouse.up()


def saved(page, run, name="1_1.png"):
    expect(page.locator("#save-state")).to_have_text("Saved")
    return read(run / "masks" / name)


def test_brush_and_eraser_store_the_pixels_under_the_mouse_at_any_zoom(page, client, run):
    computed = (run / "masks/1_1.png").read_bytes()
    before, (y, x) = read(run / "masks/1_1.png"), np.mgrid[:374, :388] + 0.5
    open_print(page, client)
    drag(page, (100, 100), (110, 120))  # the first tool only moves the print
    page.get_by_role("button", name="Brush").click()
    radius = int(page.inner_text("#brush-width").split()[0]) / 2
    drag(page, (25, 25), (80, 25))
    page.mouse.move(*on_screen(page, 200, 190))
    page.mouse.wheel(0, -500)
    page.wait_for_timeout(200)
    page.keyboard.press("e")
    drag(page, (200, 190))

    mask = saved(page, run)
    to_stroke, to_dot = np.hypot(x - x.clip(25, 80), y - 25), np.hypot(x - 200, y - 190)
    assert mask[to_stroke < radius - 1.5].all() and not before[25, 25]
    assert not mask[to_dot < radius - 1.5].any() and before[190, 200]
    untouched = np.minimum(to_stroke, to_dot) > radius + 1.5
    assert (mask == before)[untouched].all()

    outline = page.get_attribute("#mask-layer", "d")
    page.reload()
    expect(page.locator("#mask-layer")).to_have_attribute("d", outline)
    page.keyboard.press("Control+z")
    assert saved(page, run)[190, 200]
    page.get_by_role("button", name="Redo").click()
    assert (saved(page, run) == mask).all()
    page.get_by_role("button", name="Back to computed").click()
    expect(page.locator("#print-standing")).to_have_text("To review")
    assert (run / "masks/1_1.png").read_bytes() == computed


def test_polygon_threshold_and_candidate(page, client, run):
    table = pq.read_table(run / "results.parquet")
    column = table.schema.field("candidates")
    candidates = pa.array([[[[20, 30], [69, 30], [69, 89], [20, 89]]]] * len(table), column.type)
    table = table.set_column(table.schema.get_field_index("candidates"), column, candidates)
    pq.write_table(table, run / "results.parquet")
    open_print(page, client)

    page.keyboard.press("p")
    page.get_by_label("Only this").check()
    for corner in ((100, 80), (250, 80), (300, 300), (250, 200), (100, 200)):
        page.mouse.click(*on_screen(page, *corner))
        if corner == (300, 300):
            page.keyboard.press("Backspace")
    page.keyboard.press("Enter")
    mask = saved(page, run)
    assert mask[81:199, 101:249].all() and mask.sum() == mask[79:201, 99:251].sum()

    page.keyboard.press("t")
    page.locator("#threshold").fill("80")
    mask = saved(page, run)
    probability = put(run.parent / "probability.png", client.part("1_1.png", "probability").body)
    assert (mask == (read(probability) >= 204)).all()

    page.get_by_role("button", name="Use instead").click()
    mask = saved(page, run)
    assert mask[30:90, 20:70].all() and mask.sum() == 50 * 60


def test_one_key_accepts_and_moves_on_through_the_filtered_grid(page, client):
    worst = client.names(search="_1")
    page.goto(client.address)
    page.get_by_label("Status").select_option("waiting")
    page.get_by_label("Search").fill("_1")
    expect(page.locator(".card b")).to_have_text(worst)
    page.locator(".card").first.click()
    for name in worst[:3]:
        expect(page.locator("#print-name")).to_have_text(name)
        expect(page.locator("#image")).to_be_visible()
        page.keyboard.press("a")
    expect(page.locator("#place")).to_have_text("4 of 4")
    page.keyboard.press("Escape")
    expect(page.locator(".card b")).to_have_text(worst[3:])
    assert client.names(standing="accepted") == worst[:3]
    page.get_by_role("button", name="Train on 3 masks").click()
    expect(page.locator("#train-command")).to_contain_text("ridgeseg train")


def test_a_second_tab_is_told_and_overwrites_nothing(page, client, run):
    second = page.context.new_page()
    for tab in (page, second):
        open_print(tab, client)
        tab.keyboard.press("b")
    second.mouse.move(*on_screen(second, 360, 25))
    second.mouse.down()  # while it draws, a tab does not catch up with others
    drag(page, (25, 25))
    first = saved(page, run)
    second.mouse.up()
    expect(second.locator("#message")).to_contain_text("not saved")
    assert (read(run / "masks/1_1.png") == first).all()
    second.get_by_role("button", name="Draw mine on top").click()
    assert saved(second, run)[25, [25, 360]].all()
    expect(page.locator("#message")).to_contain_text("changed in another tab")


def test_the_page_says_so_when_its_server_is_gone(page, run):
    with review_command(run, "--no-browser") as (process, client):
        open_print(page, client)
        page.keyboard.press("b")
        drag(page, (25, 25))
        saved(page, run)
        process.kill()
    drag(page, (360, 25))
    expect(page.locator("#save-state")).to_have_text("Not saved")
    assert read(run / "masks/1_1.png")[25, [25, 360]].tolist() == [True, False]


def test_names_stay_text_layers_draw_and_nothing_spills_or_leaves(page, run):
    name, home = "<img src=x onerror=alert(1)>/" + "long" * 30 + "<b>&amp;.png", run.parent
    put(home / "odd" / name, (home / "prints/1_1.png").read_bytes())
    segment(home / "odd", home / "<i>run", method="blocknet")
    addresses, complaints = [], []
    page.on("request", lambda request: addresses.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.set_viewport_size({"width": 360, "height": 700})

    def fits():
        return page.evaluate("() => document.documentElement.scrollWidth") <= 360

    with reviewing(home / "<i>run", shutil.move(run, home / "<u>other")) as client:
        page.goto(client.address)
        expect(page.locator(".card b")).to_have_text(name)
        expect(page.locator("h1")).to_have_text("<i>run")
        assert fits()
        page.locator(".card").click()
        expect(page.locator("#print-name")).to_have_text(name)
        expect(page.locator(".other b")).to_have_text("<u>other")
        for key in "34ic":
            page.keyboard.press(key)
        expect(page.locator("#regions-layer .top")).to_have_count(1)
        expect(page.locator("#layer-notes")).to_contain_text("purple")
        assert fits() and not complaints and all(url.startswith(client.address) for url in addresses)
