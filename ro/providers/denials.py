"""Recognising in a command's output that a sandbox stopped it, and saying what lifts that."""

import os
import re
from collections import deque
from pathlib import Path
from typing import NamedTuple

from ro import secrets
from ro.providers import project_config
from ro.providers.project_config import PatternFinder
from ro.providers.protocol import Call

MAX_DENIALS = 20
MAX_LINE = 200
UNKNOWN = "ro cannot tell what denied this."
NEEDS_WRITE = "--access write lets it change files."
CLOSED = "A deny rule in that CLI's own settings closes this path."
NEEDS_NETWORK = "--access network adds the network."
NEEDS_FULL = (
    "The sandbox keeps what is outside the project read-only, and .git and the hosts' settings too. "
    "--access full lifts it."
)
NOT_PERMITTED = (
    "ro cannot tell which of the sandbox's limits this was, if any. "
    "--access network adds the network, and --access full lifts them all."
)

_READ_ONLY = "read-only file system"
_NOT_PERMITTED = (
    "operation not permitted"  # a socket in Codex's sandbox, a write on macOS, or neither
)
_NO_NETWORK = (
    r"deny network-outbound \S+|could not resolve host|could(n't| not) connect to server"
    "|failure in name resolution|getaddrinfo (EAI_AGAIN|ENOTFOUND)"
)
# A pipe or a later command can hide the exit code. Only a complaint by a program that the command ran counts then.
_COMPLAINT = r"(?m)^(?:[\w./-]*/)?([\w.-]+): (?:.{1,300}: Read-only file system|\([67]\) .{1,300})$"
_UNSIGNED_COMPLAINTS = {  # of programs that do not put their name first
    r"\b(git|cargo|go)\b": r"(?mi)^(?:fatal|error|go): .{0,300}Read-only file system",
    r"\b(python[\d.]*|pip3?|pytest|uv|poetry)\b": r"(?m)^.{0,300}\[Errno 30\] Read-only file system",
    r"\b(node|npm|npx|pnpm|yarn)\b": r"(?m)^.{0,300}EROFS: read-only file system",
}
_SHELLS = ("bash", "zsh", "sh")


class Denial(NamedTuple):
    """Something that the agent was not allowed to do."""

    action: str
    advice: str  # the cause, and what lifts it


class Denials:
    """The latest denials of one call, each once."""

    def __init__(self) -> None:
        self._latest: deque[Denial] = deque(maxlen=MAX_DENIALS)

    def add(self, denial: Denial | None) -> None:
        if denial and denial not in self._latest:
            self._latest.append(denial)

    @property
    def actions(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(denial.action for denial in self._latest))

    @property
    def advice(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(denial.advice for denial in self._latest))


def for_writing(access: str) -> str:
    return NEEDS_WRITE if access == "read" else NEEDS_FULL


def in_output(
    call: Call, find_closed: PatternFinder, command: str, output: str, failed: bool
) -> Denial | None:
    """The line that shows that the sandbox of this call stopped a command."""
    if call.access == "full":
        return None
    if closed := _closed_path(call, find_closed, command, output):
        return Denial(closed, CLOSED)
    if not failed:
        output = "\n".join(_complaints(command, output))
    signs = {_READ_ONLY: for_writing(call.access), _NOT_PERMITTED: NOT_PERMITTED}
    if call.access != "network":
        signs[_NO_NETWORK] = NEEDS_NETWORK
    for sign, advice in signs.items():
        if line := line_with(sign, output):
            return Denial(line, advice)
    return None


def _complaints(command: str, output: str) -> list[str]:
    programs = {*re.findall(r"[\w.-]+", command), *(_SHELLS if ">" in command else ())}
    lines = [found[0] for found in re.finditer(_COMPLAINT, output) if found[1] in programs]
    for program, complaint in _UNSIGNED_COMPLAINTS.items():
        if re.search(program, command):
            lines += re.findall(complaint, output)
    return lines


def _closed_path(call: Call, find_closed: PatternFinder, command: str, output: str) -> str:
    """Files refuse us for many reasons, so only a closed path that the command asked for by name counts."""
    if "Permission denied" not in output:
        return ""
    root = call.project or call.cwd
    named = set(re.findall(r"""[^\s/;&|<>()'"]+""", command))
    is_closed = project_config.match_patterns(root, [find_closed])
    for line in re.findall(r"(?m)^.{0,400}Permission denied", output)[:MAX_DENIALS]:
        words = re.findall(r"[^\s:'\"‘’`]+", line)
        for path in [
            Path(os.path.normpath(call.cwd / word))
            for word in words
            if os.path.basename(word) in named
        ]:
            if is_closed(
                root / path.relative_to(call.cwd) if path.is_relative_to(call.cwd) else path
            ):
                return str(line)
    return ""


def line_with(pattern: str, output: str) -> str:
    """The first line that holds the pattern, up to its end, or ""."""
    if not (found := re.search(pattern, output, re.I)):
        return ""
    start = output.rfind("\n", 0, found.start()) + 1
    return secrets.mask(output[start : found.end()])[
        -MAX_LINE:
    ]  # a cut secret would not be recognised
