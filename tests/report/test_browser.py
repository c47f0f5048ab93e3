"""The pages in Chromium."""

import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.manual import picture
from tests.report import scenes
from tests.report.browser import chromium
from tests.support.world import wait_for

pytestmark = pytest.mark.slow

UNFOLD = "document.querySelectorAll('details').forEach(part => part.open = true)"
# What sticks out of the window, other than within a box that scrolls.
TOO_WIDE = """[...document.body.querySelectorAll('*')]
    .filter(part => part.getBoundingClientRect().right > innerWidth)
    .filter(part => !part.parentElement.closest('[tabindex]'))
    .map(part => part.outerHTML.slice(0, 80))"""
PHONE_HEIGHT = 560  # what a small phone's browser leaves of its screen
OPENING_END = "document.querySelector('.facts').getBoundingClientRect().top"
# The parts of the page's body that are not drawn.
HIDDEN = """[...document.querySelectorAll('main :is(p, pre, table, li, .title)')]
    .filter(part => !part.checkVisibility()).length"""
LEAST_CONTRAST = """{
    const light = colour => colour.match(/[\\d.]+/g).slice(0, 3)
        .map(value => ((value / 255 + 0.055) / 1.055) ** 2.4)
        .reduce((sum, value, at) => sum + value * [0.2126, 0.7152, 0.0722][at], 0.05);
    const behind = part => {
        const colour = getComputedStyle(part).backgroundColor;
        return colour.startsWith('rgba') ? behind(part.parentElement) : colour;
    };
    Math.min(...[...document.body.querySelectorAll('*')].map(part => {
        const ratio = light(getComputedStyle(part).color) / light(behind(part));
        return Math.max(ratio, 1 / ratio);
    }))
}"""


@contextmanager
def listening():
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def written(world, args):
    return Path(world.ro("report", *args).expect().out.strip())


def test_nothing_is_fetched_and_no_script_runs(world):
    with listening() as (server, asked), chromium(world) as tab:
        pages = [written(world, args) for args in scenes.hostile(world, server)]
        for page in pages:
            tab.visit(page.as_uri(), width=375)
            tab.value(UNFOLD)
            assert tab.value(TOO_WIDE) == []
        requests = [event["request"]["url"] for event in tab.heard("Network.requestWillBeSent")]
        assert requests == [page.as_uri() for page in pages] and tab.heard("Log.entryAdded") == []

        # Were markup ever to get through, the policy would stop it. Without the policy,
        # this server does hear of it.
        script = f"document.title = 'ran'; fetch('{server}/script')"
        markup = f"<img src={server}/image><script>{script}</script>"
        broken = pages[0].read_text().replace("<main>", f"<main>{markup}")
        tab.visit(world.write(world.base / "guarded.html", broken).as_uri())
        assert tab.value("document.title") != "ran" and asked == []
        tab.visit(
            world.write(
                world.base / "bare.html", re.sub(".*Content-Security-Policy.*", "", broken)
            ).as_uri()
        )
        wait_for(lambda: sorted(asked) == ["/image", "/script"])


@pytest.mark.parametrize(
    "scene",
    ["task", "review", "plan", "consult", "race", "forge", "project", "fixed", "changed_test"],
)
def test_it_fits_and_is_legible_in_both_themes(world, scene):
    page, backgrounds = written(world, getattr(scenes, scene)(world)), set()
    with chromium(world) as tab:
        for width, theme in ((375, "light"), (375, "dark"), (1100, "light"), (1100, "dark")):
            tab.visit(page.as_uri(), width, theme)
            assert tab.value(OPENING_END) <= PHONE_HEIGHT
            tab.value(UNFOLD)
            assert tab.value(TOO_WIDE) == [] and tab.value(LEAST_CONTRAST) >= 4.5
            backgrounds.add(tab.value("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_the_keyboard_reaches_and_opens_a_closed_finding(world):
    page = written(world, scenes.review(world))
    with chromium(world) as tab:
        tab.visit(page.as_uri())
        focused = "document.activeElement.parentElement.id"
        wait_for(lambda: tab.press("Tab") or tab.value(focused) == "card-F1")
        assert tab.value("getComputedStyle(document.activeElement).outlineStyle") == "solid"
        assert not tab.value("document.getElementById('card-F1').open")
        tab.press("Enter")
        assert tab.value("document.getElementById('card-F1').open")


def test_a_link_opens_a_card_print_opens_all_and_a_copy_is_a_diff(world):
    page = written(world, scenes.review(world))
    with chromium(world) as tab:
        tab.visit(page.as_uri(), width=375)
        assert tab.value("document.querySelector('#rounds .title').checkVisibility()")
        assert tab.value(HIDDEN) > 0
        tab.ask("Emulation.setEmulatedMedia", media="print")
        assert tab.value(HIDDEN) == 0

        tab.ask("Emulation.setEmulatedMedia", media="screen")
        tab.value("""document.querySelector('#rounds a[href="#F1"]').click()""")
        wait_for(lambda: tab.value("document.getElementById('card-F1').open"))
        assert tab.value("document.getElementById('card-F1').getBoundingClientRect().top") >= 0

        added = "".join(f"+{line}\n" for line in scenes.ROUNDED.splitlines())
        assert tab.copy("#changes .diff").strip("\n") == added.strip("\n")
        assert "\n\ndef average(items):\n" in tab.copy("#F3 .excerpt")


def test_the_readmes_picture_can_be_made(world):
    assert picture.take(world).startswith(b"\x89PNG")
