"""Codex's settings: those in effect on this machine, those of a project, and how to override them."""

import contextlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ro import files, paths
from ro.providers import probes
from ro.providers.protocol import Json, Outcome, Refused, table

SYSTEM_FILES = tuple(f"/etc/codex/{name}.toml" for name in ("config", "managed_config", "requirements"))
CACHE_SECONDS = 24 * 3600  # managed settings can also come from a server, and then no file changes


class CodexConfig(NamedTuple):
    """The settings that bear on what a call may do."""

    profile: str  # the permission profile in use, or ""
    profiles: dict[str, Json]  # the definitions, by name
    allowed_profiles: list[str] | None  # if an administrator lists them
    mcp_servers: list[str]
    hidden_variables: list[str]  # patterns of names that commands do not get
    filters_variables: bool  # by the newer `filters` table, which an `exclude` list would replace


def effective(binary: Path) -> CodexConfig:
    """The user's, the system's and the managed settings together, as Codex itself reports them."""
    key = f"codex config {stamp(binary)}"
    if known := probes.recall(key):
        return CodexConfig(**known)
    results = ask(binary, {"config/read": {}, "configRequirements/read": None})
    settings = results.get("config/read", {}).get("config") or user_settings()
    requirements = results.get("configRequirements/read", {}).get("requirements") or {}
    config = _parse(settings, requirements)
    probes.remember(key, config._asdict(), CACHE_SECONDS)
    return config


def stamp(binary: Path) -> str:
    """A text that changes with Codex's program or its settings files."""
    return f"{paths.codex_home()} {probes.stamp(binary, paths.codex_home() / 'config.toml', *SYSTEM_FILES)}"


def of_project(root: Path) -> CodexConfig:
    return _parse(project_settings(root), {})


def project_settings(root: Path) -> Json:
    path = root / ".codex/config.toml"
    if paths.holds_home(root) or not files.is_own_file(path, root):
        return {}
    try:
        return dict(files.read_settings(path))
    except ValueError as error:
        raise Refused(Outcome.USAGE, f"Cannot read the restrictions in {path}: {error}.") from error


def user_settings() -> Json:
    try:
        return dict(files.read_settings(paths.codex_home() / "config.toml"))
    except (OSError, ValueError):
        return {}  # Codex will name the fault itself


def ask(binary: Path, methods: Mapping[str, Json | None], *options: str) -> dict[str, Json]:
    """The results of these requests to Codex's app server, by method. One that got no answer is missing."""
    requests: list[Json] = [
        {"id": "hello", "method": "initialize", "params": {"clientInfo": {"name": "ro", "version": "1"}}},
        {"method": "initialized"},
        *({"id": method, "method": method, "params": params} for method, params in methods.items()),
    ]
    results: dict[str, Json] = {}
    with contextlib.closing(probes.replies([str(binary), "app-server", *options], requests)) as replies:
        for reply in replies:
            if reply.get("id") in methods:
                results[reply["id"]] = table(reply, "result")
            if len(results) == len(methods):
                break
    return results


def overrides(settings: Json) -> list[str]:
    """The options that set these keys for one call."""
    return [word for key, value in settings.items() for word in ("-c", f"{key}={_toml(value)}")]


def _parse(settings: Json, requirements: Json) -> CodexConfig:
    profile = str(settings.get("default_permissions") or "")
    allowed = None
    if requirements.get("allowedPermissionProfiles") is not None:
        allowed = [name for name, is_on in table(requirements, "allowedPermissionProfiles").items() if is_on]
        if profile not in allowed:
            profile = requirements.get("defaultPermissions") or ""
    definitions = table(settings, "permissions")
    profiles = {name: table(definitions, name) for name in definitions}
    for definition in profiles.values():
        definition.pop("credentials", None)  # these would end up in our cache
    variables = table(settings, "shell_environment_policy")
    listed = variables.get("exclude")
    hidden = [str(pattern) for pattern in listed] if isinstance(listed, list) else []
    hidden += [pattern for pattern, action in table(variables, "filters").items() if action == "exclude"]
    return CodexConfig(
        profile=profile,
        profiles=profiles,
        allowed_profiles=allowed,
        mcp_servers=list(table(settings, "mcp_servers")),
        hidden_variables=hidden,
        filters_variables="filters" in variables,
    )


def _toml(value: object) -> str:
    if isinstance(value, dict):
        pairs = (f"{_toml(key)}={_toml(item)}" for key, item in value.items() if item is not None)
        return "{" + ",".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)
