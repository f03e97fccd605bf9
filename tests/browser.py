"""Driving the viewer in headless Chromium."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
FLAGS += ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]  # WebGL without a GPU


@contextmanager
def opened(url, width, height):
    if CHROMIUM is None:
        raise FileNotFoundError("chromium is not on PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS) as browser,
    ):
        page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(60_000)
        page.goto(url)
        page.add_style_tag(content=".mantine-Notifications-root {display: none}")  # of software rendering
        yield page


def pause(page):
    """Of the inputs that come within 50 ms of each other, viser's page sends only the first and the last."""
    for _ in range(2):
        page.evaluate("new Promise(done => setTimeout(done, 60))")


def ask(page, text):
    box = page.locator("form .mantine-TextInput-input")
    pause(page)
    box.fill(text)
    pause(page)
    box.press("Enter")
    page.wait_for_selector("[data-card=answer]")


def settled(page):
    """A screenshot, once the picture has stopped changing."""
    page.evaluate("document.activeElement.blur()")
    shots = [page.screenshot()]
    while len(shots) < 20 and (len(shots) < 2 or shots[-1] != shots[-2]):
        page.wait_for_timeout(500)
        shots.append(page.screenshot())
    return shots[-1]
