"""Fixtures that drive a real browser: Chromium or Chrome on the PATH, or the one in RIDGESEG_BROWSER.

A test module gets them with `pytest_plugins = ["browser"]`.
"""

import os
import shutil

import pytest

NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")


def find_browser():
    return os.environ.get("RIDGESEG_BROWSER") or next(filter(None, map(shutil.which, NAMES)), None)


@pytest.fixture(scope="module")
def browser():
    """Playwright's handle on a headless browser. With none installed, tests skip, but in CI they fail."""
    if not (path := find_browser()):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("no browser; install Chromium, or set RIDGESEG_BROWSER")
    from playwright.sync_api import sync_playwright

    # Playwright keeps an event loop in this thread, so it must end with the module that needs it.
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    """A fresh tab. `page.context.new_page()` opens another, and an uncaught error in any fails the test."""
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    errors = []
    context.on("weberror", lambda event: errors.append(event.error))
    yield context.new_page()
    context.close()
    assert not errors
