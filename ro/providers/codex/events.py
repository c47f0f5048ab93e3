"""Reading the events of `codex exec --json`, together with its log."""

import re
from collections.abc import Iterator

from ro import masking
from ro.codec import Json
from ro.providers import denials, failures
from ro.providers.codex import profiles
from ro.providers.codex.project_files import find_closed_patterns
from ro.providers.codex.telemetry import CodexLog, ConversationStart, ToolResult, WebSocketTried
from ro.providers.denials import Denial, DenialLog
from ro.providers.protocol import (
    Activity,
    Call,
    CheckSandbox,
    Event,
    Notice,
    Outcome,
    OutputReader,
    Reply,
    Retry,
    Started,
    Stop,
    TurnFinished,
    Usage,
    parse_event,
)

# The advice that goes with a denial.
RULE = (
    "A rule in Codex's `rules` folder forbids it, or wants an approval that nobody can give here."
)
MANAGED = "Codex's managed settings (requirements.toml) overrule the access that ro asked for."
OWN_SETTINGS = (
    "Your Codex settings or the project's limit where it may write. --access write opens the "
    "project, and --access full lifts the sandbox."
)
CUT_SHORT = "Codex says that its sandbox stopped this, and ro cannot tell which of its limits did."

# Failures that another model need not share. Plain rate limits are counted for each model.
MODEL_ONLY = r"usage limit for|(switch to another|try a different) model|status:? 429|rate.?limit"
# No proxy answered either, so HTTPS will fare no better than a WebSocket.
NO_CONNECTION = r"refused|unreachable|failed to lookup|no route to host"
QUOTED_PART = r"""(?s)'(?P<single>[^']*)'|"(?P<double>(?:[^"\\]|\\.)*+)\""""


