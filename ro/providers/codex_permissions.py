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
from ro.providers.codex_config import CodexConfig, merged
from ro.providers.protocol import Call, Json, Outcome, Refused, table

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
    """For an agent that may do no more than the user's own Codex could, unless they chose an access."""
    if call.access == "full":
        return {"sandbox_mode": "danger-full-access"}
    root = call.project or call.cwd
    access = "read" if _is_held_to_reading(config, call) else call.access
    if config.allowed_profiles is not None:
        closed = _only_denies(_own_filesystem(config))
        if call.cwd != root and _for_copy(root, closed) != closed:
            raise Refused(
                Outcome.USAGE,
                "Codex's managed settings close paths in the project, but not in a copy.",
            )
        return _managed(config, access)
    users = _flattened(config.profile, config.profiles)
    project = codex_config.project_layers(root)[root]
    own = (
        _of_layer(config, project)
        if project and trust.files_trusted(root, codex_config.TRUST_FILES)
        else None
    ) or users
    closed = collect_deny_rules(config, root)
    if own is None and not closed:
        return _mode(access)
    own = own or Profile(WORKSPACE, {}, {}, {})
    filesystem = own.filesystem
    if call.cwd != root:
        filesystem = _for_copy(root, filesystem)
        closed = _for_copy(root, closed)
    if access == "read":
        filesystem = _without_writing(filesystem)
    elif call.is_access_chosen:
        filesystem = merged(filesystem, {PROJECT: {".": "write"}})
    profile = {
        "extends": READ_ONLY if own.base and access == "read" else own.base or None,
        "filesystem": merged(filesystem, closed),
        "network": own.network | {"enabled": access == "network"},
        "workspace_roots": own.workspace_roots,
    }
    return _selecting(profile, access)


def _is_held_to_reading(config: CodexConfig, call: Call) -> bool:
    """Whether the user's or the project's Codex settings forbid writing, and the user chose no access of ours."""
    project = codex_config.parse(codex_config.read_project_settings(call.project or call.cwd), {})
    return (config.is_read_only or project.is_read_only) and not call.is_access_chosen


def limits_writing(call: Call) -> bool:
    """Whether Codex's own settings may have left the agent less room to write than our access would."""
    config = codex_config.read_from_files()
    project = codex_config.read_project_settings(call.project or call.cwd)
    has_profile = _of_layer(config, project) is not None
    return _is_held_to_reading(config, call) or (has_profile and not call.is_access_chosen)


def collect_deny_rules(config: CodexConfig, root: Path) -> Json:
    """The deny rules of the administrator, the user and the project, trusted or not, as a profile's `filesystem`."""
    users = _own_filesystem(config)
    tables = []
    for folder, settings in codex_config.project_layers(root).items():
        projects = _of_layer(config, settings)
        closed = merged(_only_denies(projects.filesystem if projects else {}), _only_denies(users))
        if folder != root and PROJECT in closed:  # the user's own Codex would count from there
            closed[str(folder)] = closed.pop(PROJECT)
        tables.append(closed)
    depth = {DEPTH: users[DEPTH]} if DEPTH in users else {}
    return merged(*tables, depth)


def confined(
    config: CodexConfig, call: Call, programs: Sequence[Path], scratch: Path | None
) -> Json:
    """For an agent that may see only its own folder, Codex's `programs` and the system's."""
    if config.allowed_profiles is not None:
        return _managed(config, call.access)
    needed = [
        path.resolve()
        for path in (call.cwd, *call.readable, *programs, *_tool_folders())
        if path.exists()
    ]
    filesystem: Json = {":minimal": "read"} | dict.fromkeys(map(str, needed), "read")
    if scratch:
        filesystem |= {str(call.cwd.resolve()): "write", str(scratch): "write"}
    root = call.project or call.cwd
    closed = _for_copy(root, collect_deny_rules(config, root))
    if call.project:
        closed[str(call.project)] = "deny"
    for name, access in closed.items():
        path = Path(os.path.expanduser(name))
        # Codex tells the model of each closed folder, so one that is out of sight anyway goes unnamed.
        is_in_sight = any(
            path.is_relative_to(folder) for folder in (*map(Path, SYSTEM_FOLDERS), *needed)
        )
        # Codex cannot reach a readable folder through a closed one.
        is_in_the_way = any(folder.is_relative_to(path) for folder in needed)
        if name in (PROJECT, DEPTH) or (is_in_sight and not is_in_the_way):
            filesystem[name] = access
    return _selecting(
        {"filesystem": filesystem, "network": {"enabled": call.access == "network"}}, call.access
    )


def _mode(access: str) -> Json:
    if access == "read":
        return {"sandbox_mode": "read-only"}
    return {
        "sandbox_mode": "workspace-write",
        "sandbox_workspace_write.network_access": access == "network",
    }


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


def _own_filesystem(config: CodexConfig) -> Json:
    """The rules of the profile in use, with the administrator's."""
    profile = _flattened(config.profile, config.profiles)
    return merged(
        profile.filesystem if profile else {}, dict.fromkeys(config.managed_denies, "deny")
    )


def _of_layer(config: CodexConfig, settings: Json) -> Profile | None:
    """The profile in use under a project's settings, which may add to the user's."""
    project = codex_config.parse(settings, {})
    return _flattened(project.profile or config.profile, merged(config.profiles, project.profiles))


def _flattened(name: str, definitions: dict[str, Json]) -> Profile | None:
    chain: dict[str, Json] = {}
    while name in definitions and name not in chain:
        chain[name] = table(definitions, name)
        name = str(chain[name].get("extends", ""))
    if not chain:
        return None
    whole = merged(*reversed(chain.values()))
    return Profile(
        name, table(whole, "filesystem"), table(whole, "network"), table(whole, "workspace_roots")
    )


def _for_copy(root: Path, filesystem: Json) -> Json:
    """Rules that name a path in the project hold for its copy too, from where the original cannot be written."""
    for name, access in list(filesystem.items()):
        path = Path(os.path.expanduser(name))
        if path.is_relative_to(root):
            below = access if isinstance(access, dict) else {".": access}
            relative = {
                os.path.normpath(path.relative_to(root) / part): rule
                for part, rule in below.items()
            }
            filesystem = merged(filesystem, {PROJECT: relative}, _without_writing({name: access}))
    return filesystem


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


def _tool_folders() -> list[Path]:
    folders = [Path(name) for name in PROGRAM_FOLDERS]
    if sys.platform == "darwin":
        chosen = Path(XCODE_LINK).resolve()
        whole_app = next((folder for folder in chosen.parents if folder.suffix == ".app"), chosen)
        folders += [*map(Path, MACOS_FOLDERS), whole_app]
    return folders
