"""The table of chat hosts: the programs that people chat in, which load ro's content and hooks.

To add one, write a subclass of `base.Host` in a module of this package, and list it in `HOSTS`.

The hook on each edit imports this table and each host's module, so at import time they must not
load typing, pathlib or the rest of ro. What is heavy is imported by the method that needs it.
"""

import os

from ro.hosts.base import HookEvent, Host
from ro.hosts.claude import ClaudeHost
from ro.hosts.codex import CodexHost

TYPE_CHECKING = False  # not imported from typing, which the hook on each edit cannot afford
if TYPE_CHECKING:
    from ro.hosts.transcripts import TranscriptReader

# Claude Code's events have no mark of their own, so it gets those that no other host claims.
DEFAULT_HOST: Host = ClaudeHost()

# Where two hosts claim a session or an event, the earlier one wins.
HOSTS: tuple[Host, ...] = (
    CodexHost(),
    DEFAULT_HOST,
)


def find_host(name: str | None) -> Host | None:
    """Return the host of this name, if there is one."""
    return next((host for host in HOSTS if host.name == name), None)


def host_of_provider(provider: str) -> Host | None:
    """Return the host that runs the same program as this provider, if there is one."""
    return next((host for host in HOSTS if host.provider == provider), None)


def host_of_event(event: HookEvent) -> Host:
    """Return the host that sent this hook event."""
    return next((host for host in HOSTS if host.owns_event(event)), DEFAULT_HOST)


def current_session() -> tuple[Host, str] | None:
    """Return the host whose shell this process runs in, and the id of its chat."""
    for host in HOSTS:
        if session := os.environ.get(host.session_variable):
            return host, session
    return None


def session_variables() -> list[str]:
    """Return the variables that tie a process to a chat, which a child of ours must not get."""
    return [host.session_variable for host in HOSTS if host.session_variable]


def is_sandboxed() -> bool:
    """Whether this process runs inside any host's sandbox."""
    return any(host.is_sandboxed() for host in HOSTS)


def load_transcripts_of(provider: str) -> "TranscriptReader | None":
    host = host_of_provider(provider)
    return host.load_transcripts() if host else None
