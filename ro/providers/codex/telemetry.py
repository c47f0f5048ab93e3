"""Reading the telemetry records that Codex can be told to print on stderr.

They hold what its JSON events lack: commands that the sandbox stopped at once, whatever the model's
script prints of them, and all that subagents do and spend. The records reach only us.
"""

import json
import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from ro.providers.protocol import Usage

FILTER_VARIABLE = "RUST_LOG"
# A record is printed if it has one of these fields.
FIELDS = ("tool_name", "input_token_count", "sandbox_policy", "endpoint")
FILTER = "error," + ",".join(f"codex_otel.log_only[{{{field}}}]=info" for field in FIELDS)
LENGTH_KEY = "otel.tool_result.max_bytes"
MAX_OUTPUT_BYTES = 2**18
MAX_LINE_BYTES = 2**16
MAX_RECORD_LINES = 4000
RECORD_START = r'\S+ +INFO .{0,2000}?codex_otel\.log_only: (?:event\.name="codex\.(\w+)")?'
RECORD_END = r" event\.timestamp=\S+ conversation\.id="


class ToolResult(NamedTuple):
    """The end of a command or a patch."""

    command: str  # "" for a patch, or for input to a running command
    output: str  # cut to its first 2 kB, or to MAX_OUTPUT_BYTES
    exit_code: int | None  # of a command that has ended
    is_rejected: bool  # Codex did not run it
    is_blamed_on_sandbox: bool  # by Codex


class ConversationStart(NamedTuple):
    """A conversation began, with this sandbox policy in force."""

    sandbox: str


class WebSocketTried(NamedTuple):
    """Codex tried to reach its API over a WebSocket."""


CodexLogRecord = ToolResult | ConversationStart | WebSocketTried | Usage


class CodexLog:
    """Parses stderr into records, in whatever blocks it arrives."""

    def __init__(self) -> None:
        self._partial_line = b""
        self._tool_result_lines: deque[str] = deque()  # only this kind of record has several lines
        self._blamed_calls: set[str] = set()
        self._other_lines: deque[str] = deque(maxlen=200)

    @property
    def other_text(self) -> str:
        """The end of what else was on stderr."""
        return "\n".join([*self._other_lines, self._partial_line.decode(errors="replace")])

    def read(self, data: bytes) -> Iterator[CodexLogRecord]:
        """Yield the records that this block completes."""
        *lines, rest = (self._partial_line + data).split(b"\n")
        if len(rest) > 2 * MAX_LINE_BYTES:
            rest = rest[:MAX_LINE_BYTES] + rest[-MAX_LINE_BYTES:]
        self._partial_line = rest
        for line in lines:
            record = self._read_line(line.decode(errors="replace"))
            if record is not None:
                yield record

    def _read_line(self, line: str) -> CodexLogRecord | None:
        if self._tool_result_lines:
            return self._read_tool_result_line(line)
        start = re.match(RECORD_START, line)
        if not start:
            self._other_lines.append(line)
            return None
        if start[1] == "tool_result":
            return self._read_tool_result_line(line)
        return self._read_short_record(start[1], line)

    def _read_tool_result_line(self, line: str) -> ToolResult | None:
        self._tool_result_lines.append(line)
        if len(self._tool_result_lines) > MAX_RECORD_LINES:
            del self._tool_result_lines[MAX_RECORD_LINES // 2]
        if not re.search(RECORD_END, line[-2000:]):
            return None
        text = "\n".join(self._tool_result_lines)
        self._tool_result_lines.clear()
        return self._parse_tool_result(text)

    def _read_short_record(self, name: str | None, line: str) -> CodexLogRecord | None:
        fields = dict(re.findall(r' ([\w.]+)="?([^\s"]*)', line))
        if name == "sandbox_outcome" and fields.get("outcome") == "denied":
            self._blamed_calls.add(fields.get("call_id", ""))
            return None
        if name == "conversation_starts":
            return ConversationStart(fields.get("sandbox_policy", ""))
        if name == "websocket_connect":
            return WebSocketTried()
        if "input_token_count" in fields:
            return Usage(
                _count_tokens(fields, "input"),
                _count_tokens(fields, "cached"),
                _count_tokens(fields, "output"),
            )
        return None

    def _parse_tool_result(self, text: str) -> ToolResult | None:
        head, _, rest = text.partition(" arguments=")
        fields = dict(re.findall(r" (\w+)=(\S*)", head))
        if fields.get("tool_name") == "apply_patch":
            # A patch may hold any text, and its result is short.
            result = rest.rpartition(" output=")[2]
        elif fields.get("tool_name") in ("exec_command", "write_stdin"):
            # A command's arguments are JSON.
            result = rest.partition("} output=")[2]
        else:
            return None
        result = result.rpartition(" mcp_server=")[0]
        status, has_output, printed = result.partition("\nOutput:\n")
        exited = re.search(r"Process exited with code (-?\d{1,9})", status)
        return ToolResult(
            command=_parse_command(rest),
            output=printed if has_output else result,
            exit_code=int(exited[1]) if exited else None,
            is_rejected=fields.get("success") == "false",
            is_blamed_on_sandbox=fields.get("call_id") in self._blamed_calls,
        )


def _count_tokens(fields: dict[str, str], kind: str) -> int:
    written = fields.get(f"{kind}_token_count", "")
    return int(written) if written.isdecimal() else 0


def _parse_command(arguments: str) -> str:
    """The command in the JSON object with which this text begins, or ""."""
    try:
        parsed, _ = json.JSONDecoder().raw_decode(arguments)
        return str(parsed["cmd"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""
