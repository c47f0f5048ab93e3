"""Reads Codex's chats: `sessions/YYYY/MM/DD/rollout-TIME-ID.jsonl`.

A fork, or a thread that was rewound, goes on in a new file, which names the part of an earlier one
that it begins with. So an entry's position is its time, in microseconds.
"""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from ro import encoding, paths
from ro.codec import Json
from ro.hosts import transcripts
from ro.hosts.transcripts import ChatEntry, ChatFile, StoryKind, Transcript
from ro.providers import failures
from ro.providers.protocol import QuotaWindow, Usage, get_count, get_table, parse_event

RECENT_DAYS = 8  # of those on which a chat began; the longest window is a week
RECENT_CHATS = 4
MAX_FORKS = 50
KIND_BYTES = 300  # a row names its kind this early
WINDOW_NAMES = {300: "five_hour", 10080: "seven_day"}
LIMIT_WINDOW = "limit"  # its notice of a limit does not say which window is full
_STORY_MARKS = (b'"item_completed"', b'"agent_message"', b'"compacted"', b'"session_meta"')


def list_chats(root: Path) -> Iterator[ChatFile]:
    seen = set()
    for path in transcripts.newest_first(_list_rollouts()):
        chat = _describe(path)
        if chat and chat.session not in seen and chat.folder.is_relative_to(root):
            seen.add(chat.session)
            yield chat


def find_chat(session: str) -> ChatFile | None:
    path = _find_rollout(session)
    return _describe(path) if path else None


def read_transcript(path: Path, size: float = math.inf) -> Transcript:
    entries = [
        entry._replace(at=entry.position / 1e6) for entry in _read_entries(path, size, MAX_FORKS)
    ]
    return Transcript(entries, 1 + max((entry.position for entry in entries), default=0))


def read_limit(path: Path) -> QuotaWindow | None:
    for row in transcripts.read_last_rows(path, b'"task_complete"', b'"AgentMessage"'):
        match row.get("payload"):
            case {"error": {"codex_error_info": "usage_limit_exceeded", "message": str(message)}}:
                at = transcripts.read_time(row)
                resets_at = failures.parse_reset_time(message, at)
                is_model_only = "usage limit for" in message
                return QuotaWindow(LIMIT_WINDOW, 100, resets_at, at, is_model_only)
            case {"type": "task_complete" | "item_completed"}:
                break
    return None


def read_quota(session: str = "") -> list[QuotaWindow]:
    if session:
        recent = list(filter(None, [_find_rollout(session)]))
    else:
        recent = transcripts.newest_first(_list_rollouts(RECENT_DAYS))[:RECENT_CHATS]
    windows = [window for path in recent for window in _read_windows(path)]
    return windows + list(filter(None, map(read_limit, recent)))


def read_usage(session: str) -> Usage | None:
    return None


def read_answer_time() -> float:
    return 0


def _list_rollouts(days: int | None = None) -> Iterator[Path]:
    """Yield the files by day, the latest day first."""
    folders = (
        day
        for month in sorted((paths.codex_home() / "sessions").glob("*/*"), reverse=True)
        for day in sorted(month.glob("*"), reverse=True)
    )
    return chain.from_iterable(day.glob("rollout-*.jsonl") for day in islice(folders, days))


def _find_rollout(session: str) -> Path | None:
    """Return a thread's latest file, which after a rewind has a second id in its name."""
    first = next((path for path in _list_rollouts() if f"-{session}" in path.name), None)
    if not first:
        return None
    of_that_day = [path for path in first.parent.iterdir() if f"-{session}" in path.name]
    return next(iter(transcripts.newest_first(of_that_day)), None)


def _describe(path: Path) -> ChatFile | None:
    with suppress(OSError), path.open("rb") as file:
        match parse_event(file.readline()).get("payload"):
            case {"source": {"subagent": _}}:
                pass
            case {"id": str(session), "cwd": str(cwd)} if re.fullmatch(r"\w[\w-]*", session):
                folder = Path(encoding.as_path(cwd))
                return ChatFile("codex", session, path, folder, path.stat().st_mtime)
    return None


