"""Reading the events of `codex exec --json`, together with its log."""

import re
from collections.abc import Iterator

from ro import secrets
from ro.providers import codex_permissions, codex_project, denials, failures
from ro.providers.codex_log import CodexLog, ConversationStart, ToolResult, WebSocketTried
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
    Stop,
    Usage,
    parse_event,
)

RULE = (
    "A rule in Codex's `rules` folder forbids it, or wants an approval that nobody can give here."
)
MANAGED = "Codex's managed settings (requirements.toml) overrule the access that ro asked for."
OWN_SETTINGS = (
    "Your Codex settings or the project's limit where it may write. --access write opens the project, "
    "and --access full lifts the sandbox."
)
CUT_SHORT = "Codex says that its sandbox stopped this, and ro cannot tell which of its limits did."
# Failures that another model need not share. Plain rate limits are counted for each model.
MODEL_ONLY = r"usage limit for|(switch to another|try a different) model|status:? 429|rate.?limit"
# No proxy answered either, so HTTPS will fare no better.
NO_CONNECTION = r"refused|unreachable|failed to lookup|no route to host"


class CodexReader(Reader):
    def __init__(self, call: Call) -> None:
        self._call = call
        self._log = CodexLog()
        self._session = self._said = self._failure = ""
        self._completed = self._command_worked = self._tries_websocket = self._left_websocket = (
            False
        )
        self._is_overruled = False
        self._logged_usage = self._reported_usage = Usage()
        self._running: set[str] = set()
        self._denials = Denials()

    @property
    def busy(self) -> bool:
        return bool(self._running)

    def read(self, line: bytes) -> Iterator[Event]:
        match parse_event(line):
            case {"type": "thread.started", "thread_id": str(session)}:
                self._session = session
                yield Started(session)
            case {"type": "item.started", "item": dict(item)}:
                if item.get("type") != "todo_list":  # a plan stays open for the whole turn
                    self._running.add(str(item.get("id")))
                yield Activity(_describe(item))
            case {"type": "item.completed", "item": dict(item)}:
                self._running.discard(str(item.get("id")))
                yield from self._completed_item(item)
            case {"type": "error", "message": str(message)} if message.startswith("Reconnecting"):
                yield from self._retry(message.partition("(")[2].removesuffix(")") or message)
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                self._failure = message or "The turn failed."
                yield Finished()
            case {"type": "turn.failed"}:
                self._failure = "The turn failed."
                yield Finished()
            case {"type": "turn.completed", **rest}:
                self._completed = True
                match rest.get("usage"):
                    case {
                        "input_tokens": int(read),
                        "cached_input_tokens": int(cached),
                        "output_tokens": int(wrote),
                    }:
                        self._reported_usage = Usage(read, cached, wrote)
                if not self._command_worked:  # even its reading goes through the sandbox
                    yield CheckSandbox(fresh=False)
                yield Finished()
            case {"type": _}:
                pass
            case _ if b'"agent_message"' in line[:200]:
                self._said = ""  # cut short, so an earlier remark must not pass for the answer

    def read_stderr(self, data: bytes) -> Iterator[Event]:
        for record in self._log.read(data):
            match record:
                case ToolResult():
                    yield from self._tool_result(record)
                case Usage(read, cached, wrote):
                    so_far = self._logged_usage
                    self._logged_usage = Usage(
                        so_far.input_tokens + read,
                        so_far.cached_tokens + cached,
                        so_far.output_tokens + wrote,
                    )
                    yield Activity()  # perhaps a subagent's, which shows nowhere else
                case WebSocketTried():
                    self._tries_websocket = True
                case ConversationStart(sandbox) if self._is_too_wide(sandbox):
                    yield Stop(
                        Outcome.USAGE,
                        f"Codex's managed settings (`allowed_permission_profiles`) give it {sandbox}, "
                        f"which is more than --access {self._call.access}.",
                    )

    def finish(self, code: int | None, stderr: str) -> Reply:
        outcome, message = self._verdict(code)
        usage = self._logged_usage
        if (
            usage == Usage() and not self._call.session
        ):  # after a resume, the report counts earlier calls too
            usage = self._reported_usage
        return Reply(
            outcome,
            message,
            self._said,
            self._session,
            usage,
            failures.reset_time(message),
            self._denials.actions,
            self._advice(),
            is_model_only=bool(re.search(MODEL_ONLY, message, re.I)),
        )

    def _verdict(self, code: int | None) -> tuple[Outcome, str]:
        if self._failure:
            return failures.classify(self._failure), _without_query(self._failure)
        if code != 0 or not self._completed:
            message = failures.last_words(self._log.other_text, code)
            return failures.classify(
                message, Outcome.USAGE if code == 2 else Outcome.ERROR
            ), message
        if self._call.session not in ("", self._session):
            return Outcome.ERROR, "It started a new conversation instead of continuing ours."
        return (
            (Outcome.OK, "")
            if self._said.strip()
            else (Outcome.ERROR, "It ended without an answer.")
        )

    def _advice(self) -> tuple[str, ...]:
        if self._is_overruled and self._denials.actions:
            return (MANAGED,)
        if denials.NEEDS_FULL in self._denials.advice and codex_permissions.limits_writing(
            self._call
        ):
            return tuple(
                OWN_SETTINGS if advice == denials.NEEDS_FULL else advice
                for advice in self._denials.advice
            )
        return self._denials.advice

    def _is_too_wide(self, sandbox: str) -> bool:
        """Whether an administrator's profile, which Codex takes in silence, allows more than was asked for."""
        if sandbox == "danger-full-access":
            return self._call.access != "full"
        # An isolated call was tried beforehand, and has no tools if its limits did not hold.
        return (
            sandbox == "workspace-write" and self._call.access == "read" and not self._call.isolated
        )

    def _retry(self, cause: str) -> Iterator[Event]:
        """A WebSocket that is turned away is no failure yet: after five tries Codex goes on over HTTPS."""
        outcome = failures.classify(cause, Outcome.OUTAGE)
        is_websocket = self._tries_websocket or re.search(r"wss?://|websocket", cause, re.I)
        is_final = outcome in (Outcome.LIMIT, Outcome.QUOTA) or re.search(
            NO_CONNECTION, cause, re.I
        )
        if is_final or self._left_websocket or not is_websocket:
            yield Retry(outcome, _without_query(cause))

    def _completed_item(self, item: Json) -> Iterator[Event]:
        match item.get("type"), item:
            case "agent_message", {"text": str(text)}:
                self._said = text
                yield Activity(text if item.get("phase") == "commentary" else "")
            case "file_change", {"changes": list(changes), "status": "completed"}:
                self._command_worked = True  # a patch is applied in the sandbox too
                yield Activity(
                    files=tuple(
                        str(c["path"]) for c in changes if isinstance(c, dict) and "path" in c
                    )
                )
            case "file_change", _:
                yield CheckSandbox(fresh=True)
            case "command_execution", {"aggregated_output": str(output)}:
                yield Activity()
                yield from self._command_ended(
                    _describe(item), output, failed=item.get("exit_code") != 0
                )
            case "error", {"message": str(message)}:
                self._left_websocket |= message.startswith("Falling back from WebSockets")
                self._is_overruled |= (
                    "`permission_profile` is disallowed by requirements" in message
                )
                yield Notice(message)
            case "reasoning", {"text": str(text)}:
                yield Activity(text)
            case _:
                yield Activity()

    def _command_ended(self, command: str, output: str, failed: bool) -> Iterator[Event]:
        self._denials.add(
            denials.in_output(
                self._call, codex_project.find_closed_patterns, command, output, failed
            )
        )
        if failed:
            yield CheckSandbox(fresh=True)
        else:
            self._command_worked = True

    def _tool_result(self, result: ToolResult) -> Iterator[Event]:
        if result.is_rejected:
            self._denials.add(self._rejection(result))
            yield CheckSandbox(fresh=True)
        elif result.exit_code is not None:
            yield from self._command_ended(
                result.command, result.output, failed=result.exit_code != 0
            )
        # Codex goes by words such as "sandbox", so its blame counts only where we cannot see why.
        is_cut = "telemetry preview truncated" in result.output[-100:]
        if result.is_blamed_on_sandbox and is_cut and "sandbox" not in result.output.lower():
            self._denials.add(Denial(f"$ {result.command}", CUT_SHORT))

    def _rejection(self, result: ToolResult) -> Denial | None:
        """None where the call itself was at fault, as with a patch that does not apply."""
        if found := re.search(r"patch rejected: [^\n;]{0,200}", result.output):
            return Denial(found[0], denials.for_writing(self._call.access))
        if found := re.search(
            r'(rejected: |approval required by policy)[^\n\\"]{0,200}', result.output
        ):
            return Denial(
                f"$ {result.command}: {found[0]}", RULE if "policy" in found[0] else denials.UNKNOWN
            )
        first_line = secrets.mask(result.output.partition("\n")[0])[:200]
        return (
            Denial(first_line, denials.UNKNOWN)
            if re.search("sandbox|approval", first_line)
            else None
        )


def _without_query(message: str) -> str:
    """Codex quotes the URL that it called, in which a gateway may take its key."""
    return re.sub(r"(url: [^\s?]+)\?\S+", r"\1", message)


def _describe(item: Json) -> str:
    match item.get("type"), item:
        case "command_execution", {"command": str(command)}:
            return "$ " + re.sub(r"""(?s)^\S*sh -l?c (['"]?)(.*)\1$""", r"\2", command)
        case "mcp_tool_call", {"server": server, "tool": tool}:
            return f"{server}: {tool}"
        case "collab_tool_call", _:
            return "subagent"
        case "web_search", _:
            return "web search"
    return ""
