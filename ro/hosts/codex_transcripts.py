"""Reads Codex's chats: `sessions/YYYY/MM/DD/rollout-TIME-ID.jsonl`."""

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
from ro.providers.protocol import QuotaWindow, get_count, get_table, parse_event

RECENT_DAYS = 8  # of those on which a chat began; the longest window is a week
RECENT_CHATS = 4
MAX_FORKS = 50
KIND_BYTES = 300  # a row names its kind this early
WINDOW_NAMES = {300: "five_hour", 10080: "seven_day"}
LIMIT_WINDOW = "limit"  # its notice of a limit does not say which window is full
_STORY_MARKS = (b'"item_completed"', b'"compacted"', b'"thread_rolled_back"', b'"session_meta"')


def list_chats(root: Path) -> Iterator[ChatFile]:
    for path in transcripts.newest_first(_list_rollouts()):
        chat = _describe(path)
        if chat and chat.folder.is_relative_to(root):
            yield chat


def find_chat(session: str) -> ChatFile | None:
    path = _find_rollout(session)
    return _describe(path) if path else None


def read_transcript(path: Path) -> Transcript:
    return _read_up_to(path, path.stat().st_size, MAX_FORKS)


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


def _list_rollouts(days: int | None = None) -> Iterator[Path]:
    """Yield the files by day, the latest day first."""
    folders = (
        day
        for month in sorted((paths.codex_home() / "sessions").glob("*/*"), reverse=True)
        for day in sorted(month.glob("*"), reverse=True)
    )
    return chain.from_iterable(day.glob("rollout-*.jsonl") for day in islice(folders, days))


def _find_rollout(session: str) -> Path | None:
    return next((path for path in _list_rollouts() if path.stem.endswith(f"-{session}")), None)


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


def _read_up_to(path: Path, size: int, forks_left: int) -> Transcript:
    entries: list[ChatEntry] = []
    end = 0
    for position, line in transcripts.read_lines(path):
        if position >= size:
            break
        end = position + len(line)
        start = line[:KIND_BYTES]
        if not any(mark in start for mark in _STORY_MARKS):
            continue
        match parse_event(line):
            case {"payload": {"type": "item_completed", "item": dict(item)}}:
                entries += _read_item(item, position)
            case {"type": "compacted", "payload": {"message": str(summary)}}:
                entries.append(ChatEntry(StoryKind.SUMMARY, summary, position))
            case {"payload": {"type": "thread_rolled_back", "num_turns": int(turns)}} if turns > 0:
                asked = [at for at, entry in enumerate(entries) if entry.kind is StoryKind.REQUEST]
                del entries[min(asked[-turns:], default=len(entries)) :]
            case {"payload": {"history_base": dict(base)}} if forks_left and not position:
                entries += _read_inherited(base, forks_left - 1)
    return Transcript(entries, end)


def _read_inherited(base: Json, forks_left: int) -> list[ChatEntry]:
    """Return what a fork began with, which only its parent's file holds."""
    parent = _find_rollout(str(base.get("thread_id")))
    if not parent:
        return []
    inherited = _read_up_to(parent, get_count(base, "end_byte_offset"), forks_left)
    return [entry._replace(position=0) for entry in inherited.entries]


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
