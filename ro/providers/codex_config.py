"""Codex's settings: those in effect on this machine, those of a project, and how to override them."""

import contextlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ro import files, paths
from ro.config import trust
from ro.providers import probes
from ro.providers.protocol import Json, Outcome, Refused, table

TRUST_FILES = trust.FileSet(
    "codex",
    (
        ".codex/*.toml",
        ".codex/hooks.json",
        ".codex/hooks/**/*",
        ".codex/rules/*",
        ".codex/agents/**/*",
    ),
)
SYSTEM_FILE = Path("/etc/codex/config.toml")
MANAGED_FILE = Path("/etc/codex/managed_config.toml")
REQUIREMENTS_FILE = Path("/etc/codex/requirements.toml")
CACHE_SECONDS = 24 * 3600  # managed settings can also come from a server, and then no file changes
RETRY_SECONDS = 60  # after Codex gave no answer
LONG_LOG_VERSION = (0, 177)  # an older Codex may refuse the key that lengthens its log records


class CodexConfig(NamedTuple):
    """The settings that bear on what a call may do."""

    is_read_only: bool  # by an explicit choice
    profile: str  # the permission profile in use, or ""
    profiles: dict[str, Json]  # the definitions, by name
    allowed_profiles: list[str] | None  # if an administrator lists them
    managed_denies: list[str]  # paths that an administrator closes under any profile
    mcp_servers: list[str]
    variables: Json  # the limits in `shell_environment_policy`
    may_log_more: bool = False  # it can, and exports its log to nobody


def effective(binary: Path) -> CodexConfig:
    """The user's, the system's and the managed settings together, as Codex itself reports them."""
    key = f"codex settings {stamp(binary)}"
    if known := probes.recall(key):
        return CodexConfig(**known)
    results = ask(binary, {"config/read": {}, "configRequirements/read": None})
    if not (settings := table(results.get("config/read", {}), "config")):
        config = read_from_files()
        probes.remember(key, config._asdict(), RETRY_SECONDS)
        return config
    requirements = table(results.get("configRequirements/read", {}), "requirements")
    config = parse(settings, requirements)
    version = re.search(r"/(\d+)\.(\d+)", str(results.get("initialize", {}).get("userAgent")))
    is_recent = version is not None and (int(version[1]), int(version[2])) >= LONG_LOG_VERSION
    is_exported = (
        bool(requirements.get("otel")) or table(settings, "otel").get("exporter", "none") != "none"
    )
    config = config._replace(may_log_more=is_recent and not is_exported)
    probes.remember(key, config._asdict(), CACHE_SECONDS)
    return config


def read_from_files() -> CodexConfig:
    """The same as far as the files on this machine show it, without starting Codex."""
    required = _readable(REQUIREMENTS_FILE)
    requirements = {
        "allowedPermissionProfiles": required.get("allowed_permission_profiles"),
        "defaultPermissions": required.get("default_permissions"),
    }
    return parse(
        merged(_readable(SYSTEM_FILE), user_settings(), _readable(MANAGED_FILE)), requirements
    )


def stamp(binary: Path) -> str:
    """A text that changes with Codex's program or its settings files."""
    watched = (paths.codex_home() / "config.toml", SYSTEM_FILE, MANAGED_FILE, REQUIREMENTS_FILE)
    return f"{paths.codex_home()} {probes.stamp(binary, *watched)}"


def project_layers(root: Path) -> dict[Path, Json]:
    """What the project's settings add up to in each folder, from its root down to the current one."""
    here = Path.cwd()
    folders = [
        folder for folder in (*reversed(here.parents), here) if folder.is_relative_to(root)
    ] or [root]
    layers: dict[Path, Json] = {}
    so_far: Json = {}
    for folder in folders:
        path = folder / ".codex/config.toml"
        if path.is_file() and not paths.holds_home(folder):
            try:
                so_far = merged(so_far, files.read_settings(path))
            except (OSError, ValueError) as error:
                raise Refused(
                    Outcome.USAGE, f"Cannot read the restrictions and route in {path}: {error}."
                ) from error
        layers[folder] = so_far
    return layers


