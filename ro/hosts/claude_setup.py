"""Claude Code's MCP servers, and the parts of its set-up that stay with it."""

import fnmatch
import os
from pathlib import Path
from typing import Any

from ro import paths
from ro.config.mcp_servers import McpServer, parse_server
from ro.hosts.setups import FoundServer, read_table, table_at

SERVER_KIND = "json_server"
COMMANDS = "commands"
COMMANDS_ARE_MANUAL = False
RUNS_SKILL_EXTRAS = True

_HARMLESS_KEYS = ("timeout", "alwaysLoad", "description")


def server_file(folder: Path) -> Path:
    """It is beside the default home, but inside one that the variable names."""
    named = os.environ.get("CLAUDE_CONFIG_DIR")
    is_named = named and Path(os.path.abspath(named)) == folder
    if folder == Path.home() / ".claude" and not is_named:
        return folder.with_name(".claude.json")
    return folder / ".claude.json"


def find_servers(folder: Path, project: Path) -> dict[str, FoundServer]:
    """Return those for all projects, then those that the user added to one, `project` first."""
    state = read_table(server_file(folder))
    projects = table_at(state, "projects")
    permissions = read_table(folder / "settings.json", "permissions")
    rules = [*_list_at(permissions, "deny"), *_list_at(permissions, "ask")]
    servers = {}
    for name, entry in table_at(state, "mcpServers").items():
        widenings = _lost_rules(name, rules)
        if any(name in _list_at(each, "disabledMcpServers") for each in projects.values()):
            widenings.append("it would run in the projects where you turned it off")
        servers[name] = _read_server(entry, widenings)
    for root in sorted(projects, key=lambda root: root != str(project)):
        for name, entry in table_at(projects, root, "mcpServers").items():
            everywhere = f"it would run in every project, not only in {paths.short(Path(root))}"
            servers.setdefault(name, _read_server(entry, [everywhere, *_lost_rules(name, rules)]))
    return servers


def render_server(server: McpServer) -> dict[str, Any]:
    entry = {key: value for key, value in server._asdict().items() if value}
    return {"type": "http" if server.url else "stdio", **entry}


def find_uncarried(folder: Path) -> dict[str, Path]:
    file = folder / "settings.json"
    settings = read_table(file)
    plugins = table_at(settings, "enabledPlugins")
    parts = {
        "hooks": settings.get("hooks"),
        "permission rules": settings.get("permissions"),
        "marketplace plugins": [name for name in plugins if plugins[name] and name != "ro@ro"],
    }
    return {part: file for part, value in parts.items() if value}


def _read_server(entry: object, widenings: list[str]) -> FoundServer:
    settings = table_at(entry)
    omitted = tuple(f"`{key}`" for key in settings if key in _HARMLESS_KEYS)
    try:
        server = parse_server({key: settings[key] for key in settings if key not in _HARMLESS_KEYS})
    except ValueError as error:
        return FoundServer(None, str(error))
    return FoundServer(server, omitted=omitted, widenings=tuple(widenings))


def _lost_rules(name: str, rules: list[str]) -> list[str]:
    """Say so if one of these rules, such as `mcp__db__drop` or `mcp__*`, holds for the server."""
    servers = ["__".join(rule.split("__")[:2]) for rule in rules]
    if any(fnmatch.fnmatchcase(f"mcp__{name}", server) for server in servers):
        return ["your permission rules for its tools would not hold"]
    return []


def _list_at(table: object, key: str) -> list[str]:
    values = table_at(table).get(key)
    return list(map(str, values)) if isinstance(values, list) else []
