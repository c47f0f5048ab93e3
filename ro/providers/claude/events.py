"""Reading the events of `claude -p --output-format stream-json`."""

import json
import time
from collections.abc import Iterator
from typing import NamedTuple

from ro.codec import Json
from ro.providers import denials, failures
from ro.providers.claude.refusals import EDIT_TOOLS, ToolRefusal, explain_refusal
from ro.providers.claude.settings_files import find_closed_patterns
from ro.providers.denials import Denial, DenialLog
from ro.providers.protocol import (
    Activity,
    Call,
    CheckSandbox,
    Event,
    Notice,
    Outcome,
    OutputReader,
    QuotaWindow,
    Reply,
    Retry,
    Started,
    Stop,
    TurnFinished,
    Usage,
    get_count,
    get_table,
    parse_event,
)

OUTCOME_BY_CATEGORY = {
    "authentication_failed": Outcome.LOGIN,
    "cloud_credential_error": Outcome.LOGIN,
    "rate_limit": Outcome.LIMIT,
    "billing_error": Outcome.QUOTA,
    "server_error": Outcome.OUTAGE,
    "overloaded": Outcome.OUTAGE,
    "model_not_found": Outcome.USAGE,
    "max_output_tokens": Outcome.ERROR,
}
OUTCOME_BY_STATUS = {
    400: Outcome.USAGE,
    401: Outcome.LOGIN,
    403: Outcome.LOGIN,
    404: Outcome.USAGE,
    429: Outcome.LIMIT,
}
# The limits on a whole account. Any other, such as seven_day_opus, is one model's.
ACCOUNT_WINDOWS = ("five_hour", "seven_day", "overage")
# The arguments that say what a tool call is about. The first that it has is shown.
SUBJECT_KEYS = (
    "command",
    "file_path",
    "notebook_path",
    "pattern",
    "url",
    "query",
    "skill",
    "description",
)
SUBAGENT_TOOLS = ("Agent", "Task")
SANDBOX_IS_OFF = "Claude's managed settings turn its sandbox off, so a command could write."


class _PendingTool(NamedTuple):
    id: str
    name: str
    subject: str


