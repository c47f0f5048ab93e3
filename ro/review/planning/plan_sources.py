"""Where a plan's text comes from: a file, or a host's own record of one chat."""

import json
import os
import re
from collections import deque
from pathlib import Path
from typing import NamedTuple

from ro import encoding, files, paths
from ro.errors import RoError
from ro.providers.protocol import Json

MAX_BYTES = 400_000  # an approved plan goes whole into each part of a review
_PLAN_FILE = re.compile(rb'(?<!\\)"planFilePath": ?("(?:[^"\\]|\\.)*")')
_OPENING, _CLOSING = "<proposed_plan>", "</proposed_plan>"


class Draft(NamedTuple):
    text: str
    source: str = ""  # its file


def of_text(text: str, source: str = "") -> Draft:
    name = source or "The plan"
    if len(text.encode(errors="replace")) > MAX_BYTES:
        raise _too_long(name)
    if "\0" in text:
        raise RoError(f"{name} is not UTF-8 text. Save it as that.")
    if not text.strip():
        raise RoError(f"{name} is empty. Write the plan first.")
    return Draft(text.replace("\r\n", "\n").strip("\n") + "\n", source)


def of_file(path: Path) -> Draft:
    if not path.is_file():
        raise RoError(
            f"There is no plan file {path}. Check the name, or pipe the plan to `ro plan review -`."
        )
    if path.stat().st_size > MAX_BYTES:
        raise _too_long(str(path))
    return of_text(files.read_text(path), os.path.realpath(path))


def from_event(text: str, file: str) -> Draft:
    """Return the plan that a host puts to the user, given as its text, its file or both."""
    if not file:
        return of_text(text)
    if not text:
        return of_file(Path(file))
    return of_text(text, os.path.realpath(file))


def names_a_file(word: str) -> bool:
    """As opposed to being the first word of a focus. A mistyped name must not become one."""
    in_a_folder = "/" in word and os.path.isdir(os.path.dirname(word))
    is_a_name = (in_a_folder or word.lower().endswith((".md", ".markdown", ".txt"))) and len(
        word.split()
    ) == 1
    return is_a_name or word.startswith(("/", "./", "../", "~/")) or os.path.isfile(word)


def file_of_chat(chat: str) -> Path | None:
    """The plan file that Claude Code's transcript of this very chat names last."""
    host, _, session = chat.partition(":")
    if host != "claude" or not re.fullmatch(r"[\w-]+", session):
        return None
    named: list[Path] = []
    for transcript in paths.claude_home().glob(f"projects/*/{session}.jsonl"):
        with transcript.open("rb") as lines:
            named += [
                Path(encoding.as_path(json.loads(found)))
                for line in lines
                for found in _PLAN_FILE.findall(line)
            ]
    return next(
        (path for path in reversed(named) if "-agent-" not in path.name and path.is_file()), None
    )


def presented(given: Json, chat: str) -> Draft:
    """From the input of Claude Code's tool that puts a plan to the user."""
    file = encoding.as_path(given.get("planFilePath") or "") or file_of_chat(chat)
    if file and not given.get("plan"):
        return of_file(Path(file))
    return of_text(given.get("plan") or "", os.path.realpath(file) if file else "")


def proposed(stop: Json) -> Draft | None:
    """The plan that Codex ends a turn with. In its plan mode, only the transcript still has it."""
    transcript = encoding.as_path(stop.get("transcript_path") or "")
    for message in (stop.get("last_assistant_message") or "", _last_message(transcript)):
        text, closing, _ = f"\n{message}".partition(f"\n{_OPENING}")[2].rpartition(_CLOSING)
        if closing and text.strip():
            return of_text(text)
    return None


def _last_message(transcript: str) -> str:
    if not os.path.isfile(transcript):
        return ""
    with open(transcript, "rb") as file:
        if file.seek(max(0, os.path.getsize(transcript) - 4 * MAX_BYTES)):
            file.readline()
        last = deque(
            (
                line
                for line in file
                if b'"payload":{"type":"message"' in line and line.endswith(b"\n")
            ),
            1,
        )
    message = json.loads(last[0])["payload"] if last else {}
    return (
        "".join(part.get("text", "") for part in message["content"])
        if message.get("role") == "assistant"
        else ""
    )


def _too_long(name: str) -> RoError:
    return RoError(f"{name} is over {MAX_BYTES // 1000} KB, the limit for a plan. Split it.")
