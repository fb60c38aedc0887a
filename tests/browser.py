"""A real browser, and what it sees of a page."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
LOOK = Path(__file__).with_name("look.js").read_text()


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Needs chromium on PATH")
    with sync_playwright() as playwright:
        flags = [*QUIET, "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture(scope="module")
def faults_of(browser):
    """Opens a page at the widths of a phone, a tablet and a desk, and lists what is wrong."""
    # The page's own policy is switched off, so that it cannot hide a script or a request.
    tab, events = browser.new_context(bypass_csp=True, offline=True).new_page(), []
    tab.on("request", lambda request: events.append(request.url))
    tab.on("pageerror", lambda error: events.append(str(error)))

    def look(path):
        events.clear()
        tab.goto(path.as_uri())
        faults = [event for event in events if event != path.as_uri()]
        # Charts leave room for the widest font that a reader may get.
        tab.add_style_tag(content=".orework { font-family: 'DejaVu Sans' !important }")
        for width in (360, 660, 1200):
            tab.set_viewport_size({"width": width, "height": 800})
            faults += [f"{width}: {fault}" for fault in tab.evaluate(LOOK)]
        return faults + ["over 2 MB"] * (path.stat().st_size > 2_000_000)

    return look
