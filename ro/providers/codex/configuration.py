"""Codex's settings: those in effect on this machine, a project's, and how to override them."""

import contextlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ro import files, paths, trust
from ro.codec import Json
from ro.providers import probes, working_folder
from ro.providers.protocol import Outcome, Refused, get_table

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
DEFAULT_MODEL_PROVIDER = "openai"
VARIABLE_LIMITS = ("inherit", "exclude", "include_only", "filters")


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


def read_effective(binary: Path) -> CodexConfig:
    """Ask Codex for the user's, the system's and the managed settings together. This is cached."""
    key = f"codex settings {stamp_installation(binary)}"
    cached = probes.get_cached(key)
    if cached:
        return CodexConfig(**cached)
    results = ask_app_server(binary, {"config/read": {}, "configRequirements/read": None})
    settings = get_table(results.get("config/read", {}), "config")
    if not settings:
        config = read_from_files()
        probes.set_cached(key, config._asdict(), RETRY_SECONDS)
        return config

    requirements = get_table(results.get("configRequirements/read", {}), "requirements")
    version = re.search(r"/(\d+)\.(\d+)", str(results.get("initialize", {}).get("userAgent")))
    is_recent = version is not None and (int(version[1]), int(version[2])) >= LONG_LOG_VERSION
    exporter = get_table(settings, "otel").get("exporter", "none")
    is_exported = bool(requirements.get("otel")) or exporter != "none"
    config = parse_settings(settings, requirements)
    config = config._replace(may_log_more=is_recent and not is_exported)
    probes.set_cached(key, config._asdict(), CACHE_SECONDS)
    return config


def read_from_files() -> CodexConfig:
    """Read the effective settings as far as this machine's files show them, without Codex."""
    required = _read_or_skip(REQUIREMENTS_FILE)
    requirements = {
        "allowedPermissionProfiles": required.get("allowed_permission_profiles"),
        "defaultPermissions": required.get("default_permissions"),
    }
    layers = [_read_or_skip(path) for path in (SYSTEM_FILE, _user_file(), MANAGED_FILE)]
    return parse_settings(merge_tables(*layers), requirements)


def stamp_installation(binary: Path) -> str:
    """Return a text that changes with Codex's program or its settings files."""
    stamp = probes.stamp_files(binary, _user_file(), SYSTEM_FILE, MANAGED_FILE, REQUIREMENTS_FILE)
    return f"{paths.codex_home()} {stamp}"


def read_project_layers(root: Path) -> dict[Path, Json]:
    """What the project's settings add up to in each folder, from its root to the current one."""
    layers: dict[Path, Json] = {}
    settings: Json = {}
    for level in working_folder.list_levels(working_folder.find(root)):
        folder = root / level
        path = folder / ".codex/config.toml"
        if path.is_file() and not paths.contains_home(folder):
            try:
                settings = merge_tables(settings, files.read_settings(path))
            except (OSError, ValueError) as error:
                message = f"Cannot read the restrictions and route in {path}: {error}."
                raise Refused(Outcome.USAGE, message) from error
        layers[folder] = settings
    return layers


def read_project_settings(root: Path) -> Json:
    """The project's settings that hold in the current folder."""
    return list(read_project_layers(root).values())[-1]


def read_user_setting(key: str, default: object = None) -> object:
    return _read_or_skip(_user_file()).get(key, default)


def read_user_model_provider() -> object:
    return read_user_setting("model_provider", DEFAULT_MODEL_PROVIDER)


def ask_app_server(
    binary: Path, methods: Mapping[str, Json | None], *options: str
) -> dict[str, Json]:
    """Call methods of Codex's app server, and return the results by method.

    `methods` gives the parameters of each. One that got no answer is missing from the results.
    """
    client = {"clientInfo": {"name": "ro", "version": "1"}}
    requests: list[Json] = [
        {"id": "initialize", "method": "initialize", "params": client},
        {"method": "initialized"},
    ]
    requests += [{"id": name, "method": name, "params": params} for name, params in methods.items()]
    argv = [str(binary), "app-server", *options]
    return probes.ask(argv, requests, ["initialize", *methods], _unwrap_result)


