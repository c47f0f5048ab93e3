"""The settings that give Codex's commands one level of access, and keep the user's deny rules.

Codex's `sandbox_mode` would replace a permission profile. So where a profile is in use, ro derives
one of its own from it.
"""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ro import trust
from ro.codec import Json
from ro.providers import working_folder
from ro.providers.codex import configuration
from ro.providers.codex.configuration import CodexConfig, merge_tables
from ro.providers.protocol import Call, Outcome, Refused, get_table

DERIVED_PROFILE = "ro-derived"
READ_ONLY = ":read-only"
WORKSPACE = ":workspace"
PROJECT = ":workspace_roots"
DENY = ("deny", "none")
DEPTH = "glob_scan_max_depth"  # how far below a folder its deny patterns are matched
# Where a project may lie within what Codex calls `:minimal`, as /usr/src/app does in a container.
SYSTEM_FOLDERS = ("/usr", "/etc", "/opt", "/private", "/Library", "/Applications")
# Where a user's shell and tools may be, beyond that.
PROGRAM_FOLDERS = ("/opt/homebrew", "/opt/local", "/home/linuxbrew/.linuxbrew", "/nix/store")
# On macOS `:minimal` lacks Homebrew for Intel, and the developer tools behind /usr/bin/git.
MACOS_FOLDERS = ("/usr/local/bin", "/usr/local/opt", "/usr/local/Cellar", "/Library/Developer")
XCODE_LINK = "/var/db/xcode_select_link"


class PermissionProfile(NamedTuple):
    """A permission profile, merged with those that it extends."""

    base: str  # the built-in profile at the root, or ""
    filesystem: Json  # by path: an access, or a table of them for the paths below
    network: Json
    workspace_roots: Json


def build_for_task(config: CodexConfig, call: Call) -> Json:
    """Build the permissions of an agent.

    It may do no more than the user's own Codex could, unless they chose an access.
    """
    if call.access == "full":
        return {"sandbox_mode": "danger-full-access"}
    access = "read" if _is_held_to_reading(config, call) else call.access
    is_in_copy = call.cwd != call.root
    if config.allowed_profiles is not None:
        closed = _keep_denies(_user_filesystem(config))
        if is_in_copy and _extend_to_copy(call.root, closed) != closed:
            message = "Codex's managed settings close paths in the project, but not in a copy."
            raise Refused(Outcome.USAGE, message)
        return _select_managed_profile(config, access)

    own = _find_profile_in_use(config, call.root, call.folder)
    closed = collect_deny_rules(config, call.root)
    if own is None and not closed:
        return _select_mode(access)
    if own is None:
        own = PermissionProfile(WORKSPACE, {}, {}, {})
    filesystem = own.filesystem
    if is_in_copy:
        filesystem = _extend_to_copy(call.root, filesystem)
        closed = _extend_to_copy(call.root, closed)
    base = own.base or None
    if access == "read":
        filesystem = _drop_writing(filesystem)
        if base:
            base = READ_ONLY
    elif call.is_access_chosen:
        filesystem = merge_tables(filesystem, {PROJECT: {".": "write"}})
    if access != "read":
        filesystem = filesystem | {str(path): "write" for path in call.writable}
    profile = {
        "extends": base,
        "filesystem": merge_tables(filesystem, closed),
        "network": own.network | {"enabled": access == "network"},
        "workspace_roots": own.workspace_roots,
    }
    return _select_derived_profile(profile, access)


def require_in_reach(config: CodexConfig, call: Call) -> None:
    """Refuse a call that starts above the user's folder, as a workflow's does, and its profile."""
    typed_in = working_folder.find(call.root)
    if typed_in == call.folder or call.access == "read" or call.is_access_chosen:
        return
    in_use = _find_profile_in_use(config, call.root, call.folder)
    if in_use != _find_profile_in_use(config, call.root, typed_in):
        raise Refused(
            Outcome.USAGE,
            "Codex starts in the project's root for this, where it cannot apply the permission "
            f"profile of {typed_in}. Choose an --access, or run ro in the root.",
        )