def _read_windows(path: Path) -> list[QuotaWindow]:
    """Return the last figures for the account. After a refusal, the very last row has none."""
    for row in transcripts.read_last_rows(path, b'"rate_limits"'):
        limits = get_table(get_table(row, "payload"), "rate_limits")
        if limits.get("limit_id", "codex") != "codex":  # one model's own
            continue
        windows = []
        for figures in (get_table(limits, "primary"), get_table(limits, "secondary")):
            used = figures.get("used_percent")
            if isinstance(used, int | float):
                minutes = get_count(figures, "window_minutes")
                name = WINDOW_NAMES.get(minutes, f"{minutes}_minutes")
                resets_at = get_count(figures, "resets_at") or None
                windows.append(QuotaWindow(name, used, resets_at, transcripts.read_time(row)))
        if windows:
            return windows
    return []


def _read_entries(path: Path, size: float, forks_left: int) -> list[ChatEntry]:
    entries: list[ChatEntry] = []
    for _, line in transcripts.read_lines(path, size):
        start = line[:KIND_BYTES]
        if not any(mark in start for mark in _STORY_MARKS):
            continue
        row = parse_event(line)
        position = int(transcripts.read_time(row) * 1e6)
        match row:
            case {"payload": {"type": "item_completed", "item": dict(item)}}:
                entries += _read_item(item, position)
            case {"payload": {"type": "agent_message", "author": str(), "content": list(parts)}}:
                entries.append(ChatEntry(StoryKind.SUBAGENT, _join_parts(parts), position))
            case {"type": "compacted", "payload": {"message": str(summary)}}:
                entries.append(ChatEntry(StoryKind.SUMMARY, summary, position))
            case {"payload": {"history_base": dict(base)}} if forks_left and not entries:
                entries += _read_inherited(base, forks_left - 1)
    return entries


def _read_inherited(base: Json, forks_left: int) -> list[ChatEntry]:
    ending = f"{base.get('thread_id')}.jsonl"
    earlier = next((path for path in _list_rollouts() if path.name.endswith(ending)), None)
    if not earlier:
        return []
    return _read_entries(earlier, get_count(base, "end_byte_offset"), forks_left)


def _read_item(item: Json, position: int) -> Iterator[ChatEntry]:
    failed = item.get("status") in ("failed", "declined")
    match item:
        case {"type": "UserMessage", "content": list(parts)}:
            yield ChatEntry(StoryKind.REQUEST, _join_parts(parts), position)
        case {"type": "AgentMessage", "content": list(parts)}:
            yield ChatEntry(StoryKind.SAID, _join_parts(parts), position)
        case {"type": "Reasoning", "summary_text": list(texts)}:
            yield ChatEntry(StoryKind.THOUGHT, "\n".join(map(str, texts)), position)
        case {"type": "Plan", "text": str(text)}:
            yield ChatEntry(StoryKind.PLAN, text, position)
        case {"type": "CommandExecution", "command": list(argv)}:
            is_shell = len(argv) == 3 and argv[1] in ("-c", "-lc")
            command = " ".join(map(str, argv[2:] if is_shell else argv))
            output = transcripts.keep_end(str(item.get("aggregated_output") or ""))
            yield ChatEntry(StoryKind.COMMAND, command, position, output, failed)
        case {"type": "FileChange", "changes": dict(changes)}:
            for path in changes:
                yield ChatEntry(StoryKind.EDIT, path, position, failed=failed)
        case {"type": "McpToolCall", "server": server, "tool": tool}:
            yield ChatEntry(StoryKind.TOOL, f"{server}: {tool}", position, failed=failed)
        case {"type": "CollabAgentToolCall"}:
            states = get_table(item, "agents_states")
            reports = [str(get_table(states, agent).get("completed", "")) for agent in states]
            text = "\n".join([str(item.get("prompt") or ""), *reports])
            yield ChatEntry(StoryKind.SUBAGENT, text, position)


def _join_parts(parts: list[object]) -> str:
    texts = []
    for part in parts:
        match part:
            case {"text": str(text)}:
                texts.append(text)
            case {"type": "image" | "local_image"}:
                texts.append(transcripts.IMAGE)
    return "\n".join(texts)
