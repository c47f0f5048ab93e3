"""A scripted stand-in for the OpenAI Responses API, enough to drive the real Codex CLI.

Each POST to ``/v1/responses`` takes the next reply of the script; the last reply repeats::

    with MockResponses([Shell("echo hi > out.txt"), Text("done")]) as api:
        (codex_home / "config.toml").write_text(api.config_toml())
        subprocess.run(["codex", "exec", "--json", "-"], input=b"go", env={**env, **api.env})
        assert len(api.requests) == 2

Like Codex's current models, `Shell` and `Patch` act through JavaScript, in the `exec` tool. A reply
that calls a tool which the request did not offer fails the test. Standard library only; listens on
loopback only.
"""

from __future__ import annotations

import json
import threading
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Literal

Json = dict[str, Any]
# How a tool is called: from a script that prints its result, from one that prints nothing, or
# directly.
Form = Literal["script", "silent", "direct"]
DIRECT_MODEL = "gpt-5.5"  # the only one that is offered the tools directly

USAGE: Json = {
    "input_tokens": 100,
    "input_tokens_details": {"cached_tokens": 40},
    "output_tokens": 20,
    "output_tokens_details": {"reasoning_tokens": 5},
    "total_tokens": 120,
}


@dataclass(frozen=True)
class Text:
    """An assistant message, which ends the turn."""

    text: str


@dataclass(frozen=True)
class Shell:
    """Run a shell command, waiting up to ``wait_ms`` for it before the next request."""

    command: str
    wait_ms: int = 10_000
    form: Form = "script"
    remark: str = ""  # said before the command


@dataclass(frozen=True)
class Patch:
    """Create or overwrite a file with Codex's ``apply_patch`` tool."""

    path: str
    content: str
    form: Form = "script"


@dataclass(frozen=True)
class Script:
    """Run JavaScript, in which `tools` holds Codex's tools and `text` prints."""

    code: str


@dataclass(frozen=True)
class Items:
    """Raw output items, for whatever the other replies do not cover."""

    items: Sequence[Json]


@dataclass(frozen=True)
class HttpError:
    """A non-200 answer whose body is ``{"error": error}``."""

    status: int
    error: Json
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class StreamError:
    """A 200 stream that ends in ``response.failed``."""

    code: str
    message: str


@dataclass(frozen=True)
class Cut:
    """A 200 stream closed before ``response.completed``, after an optional whole message."""

    text: str | None = None


@dataclass(frozen=True)
class Stall:
    """A 200 stream that stays silent until the server stops."""


Reply = Text | Shell | Patch | Script | Items | HttpError | StreamError | Cut | Stall


def _error(status: int, kind: str, code: str | None, message: str, **extra: Any) -> HttpError:
    return HttpError(status, {"type": kind, "code": code, "message": message, **extra})


def usage_limit(resets_at: int) -> HttpError:
    """The 429 of an exhausted ChatGPT plan; ``resets_at`` is in Unix seconds."""
    message = "The usage limit has been reached"
    return _error(429, "usage_limit_reached", None, message, plan_type="plus", resets_at=resets_at)


def quota(five_hour: float, seven_day: float, resets_in: int = 3600) -> dict[str, str]:
    """The headers that tell a subscriber how many percent of each window are used."""
    reset = int(time.time()) + resets_in
    fields = {"primary-used-percent": five_hour, "secondary-used-percent": seven_day}
    fields |= {"primary-window-minutes": 300, "secondary-window-minutes": 10080}
    fields |= {"primary-reset-at": reset, "secondary-reset-at": reset + 86400}
    return {f"x-codex-{key}": str(value) for key, value in fields.items()}


_BAD = "invalid_request_error"
RATE_LIMIT = _error(
    429, "tokens", "rate_limit_exceeded", "Rate limit reached. Please try again in 1s."
)
NO_QUOTA = _error(
    429, "insufficient_quota", "insufficient_quota", "You exceeded your current quota."
)
UNAUTHORIZED = _error(401, _BAD, "invalid_api_key", "Incorrect API key provided.")
TOO_LONG = _error(
    400, _BAD, "context_length_exceeded", "Your input exceeds the context window of this model."
)
UNKNOWN_MODEL = _error(
    404, _BAD, "model_not_found", "The model does not exist or you do not have access to it."
)
SERVER_ERROR = _error(
    500, "server_error", None, "The server had an error while processing your request."
)
OVERLOADED = _error(
    503, "service_unavailable_error", "server_is_overloaded", "Our servers are overloaded."
)


@dataclass(frozen=True)
class Request:
    """One recorded request; ``at`` is a ``time.monotonic()`` reading."""

    at: float
    path: str
    headers: Mapping[str, str]
    body: Json

    def texts(self, role: str | None = None) -> list[str]:
        """The text parts of the input messages, optionally of one role only."""
        return [
            part["text"]
            for item in self.body.get("input", [])
            if item.get("type") == "message" and role in (None, item["role"])
            for part in item["content"]
            if "text" in part
        ]

    def tool_outputs(self) -> list[Any]:
        """What Codex reported back for each tool call so far."""
        return [
            i["output"]
            for i in self.body.get("input", [])
            if i.get("type", "").endswith("_call_output")
        ]

    def offered_tools(self) -> set[str]:
        """The names of the tools that the model may call."""
        tools = [
            tool
            for holder in (self.body, *self.body.get("input", []))
            for tool in holder.get("tools") or []
        ]
        return {inner.get("name") for tool in tools for inner in tool.get("tools", [tool])}


def _id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex}"


def message(text: str) -> Json:
    """An assistant message item."""
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "id": _id("msg"), "role": "assistant", "content": content}