class ClaudeReader(OutputReader):
    """Follows one call to Claude, and judges it by its last `result` event."""

    def __init__(self, call: Call, is_sandboxed: bool) -> None:
        self._call = call
        self._is_sandboxed = is_sandboxed
        self._session = ""
        self._last_text = ""
        self._remark = ""  # text that may yet turn out to be the answer
        self._result: Json | None = None
        self._error_category = ""
        self._limit_window = ""
        self._resets_at: float | None = None
        self._windows: dict[str, QuotaWindow] = {}
        self._sandbox_fault = ""
        self._command_worked = False
        self._denials = DenialLog()
        # These three are by the id of a tool call.
        self._running: dict[str, _PendingTool] = {}
        self._refusal_kinds: dict[str, str] = {}
        self._tool_errors: dict[str, str] = {}

    @property
    def busy(self) -> bool:
        return any(use.name not in SUBAGENT_TOOLS for use in self._running.values())

    @property
    def is_idle(self) -> bool:
        return not self._running

    def read(self, line: bytes) -> Iterator[Event]:
        """Turn one of Claude's events into ours."""
        event = parse_event(line)
        match event:
            case {"type": "system", "subtype": "init", "session_id": str(session)}:
                self._session = session
                yield Started(session)
                is_reading_by_shell = self._is_sandboxed and self._call.access == "read"
                if is_reading_by_shell and event.get("sandbox_enabled") is False:
                    yield Stop(Outcome.USAGE, SANDBOX_IS_OFF)
            case {"type": "system", "subtype": "api_retry"}:
                yield _parse_retry(event)
            case {"type": "system", "subtype": "model_fallback", "fallback_model": model}:
                yield Notice(f"switched to the model {model}")
            case {"type": "rate_limit_event", "rate_limit_info": dict(info)}:
                self._note_limit(info)
            case {
                "subtype": "permission_denied",
                "tool_use_id": str(use_id),
                "decision_reason_type": str(kind),
            }:
                self._refusal_kinds[use_id] = kind
            case {"type": "assistant", "error": str(category)}:
                self._error_category = category
            case {"type": "assistant" | "user", "message": {"content": list(blocks)}}:
                self._error_category = ""
                is_main_agent = event["type"] == "assistant" and not event.get("parent_tool_use_id")
                for block in blocks:
                    yield from self._read_block(block, is_main_agent)
            case {"type": "result"}:
                self._result = event
                yield TurnFinished()

    def finish(self, code: int | None, stderr: str) -> Reply:
        """Judge the call, and add its usage and its denials."""
        result = self._result or {}
        self._note_listed_refusals(result)
        reply = self._judge(code, stderr)
        if reply.outcome is Outcome.LIMIT:
            # A plain rate limit has no window, and is counted by model too.
            is_model_only = self._limit_window not in ACCOUNT_WINDOWS
            reply = reply._replace(resets_at=self._resets_at, is_model_only=is_model_only)
        return reply._replace(
            answer=reply.answer or self._last_text,
            session=self._session,
            usage=parse_usage(result),
            denials=self._denials.actions,
            advice=self._denials.advice,
            windows=tuple(self._windows.values()),
        )

    def _judge(self, code: int | None, stderr: str) -> Reply:
        result = self._result
        if result is None:
            message = failures.describe_exit(stderr, code)
            return Reply(failures.classify(message), message)
        reason = result.get("terminal_reason")
        if code == 0 and result.get("is_error") is False and reason == "completed":
            return self._judge_completed(result)

        text = get_text(result.get("result"))
        if not result.get("is_error"):
            # The text is an answer, or a hook's, so it is not classified.
            message = f"It ended early ({reason or 'no model turn'}, exit code {code})."
            if reason is None and not self._last_text:
                message = f"{message} {text}".strip()
            return Reply(Outcome.ERROR, message)
        message = get_text(result.get("errors")) or text or str(reason or result.get("subtype"))
        if reason == "budget_exhausted":
            return Reply(Outcome.COST, message)
        if reason in ("prompt_too_long", "blocking_limit"):
            return Reply(Outcome.CONTEXT, message)
        outcome = _classify_api_error(self._error_category, result.get("api_error_status"))
        return Reply(outcome or failures.classify(message), message)

    def _judge_completed(self, result: Json) -> Reply:
        needs_commands = self._call.access != "read"
        if needs_commands and self._sandbox_fault and not self._command_worked:
            return Reply(Outcome.SANDBOX, self._sandbox_fault)
        answer = get_text(result.get("result")) or self._last_text
        if result.get("structured_output") is not None:
            answer = json.dumps(result["structured_output"])
        if not answer.strip():
            return Reply(Outcome.ERROR, "It ended without an answer.", answer)
        return Reply(Outcome.OK, answer=answer)

    def _note_limit(self, info: Json) -> None:
        self._windows |= {window.name: window for window in parse_windows(info, time.time())}
        match info:
            case {"status": "rejected", "resetsAt": int(resets_at)}:
                self._resets_at = resets_at
                self._limit_window = str(info.get("rateLimitType") or ACCOUNT_WINDOWS[0])

    def _read_block(self, block: object, is_main_agent: bool) -> Iterator[Event]:
        match block:
            case {"type": "text", "text": str(text)} if is_main_agent:
                yield Activity(self._remark)
                self._last_text = text
                self._remark = text
            case {"type": "thinking"}:
                yield Activity()
            case {"type": "tool_use", "id": str(use_id), "name": str(name), "input": dict(args)}:
                yield Activity(self._remark)
                self._remark = ""
                self._running[use_id] = _PendingTool(use_id, name, get_subject(args))
                yield Activity(_describe_tool_use(self._running[use_id]))
            case {"type": "tool_result", "tool_use_id": str(use_id), **result}:
                if use_id in self._running:
                    output = get_text(result.get("content"))
                    failed = bool(result.get("is_error"))
                    yield from self._end_tool_use(self._running.pop(use_id), output, failed)

    def _end_tool_use(self, use: _PendingTool, output: str, failed: bool) -> Iterator[Event]:
        if use.name in EDIT_TOOLS and not failed:
            yield Activity(files=(use.subject,))
        else:
            yield Activity()
        if failed:
            self._tool_errors[use.id] = output[:300]
        if failed and "No such tool available" in output[:100]:
            self._note_refusal(use)  # a tool that we took away is not in Claude's list of denials
        elif use.name == "Bash" and self._is_sandboxed:
            yield from self._end_sandboxed_command(use.subject, output, failed)

    def _end_sandboxed_command(self, command: str, output: str, failed: bool) -> Iterator[Event]:
        denial = denials.find_in_output(self._call, find_closed_patterns, command, output, failed)
        self._denials.add(denial)
        if not failed:
            self._command_worked = True
            return
        # Our trial lacks Claude's own mounts, so a fault in those shows only in this output.
        if output.removeprefix("Exit code 1").lstrip().startswith(("bwrap:", "sandbox-exec:")):
            self._sandbox_fault = output.strip().rpartition("\n")[2]
            self._denials.add(Denial(self._sandbox_fault, denials.UNKNOWN))
        if not self._command_worked:
            yield CheckSandbox(fresh=True)

    def _note_listed_refusals(self, result: Json) -> None:
        listed = result.get("permission_denials")
        if not isinstance(listed, list):
            return
        for denial in listed:
            match denial:
                case {"tool_name": str(name), "tool_input": dict(args)}:
                    use_id = str(denial.get("tool_use_id"))
                    self._note_refusal(_PendingTool(use_id, name, get_subject(args)))

    def _note_refusal(self, use: _PendingTool) -> None:
        kind = self._refusal_kinds.get(use.id, "")
        refusal = ToolRefusal(use.name, kind, self._tool_errors.get(use.id, ""))
        advice = explain_refusal(refusal, self._call.access, self._is_sandboxed)
        self._denials.add(Denial(f"{use.name} {use.subject}".strip(), advice))


