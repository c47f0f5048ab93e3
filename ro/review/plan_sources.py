"""Reads a plan's text from a file, from piped input or from a host's chat."""

import os
from pathlib import Path
from typing import NamedTuple

from ro import files, hosts
from ro.errors import RoError
from ro.runs.caller import Caller

MAX_BYTES = 400_000  # an approved plan goes whole into each call of a review


class Draft(NamedTuple):
    """A plan's text, which is not stored yet."""

    text: str
    source: str = ""  # its file


def from_text(text: str, source: str = "") -> Draft:
    """Make a draft, and refuse a text that cannot be a plan."""
    name = source or "The plan"
    if len(text.encode(errors="replace")) > MAX_BYTES:
        raise _too_long(name)
    if "\0" in text:
        raise RoError(f"{name} is not UTF-8 text. Save it as that.")
    if not text.strip():
        raise RoError(f"{name} is empty. Write the plan first.")
    return Draft(text.replace("\r\n", "\n").strip("\n") + "\n", source)


def from_file(path: Path) -> Draft:
    if not path.is_file():
        raise RoError(
            f"There is no plan file {path}. Check the name, or pipe the plan to `ro plan review -`."
        )
    if path.stat().st_size > MAX_BYTES:
        raise _too_long(str(path))
    return from_text(files.read_text(path), os.path.realpath(path))


def from_event(text: str, file: str) -> Draft:
    """Return the plan that a host puts to the user, given as its text, its file or both."""
    if not file:
        return from_text(text)
    if not text:
        return from_file(Path(file))
    return from_text(text, os.path.realpath(file))


def count_leading_blank_lines(source: str) -> int:
    """Count the lines that a plan's file has before its draft begins."""
    if not os.path.isfile(source):
        return 0
    with open(source, encoding="utf-8-sig", errors="replace") as file:
        start = file.read(MAX_BYTES)
    return len(start) - len(start.lstrip("\n"))


def names_a_file(word: str) -> bool:
    """Whether a word is meant as a file's name, even a mistyped one, and not to begin a focus."""
    if word.startswith(("/", "./", "../", "~/")) or os.path.isfile(word):
        return True
    if len(word.split()) != 1:
        return False
    is_in_a_folder = "/" in word and os.path.isdir(os.path.dirname(word))
    return is_in_a_folder or word.lower().endswith((".md", ".markdown", ".txt"))


def find_chat_plan_file(caller: Caller) -> Path | None:
    """Return the file in which the caller's host keeps this very chat's plan, if it does."""
    host = hosts.find_host(caller.host)
    if not host:
        return None
    file = host.session_plan_file(caller.session)
    return Path(file) if file else None


def _too_long(name: str) -> RoError:
    return RoError(f"{name} is over {MAX_BYTES // 1000} KB, the limit for a plan. Split it.")
