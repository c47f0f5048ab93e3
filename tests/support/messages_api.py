"""A scripted stand-in for the Anthropic Messages API, for driving the real Claude Code CLI.

    script = [ToolCall("Write", {"file_path": path, "content": "hi"}), Text("done")]
    with MessagesApi(script) as api:
        subprocess.run(["claude", "-p"], input=b"go", env={**base_env, **api.env()})
        print(api.requests[0].body["model"])

Each ``POST /v1/messages`` consumes the next reply of the script; the last reply repeats, so a
one-element script of an error fails every retry. Only the standard library is used.
"""

from __future__ import annotations

import contextlib
import json
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

DUMMY_API_KEY = "dummy-key-for-the-mock"
INPUT_TOKENS = 1000
OUTPUT_TOKENS = 50


@dataclass(frozen=True)
class Request:
    """One recorded call to the Messages endpoint."""

    path: str
    headers: dict[str, str]
    body: Json
    received_at: float


@dataclass(frozen=True)
class Text:
    """An assistant message holding one text block."""

    text: str
    stop_reason: str = "end_turn"


@dataclass(frozen=True)
class ToolCall:
    """An assistant message that calls one tool."""

    name: str
    input: Json
    unoffered: bool = (
        False  # on purpose, to show that the CLI refuses it; otherwise that fails the test
    )
    remark: str = ""  # said before the call


@dataclass(frozen=True)
class HttpError:
    """A non-200 answer in the API's error envelope."""

    status: int
    type: str
    message: str
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class StreamCut:
    """Start a text block, then drop the connection."""

    text: str = "partial answ"


@dataclass(frozen=True)
class StreamError:
    """Answer 200, then send an ``error`` event inside the stream."""

    type: str = "overloaded_error"
    message: str = "Overloaded"


@dataclass(frozen=True)
class Stall:
    """Go silent until the server closes, before the headers or after ``message_start``."""

    after_start: bool = False


Reply = Text | ToolCall | HttpError | StreamCut | StreamError | Stall
Step = Reply | Callable[[Request], Reply]

OVERLOADED = HttpError(529, "overloaded_error", "Overloaded")
SERVER_ERROR = HttpError(500, "api_error", "Internal server error")
UNAUTHORIZED = HttpError(401, "authentication_error", "invalid x-api-key")
MODEL_NOT_FOUND = HttpError(404, "not_found_error", "model: no-such-model")
PROMPT_TOO_LONG = HttpError(
    400, "invalid_request_error", "prompt is too long: 1250000 tokens > 1000000 maximum"
)
CREDIT_TOO_LOW = HttpError(
    400,
    "invalid_request_error",
    "Your credit balance is too low to access the Anthropic API. "
    "Please go to Plans & Billing to upgrade or purchase credits.",
)


def structured(value: Json) -> ToolCall:
    """Answer a ``--json-schema`` run."""
    return ToolCall("StructuredOutput", value)


def rate_limited(retry_after: int) -> HttpError:
    """A per-minute API rate limit."""
    message = "This request would exceed your organization's rate limit."
    return HttpError(429, "rate_limit_error", message, {"retry-after": str(retry_after)})


def usage_limit(resets_in: int = 3600, window: str = "five_hour") -> HttpError:
    """A subscription's usage window has run out."""
    headers = {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": str(int(time.time()) + resets_in),
        "anthropic-ratelimit-unified-representative-claim": window,
        "retry-after": str(resets_in),
    }
    message = "This request would exceed your account's rate limit. Please try again later."
    return HttpError(429, "rate_limit_error", message, headers)


def quota(five_hour: float, seven_day: float, resets_in: int = 3600) -> dict[str, str]:
    """The headers that tell a subscriber how many percent of each window are used."""
    reset = int(time.time()) + resets_in
    fields = {"status": "allowed", "reset": reset, "representative-claim": "five_hour"}
    for name, used, at in (("5h", five_hour, reset), ("7d", seven_day, reset + 86400)):
        fields |= {f"{name}-utilization": used / 100, f"{name}-reset": at}
        fields[f"{name}-status"] = "allowed"
    return {f"anthropic-ratelimit-unified-{key}": str(value) for key, value in fields.items()}


def _message(model: str, content: list[Json], stop_reason: str | None) -> Json:
    return {
        "id": f"msg_{uuid.uuid4().hex[:24]}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": stop_reason,
        "stop_sequence": None,
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS if content else 1},
    }