def build_confined(
    config: CodexConfig, call: Call, programs: Sequence[Path], scratch: Path | None
) -> Json:
    """Build the permissions of an agent that may see only its folder, `programs` and the system."""
    if config.allowed_profiles is not None:
        return _select_managed_profile(config, call.access)
    wanted = [call.cwd, *call.readable, *programs, *_list_tool_folders()]
    readable = [path.resolve() for path in wanted if path.exists()]
    filesystem: Json = {":minimal": "read"} | {str(path): "read" for path in readable}
    if scratch:
        writable = (call.cwd.resolve(), scratch, *call.writable)
        filesystem |= {str(path): "write" for path in writable}

    closed = _extend_to_copy(call.root, collect_deny_rules(config, call.root))
    if call.project:
        closed[str(call.project)] = "deny"
    visible = [*map(Path, SYSTEM_FOLDERS), *readable]
    for name, access in closed.items():
        path = Path(os.path.expanduser(name))
        # Codex tells the model of each closed folder, so one that is out of sight goes unnamed.
        is_in_sight = any(path.is_relative_to(folder) for folder in visible)
        # Codex cannot reach a readable folder through a closed one.
        is_in_the_way = any(folder.is_relative_to(path) for folder in readable)
        if name in (PROJECT, DEPTH) or (is_in_sight and not is_in_the_way):
            filesystem[name] = access
    profile = {"filesystem": filesystem, "network": {"enabled": call.access == "network"}}
    return _select_derived_profile(profile, call.access)


def close_folder(settings: Json, folder: Path) -> Json:
    """Return the permissions of a reading or confined agent, with one more folder closed."""
    key = f"permissions.{DERIVED_PROFILE}"
    if key not in settings:
        settings = _select_derived_profile({"extends": READ_ONLY}, "read")
    return merge_tables(settings, {key: {"filesystem": {str(folder): "deny"}}})


def limits_writing(call: Call) -> bool:
    """Whether Codex's own settings may have left less room to write than our access would."""
    config = configuration.read_from_files()
    project_settings = configuration.read_project_settings(call.root)
    has_profile = _find_project_profile(config, project_settings) is not None
    return _is_held_to_reading(config, call) or (has_profile and not call.is_access_chosen)


def collect_deny_rules(config: CodexConfig, root: Path) -> Json:
    """The deny rules of the administrator, the user and the project, as a profile's `filesystem`.

    The project's hold whether it is trusted or not.
    """
    users = _user_filesystem(config)
    tables = []
    for folder, settings in configuration.read_project_layers(root).items():
        profile = _find_project_profile(config, settings)
        projects = profile.filesystem if profile else {}
        closed = merge_tables(_keep_denies(projects), _keep_denies(users))
        if folder != root and PROJECT in closed:  # the user's own Codex would count from there
            closed[str(folder)] = closed.pop(PROJECT)
        tables.append(closed)
    if DEPTH in users:
        tables.append({DEPTH: users[DEPTH]})
    return merge_tables(*tables)


def _is_held_to_reading(config: CodexConfig, call: Call) -> bool:
    """Whether the user's or the project's settings forbid writing, and no --access overrules it."""
    projects = configuration.parse_settings(configuration.read_project_settings(call.root), {})
    return (config.is_read_only or projects.is_read_only) and not call.is_access_chosen


def _select_mode(access: str) -> Json:
    if access == "read":
        return {"sandbox_mode": "read-only"}
    return {
        "sandbox_mode": "workspace-write",
        "sandbox_workspace_write.network_access": access == "network",
    }


def _select_derived_profile(profile: Json, access: str) -> Json:
    settings = _select_mode(access)  # for a Codex that knows no profiles
    settings["default_permissions"] = DERIVED_PROFILE
    settings[f"permissions.{DERIVED_PROFILE}"] = profile
    return settings


