"""The agents, skills, commands and MCP servers that the user has put in a host themselves."""

import os
from pathlib import Path
from typing import NamedTuple

from ro import disk, paths
from ro.content import library
from ro.hosts.homes import HostHome
from ro.hosts.setups import FoundServer
from ro.install import existing_names, servers
from ro.install.desired_state import DesiredState

AGENT = "agent"
SKILL = "skill"
COMMAND = "command"
SERVER = "server"


class Original(NamedTuple):
    kind: str
    name: str
    file: Path
    server: FoundServer | None = None


def find_originals(
    state: DesiredState, home: HostHome, kind: str, project: Path
) -> dict[str, Original]:
    """Return a home's originals of one kind by name. Raises ValueError if its settings are bad."""
    if kind == SERVER:
        return _find_servers(state, home, project)
    finders = {AGENT: _find_agents, SKILL: _find_skills, COMMAND: _find_commands}
    data = disk.real_path(paths.data_dir())
    return {
        name: Original(kind, name, file)
        for name, file in finders[kind](state, home).items()
        if name and not disk.real_path(file).is_relative_to(data)
    }


def _find_agents(state: DesiredState, home: HostHome) -> dict[str, Path]:
    return existing_names.find_agents(home, state.preview, state.last_written)


def _find_skills(state: DesiredState, home: HostHome) -> dict[str, Path]:
    if home.host.skill_search:
        folders = existing_names.find_skills(home, state.preview, state.last_written)
        return {name: folder / "SKILL.md" for name, folder in folders.items()}
    found = library.find_files_in(home.folder / "skills")
    return {name: file for name, file in found.items() if not state.is_our_link(file.parent)}


def _find_commands(state: DesiredState, home: HostHome) -> dict[str, Path]:
    """Name them as the skills that they become: `git/sync.md` is `git-sync`."""
    setup = home.host.load_setup()
    assert setup
    folder = home.folder / setup.COMMANDS
    commands = {}
    for file in library.walk_markdown(folder, (".md",)):
        path = str(file.relative_to(folder).with_suffix(""))
        name = path.replace(os.sep, "-")
        commands[path if name in commands else name] = file  # no host takes `path`, so it is named
    return commands


def _find_servers(state: DesiredState, home: HostHome, project: Path) -> dict[str, Original]:
    setup = home.host.load_setup()
    assert setup
    file = setup.server_file(home.folder)
    return {
        name: Original(SERVER, name, file, found)
        for name, found in setup.find_servers(home.folder, project).items()
        if servers.server_entry(home, name) not in state.last_written
    }