def function_call(name: str, arguments: Json, **extra: Any) -> Json:
    """A function call item."""
    return {
        "type": "function_call",
        "call_id": _id("call"),
        "name": name,
        "arguments": json.dumps(arguments),
        **extra,
    }


def custom_tool_call(name: str, text: str) -> Json:
    """A call of a tool that takes plain text."""
    return {"type": "custom_tool_call", "call_id": _id("call"), "name": name, "input": text}


def _scripted(tool: str, argument: object, form: Form, wait_ms: int = 10_000) -> Json:
    call = f"tools.{tool}({json.dumps(argument)})"
    code = f"text(await {call})" if form == "script" else f"await {call}.catch(() => {{}})"
    return custom_tool_call("exec", f'// @exec: {{"yield_time_ms": {wait_ms + 10_000}}}\n{code}')


def _items(reply: Reply) -> Sequence[Json]:
    match reply:
        case Text(text) | Cut(str(text)):
            return [message(text)]
        case Shell(remark=remark) if remark:
            return [message(remark), *_items(replace(reply, remark=""))]
        case Shell(command, wait_ms, form):
            arguments = {"cmd": command, "yield_time_ms": wait_ms}
            if form == "direct":
                return [function_call("exec_command", arguments)]
            return [_scripted("exec_command", arguments, form, wait_ms)]
        case Patch(path, content, form):
            added = "".join(f"+{line}\n" for line in content.splitlines())
            patch = f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch\n"
            if form == "direct":
                return [custom_tool_call("apply_patch", patch)]
            return [_scripted("apply_patch", patch, form)]
        case Script(code):
            return [custom_tool_call("exec", code)]
        case Items(items):
            return items
        case _:
            return []


class _Handler(BaseHTTPRequestHandler):
    server: MockResponses
    protocol_version = "HTTP/1.1"

    def end_headers(self) -> None:
        self.send_header("Connection", "close")
        super().end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet."""

    def do_GET(self) -> None:
        # 426 makes a client that tried WebSockets first fall back to plain HTTP at once.
        self._refuse(
            HttpError(
                self.server.upgrade_status if self.headers.get("Upgrade") else 404,
                {"message": "not mocked"},
            )
        )

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not self.path.endswith("/responses"):
            self._refuse(HttpError(404, {"message": "not mocked"}))
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.answer(Request(time.monotonic(), self.path, headers, json.loads(raw)))
        try:
            if isinstance(reply, HttpError):
                self._refuse(reply)
            else:
                self._stream(reply)
        except ConnectionError:
            pass  # The client was cancelled.

    def _refuse(self, reply: HttpError) -> None:
        payload = json.dumps({"error": reply.error}).encode()
        self.send_response(reply.status)
        headers = {
            "Content-Type": "application/json",
            "Content-Length": str(len(payload)),
            **reply.headers,
        }
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload)

    def _stream(self, reply: Reply) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        for name, value in self.server.quota_headers.items():
            self.send_header(name, value)
        self.end_headers()
        response: Json = {"id": _id("resp")}
        self._event("response.created", response=response)
        for item in _items(reply):
            self._event("response.output_item.done", item=item)
        match reply:
            case Cut():
                pass
            case Stall():
                self.server.stopping.wait()
            case StreamError(code, text):
                self._event(
                    "response.failed",
                    response={**response, "error": {"code": code, "message": text}},
                )
            case _:
                self._event("response.completed", response={**response, "usage": USAGE})

    def _event(self, kind: str, **fields: Any) -> None:
        self.wfile.write(
            f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()
        )


class MockResponses(ThreadingHTTPServer):
    """The server. Use it as a context manager; ``requests`` holds everything it was sent."""

    env: Mapping[str, str] = {"MOCK_API_KEY": "dummy"}
    upgrade_status = 426  # the answer to a WebSocket

    def __init__(self, script: Sequence[Reply | Callable[[Request], Reply]]) -> None:
        if not script:
            raise ValueError("the script needs at least one reply")
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests: list[Request] = []
        self.unoffered: list[str] = []
        self.quota_headers: Mapping[str, str] = {}  # sent with every stream; see `quota`
        self.stopping = threading.Event()
        self._script = list(script)
        self._lock = threading.Lock()

    def __enter__(self) -> MockResponses:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.stopping.set()
        self.shutdown()
        self.server_close()
        assert not self.unoffered, f"no model could have called these tools: {self.unoffered}"

    @property
    def url(self) -> str:
        """The ``base_url`` to give Codex."""
        return f"http://127.0.0.1:{self.server_port}/v1"

    def answer(self, request: Request) -> Reply:
        """Record a request and pick its reply."""
        with self._lock:
            self.requests.append(request)
            step = self._script.pop(0) if len(self._script) > 1 else self._script[0]
        reply = step(request) if callable(step) else step
        called = [item["name"] for item in _items(reply) if "name" in item]
        self.unoffered += [name for name in called if name not in request.offered_tools()]
        return reply

    def config_toml(self, *, retries: int | None = None, plugins: bool = False) -> str:
        """A whole ``config.toml``; put further top-level keys before it and tables after it.

        ``retries=0`` turns off Codex's own retries, for fast tests. Analytics and plugins are
        off because Codex otherwise calls chatgpt.com and github.com on every start.
        """
        lines = [
            'model_provider = "mock"',
            "analytics.enabled = false",
            f"features.plugins = {str(plugins).lower()}",
            "[model_providers.mock]",
            'name = "mock"',
            f'base_url = "{self.url}"',
            'env_key = "MOCK_API_KEY"',
        ]
        if retries is not None:
            lines += [f"request_max_retries = {retries}", f"stream_max_retries = {retries}"]
        return "\n".join(lines) + "\n"
