"""The settings that give Codex's commands one level of access, and keep the user's own deny rules.

Codex's `sandbox_mode` replaces a permission profile, so where one is in use ro derives a profile from it.
"""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ro.config import trust
from ro.providers import codex_config
from ro.providers.codex_config import CodexConfig
from ro.providers.protocol import Call, Json, table

PROFILE = "ro-derived"
READ_ONLY, WORKSPACE = ":read-only", ":workspace"
PROJECT = ":workspace_roots"
DENY = ("deny", "none")
DEPTH = "glob_scan_max_depth"  # how far below a folder its deny patterns are matched
# Where a project may lie within what Codex calls `:minimal`, as /usr/src/app does in a container.
SYSTEM_FOLDERS = ("/usr", "/etc", "/opt", "/private", "/Library", "/Applications")
# Where a user's shell and tools may be, beyond that.
PROGRAM_FOLDERS = ("/opt/homebrew", "/opt/local", "/home/linuxbrew/.linuxbrew", "/nix/store")
# On macOS `:minimal` lacks Homebrew for Intel, and the developer tools that /usr/bin/git only stands for.
MACOS_FOLDERS = ("/usr/local/bin", "/usr/local/opt", "/usr/local/Cellar", "/Library/Developer")
XCODE_LINK = "/var/db/xcode_select_link"


class Profile(NamedTuple):
    """A permission profile together with those that it extends."""

    base: str  # the built-in profile at the root, or ""
    filesystem: Json  # an access, or a table of them for the paths below, by path
    network: Json
    workspace_roots: Json


def for_task(config: CodexConfig, call: Call) -> Json:
    """For an agent that may read what the user's own Codex could."""
    if call.access == "full":
        return {"sandbox_mode": "danger-full-access"}
    if config.allowed_profiles is not None:
        return _managed(config, call.access)
    root = call.project or call.cwd
    users, projects = _profiles(config, root)
    own = projects if projects and trust.files_trusted(root, "codex") else users
    denied = _denied(root, users, projects)
    if own is None and not denied:
        return _mode(call.access)
    own = own or Profile(READ_ONLY, {}, {}, {})
    filesystem = own.filesystem
    if call.access == "read":
        filesystem = _without_writing(filesystem)
    else:
        filesystem = _merged({":tmpdir": "write", ":slash_tmp": "write"}, filesystem, {PROJECT: {".": "write"}})
    profile = {
        "extends": READ_ONLY if own.base else None,
        "filesystem": _merged(filesystem, denied),
        "network": own.network | {"enabled": call.access == "network"},
        "workspace_roots": own.workspace_roots,
    }
    return _selecting(profile, call.access)


def confined(config: CodexConfig, call: Call, programs: Sequence[Path], scratch: Path | None) -> Json:
    """For an agent that may see only its own folder, Codex's `programs` and the system's."""
    if config.allowed_profiles is not None:
        return _managed(config, call.access)
    needed = [path.resolve() for path in (call.cwd, *call.readable, *programs, *_tool_folders()) if path.exists()]
    filesystem: Json = {":minimal": "read"} | dict.fromkeys(map(str, needed), "read")
    if scratch:
        filesystem |= {str(call.cwd.resolve()): "write", str(scratch): "write"}
    root = call.project or call.cwd
    denied = _denied(root, *_profiles(config, root))
    if call.project:
        denied[str(call.project)] = "deny"
    for name, access in denied.items():
        path = Path(os.path.expanduser(name))
        # Codex tells the model of each closed folder, so one that is out of sight anyway goes unnamed.
        is_in_sight = any(path.is_relative_to(folder) for folder in (*map(Path, SYSTEM_FOLDERS), *needed))
        # Codex cannot reach a readable folder through a closed one.
        is_in_the_way = any(folder.is_relative_to(path) for folder in needed)
        if name in (PROJECT, DEPTH) or (is_in_sight and not is_in_the_way):
            filesystem[name] = access
    return _selecting({"filesystem": filesystem, "network": {"enabled": call.access == "network"}}, call.access)