def _unwrap_result(reply: Json) -> tuple[object, Json]:
    return reply.get("id"), get_table(reply, "result")


def override_options(settings: Json) -> list[str]:
    """The options that set these keys for one call."""
    options = []
    for key, value in settings.items():
        options += ["-c", f"{key}={_format_toml(value)}"]
    return options


@contextlib.contextmanager
def private_overrides(settings: Json) -> Iterator[list[str]]:
    """Yield options that set these keys through a private file, which lasts for the block.

    This is for settings that may hold a key, since anyone can read a command line.
    """
    if not settings:
        yield []
        return
    name = f"ro-{os.urandom(6).hex()}"
    path = paths.codex_home() / f"{name}.config.toml"
    text = "".join(f"{key}={_format_toml(value)}\n" for key, value in settings.items())
    files.write(path, text.encode(), 0o600)
    try:
        yield ["-p", name]
    finally:
        path.unlink(missing_ok=True)


def merge_tables(*tables: Json) -> Json:
    """Merge settings so that later values win, at any depth.

    A path may have an access in one table, and a table of accesses in another. The single access
    then becomes that of "." in the table.
    """
    merged: Json = {}
    for later in tables:
        for key, value in later.items():
            earlier = merged.get(key)
            if isinstance(value, dict) and isinstance(earlier, str):
                merged[key] = merge_tables({".": earlier}, value)
            elif isinstance(value, dict):
                merged[key] = merge_tables(get_table(merged, key), value)
            elif isinstance(value, str) and isinstance(earlier, dict):
                merged[key] = earlier | {".": value}
            elif value is not None:
                merged[key] = value
    return merged


def parse_settings(settings: Json, requirements: Json) -> CodexConfig:
    """Pick out what we need from Codex's settings and its administrator's requirements."""
    profile = str(settings.get("default_permissions") or "")
    allowed = None
    if requirements.get("allowedPermissionProfiles") is not None:
        switches = get_table(requirements, "allowedPermissionProfiles")
        allowed = [name for name, is_on in switches.items() if is_on]
        if profile not in allowed:
            profile = requirements.get("defaultPermissions") or ""
    # Codex's report leaves out the profiles and paths that the requirements define.
    required = get_table(_read_or_skip(REQUIREMENTS_FILE), "permissions")
    denies = get_table(required, "filesystem").get("deny_read", [])
    definitions = get_table(settings, "permissions") | required
    policy = get_table(settings, "shell_environment_policy")
    return CodexConfig(
        is_read_only=settings.get("sandbox_mode") == "read-only" or profile == ":read-only",
        profile=profile,
        profiles={name: _drop_secrets(get_table(definitions, name)) for name in definitions},
        allowed_profiles=allowed,
        managed_denies=[str(path) for path in denies],
        mcp_servers=list(get_table(settings, "mcp_servers")),
        variables={key: policy[key] for key in VARIABLE_LIMITS if key in policy},
    )


def _drop_secrets(profile: Json) -> Json:
    """Keep only what may go into our cache and on a command line."""
    kept = {key: profile.get(key) for key in ("extends", "filesystem", "workspace_roots")}
    network = get_table(profile, "network")
    kept["network"] = {key: value for key, value in network.items() if not key.endswith("_url")}
    return kept


def _user_file() -> Path:
    return paths.codex_home() / "config.toml"


def _read_or_skip(path: Path) -> Json:
    try:
        return dict(files.read_settings(path))
    except (OSError, ValueError):
        return {}  # Codex will name the fault itself


def _format_toml(value: object) -> str:
    """Write a value as inline TOML."""
    if isinstance(value, dict):
        pairs = [
            f"{_format_toml(key)}={_format_toml(item)}"
            for key, item in value.items()
            if item is not None
        ]
        return "{" + ",".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_format_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)
