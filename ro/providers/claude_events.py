"""Reading the events of `claude -p --output-format stream-json`."""

import json
from collections.abc import Iterator

from ro.providers import claude_denials, claude_project, denials, failures
from ro.providers.claude_denials import EDIT_TOOLS, Refusal
from ro.providers.denials import Denial, Denials
from ro.providers.protocol import (
    Activity,
    Call,
    CheckSandbox,
    Event,
    Finished,
    Json,
    Notice,
    Outcome,
    Reader,
    Reply,
    Retry,
    Started,
    Usage,
    parse_event,
    table,
)

CATEGORIES = {
    "authentication_failed": Outcome.LOGIN,
    "cloud_credential_error": Outcome.LOGIN,
    "rate_limit": Outcome.LIMIT,
    "billing_error": Outcome.QUOTA,
    "server_error": Outcome.OUTAGE,
    "overloaded": Outcome.OUTAGE,
    "model_not_found": Outcome.USAGE,
    "max_output_tokens": Outcome.ERROR,
}
STATUSES = {
    400: Outcome.USAGE,
    401: Outcome.LOGIN,
    403: Outcome.LOGIN,
    404: Outcome.USAGE,
    429: Outcome.LIMIT,
}
ACCOUNT_WINDOWS = (
    "five_hour",
    "seven_day",
    "overage",
)  # another, such as seven_day_opus, is one model's
SUBJECTS = (
    "command",
    "file_path",
    "notebook_path",
    "pattern",
    "url",
    "query",
    "skill",
    "description",
)


class ClaudeReader(Reader):
    def __init__(self, call: Call, is_sandboxed: bool) -> None:
        self._call = call
        self._is_sandboxed = is_sandboxed
        self._session = self._said = self._category = self._no_sandbox = self._window = ""
        self._command_worked = False
        self._result: Json | None = None
        self._resets_at: float | None = None
        self._running: dict[str, tuple[str, str]] = {}  # a tool call's name and subject, by id
        self._refusal_kinds: dict[str, str] = {}  # by the call's id
        self._errors: dict[str, str] = {}  # how each failed call's result begins
        self._denials = Denials()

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
            case {
                "type": "rate_limit_event",
                "rate_limit_info": {"status": "rejected", "resetsAt": int(at)},
            }:
                self._resets_at = at
                self._window = str(
                    event["rate_limit_info"].get("rateLimitType") or ACCOUNT_WINDOWS[0]
                )
            case {
                "subtype": "permission_denied",
                "tool_use_id": str(call),
                "decision_reason_type": str(kind),
            }:
                self._refusal_kinds[call] = kind
            case {"type": "assistant", "error": str(category)}:
                self._category = category
            case {"type": "assistant" | "user", "message": {"content": list(blocks)}}:
                self._category = ""
                for block in blocks:
                    yield from self._block(
                        block,
                        own=event["type"] == "assistant" and not event.get("parent_tool_use_id"),
                    )
            case {"type": "result"}:
                self._result = event
                yield Finished()

    def finish(self, code: int | None, stderr: str) -> Reply:
        result = self._result or {}
        answer = self._said
        outcome, message = self._verdict(code, stderr)
        if outcome is Outcome.OK:
            structured = result.get("structured_output")
            answer = (
                json.dumps(structured)
                if structured is not None
                else _text(result.get("result")) or answer
            )
            if not answer.strip():
                outcome, message = Outcome.ERROR, "It ended without an answer."
        for denial in (
            result["permission_denials"]
            if isinstance(result.get("permission_denials"), list)
            else ()
        ):
            match denial:
                case {"tool_name": str(name), "tool_input": dict(arguments), **rest}:
                    self._note_refusal(str(rest.get("tool_use_id")), name, _subject(arguments))
        is_limit = outcome is Outcome.LIMIT
        return Reply(
            outcome,
            message,
            answer,
            self._session,
            _usage(result),
            self._resets_at if is_limit else None,
            self._denials.actions,
            self._denials.advice,
            is_model_only=is_limit
            and self._window not in ACCOUNT_WINDOWS,  # plain rate limits are by model too
        )

    def _verdict(self, code: int | None, stderr: str) -> tuple[Outcome, str]:
        if (result := self._result) is None:
            message = failures.last_words(stderr, code)
            return failures.classify(message), message
        reason = result.get("terminal_reason")
        if code == 0 and result.get("is_error") is False and reason == "completed":
            no_sandbox = self._no_sandbox and not self._command_worked
            return (Outcome.SANDBOX, self._no_sandbox) if no_sandbox else (Outcome.OK, "")
        if not result.get(
            "is_error"
        ):  # its text is an answer, or a hook's; neither names a failure
            cause = _text(result.get("result")) if reason is None and not self._said else ""
            return (
                Outcome.ERROR,
                f"It ended early ({reason or 'no model turn'}, exit code {code}). {cause}".strip(),
            )
        message = (
            _text(result.get("errors"))
            or _text(result.get("result"))
            or str(reason or result.get("subtype"))
        )
        if reason in ("prompt_too_long", "blocking_limit"):
            return Outcome.CONTEXT, message
        status = result.get("api_error_status")
        return CATEGORIES.get(self._category) or _for_status(status) or failures.classify(
            message
        ), message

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
                yield Activity(files=(subject,) if name in EDIT_TOOLS and not failed else ())
                yield from self._tool_ended(call, name, subject, _text(rest.get("content")), failed)

    def _tool_ended(
        self, call: str, name: str, subject: str, output: str, failed: bool
    ) -> Iterator[Event]:
        if failed:
            self._errors[call] = output[:300]
        if (
            failed and "No such tool available" in output[:100]
        ):  # a tool that we took away is in no list of denials
            self._note_refusal(call, name, subject)
        elif name == "Bash" and self._is_sandboxed:
            self._denials.add(
                denials.in_output(
                    self._call, claude_project.find_closed_patterns, subject, output, failed
                )
            )
            # Our trial lacks Claude's own mounts, so a fault in those shows only in what its sandbox prints.
            if failed and output.removeprefix("Exit code 1").lstrip().startswith(
                ("bwrap:", "sandbox-exec:")
            ):
                self._no_sandbox = output.strip().rpartition("\n")[2]
                self._denials.add(Denial(self._no_sandbox, denials.UNKNOWN))
            if not failed:
                self._command_worked = True
            elif not self._command_worked:
                yield CheckSandbox(fresh=True)

    def _note_refusal(self, call: str, name: str, subject: str) -> None:
        refusal = Refusal(name, self._refusal_kinds.get(call, ""), self._errors.get(call, ""))
        advice = claude_denials.advice(refusal, self._call.access, self._is_sandboxed)
        self._denials.add(Denial(f"{name} {subject}".strip(), advice))


def _retry(event: Json) -> Retry:
    status, category, delay = (
        event.get("error_status"),
        str(event.get("error")),
        event.get("retry_delay_ms"),
    )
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
        return "\n".join(
            _text(part.get("text") if isinstance(part, dict) else part) for part in content
        )
    return content if isinstance(content, str) else ""


def _usage(result: Json) -> Usage:
    """From the figures by model, since only those include subagents."""
    by_model = table(result, "modelUsage")

    def total(key: str) -> int:
        counts = [table(by_model, model).get(key) for model in by_model]
        return sum(count for count in counts if isinstance(count, int))

    cached = total("cacheReadInputTokens")
    read = total("inputTokens") + cached + total("cacheCreationInputTokens")
    cost = result.get("total_cost_usd")
    return Usage(
        read, cached, total("outputTokens"), cost if isinstance(cost, int | float) else None
    )