def read_project_settings(root: Path) -> Json:
    """Those that hold in the current folder."""
    return list(project_layers(root).values())[-1]


def user_settings() -> Json:
    return _readable(paths.codex_home() / "config.toml")


def read_user_model_provider() -> object:
    return user_settings().get("model_provider", "openai")


def ask(binary: Path, methods: Mapping[str, Json | None], *options: str) -> dict[str, Json]:
    """The results of these requests to Codex's app server, by method. One that got no answer is missing."""
    requests: list[Json] = [
        {
            "id": "initialize",
            "method": "initialize",
            "params": {"clientInfo": {"name": "ro", "version": "1"}},
        },
        {"method": "initialized"},
        *({"id": method, "method": method, "params": params} for method, params in methods.items()),
    ]
    results: dict[str, Json] = {}
    with contextlib.closing(
        probes.replies([str(binary), "app-server", *options], requests)
    ) as replies:
        for reply in replies:
            if reply.get("id") in ("initialize", *methods):
                results[reply["id"]] = table(reply, "result")
            if results.keys() >= methods.keys():
                break
    return results


def overrides(settings: Json) -> list[str]:
    """The options that set these keys for one call."""
    return [word for key, value in settings.items() for word in ("-c", f"{key}={_toml(value)}")]


@contextlib.contextmanager
def private_overrides(settings: Json) -> Iterator[list[str]]:
    """The same through a file that lasts for the block, since anyone can read a command line."""
    if not settings:
        yield []
        return
    name = f"ro-{os.urandom(6).hex()}"
    path = paths.codex_home() / f"{name}.config.toml"
    files.write(
        path, "".join(f"{key}={_toml(value)}\n" for key, value in settings.items()).encode(), 0o600
    )
    try:
        yield ["-p", name]
    finally:
        path.unlink(missing_ok=True)


def merged(*tables: Json) -> Json:
    """Later values win, at any depth. An access beside a table of them is that of "." in it."""
    whole: Json = {}
    for later in tables:
        for key, value in later.items():
            earlier = whole.get(key)
            if isinstance(value, dict):
                below = {".": earlier} if isinstance(earlier, str) else table(whole, key)
                whole[key] = merged(below, value)
            elif isinstance(earlier, dict) and isinstance(value, str):
                whole[key] = earlier | {".": value}
            elif value is not None:
                whole[key] = value
    return whole


def parse(settings: Json, requirements: Json) -> CodexConfig:
    profile = str(settings.get("default_permissions") or "")
    allowed = None
    if requirements.get("allowedPermissionProfiles") is not None:
        allowed = [
            name
            for name, is_on in table(requirements, "allowedPermissionProfiles").items()
            if is_on
        ]
        if profile not in allowed:
            profile = requirements.get("defaultPermissions") or ""
    # Codex's report leaves out the profiles and paths that the requirements define.
    required = table(_readable(REQUIREMENTS_FILE), "permissions")
    denies = table(required, "filesystem").get("deny_read", [])
    definitions = table(settings, "permissions") | required
    variables = table(settings, "shell_environment_policy")
    return CodexConfig(
        is_read_only=settings.get("sandbox_mode") == "read-only" or profile == ":read-only",
        profile=profile,
        profiles={name: _without_secrets(table(definitions, name)) for name in definitions},
        allowed_profiles=allowed,
        managed_denies=[str(path) for path in denies],
        mcp_servers=list(table(settings, "mcp_servers")),
        variables={
            key: variables[key]
            for key in ("inherit", "exclude", "include_only", "filters")
            if key in variables
        },
    )


def _without_secrets(profile: Json) -> Json:
    """What may go into our cache and on a command line."""
    network = {
        key: value for key, value in table(profile, "network").items() if not key.endswith("_url")
    }
    return {key: profile.get(key) for key in ("extends", "filesystem", "workspace_roots")} | {
        "network": network
    }


def _readable(path: Path) -> Json:
    try:
        return dict(files.read_settings(path))
    except (OSError, ValueError):
        return {}  # Codex will name the fault itself


def _toml(value: object) -> str:
    if isinstance(value, dict):
        pairs = (f"{_toml(key)}={_toml(item)}" for key, item in value.items() if item is not None)
        return "{" + ",".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)
