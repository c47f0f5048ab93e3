"""Who called ro: a person in a terminal, an agent in a host's chat, or an agent that ro started."""

import os
from typing import NamedTuple

from ro import hosts
from ro.errors import UNAVAILABLE, RoError

MAX_DEPTH = 2
DEPTH_VARIABLE = "RO_DEPTH"
SANDBOXED = (
    "This shell is inside the chat's sandbox, where no provider can start and ro cannot keep its "
    "records.\nRun the same command again with escalated permissions (in Claude Code: with "
    "`dangerouslyDisableSandbox`), and approve running `ro` outside the sandbox."
)


class Caller(NamedTuple):
    """A command reads this from its environment, and a hook from its event. A run keeps it."""

    host: str | None = None  # None in a plain terminal
    session: str = ""
    depth: int = 0  # how many runs of ro it is inside
    is_sandboxed: bool = False

    @classmethod
    def from_environment(cls) -> "Caller":
        """Read the caller from the variables that a host, or an outer ro, has set."""
        depth = os.environ.get(DEPTH_VARIABLE, "")
        caller = cls(
            depth=int(depth) if depth.isdecimal() else 0, is_sandboxed=hosts.is_sandboxed()
        )
        found = hosts.current_session()
        if not found:
            return caller
        host, session = found
        return caller._replace(host=host.name, session=session)

    @property
    def chat(self) -> str | None:
        """The id under which the store and `--json` know this chat."""
        return f"{self.host}:{self.session}" if self.host else None

    @property
    def provider(self) -> str | None:
        """The provider whose model writes in this chat."""
        host = hosts.find_host(self.host)
        return host.provider if host else None

    @property
    def is_person(self) -> bool:
        return not self.host and not self.depth

    def child_environment(self) -> dict[str, str | None]:
        """Return the variables that put a child one level deeper, and outside our chat."""
        environment: dict[str, str | None] = dict.fromkeys(hosts.session_variables())
        environment[DEPTH_VARIABLE] = str(self.depth + 1)
        return environment

    def refuse_if_nested_or_sandboxed(self) -> None:
        """Refuse to start a run from too deep inside other runs, or from a chat's sandbox."""
        if self.depth >= MAX_DEPTH:
            raise RoError(
                f"ro is already nested {MAX_DEPTH} deep, which is the limit. Do this work directly."
            )
        if self.is_sandboxed:
            raise RoError(SANDBOXED, UNAVAILABLE)
