"""What ro reads from the files in which a host keeps its chats, and how it reads them."""

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple, Protocol

from ro import masking
from ro.codec import Json
from ro.providers.protocol import QuotaWindow, Usage, parse_event

TAIL_BYTES = 2**18
MAX_OUTPUT = 2000  # characters from the end of a command's output
IMAGE = "[an image, which was not passed on]"


class StoryKind(StrEnum):
    REQUEST = "request"  # the user's words
    SAID = "said"
    THOUGHT = "thought"
    COMMAND = "command"
    EDIT = "edit"  # its text is the file's path
    TOOL = "tool"  # any other call
    SUBAGENT = "subagent"  # what one was asked, or reported
    PLAN = "plan"  # as it was proposed
    APPROVED_PLAN = "approved plan"
    SUMMARY = "summary"  # of all before it, made when the chat was compacted


class ChatEntry(NamedTuple):
    """One thing that was said or done in a chat. It is not masked."""

    kind: StoryKind
    text: str
    position: int  # grows along the chat, in a unit of its host's
    output: str = ""
    failed: bool = False
    at: float = 0  # when it ended, if that is known


class Transcript(NamedTuple):
    entries: list[ChatEntry]
    end: int  # the position of whatever is added next


class ChatFile(NamedTuple):
    host: str
    session: str
    path: Path
    folder: Path  # where it began
    modified: float

    @property
    def id(self) -> str:
        """The id under which the store knows this chat, as in `Caller`."""
        return f"{self.host}:{self.session}"


class TranscriptReader(Protocol):
    """A module that reads one host's chats. It passes over whatever it does not know."""

    def list_chats(self, root: Path) -> Iterator[ChatFile]:
        """Yield the chats that began in or below this folder, the latest first. No subagent's."""

    def find_chat(self, session: str) -> ChatFile | None:
        """Return the chat with this id, in any folder."""

    def read_transcript(self, path: Path, size: float = math.inf) -> Transcript:
        """Return what the first `size` bytes hold, less the host's notices and abandoned turns."""

    def read_limit(self, path: Path) -> QuotaWindow | None:
        """Return the limit at which the chat's last turn ended, if it did."""

    def read_quota(self, session: str = "") -> list[QuotaWindow]:
        """Return the windows that this chat reports or, without one, the latest chats."""

    def read_usage(self, session: str) -> Usage | None:
        """Return the totals that the next call in this chat counts on from, if it records them."""

    def read_answer_time(self) -> float:
        """Return when a model last answered in a chat, or 0 if `read_quota` shows that anyway."""


def list_edited(entries: Iterable[ChatEntry], root: Path) -> list[str]:
    """Return the project's files that these entries edited."""
    edits = [each for each in entries if each.kind is StoryKind.EDIT and not each.failed]
    paths = dict.fromkeys(each.text.removeprefix(f"{root}/") for each in edits)
    return [path for path in paths if not path.startswith("/")]  # such as a plan's own file


def read_lines(path: Path, size: float = math.inf) -> Iterator[tuple[int, bytes]]:
    """Yield each line with its position. One that the host is still writing is left for later."""
    position = 0
    with path.open("rb", buffering=2**20) as file:
        for line in file:
            if position >= size or not line.endswith(b"\n"):
                return
            yield position, line
            position += len(line)


def read_last_rows(path: Path, *marks: bytes) -> Iterator[Json]:
    """Yield the rows near the end that hold one of these marks, the last first."""
    try:
        with path.open("rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - TAIL_BYTES))
            lines = file.read().split(b"\n")
    except OSError:
        return
    for line in reversed(lines):
        if any(mark in line for mark in marks):
            yield parse_event(line)


def newest_first(found: Iterable[Path]) -> list[Path]:
    """Sort files or folders by when they changed. Those that have just gone are left out."""
    times = {}
    for path in found:
        with suppress(OSError):
            times[path] = path.stat().st_mtime
    return sorted(times, key=times.__getitem__, reverse=True)


def read_time(row: Json) -> float:
    """Return when a row was written, or 0 if it does not say."""
    try:
        return datetime.fromisoformat(str(row.get("timestamp"))).timestamp()
    except (ValueError, OverflowError):
        return 0


def keep_end(output: str) -> str:
    """Keep the end of an output, and enough before it to recognise a secret that reaches in."""
    return output[-MAX_OUTPUT - masking.MAX_KEY_CHARS :]
