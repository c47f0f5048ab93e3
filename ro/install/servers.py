"""The MCP servers that a home should have: those in ro's config, and adopted ones."""

import re
from pathlib import Path

from ro import disk, git, masking, paths
from ro.config import config_file, mcp_servers, yaml_file
from ro.config.mcp_servers import REFERENCE, McpServer
from ro.config.settings import MCP_SERVERS
from ro.errors import RoError
from ro.hosts.homes import HostHome
from ro.install import entries, server_entries, server_file
from ro.install.conflict import MEND_AND_INSTALL, InstallConflict
from ro.install.desired_state import DesiredState
from ro.install.entries import InstallEntry


def add_configured(state: DesiredState, homes: list[HostHome]) -> None:
    """Give each home the servers in the user's own config. A project's is never read."""
    file = config_file.user_file()
    try:
        configured = config_file.read_mapping(file, MCP_SERVERS.key)
    except RoError as error:
        problem = f"{str(error).removesuffix('.')}."
        state.refused.append(InstallConflict(problem, "The MCP servers stay as they are."))
        state.keep(entry for entry in state.last_written if entry.is_server)
        return
    for key, settings in configured.items():
        name = str(key)
        place = f"{paths.short(file)}:{yaml_file.line_of(configured, key)}"
        for home in filter(lambda home: home.host.load_setup(), homes):
            try:
                add_server(state, home, name, mcp_servers.parse_server(settings))
            except ValueError as error:
                problem = f"{place}: {home.host.title} does not get the server `{name}`: {error}."
                state.refused.append(InstallConflict(problem, MEND_AND_INSTALL))


def add_server(state: DesiredState, home: HostHome, name: str, server: McpServer) -> None:
    """Want a server in a home, unless the user has one of that name there. Raises ValueError."""
    entry = server_entry(home, name)
    settings = render_checked(state, home, name, server)
    if entry not in state.last_written:
        file = state.preview[entry.path]
        present = server_entries.find_server(entry.kind, name, entry.path, file)
        if present and present != settings:
            state.clashes.append(entries.name_clash(entry.path, name))
        if present:
            return
    state.entries.setdefault(entry, settings)


def render_checked(state: DesiredState, home: HostHome, name: str, server: McpServer) -> bytes:
    """Return the server's settings for this home. Raises ValueError if it cannot have them."""
    setup = home.host.load_setup()
    assert setup
    if not re.fullmatch(r"[A-Za-z0-9_-]+", name):
        raise ValueError("both hosts take only letters, digits, - and _ in a server's name")
    settings = server_file.encode_server(setup.render_server(server))
    entry = server_entry(home, name)
    if _is_tracked(entry.path) and _may_hold_secret(server):
        raise ValueError(
            f"it may hold a secret, and git tracks {paths.short(entry.path)}; "
            "write its values as ${VARIABLE}"
        )
    if entry not in state.last_written:
        try:
            entry.rules.put(entry.path, state.preview[entry.path], settings, frozenset())
        except InstallConflict as conflict:
            if not conflict.still_ours:  # else the name is taken, which is only a clash
                raise ValueError(conflict.problem.removesuffix(".")) from conflict
    return settings


def describe_exposure(server: McpServer, source: Path, home: HostHome) -> list[str]:
    """Say so if a copy would newly be in a repository. Any argument or address can be a secret."""
    file = server_entry(home, "").path
    has_values = server.args or server.url
    if has_values and _is_tracked(file) and not _is_tracked(disk.real_path(source)):
        return [f"its arguments or address would be in {paths.short(file)}, which git tracks"]
    return []


def server_entry(home: HostHome, name: str) -> InstallEntry:
    setup = home.host.load_setup()
    assert setup
    return InstallEntry(setup.SERVER_KIND, disk.real_path(setup.server_file(home.folder)), name)


def _may_hold_secret(server: McpServer) -> bool:
    values = [*server.env.values(), *server.headers.values()]
    if any(REFERENCE.sub(r"\2", value).removeprefix("Bearer ") for value in values):
        return True
    line = " ".join([server.command, *server.args, server.url])
    return masking.mask(line) != line


def _is_tracked(file: Path) -> bool:
    """Whether the file is in a repository, whose readers its mode does not keep out."""
    if not file.exists() or not any((folder / ".git").exists() for folder in file.parents):
        return False
    return bool(git.run(file.parent, "ls-files", "--", file.name, ok=(0, 128)))
