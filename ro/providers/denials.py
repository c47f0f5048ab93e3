"""Recognising in a command's output that a sandbox stopped it, and saying what lifts that."""

import re
from collections import deque
from typing import NamedTuple

MAX_DENIALS = 20
UNKNOWN = "ro cannot tell what denied this."
NEEDS_WRITE = "--access write lets it change files."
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
_NOT_PERMITTED = "operation not permitted"  # a socket in Codex's sandbox, a write on macOS, or neither
_NO_NETWORK = (
    r"deny network-outbound \S+|could not resolve host|could(n't| not) connect to server"
    "|failure in name resolution|getaddrinfo (EAI_AGAIN|ENOTFOUND)"
)
# A pipe or a later command can hide the exit code. Only a tool's own complaint counts then, not any mention.
_COMPLAINT = r"(?m)^([\w./-]+: .{1,300}: Read-only file system|curl: \([67]\) .{1,300})$"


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


def in_output(output: str, access: str, failed: bool) -> Denial | None:
    """The line that shows that the sandbox of this access stopped a command."""
    if access == "full":
        return None
    if not failed:
        output = "\n".join(re.findall(_COMPLAINT, output))
    signs = {_READ_ONLY: for_writing(access), _NOT_PERMITTED: NOT_PERMITTED}
    if access != "network":
        signs[_NO_NETWORK] = NEEDS_NETWORK
    for sign, advice in signs.items():
        if line := line_with(sign, output):
            return Denial(line, advice)
    return None


def line_with(pattern: str, output: str) -> str:
    """The first line that holds the pattern, up to its end, or ""."""
    found = re.search(pattern, output, re.I)
    return output[max(0, found.start() - 160) : found.end()].rpartition("\n")[2] if found else ""
