"""Opens Claude Code's interface. A story is two more rows at the end of a transcript."""

import json
import os
import re
import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from ro import encoding
from ro.codec import Json
from ro.hosts import claude_transcripts, transcripts
from ro.hosts.interfaces import ACKNOWLEDGEMENT, StoryRefused
from ro.hosts.transcripts import ChatFile
from ro.providers.protocol import parse_event

SAMPLED_CHATS = 3


def add_story(binary: Path, folder: Path, chat: ChatFile | None, tell: Callable[[], str]) -> str:
    path = chat.path if chat else _name_new_transcript(folder)
    parent = _find_last_row(path) if chat else None
    if chat and not parent:
        raise StoryRefused("the end of its transcript is not in a format that ro knows")
    common = {
        "isSidechain": False,
        "sessionId": path.stem,
        "cwd": encoding.as_text(str(folder)),
        "timestamp": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
    }
    rows: list[Json] = []
    for role, text in (("user", tell()), ("assistant", ACKNOWLEDGEMENT)):
        message = {"role": role, "content": [{"type": "text", "text": text}]}
        row_id = str(uuid.uuid4())
        rows.append({"parentUuid": parent, "type": role, "message": message, "uuid": row_id})
        parent = row_id
    rows = [row | common for row in rows]
    rows.append({"type": "last-prompt", "leafUuid": parent, "sessionId": path.stem})
    try:
        _append(path, rows)
    except OSError as error:
        raise StoryRefused(f"{path} cannot be written ({error.strerror})") from error
    return path.stem


def list_arguments(session: str, message: str, had_runs: bool) -> list[str]:
    arguments = ["--resume", session] if session else []
    return [*arguments, "--", message] if message else arguments


def as_plain_text(text: str) -> str:
    return re.sub(r"(?<!\w)@(?=\S)", r"\\@", text)  # it sees through an invisible break


def _name_new_transcript(folder: Path) -> Path:
    """Return where a new chat goes, if Claude Code's latest ones are as ro would write them."""
    name = claude_transcripts.name_folder(folder)
    if len(name) > claude_transcripts.MAX_FOLDER_NAME:
        raise StoryRefused("ro cannot tell where it keeps the chats of so long a path")
    projects = claude_transcripts.projects_folder()
    own = transcripts.newest_first(projects.glob("*/*.jsonl"))[:SAMPLED_CHATS]
    if own and not any(map(_find_last_row, own)):
        raise StoryRefused("its transcripts are not in a format that ro knows")
    return projects / name / f"{uuid.uuid4()}.jsonl"


def _find_last_row(path: Path) -> str | None:
    """Return the id of the row at the end of the chain."""
    last = b""
    for _, line in transcripts.read_lines(path):
        if b'"parentUuid"' in line and b'"isSidechain":true' not in line[:200]:
            last = line
    row_id = parse_event(last).get("uuid")
    return row_id if isinstance(row_id, str) else None


def _append(path: Path, rows: list[Json]) -> None:
    """Add the rows in one write, which cannot mix with those of a window that is still open."""
    lines = "".join(f"{json.dumps(row, separators=(',', ':'))}\n" for row in rows)
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with open(os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600), "r+b", 0) as file:
        size = path.stat().st_size
        if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
            lines = f"\n{lines}"
        file.write(lines.encode())
