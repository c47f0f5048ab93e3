"""Codex's MCP servers, and the parts of its set-up that stay with it.

Codex expands no `${NAME}`. It has keys that name a variable, each for one use.
"""

import json
import os
from pathlib import Path
from typing import Any

from ro.config import mcp_servers
from ro.config.mcp_servers import REFERENCE, McpServer
from ro.hosts.base import HOOK_SCRIPT
from ro.hosts.setups import FoundServer, read_table, table_at

SERVER_KIND = "toml_server"
COMMANDS = "prompts"
COMMANDS_ARE_MANUAL = True
RUNS_SKILL_EXTRAS = False

_LITERAL_KEYS = ("command", "args", "env", "url", "http_headers")
_VARIABLE_KEYS = ("env_vars", "bearer_token_env_var", "env_http_headers")
_APPROVAL_KEYS = ("default_tools_approval_mode", "tools")
_LIMIT_KEYS = ("enabled", "enabled_tools", "disabled_tools")
_HARMLESS_KEYS = (
    "startup_timeout_sec",
    "startup_timeout_ms",
    "tool_timeout_sec",
    "required",
    "supports_parallel_tool_calls",
)
_BEARER = "Bearer "


def server_file(folder: Path) -> Path:
    return folder / "config.toml"


def find_servers(folder: Path, project: Path) -> dict[str, FoundServer]:
    entries = read_table(server_file(folder), "mcp_servers")
    return {name: _read_server(table_at(entry)) for name, entry in entries.items()}


def render_server(server: McpServer) -> dict[str, Any]:
    fixed = {"command": (server.command,), "args": server.args, "url": (server.url,)}
    for key, values in fixed.items():
        if any(map(REFERENCE.search, values)):
            raise ValueError(f"Codex cannot put a variable into `{key}`")
    entry: dict[str, Any] = {
        "command": server.command,
        "args": server.args,
        "url": server.url,
        **_render_env(server),
        **_render_headers(server),
    }
    return {key: value for key, value in entry.items() if value}


def find_uncarried(folder: Path) -> dict[str, Path]:
    config = server_file(folder)
    settings = read_table(config)
    found = {}
    if table_at(settings, "hooks").keys() - {"state"}:
        found["hooks"] = config
    events = read_table(folder / "hooks.json", "hooks").values()
    groups = [group for each in events if isinstance(each, list) for group in each]
    if any(table_at(each).get("hooks") and HOOK_SCRIPT not in json.dumps(each) for each in groups):
        found["hooks"] = folder / "hooks.json"
    if any(folder.glob("rules/*.rules")):
        found["permission rules"] = folder / "rules"
    if settings.get("permissions"):
        found["permission profiles"] = config
    if table_at(settings, "plugins").keys() - {"ro@ro"}:
        found["marketplace plugins"] = config
    return found


def read_agent(file: Path, name: str) -> tuple[str, dict[str, object]]:
    """Read an agent from a file of its own, or from the config and the file which that names."""
    settings = read_table(file)
    if "name" not in settings:
        settings = table_at(settings, "agents", name)
        layer = settings.pop("config_file", None)
        if layer:
            settings = read_table(file.parent / os.path.expanduser(str(layer))) | settings
    settings.pop("name", None)
    if "model_reasoning_effort" in settings:
        settings["effort"] = settings.pop("model_reasoning_effort")
    return str(settings.pop("developer_instructions", "")), settings


def _read_server(entry: dict[str, Any]) -> FoundServer:
    try:
        server = _parse_server(entry)
    except ValueError as error:
        return FoundServer(None, str(error))
    omitted = tuple(f"`{key}`" for key in entry if key in _HARMLESS_KEYS + _APPROVAL_KEYS)
    widenings = []
    if entry.get("enabled") is False:
        widenings.append("it would run, though you turned it off")
    if "enabled_tools" in entry or entry.get("disabled_tools"):
        widenings.append("it would offer the tools that you hid")
    return FoundServer(server, omitted=omitted, widenings=tuple(widenings))


def _parse_server(entry: dict[str, Any]) -> McpServer:
    known = {*_LITERAL_KEYS, *_VARIABLE_KEYS, *_APPROVAL_KEYS, *_LIMIT_KEYS, *_HARMLESS_KEYS}
    mcp_servers.refuse_other_keys(entry, known | {"type"})
    literals = {key.removeprefix("http_"): entry[key] for key in _LITERAL_KEYS if key in entry}
    for key, value in literals.items():
        if REFERENCE.search(str(value)):
            raise ValueError(f"its `{key}` has a ${{...}} that Codex passes on as text")
    server = mcp_servers.parse_server(literals)

    passed_on = entry.get("env_vars", [])
    if not isinstance(passed_on, list):
        raise ValueError("its `env_vars` must be a list")
    # Without the empty default, a variable that is not set would arrive as `${NAME}`.
    env = {str(name): _refer_to(name, ":-") for name in passed_on}
    headers = dict(server.headers)
    for header, name in mcp_servers.parse_table(entry, "env_http_headers").items():
        headers[header] = _refer_to(name, ":-")
    if "bearer_token_env_var" in entry:
        headers["Authorization"] = _BEARER + _refer_to(entry["bearer_token_env_var"])
    return server._replace(env={**env, **server.env}, headers=headers)


def _refer_to(name: object, default: str = "") -> str:
    reference = f"${{{name}{default}}}"
    if _variable_in(reference) != name:
        raise ValueError("it takes a variable in a form that cannot be carried over")
    return reference


def _variable_in(value: str) -> str:
    """Return the variable that is the whole of this value, or ""."""
    found = REFERENCE.fullmatch(value)
    return found[1] if found and not found[2] else ""


def _render_env(server: McpServer) -> dict[str, Any]:
    literals = {}
    passed_on = []
    for name, value in server.env.items():
        if not REFERENCE.search(value):
            literals[name] = value
        elif _variable_in(value) == name:
            passed_on.append(name)
        else:
            raise ValueError(f"Codex can fill `{name}` only from the variable of that name")
    return {"env": literals, "env_vars": passed_on}


def _render_headers(server: McpServer) -> dict[str, Any]:
    literals = {}
    from_variables = {}
    token = ""
    for header, value in server.headers.items():
        if not REFERENCE.search(value):
            literals[header] = value
        elif _variable_in(value):
            from_variables[header] = _variable_in(value)
        elif header.lower() == "authorization" and _variable_in(value.removeprefix(_BEARER)):
            token = _variable_in(value.removeprefix(_BEARER))
        else:
            raise ValueError(f"Codex can fill the header `{header}` only from one whole variable")
    return {
        "bearer_token_env_var": token,
        "http_headers": literals,
        "env_http_headers": from_variables,
    }
