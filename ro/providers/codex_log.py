"""Reading the telemetry records that Codex can be told to print on stderr.

They hold what its JSON events lack: commands that the sandbox stopped at once, whatever the model's script
prints of them, and all that subagents do and spend. Nothing is exported; the records only reach us.
"""

import json
import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from ro.providers.protocol import Usage

VARIABLE = "RUST_LOG"
FIELDS = ("tool_name", "input_token_count", "sandbox_policy", "endpoint")
FILTER = ",".join(["error", *(f"codex_otel.log_only[{{{field}}}]=info" for field in FIELDS)])
LENGTH_KEY = "otel.tool_result.max_bytes"
MAX_OUTPUT_BYTES = 2**18
MAX_LINE_BYTES = 2**16
MAX_RECORD_LINES = 4000


class ToolResult(NamedTuple):
    command: str  # "" for a patch, or for input to a running command
    output: str  # cut to its first 2 kB, or to MAX_OUTPUT_BYTES
    exit_code: int | None  # of a command that has ended
    is_rejected: bool  # Codex did not run it
    is_blamed_on_sandbox: bool  # by Codex


class ConversationStart(NamedTuple):
    sandbox: str


class WebSocketTried(NamedTuple):
    pass


Record = ToolResult | ConversationStart | WebSocketTried | Usage


class CodexLog:
    def __init__(self) -> None:
        self._partial = b""
        self._tool_result: deque[str] = (
            deque()
        )  # the lines so far, of the one record that has several
        self._blamed: set[str] = set()
        self._other: deque[str] = deque(maxlen=200)

    @property
    def other_text(self) -> str:
        """The end of what else was on stderr."""
        return "\n".join([*self._other, self._partial.decode(errors="replace")])

    def read(self, data: bytes) -> Iterator[Record]:
        *lines, rest = (self._partial + data).split(b"\n")
        self._partial = (
            rest
            if len(rest) <= 2 * MAX_LINE_BYTES
            else rest[:MAX_LINE_BYTES] + rest[-MAX_LINE_BYTES:]
        )
        for line in lines:
            yield from self._line(line.decode(errors="replace"))

    def _line(self, line: str) -> list[Record]:
        start = re.match(
            r'\S+ +INFO .{0,2000}?codex_otel\.log_only: (?:event\.name="codex\.(\w+)")?', line
        )
        name = start[1] if start else None
        if self._tool_result or name == "tool_result":
            return self._tool_result_line(line)
        if start:
            return self._single_line(name, line)
        self._other.append(line)
        return []

    def _tool_result_line(self, line: str) -> list[Record]:
        self._tool_result.append(line)
        if len(self._tool_result) > MAX_RECORD_LINES:
            del self._tool_result[MAX_RECORD_LINES // 2]
        if not re.search(r" event\.timestamp=\S+ conversation\.id=", line[-2000:]):
            return []
        text = "\n".join(self._tool_result)
        self._tool_result.clear()
        return self._parse_tool_result(text)

    def _single_line(self, name: str | None, line: str) -> list[Record]:
        fields = dict(re.findall(r' ([\w.]+)="?([^\s"]*)', line))
        if name == "sandbox_outcome" and fields.get("outcome") == "denied":
            self._blamed.add(fields.get("call_id", ""))
        elif name == "conversation_starts":
            return [ConversationStart(fields.get("sandbox_policy", ""))]
        elif name == "websocket_connect":
            return [WebSocketTried()]
        elif "input_token_count" in fields:
            counts = [
                fields.get(f"{kind}_token_count", "") for kind in ("input", "cached", "output")
            ]
            read, cached, wrote = (int(count) if count.isdecimal() else 0 for count in counts)
            return [Usage(read, cached, wrote)]
        return []

    def _parse_tool_result(self, text: str) -> list[Record]:
        head, _, rest = text.partition(" arguments=")
        fields = dict(re.findall(r" (\w+)=(\S*)", head))
        if fields.get("tool_name") not in ("exec_command", "write_stdin", "apply_patch"):
            return []
        # A patch may hold any text, and its result is short. A command's arguments are JSON.
        output = rest.partition("} output=")[2]
        if fields["tool_name"] == "apply_patch":
            output = rest.rpartition(" output=")[2]
        output = output.rpartition(" mcp_server=")[0]
        status, has_output, printed = output.partition("\nOutput:\n")
        exited = re.search(r"Process exited with code (-?\d{1,9})", status)
        result = ToolResult(
            command=_command(rest),
            output=printed if has_output else output,
            exit_code=int(exited[1]) if exited else None,
            is_rejected=fields.get("success") == "false",
            is_blamed_on_sandbox=fields.get("call_id") in self._blamed,
        )
        return [result]


def _command(arguments: str) -> str:
    """From the JSON object with which this text begins."""
    try:
        return str(json.JSONDecoder().raw_decode(arguments)[0]["cmd"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""
