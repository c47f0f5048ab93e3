"""Where ro was called from: a host's chat, a sandbox, or another ro."""

import os

from ro import paths
from ro.errors import UNAVAILABLE, RoError

MAX_DEPTH = 2
SESSION_VARIABLES = {"codex": "CODEX_THREAD_ID", "claude": "CLAUDE_CODE_SESSION_ID"}
SANDBOXED = (
    "This shell is inside the chat's sandbox, where no provider can start and ro cannot keep its records.\n"
    "Run the same command again with escalated permissions (in Claude Code: with `dangerouslyDisableSandbox`), "
    "and approve running `ro` outside the sandbox."
)
SANDBOX_VARIABLES = ("CODEX_SANDBOX_NETWORK_DISABLED", "CODEX_SANDBOX", "SANDBOX_RUNTIME")


def current() -> str | None:
    """This chat as `host:session`, or None in a plain terminal. A hook states it in RO_CHAT."""
    found = (
        f"{host}:{os.environ[name]}"
        for host, name in SESSION_VARIABLES.items()
        if os.environ.get(name)
    )
    return os.environ.get("RO_CHAT") or next(found, None)


def host() -> str | None:
    return (current() or "").partition(":")[0] or None


def depth() -> int:
    """How many runs of ro this process is inside."""
    value = os.environ.get("RO_DEPTH", "")
    return int(value) if value.isdecimal() else 0


def child_environment() -> dict[str, str | None]:
    """A provider is one level deeper, and is no part of our chat."""
    return {
        "RO_DEPTH": str(depth() + 1),
        "RO_CHAT": None,
        **dict.fromkeys(SESSION_VARIABLES.values()),
    }


def require_room_to_run() -> None:
    if depth() >= MAX_DEPTH:
        raise RoError(
            f"ro is already nested {MAX_DEPTH} deep, which is the limit. Do this work directly."
        )
    if is_sandboxed():
        raise RoError(SANDBOXED, UNAVAILABLE)


def is_sandboxed() -> bool:
    """With its network on, Codex's sandbox sets no variable, and shows only in what cannot be written."""
    if any(map(os.environ.get, SANDBOX_VARIABLES)):
        return True
    if not os.environ.get(SESSION_VARIABLES["codex"]):
        return False
    state = paths.state_path()
    return not os.access(
        next(folder for folder in (state, *state.parents) if folder.exists()), os.W_OK
    )
