"""Reading the events of `claude -p --output-format stream-json`."""

import json
from collections import deque
from collections.abc import Iterator

from ro.providers import failures
from ro.providers.protocol import Activity, Event, Json, Notice, Outcome, Reply, Retry, Started, Usage, parse_event

CATEGORIES = {
    "authentication_failed": Outcome.LOGIN,
    "rate_limit": Outcome.LIMIT,
    "billing_error": Outcome.QUOTA,
    "server_error": Outcome.OUTAGE,
    "overloaded": Outcome.OUTAGE,
    "model_not_found": Outcome.USAGE,
    "max_output_tokens": Outcome.ERROR,
}
STATUSES = {400: Outcome.USAGE, 401: Outcome.LOGIN, 403: Outcome.LOGIN, 404: Outcome.USAGE, 429: Outcome.LIMIT}
EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
SUBJECTS = ("command", "file_path", "notebook_path", "pattern", "url", "query", "skill", "description")


class ClaudeReader:
    def __init__(self, access: str = "write") -> None:
        self._access = access
        self._session = self._said = self._category = self._no_sandbox = ""
        self._tool_worked = False
        self._result: Json | None = None
        self._resets_at: float | None = None
        self._running: dict[str, tuple[str, str]] = {}  # a tool call's name and subject, by id
        self._denials: deque[str] = deque(maxlen=20)

    @property
    def busy(self) -> bool:
        return any(name not in ("Agent", "Task") for name, _ in self._running.values())

    def read(self, line: bytes) -> Iterator[Event]:
        event = parse_event(line)
        match event:
            case {"type": "system", "subtype": "init", "session_id": str(session)}:
                self._session = session
                yield Started(session)
            case {"type": "system", "subtype": "api_retry"}:
                yield _retry(event)
            case {"type": "system", "subtype": "model_fallback", "fallback_model": model}:
                yield Notice(f"switched to the model {model}")
            case {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": int(at)}}:
                self._resets_at = at
            case {"type": "assistant", "error": str(category)}:
                self._category = category
            case {"type": "assistant" | "user", "message": {"content": list(blocks)}}:
                self._category = ""
                for block in blocks:
                    yield from self._block(
                        block, own=event["type"] == "assistant" and not event.get("parent_tool_use_id")
                    )
            case {"type": "result"}:
                self._result = event

    def finish(self, code: int | None, stderr: str) -> Reply:
        result = self._result or {}
        answer = self._said
        outcome, message = self._verdict(code, stderr)
        if outcome is Outcome.OK:
            structured = result.get("structured_output")
            answer = json.dumps(structured) if structured is not None else _text(result.get("result")) or answer
            if not answer.strip():
                outcome, message = Outcome.ERROR, "It ended without an answer."
        for denial in result["permission_denials"] if isinstance(result.get("permission_denials"), list) else ():
            match denial:
                case {"tool_name": str(name), "tool_input": dict(arguments)}:
                    self._denials.append(f"{name} {_subject(arguments)}".strip())
        resets_at = self._resets_at if outcome is Outcome.LIMIT else None
        denials = tuple(dict.fromkeys(self._denials))
        return Reply(outcome, message, answer, self._session, _usage(result), resets_at, denials)

    def _verdict(self, code: int | None, stderr: str) -> tuple[Outcome, str]:
        if (result := self._result) is None:
            message = failures.last_words(stderr, code)
            return failures.classify(message), message
        reason = result.get("terminal_reason")
        if code == 0 and result.get("is_error") is False and reason == "completed":
            no_sandbox = self._no_sandbox and not self._tool_worked
            return (Outcome.SANDBOX, self._no_sandbox) if no_sandbox else (Outcome.OK, "")
        if not result.get("is_error"):  # its text is an answer, or a hook's; neither names a failure
            cause = _text(result.get("result")) if reason is None and not self._said else ""
            return Outcome.ERROR, f"It ended early ({reason or 'no model turn'}, exit code {code}). {cause}".strip()
        message = _text(result.get("errors")) or _text(result.get("result")) or str(reason or result.get("subtype"))
        if reason in ("prompt_too_long", "blocking_limit"):
            return Outcome.CONTEXT, message
        status = result.get("api_error_status")
        return CATEGORIES.get(self._category) or _for_status(status) or failures.classify(message), message

    def _block(self, block: object, own: bool) -> Iterator[Event]:
        match block:
            case {"type": "text", "text": str(text)} if own:
                self._said = text
                yield Activity()
            case {"type": "thinking"}:
                yield Activity()
            case {"type": "tool_use", "id": str(call), "name": str(name), "input": dict(arguments)}:
                if own and self._said:  # a remark on the way, not the answer
                    yield Activity(self._said)
                self._running[call] = name, _subject(arguments)
                shown = f"{'$' if name == 'Bash' else name} {_subject(arguments)}"
                yield Activity("" if name in (*EDIT_TOOLS, "StructuredOutput") else shown)
            case {"type": "tool_result", "tool_use_id": str(call), **rest} if call in self._running:
                name, subject = self._running.pop(call)
                failed = bool(rest.get("is_error"))
                self._note_result(name, subject, _text(rest.get("content")) if failed else "")
                yield Activity(files=(subject,) if name in EDIT_TOOLS and not failed else ())

    def _note_result(self, name: str, subject: str, error: str) -> None:
        if failures.is_sandbox_failure(error):
            self._no_sandbox = error.strip().rpartition("\n")[2]
            self._denials.append(self._no_sandbox)
        elif "No such tool available" in error[:100]:  # a tool that we took away is in no list of denials
            self._denials.append(f"{name} {subject}".strip())
        elif name == "Bash" and (line := failures.blocked_line(error, self._access)):
            self._denials.append(line)
        elif name != "StructuredOutput":
            self._tool_worked = True


def _retry(event: Json) -> Retry:
    status, category, delay = event.get("error_status"), str(event.get("error")), event.get("retry_delay_ms")
    outcome = CATEGORIES.get(category) or _for_status(status) or Outcome.OUTAGE
    message = f"API error {status} ({category})" if status else "No connection to the API"
    return Retry(outcome, message, delay / 1000 if isinstance(delay, int | float) else 0)


def _for_status(status: object) -> Outcome | None:
    if not isinstance(status, int):
        return None
    return Outcome.OUTAGE if status >= 500 else STATUSES.get(status)


def _subject(arguments: Json) -> str:
    return next((str(arguments[key]) for key in SUBJECTS if key in arguments), "")


def _text(content: object) -> str:
    """A field that may be a string, a list of strings or a list of text blocks."""
    if isinstance(content, list):
        return "\n".join(_text(part.get("text") if isinstance(part, dict) else part) for part in content)
    return content if isinstance(content, str) else ""


def _usage(result: Json) -> Usage:
    counts = result["usage"] if isinstance(result.get("usage"), dict) else {}
    fresh, cached, written, output = (
        count if isinstance(count := counts.get(f"{kind}_tokens"), int) else 0
        for kind in ("input", "cache_read_input", "cache_creation_input", "output")
    )
    cost = result.get("total_cost_usd")
    return Usage(fresh + cached + written, cached, output, cost if isinstance(cost, int | float) else None)
