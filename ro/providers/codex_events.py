"""Reading the events of `codex exec --json`."""

import re
from collections import deque
from collections.abc import Iterator

from ro import paths
from ro.providers import failures
from ro.providers.protocol import (
    Activity,
    Call,
    Event,
    Json,
    Notice,
    Outcome,
    Reply,
    Retry,
    Started,
    Usage,
    parse_event,
)


class CodexReader:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._session = self._said = self._failure = self._no_sandbox = ""
        self._completed = self._tool_worked = False
        self._usage = Usage()
        self._running: set[str] = set()
        self._denials: deque[str] = deque(maxlen=20)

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
                yield self._completed_item(item)
            case {"type": "error", "message": str(message)} if message.startswith("Reconnecting"):
                cause = message.partition("(")[2].removesuffix(")") or message
                yield Retry(failures.classify(cause, Outcome.OUTAGE), cause)
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                self._failure = message or "The turn failed."
            case {"type": "turn.failed"}:
                self._failure = "The turn failed."
            case {"type": "turn.completed", **rest}:
                self._completed = True
                match rest.get("usage"):
                    case {"input_tokens": int(read), "cached_input_tokens": int(cached), "output_tokens": int(wrote)}:
                        self._usage = Usage(read, cached, wrote)
            case {"type": _}:
                pass
            case _ if b'"agent_message"' in line[:200]:
                self._said = ""  # cut short, so an earlier remark must not pass for the answer

    def finish(self, code: int | None, stderr: str) -> Reply:
        if self._completed and self._session:
            self._read_transcript()
        self._denials += re.findall(r"(?:patch rejected|rejected: policy)[^\n\\\"]{0,200}", stderr)
        outcome, message = self._verdict(code, stderr)
        denials = tuple(dict.fromkeys(self._denials))
        return Reply(outcome, message, self._said, self._session, self._usage, failures.reset_time(message), denials)

    def _verdict(self, code: int | None, stderr: str) -> tuple[Outcome, str]:
        if self._failure:
            return failures.classify(self._failure), self._failure
        if code != 0 or not self._completed:
            message = failures.last_words(stderr, code)
            return failures.classify(message, Outcome.USAGE if code == 2 else Outcome.ERROR), message
        if self._call.session not in ("", self._session):
            return Outcome.ERROR, "It started a new conversation instead of continuing ours."
        if self._no_sandbox and not self._tool_worked:
            return Outcome.SANDBOX, self._no_sandbox
        return (Outcome.OK, "") if self._said.strip() else (Outcome.ERROR, "It ended without an answer.")

    def _completed_item(self, item: Json) -> Event:
        match item.get("type"), item:
            case "agent_message", {"text": str(text)}:
                self._said = text
                return Activity(text if item.get("phase") == "commentary" else "")
            case "file_change", {"changes": list(changes), "status": "completed"}:
                self._tool_worked = True
                return Activity(files=tuple(str(c["path"]) for c in changes if isinstance(c, dict) and "path" in c))
            case "command_execution", {"aggregated_output": str(output)}:
                self._note_command(output, failed=item.get("exit_code") != 0)
            case "error", {"message": str(message)}:
                return Notice(message)
            case "reasoning", {"text": str(text)}:
                return Activity(text)
        return Activity()

    def _note_command(self, output: str, failed: bool) -> None:
        if failed and failures.is_sandbox_failure(output):
            self._no_sandbox = output.strip().partition("\n")[0]
            self._denials.append(self._no_sandbox)
            return
        self._tool_worked = True
        if failed and (line := failures.blocked_line(output, self._call.access)):
            self._denials.append(line)

    def _read_transcript(self) -> None:
        """A command that the sandbox stops at once often leaves no event, but Codex's own log has it."""
        failed: deque[str] = deque(maxlen=20)
        for path in paths.codex_home().glob(f"sessions/*/*/*/*{re.sub('[^0-9a-f-]', '', self._session)}.jsonl"):
            with path.open("rb") as transcript:
                for line in transcript:
                    if b'"type":"task_started"' in line:
                        failed.clear()  # of an earlier turn
                    elif re.search(rb"Process exited with code [1-9]", line):
                        match parse_event(line):
                            case {"payload": {"type": "function_call_output", "output": str(output)}}:
                                failed.append(output.partition("\nOutput:\n")[2])
        for output in failed:
            self._note_command(output, failed=True)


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