class CodexReader(OutputReader):
    """Follows one call to Codex, and judges it by how its turn ended."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._log = CodexLog()
        self._session = ""
        self._last_text = ""
        self._remark = ""  # a message that may yet turn out to be the answer
        self._failure = ""
        self._is_completed = False
        self._command_worked = False
        self._tries_websocket = False
        self._left_websocket = False
        self._is_access_overruled = False
        self._logged_usage = Usage()
        self._reported_usage = Usage()
        self._running: set[str] = set()  # the ids of items
        self._has_subagents = False  # whose work no event shows
        self._denials = DenialLog()

    @property
    def busy(self) -> bool:
        return bool(self._running)

    @property
    def is_idle(self) -> bool:
        return not (self._running or self._has_subagents)

    def read(self, line: bytes) -> Iterator[Event]:
        """Turn one of Codex's events into ours."""
        match parse_event(line):
            case {"type": "thread.started", "thread_id": str(session)}:
                self._session = session
                yield Started(session)
            case {"type": "item.started", "item": dict(item)}:
                if item.get("type") != "todo_list":  # a plan stays open for the whole turn
                    self._running.add(str(item.get("id")))
                yield from self._show_remark()
                yield Activity(_describe_item(item))
            case {"type": "item.completed", "item": dict(item)}:
                self._running.discard(str(item.get("id")))
                self._has_subagents |= item.get("type") == "collab_tool_call"
                yield from self._read_completed_item(item)
            case {"type": "error", "message": str(message)} if message.startswith("Reconnecting"):
                cause = message.partition("(")[2].removesuffix(")")
                yield from self._read_retry(cause or message)
            case {"type": "turn.failed", "error": {"message": str(message)}} if message:
                self._failure = message
                yield TurnFinished()
            case {"type": "turn.failed"}:
                self._failure = "The turn failed."
                yield TurnFinished()
            case {"type": "turn.completed", **rest}:
                self._is_completed = True
                self._note_reported_usage(rest.get("usage"))
                if not self._command_worked:  # even its reading goes through the sandbox
                    yield CheckSandbox(fresh=False)
                yield TurnFinished()
            case {"type": _}:
                pass
            case _ if b'"agent_message"' in line[:200]:
                # The message was cut short, and an earlier remark must not pass for the answer.
                self._last_text = ""

    def read_stderr(self, data: bytes) -> Iterator[Event]:
        """Turn the records of Codex's log into events."""
        for record in self._log.read(data):
            match record:
                case ToolResult():
                    yield from self._read_tool_result(record)
                case Usage():
                    self._logged_usage = self._logged_usage.plus(record)
                    yield Activity()  # perhaps a subagent's, which shows nowhere else
                case WebSocketTried():
                    self._tries_websocket = True
                case ConversationStart(sandbox) if self._is_too_wide(sandbox):
                    yield Stop(
                        Outcome.USAGE,
                        "Codex's managed settings (`allowed_permission_profiles`) give it "
                        f"{sandbox}, which is more than --access {self._call.access}.",
                    )

    def finish(self, code: int | None, stderr: str) -> Reply:
        """Judge the call, and add its usage and its denials."""
        reply = self._judge(code)
        usage = self._logged_usage
        # After a resume, the reported usage counts earlier calls too.
        if usage == Usage() and not self._call.session:
            usage = self._reported_usage
        return reply._replace(
            answer=self._last_text,
            session=self._session,
            usage=usage,
            resets_at=failures.parse_reset_time(reply.message),
            denials=self._denials.actions,
            advice=self._advise_on_denials(),
            is_model_only=bool(re.search(MODEL_ONLY, reply.message, re.I)),
        )

    def _judge(self, code: int | None) -> Reply:
        if self._failure:
            return Reply(failures.classify(self._failure), _drop_url_query(self._failure))
        if code != 0 or not self._is_completed:
            message = failures.describe_exit(self._log.other_text, code)
            return Reply(failures.classify_exit(message, code), message)
        if self._call.session not in ("", self._session):
            return Reply(Outcome.ERROR, "It started a new conversation instead of continuing ours.")
        if not self._last_text.strip():
            return Reply(Outcome.ERROR, "It ended without an answer.")
        return Reply(Outcome.OK)

    def _advise_on_denials(self) -> tuple[str, ...]:
        if self._is_access_overruled and self._denials.actions:
            return (MANAGED,)
        advice = list(self._denials.advice)
        if denials.NEEDS_FULL in advice and profiles.limits_writing(self._call):
            advice[advice.index(denials.NEEDS_FULL)] = OWN_SETTINGS
        return tuple(advice)

    def _note_reported_usage(self, usage: object) -> None:
        match usage:
            case {
                "input_tokens": int(read),
                "cached_input_tokens": int(cached),
                "output_tokens": int(written),
            }:
                self._reported_usage = Usage(read, cached, written)

    def _is_too_wide(self, sandbox: str) -> bool:
        """Whether the sandbox allows more than we asked for.

        Codex swaps in an administrator's profile without saying so.
        """
        if sandbox == "danger-full-access":
            return self._call.access != "full"
        if self._call.isolated:
            return False  # it was tried beforehand, and has no tools if its limits did not hold
        return sandbox == "workspace-write" and self._call.access == "read"

    def _read_retry(self, cause: str) -> Iterator[Event]:
        """Report a retry, unless only a WebSocket failed: Codex then goes on over HTTPS."""
        outcome = failures.classify(cause, Outcome.OUTAGE)
        is_websocket = self._tries_websocket or re.search(r"wss?://|websocket", cause, re.I)
        is_limit = outcome in (Outcome.LIMIT, Outcome.QUOTA)
        https_would_fail = is_limit or re.search(NO_CONNECTION, cause, re.I)
        if https_would_fail or self._left_websocket or not is_websocket:
            yield Retry(outcome, _drop_url_query(cause))

    def _read_completed_item(self, item: Json) -> Iterator[Event]:
        match item:
            case {"type": "agent_message", "text": str(text)}:
                yield from self._show_remark()
                self._last_text = text
                self._remark = text
                if item.get("phase") == "commentary":
                    yield from self._show_remark()
                yield Activity()
            case {"type": "file_change", "changes": list(changes), "status": "completed"}:
                self._command_worked = True  # a patch is applied in the sandbox too
                yield from self._show_remark()
                yield Activity(files=_list_changed_paths(changes))
            case {"type": "file_change"}:
                yield CheckSandbox(fresh=True)
            case {"type": "command_execution", "aggregated_output": str(output)}:
                yield Activity()
                failed = item.get("exit_code") != 0
                yield from self._end_command(_describe_item(item), output, failed)
            case {"type": "error", "message": str(message)}:
                if message.startswith("Falling back from WebSockets"):
                    self._left_websocket = True
                if "`permission_profile` is disallowed by requirements" in message:
                    self._is_access_overruled = True
                yield Notice(message)
            case {"type": "reasoning", "text": str(text)}:
                yield Activity(text)
            case _:
                yield Activity()

    def _show_remark(self) -> Iterator[Event]:
        if self._remark:
            yield Activity(self._remark)
        self._remark = ""

    def _end_command(self, command: str, output: str, failed: bool) -> Iterator[Event]:
        denial = denials.find_in_output(self._call, find_closed_patterns, command, output, failed)
        self._denials.add(denial)
        if failed:
            yield CheckSandbox(fresh=True)
        else:
            self._command_worked = True

    def _read_tool_result(self, result: ToolResult) -> Iterator[Event]:
        if result.is_rejected:
            self._denials.add(self._explain_rejection(result))
            yield CheckSandbox(fresh=True)
        elif result.exit_code is not None:
            yield from self._end_command(result.command, result.output, result.exit_code != 0)
        # Codex goes by words such as "sandbox", so its blame counts only where we cannot see why.
        is_cut = "telemetry preview truncated" in result.output[-100:]
        if result.is_blamed_on_sandbox and is_cut and "sandbox" not in result.output.lower():
            self._denials.add(Denial(f"$ {result.command}", CUT_SHORT))

    def _explain_rejection(self, result: ToolResult) -> Denial | None:
        """The denial behind a rejected tool call; None for, say, a patch that does not apply."""
        patch = re.search(r"patch rejected: [^\n;]{0,200}", result.output)
        if patch:
            return Denial(patch[0], denials.advise_on_writing(self._call.access))
        reason = re.search(
            r'(rejected: |approval required by policy)[^\n\\"]{0,200}', result.output
        )
        if reason:
            advice = RULE if "policy" in reason[0] else denials.UNKNOWN
            return Denial(f"$ {result.command}: {reason[0]}", advice)
        first_line = masking.mask(result.output.partition("\n")[0])[:200]
        if re.search("sandbox|approval", first_line):
            return Denial(first_line, denials.UNKNOWN)
        return None