def has_deny_rules(root: Path) -> bool:
    """Whether the user's or the project's settings file closes any path."""
    layers = (codex_config.user_settings(), codex_config.project_settings(root))
    definitions = _merged(*(table(layer, "permissions") for layer in layers))
    return any(_only_denies(table(table(definitions, name), "filesystem")) for name in definitions)


def _mode(access: str) -> Json:
    if access == "read":
        return {"sandbox_mode": "read-only"}
    return {"sandbox_mode": "workspace-write", "sandbox_workspace_write.network_access": access == "network"}


def _selecting(profile: Json, access: str) -> Json:
    # The mode is for a Codex that knows no profiles.
    return _mode(access) | {"default_permissions": PROFILE, f"permissions.{PROFILE}": profile}


def _managed(config: CodexConfig, access: str) -> Json:
    """Codex swaps any profile that is not on the administrator's list. A custom one there may deny things."""
    wanted = READ_ONLY if access == "read" else WORKSPACE
    is_custom = config.profile and not config.profile.startswith(":")
    if is_custom or wanted not in (config.allowed_profiles or ()):
        return {"default_permissions": config.profile} if config.profile else {}
    return {"default_permissions": wanted}


def _profiles(config: CodexConfig, root: Path) -> tuple[Profile | None, Profile | None]:
    """The user's profile and the project's, each if it is a custom one. A project may add to the user's."""
    project = codex_config.of_project(root)
    users = _flattened(config.profile, config.profiles)
    if not (project.profile or project.profiles):
        return users, None
    return users, _flattened(project.profile or config.profile, _merged(config.profiles, project.profiles))


def _flattened(name: str, definitions: dict[str, Json]) -> Profile | None:
    chain: dict[str, Json] = {}
    while name in definitions and name not in chain:
        chain[name] = table(definitions, name)
        name = str(chain[name].get("extends", ""))
    if not chain:
        return None
    whole = _merged(*reversed(chain.values()))
    return Profile(name, table(whole, "filesystem"), table(whole, "network"), table(whole, "workspace_roots"))


def _denied(root: Path, users: Profile | None, projects: Profile | None) -> Json:
    """The deny rules of both profiles. Those that name a path in the project hold for its copy too."""
    denied = _merged(*(_only_denies(profile.filesystem) for profile in (projects, users) if profile))
    if users and DEPTH in users.filesystem:
        denied[DEPTH] = users.filesystem[DEPTH]
    for name, access in list(denied.items()):
        path = Path(os.path.expanduser(name))
        if path.is_relative_to(root):
            below = access if isinstance(access, dict) else {".": access}
            relative = {os.path.normpath(path.relative_to(root) / part): rule for part, rule in below.items()}
            denied = _merged(denied, {PROJECT: relative})
    return denied


def _only_denies(filesystem: Json) -> Json:
    kept: Json = {}
    for name, access in filesystem.items():
        if isinstance(access, dict):
            if below := _only_denies(access):
                kept[name] = below
        elif access in DENY:
            kept[name] = access
    return kept


def _without_writing(filesystem: Json) -> Json:
    narrowed: Json = {}
    for name, access in filesystem.items():
        if isinstance(access, dict):
            narrowed[name] = _without_writing(access)
        else:
            narrowed[name] = "read" if access == "write" else access
    return narrowed


def _merged(*tables: Json) -> Json:
    """Later values win, at any depth. An access beside a table of them is that of "." in it."""
    merged: Json = {}
    for later in tables:
        for key, value in later.items():
            earlier = merged.get(key)
            if isinstance(value, dict):
                below = {".": earlier} if isinstance(earlier, str) else table(merged, key)
                merged[key] = _merged(below, value)
            elif isinstance(earlier, dict) and isinstance(value, str):
                merged[key] = earlier | {".": value}
            elif value is not None:
                merged[key] = value
    return merged


def _tool_folders() -> list[Path]:
    folders = [Path(name) for name in PROGRAM_FOLDERS]
    if sys.platform == "darwin":
        chosen = Path(XCODE_LINK).resolve()
        whole_app = next((folder for folder in chosen.parents if folder.suffix == ".app"), chosen)
        folders += [*map(Path, MACOS_FOLDERS), whole_app]
    return folders