def _select_managed_profile(config: CodexConfig, access: str) -> Json:
    """Select a profile from the administrator's list, since Codex would swap any other.

    A custom profile that is in use stays, because it may deny things.
    """
    wanted = READ_ONLY if access == "read" else WORKSPACE
    is_custom = config.profile != "" and not config.profile.startswith(":")
    if not is_custom and wanted in (config.allowed_profiles or ()):
        return {"default_permissions": wanted}
    if config.profile:
        return {"default_permissions": config.profile}
    return {}


def _user_filesystem(config: CodexConfig) -> Json:
    """The rules of the user's profile, with the administrator's."""
    profile = _flatten_profile(config.profile, config.profiles)
    users = profile.filesystem if profile else {}
    return merge_tables(users, dict.fromkeys(config.managed_denies, "deny"))


def _find_profile_in_use(config: CodexConfig, root: Path, folder: str) -> PermissionProfile | None:
    """The profile under the project's settings as far as they are trusted, or else the user's."""
    layers = configuration.read_project_layers(root)
    trusted: Json = {}
    for level in working_folder.list_levels(folder):
        settings = layers.get(root / level, {})
        if settings and not trust.files_trusted(root, configuration.TRUST_FILES.below(level)):
            break
        trusted = settings
    profile = _find_project_profile(config, trusted) if trusted else None
    if profile:
        return profile
    return _flatten_profile(config.profile, config.profiles)


def _find_project_profile(config: CodexConfig, settings: Json) -> PermissionProfile | None:
    """The profile in use under a project's settings, which may add to the user's."""
    projects = configuration.parse_settings(settings, {})
    definitions = merge_tables(config.profiles, projects.profiles)
    return _flatten_profile(projects.profile or config.profile, definitions)


def _flatten_profile(name: str, definitions: dict[str, Json]) -> PermissionProfile | None:
    """Merge a profile with those that it extends. None if it is built in, or not defined."""
    chain: dict[str, Json] = {}
    while name in definitions and name not in chain:
        chain[name] = get_table(definitions, name)
        name = str(chain[name].get("extends", ""))
    if not chain:
        return None
    merged = merge_tables(*reversed(chain.values()))
    return PermissionProfile(
        base=name,
        filesystem=get_table(merged, "filesystem"),
        network=get_table(merged, "network"),
        workspace_roots=get_table(merged, "workspace_roots"),
    )


def _extend_to_copy(root: Path, filesystem: Json) -> Json:
    """Make the rules for paths in the project hold for its copy, and the originals read-only."""
    extended = filesystem
    for name, access in filesystem.items():
        path = Path(os.path.expanduser(name))
        if not path.is_relative_to(root):
            continue
        below = access if isinstance(access, dict) else {".": access}
        relative = path.relative_to(root)
        in_copy = {os.path.normpath(relative / part): rule for part, rule in below.items()}
        extended = merge_tables(extended, {PROJECT: in_copy}, _drop_writing({name: access}))
    return extended


def _keep_denies(filesystem: Json) -> Json:
    kept: Json = {}
    for name, access in filesystem.items():
        if isinstance(access, dict):
            below = _keep_denies(access)
            if below:
                kept[name] = below
        elif access in DENY:
            kept[name] = access
    return kept


def _drop_writing(filesystem: Json) -> Json:
    narrowed = dict(filesystem)
    for name, access in filesystem.items():
        if isinstance(access, dict):
            narrowed[name] = _drop_writing(access)
        elif access == "write":
            narrowed[name] = "read"
    return narrowed


def _list_tool_folders() -> list[Path]:
    """The folders outside `:minimal` where the user's shell and tools may be."""
    folders = [Path(name) for name in PROGRAM_FOLDERS]
    if sys.platform == "darwin":
        xcode = Path(XCODE_LINK).resolve()
        whole_app = next((folder for folder in xcode.parents if folder.suffix == ".app"), xcode)
        folders += [*map(Path, MACOS_FOLDERS), whole_app]
    return folders
