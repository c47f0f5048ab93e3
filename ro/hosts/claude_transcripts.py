"""Reads Claude Code's chats: `projects/FOLDER/ID.jsonl`, whose rows are chained by their ids."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ro import encoding, paths
from ro.codec import Json
from ro.hosts import transcripts
from ro.hosts.transcripts import ChatEntry, ChatFile, StoryKind, Transcript
from ro.providers.claude import events
from ro.providers.claude.refusals import EDIT_TOOLS
from ro.providers.protocol import QuotaWindow, Usage, get_table, parse_event

MAX_FOLDER_NAME = 200  # past this, it ends the name in a hash of its own
HEAD_LINES = 50  # one of these names the chat's folder
RECENT = 4  # the folders, and the chats in each, that are searched for a limit
_NOT_TYPED = ("<local-command-", "<system-reminder>", "<bash-std", "[Request interrupted")
_REFUSED = "The user doesn't want to proceed"  # what the user said instead comes after this


def projects_folder() -> Path:
    return paths.claude_home() / "projects"


def name_folder(project: Path) -> str:
    """Return the name of the folder that holds the chats which began in `project`."""
    units = encoding.as_text(str(project)).encode("utf-16-le")  # as JavaScript counts characters
    return re.sub("[^a-zA-Z0-9]", "-", "".join(map(chr, memoryview(units).cast("H"))))


def list_chats(root: Path) -> Iterator[ChatFile]:
    pattern = f"{name_folder(root)[:MAX_FOLDER_NAME]}*/*.jsonl"
    for path in transcripts.newest_first(projects_folder().glob(pattern)):
        chat = _describe(path)
        if chat and chat.folder.is_relative_to(root):
            yield chat


def find_chat(session: str) -> ChatFile | None:
    if not re.fullmatch(r"[\w-]{1,100}", session):
        return None
    found = transcripts.newest_first(projects_folder().glob(f"*/{session}.jsonl"))
    return _describe(found[0]) if found else None


def read_transcript(path: Path, size: float = math.inf) -> Transcript:
    parents: dict[str, str] = {}
    entries: list[ChatEntry] = []
    row_ids: list[str] = []  # of each entry
    calls: dict[str, int] = {}  # where each tool call is in `entries`
    end = 0
    for position, line in transcripts.read_lines(path, size):
        end = position + len(line)
        row = parse_event(line) if b'"parentUuid"' in line else {}
        row_id = row.get("uuid")
        if not isinstance(row_id, str) or row.get("isSidechain") or row_id in parents:
            continue
        parents[row_id] = str(row.get("parentUuid") or row.get("logicalParentUuid") or "")
        for block in _list_blocks(row):
            # The results of calls that ran side by side lie off the chain, so they go by id.
            index = calls.get(str(block.get("tool_use_id")))
            if index is not None:
                entries[index] = _add_result(entries[index], block, transcripts.read_time(row))
                continue
            entry = _read_block(row, block, position)
            if not entry:
                continue
            if block.get("type") == "tool_use":
                calls[str(block.get("id"))] = len(entries)
            entries.append(entry._replace(at=transcripts.read_time(row)))
            row_ids.append(row_id)
    live = _find_live_rows(parents)
    kept = [entry for entry, row_id in zip(entries, row_ids, strict=True) if row_id in live]
    return Transcript(kept, end)


def read_limit(path: Path) -> QuotaWindow | None:
    for row in transcripts.read_last_rows(path, b'"assistant"'):
        if row.get("type") != "assistant" or row.get("isSidechain"):
            continue
        info = get_table(row, "quotaLimits")
        windows = events.parse_windows(info, transcripts.read_time(row))
        return next((window for window in windows if window.used_percent >= 100), None)
    return None


def read_quota(session: str = "") -> list[QuotaWindow]:
    """Its chats record only a limit that was hit, and a call of ours has its own events."""
    if session:
        return []
    return list(filter(None, map(read_limit, _list_latest())))


def read_usage(session: str) -> Usage | None:
    chat = find_chat(session)
    lines = transcripts.read_lines(chat.path) if chat else ()
    states = [line for _, line in lines if line.startswith(b'{"type":"cost-state"')]
    if not states:
        return None
    row = parse_event(states[-1])
    return events.parse_usage(row | {"total_cost_usd": row.get("totalCostUSD")})


def read_answer_time() -> float:
    times = [0.0]
    for path in _list_latest():
        for row in transcripts.read_last_rows(path, b'"assistant"'):
            model = get_table(row, "message").get("model")
            is_answer = row.get("type") == "assistant" and not row.get("isApiErrorMessage")
            if is_answer and model not in (None, "<synthetic>"):
                times.append(transcripts.read_time(row))
                break
    return max(times)


def _list_latest() -> list[Path]:
    recent = []
    for folder in transcripts.newest_first(projects_folder().glob("*"))[:RECENT]:
        recent += transcripts.newest_first(folder.glob("*.jsonl"))[:RECENT]
    return transcripts.newest_first(recent)[:RECENT]


def _describe(path: Path) -> ChatFile | None:
    with suppress(OSError):
        for _, line in islice(transcripts.read_lines(path), HEAD_LINES):
            match parse_event(line):
                case {"cwd": str(cwd)}:
                    folder = Path(encoding.as_path(cwd))
                    return ChatFile("claude", path.stem, path, folder, path.stat().st_mtime)
    return None


def _find_live_rows(parents: dict[str, str]) -> set[str]:
    """Follow the chain back from the last row, which leaves out the turns that were rewound."""
    in_order = list(parents)
    live: set[str] = set()
    row_id = in_order[-1] if in_order else ""
    while row_id in parents and row_id not in live:
        live.add(row_id)
        parent = parents[row_id]
        if parent and parent not in parents:  # a line is damaged, which must not cost all before
            parent = in_order[max(0, in_order.index(row_id) - 1)]
        row_id = parent
    return live


def _list_blocks(row: Json) -> list[Json]:
    """Return what a row says. A limit notice looks like the model's words, and is not."""
    # This and `_read_block` see every row, and `match` would be much slower.
    message = row.get("message")
    attachment = row.get("attachment")
    if row.get("isApiErrorMessage") or row.get("isMeta"):
        return []
    if isinstance(message, dict) and row.get("type") in ("user", "assistant"):
        if message.get("model") == "<synthetic>":
            return []
        content = message.get("content")
    elif isinstance(attachment, dict) and attachment.get("type") == "queued_command":
        content = attachment.get("prompt")  # typed in the middle of a turn
    else:
        return []
    if isinstance(content, list):
        return [block for block in content if isinstance(block, dict)]
    return [{"type": "text", "text": content}]


