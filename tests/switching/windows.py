"""The real interfaces of Claude Code and Codex in a pseudo-terminal, on scripted models."""

import json
import os
import re
import signal
import threading

from tests.support import messages_api as claude
from tests.support import responses_api as codex
from tests.support.app_server import trust_hooks
from tests.support.terminal import terminal
from tests.support.world import wait_for

PATIENCE = 120
READY = {"claude": "❯", "codex": "? for shortcuts"}
_ESCAPES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|.)|\s")


class Window:
    """A program on a terminal, whose output is read all the time so that it never blocks."""

    def __init__(self, world, program, *args):
        self._terminal = terminal(world, str(world.bin / program), *args)
        self._terminal.setwinsize(60, 160)
        self._output = ""
        self._seen = 0
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        while True:
            try:
                data = os.read(self._terminal.child_fd, 2**16).decode(errors="replace")
            except OSError:
                return
            if "\x1b[6n" in data:  # it asks where the cursor is
                self.press("\x1b[1;1R")
            if "\x1b[c" in data:  # and what the terminal can do
                self.press("\x1b[?1;2c")
            self._output += data

    @property
    def text(self):
        """All that it has drawn, without spaces, which interfaces draw by moving the cursor."""
        return _ESCAPES.sub("", self._output[self._seen :])

    def shows(self, words, seconds=PATIENCE):
        try:
            wait_for(lambda: "".join(words.split()) in self.text, seconds)
        except AssertionError:
            raise AssertionError(f"never showed {words!r}: {self.text[-3000:]}") from None
        return self

    def press(self, keys):
        os.write(self._terminal.child_fd, keys.encode())

    def type(self, words):
        """Paste a message and send it. What was drawn before no longer counts."""
        self._seen = len(self._output)
        self.press(f"\x1b[200~{words}\x1b[201~")
        self.shows(words.split()[-1])
        self.press("\r")
        return self

    def close(self):
        """Hang up, as when the terminal's window is closed."""
        os.killpg(self._terminal.pid, signal.SIGHUP)
        self.finish()

    def finish(self):
        wait_for(lambda: not self._terminal.isalive(), PATIENCE)
        return self._terminal.exitstatus


class Model:
    """Gives the replies that a test queues, and keeps the requests of the chat itself."""

    def __init__(self, text, is_aside):
        self._text = text
        self._is_aside = is_aside
        self.replies = []
        self.requests = []

    def __call__(self, request):
        if self._is_aside(request):
            return self._text('{"title": "A title"}')
        self.requests.append(json.dumps(request.body.get("messages") or request.body["input"]))
        return self.replies.pop(0) if self.replies else self._text("Nothing more to do.")


def set_up_both(world, install=True):
    """Return the models behind Claude Code and Codex, which are past their first-run questions."""
    claudes = Model(claude.Text, lambda request: "Bash" not in str(request.body.get("tools")))
    codexs = Model(codex.Text, lambda request: request.body.get("text", {}).get("format"))
    world.claude(claudes, subscription=True)
    world.codex(codexs, settings=f'projects."{world.project}".trust_level = "trusted"')
    known = {
        "hasCompletedOnboarding": True,
        "projects": {str(world.project): {"hasTrustDialogAccepted": True}},
    }
    world.write(world.home / ".claude.json", json.dumps(known))
    permissions = {"allow": ["Bash", "Edit", "Write"], "disableAutoMode": "disable"}
    world.write(world.home / ".claude/settings.json", json.dumps({"permissions": permissions}))
    if install:
        world.ro("install").expect()
        trust_hooks(world)
    return claudes, codexs
