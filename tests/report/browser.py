"""Headless Chromium in a world, driven through its DevTools pipe."""

import base64
import itertools
import json
import os
import subprocess
from contextlib import contextmanager

from tests.support.world import wait_for

FLAGS = (
    *(
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
    ),
    *("--disable-component-update", "--disable-sync", "--remote-debugging-pipe"),
)
KEYS = {"Tab": {"windowsVirtualKeyCode": 9}, "Enter": {"windowsVirtualKeyCode": 13, "text": "\r"}}


@contextmanager
def chromium(world):
    flags = [
        *FLAGS,
        f"--user-data-dir={world.base / 'browser'}",
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]
    piped = 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null'
    with world.start(
        "sh", "-c", piped, "sh", *flags, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        try:
            yield Tab(process)
        finally:
            process.terminate()


class Tab:
    def __init__(self, process):
        self._process, self._ids, self._session, self._unread = process, itertools.count(1), {}, b""
        self.events = []
        target = self.ask("Target.createTarget", url="about:blank")
        self._session = self.ask("Target.attachToTarget", flatten=True, **target)
        self.ask("Log.enable")
        self.ask("Network.enable")

    def ask(self, method, **params):
        number = next(self._ids)
        self._process.stdin.write(
            json.dumps({"id": number, "method": method, "params": params} | self._session).encode()
        )
        self._process.stdin.write(b"\0")
        self._process.stdin.flush()
        while (message := self._next()).get("id") != number:
            self.events.append(message)
        assert "result" in message, message
        return message["result"]

    def value(self, expression):
        """DevTools may run code where the page itself may not."""
        answer = self.ask("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def visit(self, address, width=1100, theme="light"):
        self.ask(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=600,
            deviceScaleFactor=1,
            mobile=False,
        )
        self.ask("Emulation.setScrollbarsHidden", hidden=True)
        self.ask(
            "Emulation.setEmulatedMedia",
            features=[{"name": "prefers-color-scheme", "value": theme}],
        )
        self.ask("Page.navigate", url=address)
        wait_for(
            lambda: self.value("document.readyState == 'complete' && location.href") == address
        )

    def press(self, key):
        for kind in ("keyDown", "keyUp"):
            self.ask("Input.dispatchKeyEvent", type=kind, key=key, code=key, **KEYS[key])

    def copy(self, selector):
        """Copy an element as a user would, and return what a text field gets on a paste."""
        self.value(f"getSelection().selectAllChildren(document.querySelector({selector!r}))")
        self.ask("Input.dispatchKeyEvent", type="keyDown", commands=["copy"])
        self.value("document.body.appendChild(document.createElement('textarea')).focus()")
        self.ask("Input.dispatchKeyEvent", type="keyDown", commands=["paste"])
        return self.value("{ const field = document.activeElement; field.remove(); field.value }")

    def screenshot(self, **clip):
        size = self.ask("Page.getLayoutMetrics")["cssContentSize"]
        picture = self.ask(
            "Page.captureScreenshot", captureBeyondViewport=True, clip=size | {"scale": 1} | clip
        )
        return base64.b64decode(picture["data"])

    def heard(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def _next(self):
        while b"\0" not in self._unread:
            piece = self._process.stdout.read1()
            assert piece, "chromium is missing, or has ended"
            self._unread += piece
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)
