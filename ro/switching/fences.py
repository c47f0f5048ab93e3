"""Marks the chats that were left, so that none goes on by itself beside the one that took over.

A fence is a file with the session's name. The hooks' script looks for it before it starts Python.
"""

import json
import os
import time

from ro import quick_paths

# When ro opened this interface. An older window on the same chat lacks it, and stays fenced.
OPENED_VARIABLE = "RO_OPENED_AT"
KEEP_SECONDS = 30 * 24 * 3600


class Fence:
    """It is no NamedTuple, since the hook cannot afford to import typing."""

    def __init__(
        self, at: float, to: str, is_back: bool = False, told_at: float = 0, told_by: str = ""
    ) -> None:
        self.at = at
        self.to = to  # the title of the host that took over
        self.is_back = is_back  # `ro switch` has returned to this chat, in a new window
        self.told_at = told_at  # when a person who typed there was told
        self.told_by = told_by  # by which copy of the plugin


def read(session: str) -> Fence | None:
    try:
        with open(_path(session), "rb") as file:
            return Fence(**json.load(file))
    except (OSError, ValueError, TypeError):
        return None


def is_left(session: str) -> bool:
    fence = read(session)
    return fence is not None and not fence.is_back


def holds_here(fence: Fence) -> bool:
    """Whether the fence is meant for the window whose hook this process is."""
    opened_at = os.environ.get(OPENED_VARIABLE, "")
    return not (fence.is_back and opened_at.isdecimal() and int(opened_at) >= int(fence.at))


def write(session: str, fence: Fence) -> None:
    from pathlib import Path

    from ro import files

    path = Path(_path(session))
    files.write(path, json.dumps(vars(fence)).encode(), 0o600)
    files.prune_folder(path.parent, KEEP_SECONDS)


def leave(session: str, to: str) -> None:
    write(session, Fence(time.time(), to))


def note_return(session: str) -> None:
    fence = read(session)
    if fence:
        write(session, Fence(fence.at, fence.to, is_back=True))


def restore(session: str, earlier: Fence | None) -> None:
    if earlier:
        write(session, earlier)
    else:
        lift(session)


def lift(session: str) -> None:
    from pathlib import Path

    Path(_path(session)).unlink(missing_ok=True)


def _path(session: str) -> str:
    return os.path.join(quick_paths.state_folder("left"), os.path.basename(session))