def _block(reply: Text | ToolCall) -> tuple[Json, str]:
    """Return the reply's content block and its stop reason."""
    if isinstance(reply, Text):
        return {"type": "text", "text": reply.text}, reply.stop_reason
    call_id = f"toolu_{uuid.uuid4().hex[:24]}"
    return {"type": "tool_use", "id": call_id, "name": reply.name, "input": reply.input}, "tool_use"


def _events(model: str, reply: Text | ToolCall) -> Iterator[Json]:
    block, stop_reason = _block(reply)
    if isinstance(reply, Text):
        opening = {**block, "text": ""}
        delta = {"type": "text_delta", "text": reply.text}
    else:
        opening = {**block, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.input)}
    yield {"type": "message_start", "message": _message(model, [], None)}
    parts = [(opening, delta)]
    if isinstance(reply, ToolCall) and reply.remark:
        parts.insert(
            0, ({"type": "text", "text": ""}, {"type": "text_delta", "text": reply.remark})
        )
    for index, (start, change) in enumerate(parts):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": change}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": stop_reason, "stop_sequence": None},
        "usage": {"output_tokens": OUTPUT_TOKENS},
    }
    yield {"type": "message_stop"}


def _envelope(kind: str, message: str) -> Json:
    return {"type": "error", "error": {"type": kind, "message": message}}


class MessagesApi(ThreadingHTTPServer):
    """The server; a context manager that listens on a free loopback port."""

    daemon_threads = True

    def __init__(self, script: Sequence[Step]) -> None:
        if not script:
            raise ValueError("the script needs at least one reply")
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests: list[Request] = []
        self.other_paths: list[str] = []
        self.unoffered: list[str] = []
        self.quota_headers: Mapping[str, str] = {}  # sent with every stream; see `quota`
        self.closing = threading.Event()
        self._script = list(script)
        self._lock = threading.Lock()

    def __enter__(self) -> MessagesApi:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()
        assert not self.unoffered, f"no model could have called these tools: {self.unoffered}"

    def env(self) -> dict[str, str]:
        """The environment that points ``claude`` at this server."""
        return {
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{self.server_port}",
            "ANTHROPIC_API_KEY": DUMMY_API_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def next_reply(self, request: Request) -> Reply:
        """Record the request and pick its reply."""
        with self._lock:
            step = self._script[min(len(self.requests), len(self._script) - 1)]
            self.requests.append(request)
        reply = step(request) if callable(step) else step
        offered = [tool["name"] for tool in request.body.get("tools", [])]
        if isinstance(reply, ToolCall) and not reply.unoffered and reply.name not in offered:
            self.unoffered.append(reply.name)
        return reply


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: MessagesApi

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet."""

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # the client was cancelled or timed out
            super().handle()

    def do_GET(self) -> None:
        self.server.other_paths.append(f"{self.command} {self.path}")
        self._send_json(404, _envelope("not_found_error", "Not found"))

    do_HEAD = do_GET

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers.get("content-length", "0")))
        if self.path.split("?")[0] != "/v1/messages":
            self.do_GET()
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, json.loads(raw), time.time())
        self._answer(request, self.server.next_reply(request))

    def _answer(self, request: Request, reply: Reply) -> None:
        model = request.body["model"]
        streaming = bool(request.body.get("stream"))
        if isinstance(reply, HttpError):
            self._send_json(reply.status, _envelope(reply.type, reply.message), reply.headers)
        elif isinstance(reply, Text | ToolCall):
            if streaming:
                self._send_events(list(_events(model, reply)))
            else:
                block, stop_reason = _block(reply)
                self._send_json(200, _message(model, [block], stop_reason))
        elif isinstance(reply, StreamError):
            error = _envelope(reply.type, reply.message)
            if streaming:
                self._send_events([next(_events(model, Text(""))), error])
            else:
                self._send_json(529 if reply.type == "overloaded_error" else 500, error)
        elif isinstance(reply, StreamCut):
            if streaming:
                self._send_events(list(_events(model, Text(reply.text)))[:3], finish=False)
            self.close_connection = True
        else:
            if streaming and reply.after_start:
                self._send_events([next(_events(model, Text("")))], finish=False)
            self.server.closing.wait()
            self.close_connection = True

    def _send_json(self, status: int, body: Json, headers: Mapping[str, str] | None = None) -> None:
        payload = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(payload)))
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(payload)

    def _send_events(self, events: Sequence[Json], finish: bool = True) -> None:
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        for name, value in self.server.quota_headers.items():
            self.send_header(name, value)
        self.end_headers()
        for event in events:
            chunk = f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        if finish:
            self.wfile.write(b"0\r\n\r\n")
