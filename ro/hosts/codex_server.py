"""Talks to Codex's app server, where a request depends on the answer before it, unlike a probe."""

import base64
import contextlib
import json
import os
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path

from ro.codec import Json
from ro.hosts.interfaces import StoryRefused
from ro.providers.protocol import get_table, parse_event

SERVER_SECONDS = 30


class AppServer:
    """A server of our own, which speaks in lines."""

    ARGUMENTS: tuple[str, ...] = ("app-server",)

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin and process.stdout
        self._input = process.stdin
        self._output = process.stdout

    def send(self, method: str, **params: object) -> None:
        request = json.dumps({"id": method, "method": method, "params": params})
        self._write(self._frame(request.encode()))

    def receive(self, method: str) -> Json:
        while (message := self._read_message()) is not None:
            reply = parse_event(message)
            if reply.get("id") != method:
                continue
            if "result" in reply:
                return get_table(reply, "result")
            cause = str(get_table(reply, "error").get("message"))[:200]
            raise StoryRefused(f"its app server refused `{method}` ({cause})")
        raise StoryRefused(f"its app server did not answer `{method}`")

    def _write(self, data: bytes) -> None:
        with contextlib.suppress(BrokenPipeError):  # `receive` reports that
            self._input.write(data)
            self._input.flush()

    def _frame(self, message: bytes) -> bytes:
        return message + b"\n"

    def _read_message(self) -> bytes | None:
        return self._output.readline() or None


class SharedAppServer(AppServer):
    """The server behind the user's own windows. Its proxy passes on a WebSocket (RFC 6455)."""

    ARGUMENTS = ("app-server", "proxy")

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        super().__init__(process)
        self._write(
            b"GET / HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
            b"Sec-WebSocket-Version: 13\r\n"
            b"Sec-WebSocket-Key: " + base64.b64encode(os.urandom(16)) + b"\r\n\r\n"
        )
        while self._output.readline().strip():
            pass

    def _frame(self, message: bytes) -> bytes:
        """Make one text frame. Its mask of zeros leaves the bytes as they are."""
        size = len(message)
        if size < 126:
            length = bytes([0x80 | size])
        elif size < 2**16:
            length = b"\xfe" + size.to_bytes(2)
        else:
            length = b"\xff" + size.to_bytes(8)
        return b"\x81" + length + bytes(4) + message

    def _read_message(self) -> bytes | None:
        header = self._output.read(2)
        if len(header) < 2:
            return None
        size = header[1] & 0x7F
        if size >= 126:
            size = int.from_bytes(self._output.read(2 if size == 126 else 8))
        return self._output.read(size)


@contextlib.contextmanager
def connect(kind: type[AppServer], binary: Path, folder: Path) -> Iterator[AppServer]:
    """Yield a server, and at the end wait for it to go, since it holds a lock on its threads."""
    process = subprocess.Popen(
        [binary, *kind.ARGUMENTS],
        cwd=folder,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    timer = threading.Timer(SERVER_SECONDS, process.terminate)
    timer.daemon = True
    timer.start()
    try:
        server = kind(process)
        client = {"name": "ro", "version": "1"}
        server.send("initialize", clientInfo=client, capabilities={"experimentalApi": True})
        yield server
    finally:
        process.communicate()
        timer.cancel()