def parse_windows(info: Json, read_at: float) -> list[QuotaWindow]:
    """Return the windows in Claude's report on its limits. One that refused a request is full."""
    figures = get_table(info, "unifiedWindows")
    if info.get("status") == "rejected":
        name = str(info.get("rateLimitType") or ACCOUNT_WINDOWS[0])
        figures[name] = {"utilization": 1, "resetsAt": info.get("resetsAt")}
    windows = []
    for name, window in figures.items():
        match window:
            case {"utilization": int(used) | float(used)}:
                resets_at = get_count(window, "resetsAt") or None
                is_model_only = name not in ACCOUNT_WINDOWS
                windows.append(QuotaWindow(name, 100 * used, resets_at, read_at, is_model_only))
    return windows


def _parse_retry(event: Json) -> Retry:
    status = event.get("error_status")
    category = str(event.get("error"))
    outcome = _classify_api_error(category, status) or Outcome.OUTAGE
    message = f"API error {status} ({category})" if status else "No connection to the API"
    delay_ms = event.get("retry_delay_ms")
    if not isinstance(delay_ms, int | float):
        delay_ms = 0
    return Retry(outcome, message, delay_ms / 1000)


def _classify_api_error(category: str, status: object) -> Outcome | None:
    if category in OUTCOME_BY_CATEGORY:
        return OUTCOME_BY_CATEGORY[category]
    if not isinstance(status, int):
        return None
    if status >= 500:
        return Outcome.OUTAGE
    return OUTCOME_BY_STATUS.get(status)


def _describe_tool_use(use: _PendingTool) -> str:
    """The progress line for a tool call. An edit is shown once it has worked."""
    if use.name in (*EDIT_TOOLS, "StructuredOutput"):
        return ""
    if use.name == "Bash":
        return f"$ {use.subject}"
    return f"{use.name} {use.subject}"


def get_subject(arguments: Json) -> str:
    for key in SUBJECT_KEYS:
        if key in arguments:
            return str(arguments[key])
    return ""


def get_text(content: object) -> str:
    """The text of a field that may be a string, a list of strings or a list of text blocks."""
    if isinstance(content, str):
        return content
    if not isinstance(content, list):
        return ""
    texts = []
    for part in content:
        if isinstance(part, dict):
            part = part.get("text")
        texts.append(get_text(part))
    return "\n".join(texts)


def parse_usage(result: Json) -> Usage:
    """Add up the figures by model, since only those include subagents."""
    by_model = get_table(result, "modelUsage")

    def total(key: str) -> int:
        return sum(get_count(get_table(by_model, model), key) for model in by_model)

    cached = total("cacheReadInputTokens")
    cost = result.get("total_cost_usd")
    return Usage(
        input_tokens=total("inputTokens") + cached + total("cacheCreationInputTokens"),
        cached_tokens=cached,
        output_tokens=total("outputTokens"),
        cost_usd=cost if isinstance(cost, int | float) else None,
    )