def _read_block(row: Json, block: Json, position: int) -> ChatEntry | None:
    kind = block.get("type")
    if kind == "tool_use" and isinstance(block.get("input"), dict):
        return _read_call(str(block.get("name")), block["input"], position)
    if kind == "image":
        return ChatEntry(StoryKind.REQUEST, transcripts.IMAGE, position)
    text = block.get("thinking" if kind == "thinking" else "text")
    if not isinstance(text, str):
        return None
    if kind == "thinking":
        return ChatEntry(StoryKind.THOUGHT, text, position)
    if row.get("type") == "assistant":
        return ChatEntry(StoryKind.SAID, text, position)
    if row.get("isCompactSummary"):
        return ChatEntry(StoryKind.SUMMARY, text, position)
    return _read_prompt(text, position)


def _read_prompt(text: str, position: int) -> ChatEntry | None:
    """Tell the user's words from what Claude Code sends in their name."""
    if text.startswith("<task-notification"):
        report = _find_tag(text, "result") or _find_tag(text, "summary")
        return ChatEntry(StoryKind.SUBAGENT, report, position)
    if text.startswith(("<command-name>", "<command-message>")):
        text = f"{_find_tag(text, 'command-name')} {_find_tag(text, 'command-args')}".strip()
    elif text.startswith("<bash-input>"):
        return ChatEntry(StoryKind.COMMAND, _find_tag(text, "bash-input"), position)
    elif text.startswith(_NOT_TYPED):
        return None
    return ChatEntry(StoryKind.REQUEST, text, position)


def _find_tag(text: str, name: str) -> str:
    return text.partition(f"<{name}>")[2].rpartition(f"</{name}>")[0]


def _read_call(name: str, arguments: Json, position: int) -> ChatEntry:
    subject = events.get_subject(arguments)
    if name == "Bash":
        return ChatEntry(StoryKind.COMMAND, subject, position)
    if name in EDIT_TOOLS:
        return ChatEntry(StoryKind.EDIT, subject, position)
    if name in events.SUBAGENT_TOOLS:
        return ChatEntry(StoryKind.SUBAGENT, subject, position)
    if name == "ExitPlanMode":
        return ChatEntry(StoryKind.PLAN, str(arguments.get("plan", "")), position)
    if name == "TodoWrite":
        subject = str(arguments.get("todos"))
    return ChatEntry(StoryKind.TOOL, f"{name} {subject}", position)


def _add_result(call: ChatEntry, result: Json, at: float) -> ChatEntry:
    call = call._replace(failed=bool(result.get("is_error")), at=at)
    if call.kind is StoryKind.PLAN and not call.failed:
        return call._replace(kind=StoryKind.APPROVED_PLAN)
    output = events.get_text(result.get("content"))
    is_refusal = call.failed and output.startswith(_REFUSED)
    is_from_user = is_refusal or call.text.startswith("AskUserQuestion ")
    if call.kind not in (StoryKind.COMMAND, StoryKind.SUBAGENT) and not is_from_user:
        return call
    if output.startswith("Async agent launched"):  # its report comes later, as a prompt
        return call
    return call._replace(output=transcripts.keep_end(output))