def _list_changed_paths(changes: list[object]) -> tuple[str, ...]:
    changed = []
    for change in changes:
        if isinstance(change, dict) and "path" in change:
            changed.append(str(change["path"]))
    return tuple(changed)


def _drop_url_query(message: str) -> str:
    """Cut the query off the URL that Codex quotes, since a gateway may take its key there."""
    return re.sub(r"(url: [^\s?]+)\?\S+", r"\1", message)


def unwrap_command(command: str) -> str:
    """The command as the model typed it. Codex reports it quoted, as an argument of the shell."""
    wrapped = re.fullmatch(r"(?s)\S*sh -l?c (.*)", command)
    if not wrapped:
        return command
    return re.sub(QUOTED_PART, _unquote, wrapped[1])


def _unquote(part: re.Match[str]) -> str:
    if part["single"] is not None:
        return part["single"]
    return re.sub(r'\\([$`"\\])', r"\1", part["double"])


def _describe_item(item: Json) -> str:
    """The progress line for an item, or "" for none."""
    match item:
        case {"type": "command_execution", "command": str(command)}:
            return f"$ {unwrap_command(command)}"
        case {"type": "mcp_tool_call", "server": server, "tool": tool}:
            return f"{server}: {tool}"
        case {"type": "collab_tool_call"}:
            return "subagent"
        case {"type": "web_search"}:
            return "web search"
    return ""
