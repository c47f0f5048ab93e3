"""A log for each chat of the tools that it has run. Parallel hooks append to it without a lock."""

import json
import os
import time

from ro.gate import switch

FILE_TIME_SLACK_SECONDS = 2  # file times can be coarse
MAX_NAME = 240


class ToolUse:
    """One call of a tool. It is no NamedTuple, since the hook cannot afford to import typing."""

    def __init__(self, at: float, edited: list[str]) -> None:
        self.at = at
        self.edited = edited  # real paths; a shell command names none


def logs_folder() -> str:
    return os.path.join(switch.gate_folder(), "chats")


def record_tool_use(chat: str, edited: list[str]) -> None:
    os.makedirs(logs_folder(), 0o700, exist_ok=True)
    line = json.dumps([time.time(), [os.path.realpath(path) for path in edited]])
    with open(_log_path(chat), "ab", buffering=0) as log:
        log.write(f"\n{line}".encode())


def read_tool_uses(chat: str, since: float) -> list[ToolUse]:
    return _read_log(_log_path(chat), since)


def read_other_chats(chat: str, since: float) -> list[ToolUse]:
    """Return the tool uses of every chat but this one."""
    if not os.path.isdir(logs_folder()):
        return []
    own_log = _log_path(chat)
    uses = []
    for log in os.scandir(logs_folder()):
        if log.path != own_log and log.stat().st_mtime >= since - FILE_TIME_SLACK_SECONDS:
            uses += _read_log(log.path, since)
    return uses


def _read_log(path: str, since: float) -> list[ToolUse]:
    if not os.path.exists(path):
        return []
    with open(path, "rb") as log:
        # A full disk can cut a line short.
        uses = [ToolUse(*json.loads(line)) for line in log if line.rstrip().endswith(b"]]")]
    return [use for use in uses if use.at >= since]


def _log_path(chat: str) -> str:
    name = chat.encode(errors="replace").hex()
    return os.path.join(logs_folder(), name[:MAX_NAME])
