"""Recognising in a command's output that a sandbox stopped it, and saying what lifts that."""

import os
import re
from collections import deque
from pathlib import Path
from typing import NamedTuple

from ro import masking
from ro.providers import project_config
from ro.providers.project_config import PatternFinder
from ro.providers.protocol import Call

MAX_DENIALS = 20
MAX_LINE = 200

# The advice that goes with a denial.
UNKNOWN = "ro cannot tell what denied this."
NEEDS_WRITE = "--access write lets it change files."
CLOSED = "A deny rule in that CLI's own settings closes this path."
NEEDS_NETWORK = "--access network adds the network."
NEEDS_FULL = (
    "The sandbox keeps what is outside the project read-only, and .git and the hosts' settings "
    "too. --add-dir opens another folder, and --access full lifts it."
)
NOT_PERMITTED = (
    "ro cannot tell which of the sandbox's limits this was, if any. "
    "--access network adds the network, and --access full lifts them all."
)

_READ_ONLY_SIGN = "read-only file system"
# A socket in Codex's sandbox, a write on macOS, or neither.
_NOT_PERMITTED_SIGN = "operation not permitted"
_NO_NETWORK_SIGN = (
    r"deny network-outbound \S+|could not resolve host|could(n't| not) connect to server"
    "|failure in name resolution|getaddrinfo (EAI_AGAIN|ENOTFOUND)|connect EPERM"
)
# A complaint that begins with the name of its program.
_COMPLAINT = r"(?m)^(?:[\w./-]*/)?([\w.-]+): (?:.{1,300}: Read-only file system|\([67]\) .{1,300})$"
# The complaints of programs that do not put their name first, by program.
_UNSIGNED_COMPLAINTS = {
    r"git|cargo|go": r"(?mi)^(?:fatal|error|go): .{0,300}Read-only file system",
    r"python[\d.]*|pip3?|pytest|uv|poetry": r"(?m)^.{0,300}\[Errno 30\] Read-only file system",
    r"node|npm|npx|pnpm|yarn": r"(?m)^.{0,300}EROFS: read-only file system",
}
_SHELLS = ("bash", "zsh", "sh")


class Denial(NamedTuple):
    """Something that the agent was not allowed to do."""

    action: str
    advice: str  # the cause, and what lifts it


class DenialLog:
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


def advise_on_writing(access: str) -> str:
    """The advice for a write that was denied at this access."""
    return NEEDS_WRITE if access == "read" else NEEDS_FULL


def find_in_output(
    call: Call, find_closed: PatternFinder, command: str, output: str, failed: bool
) -> Denial | None:
    """Find the line of a command's output which shows that this call's sandbox stopped it."""
    if call.access == "full":
        return None
    closed = _find_closed_path_line(call, find_closed, command, output)
    if closed:
        return Denial(closed, CLOSED)
    if not failed:
        # A pipe or a later command can hide the exit code. But the output may also just quote
        # an error, so only a complaint by a program that the command ran counts.
        output = "\n".join(_find_complaints(command, output))
    advice_by_sign = {
        _READ_ONLY_SIGN: advise_on_writing(call.access),
        _NOT_PERMITTED_SIGN: NOT_PERMITTED,
    }
    if call.access != "network":
        advice_by_sign[_NO_NETWORK_SIGN] = NEEDS_NETWORK
    for sign, advice in advice_by_sign.items():
        line = _find_line(sign, output)
        if line:
            return Denial(line, advice)
    return None


def _find_complaints(command: str, output: str) -> list[str]:
    programs = set(re.findall(r"[\w.-]+", command))
    if ">" in command:  # the shell itself complains of a redirection
        programs.update(_SHELLS)
    lines = [found[0] for found in re.finditer(_COMPLAINT, output) if found[1] in programs]
    for program, complaint in _UNSIGNED_COMPLAINTS.items():
        if re.search(rf"\b({program})\b", command):
            lines += re.findall(complaint, output)
    return lines


def _find_closed_path_line(
    call: Call, find_closed: PatternFinder, command: str, output: str
) -> str:
    """Find a "Permission denied" for a closed path that the command named; "" if there is none.

    Files refuse access for many reasons, so no other such line counts.
    """
    if "Permission denied" not in output:
        return ""
    named = set(re.findall(r"""[^\s/;&|<>()'"]+""", command))
    is_closed = project_config.match_patterns(call.root, [find_closed])
    lines: list[str] = re.findall(r"(?m)^.{0,400}Permission denied", output)
    for line in lines[:MAX_DENIALS]:
        for word in re.findall(r"[^\s:'\"‘’`]+", line):
            if os.path.basename(word) in named and is_closed(_path_in_project(call, word)):
                return line
    return ""


def _path_in_project(call: Call, written: str) -> Path:
    """The absolute form of a path in a command, moved from the project's copy to the project."""
    path = Path(os.path.normpath(call.start_folder / written))
    if path.is_relative_to(call.cwd):
        return call.root / path.relative_to(call.cwd)
    return path


def _find_line(pattern: str, output: str) -> str:
    """The first line that holds the pattern, up to the end of the match; "" if there is none."""
    found = re.search(pattern, output, re.I)
    if not found:
        return ""
    start = output.rfind("\n", 0, found.start()) + 1
    # Mask first, since a secret that was cut would not be recognised.
    return masking.mask(output[start : found.end()])[-MAX_LINE:]
