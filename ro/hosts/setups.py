"""What `ro adopt` and the config's MCP servers need to know about a host."""

from pathlib import Path
from typing import Any, NamedTuple, Protocol

from ro import files, paths
from ro.config.mcp_servers import McpServer


class FoundServer(NamedTuple):
    """One of a host's MCP servers, and what a copy in another host would lack."""

    server: McpServer | None
    problem: str = ""  # why there is no `server`
    omitted: tuple[str, ...] = ()  # settings that do not change what it may do
    widenings: tuple[str, ...] = ()  # the ways in which a copy could do more than the original


class HostSetup(Protocol):
    """A module that reads one host's set-up. `folder` is the host's home."""

    SERVER_KIND: str  # the kind of install entry that edits its `server_file`
    COMMANDS: str  # the folder in its home that has the user's commands
    COMMANDS_ARE_MANUAL: bool  # whether only the user can call them
    RUNS_SKILL_EXTRAS: bool  # whether it acts on a skill's hooks, tool rules and placeholders

    def server_file(self, folder: Path) -> Path:
        """Return the file that has the servers for all projects."""

    def find_servers(self, folder: Path, project: Path) -> dict[str, FoundServer]:
        """Return the user's servers by name. Raises ValueError if a file cannot be read."""

    def render_server(self, server: McpServer) -> dict[str, Any]:
        """Return a server's settings. Raises ValueError if the host cannot express them."""

    def find_uncarried(self, folder: Path) -> dict[str, Path]:
        """Return the parts of its set-up that no other host can take, each with its place."""


def read_table(file: Path, *keys: str) -> dict[str, Any]:
    """Return the table that these keys lead to in a settings file. Raises ValueError."""
    try:
        table = files.read_settings(file)
    except (OSError, ValueError) as error:
        raise ValueError(f"{paths.short(file)} cannot be read ({error})") from error
    return table_at(table, *keys)


def table_at(table: object, *keys: str) -> dict[str, Any]:
    """Return the table that these keys lead to, or an empty one."""
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, dict) else {}
