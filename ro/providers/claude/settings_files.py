"""Reading Claude Code's settings files: the administrator's, the user's and a project's."""

import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

from ro import files, paths, worktrees
from ro.codec import Json
from ro.providers import working_folder
from ro.providers.protocol import Call, Outcome, Refused, get_table

SHARED_FILE = ".claude/settings.json"
LOCAL_FILE = ".claude/settings.local.json"
FILE_RULE = re.compile(r"(Read|Edit|Write)\((.+)\)")

# Lists in the settings, each given by its nested keys.
ALLOW_RULES = ("permissions", "allow")
MORE_FOLDERS = ("permissions", "additionalDirectories")
ALLOW_WRITE = ("sandbox", "filesystem", "allowWrite")
EXCLUDED_COMMANDS = ("sandbox", "excludedCommands")  # these run outside the sandbox
DENY_RULES = ("permissions", "deny")
DENY_READ = ("sandbox", "filesystem", "denyRead")
# The lists that can only take something away, and so hold without trust.
LIMITS = (
    DENY_RULES,
    ("permissions", "ask"),
    DENY_READ,
    ("sandbox", "filesystem", "denyWrite"),
    ("sandbox", "network", "deniedDomains"),
)


class SettingsLayer(NamedTuple):
    """One settings file."""

    folder: Path  # from which a rule's path with one leading slash counts
    settings: Json
    path: Path | None = None  # of a project's file

    def get_list(self, keys: tuple[str, ...]) -> list[str]:
        """The strings in the list under these nested keys."""
        parent = self.settings
        for key in keys[:-1]:
            parent = get_table(parent, key)
        found = parent.get(keys[-1])
        if not isinstance(found, list):
            return []
        return [item for item in found if isinstance(item, str)]


def allows_only_managed_rules() -> bool:
    """Whether the administrator's files void all other permission rules, ours included."""
    settings: Json = {}
    for layer in _read_managed_layers():
        settings |= layer.settings
    return bool(settings.get("allowManagedPermissionRulesOnly"))


def strict_mcp_options() -> list[str]:
    """The option that shuts out MCP servers, or none if an administrator chooses the servers."""
    if (_managed_folder() / "managed-mcp.json").exists():
        return []  # Claude would refuse it
    return ["--strict-mcp-config"]


def find_project_files(root: Path) -> list[Path]:
    """List the project's settings files, the weakest first.

    Claude reads them from the folder in which it is started, and the local one from the main
    worktree too.
    """
    here = root / working_folder.find(root)
    main = Path(worktrees.list_worktrees(str(root))[0])
    places = [(root, root / SHARED_FILE), (main, main / LOCAL_FILE), (root, root / LOCAL_FILE)]
    if here != root:
        places += [(root, here / SHARED_FILE), (root, here / LOCAL_FILE)]
    found = [path for top, path in places if path.is_file() and not paths.contains_home(top)]
    return list(dict.fromkeys(found))


def read_project_layers(root: Path) -> list[SettingsLayer]:
    """Read the project's settings files. One that cannot be read refuses the call."""
    layers = []
    for path in find_project_files(root):
        try:
            settings = files.read_settings(path)
        except (OSError, ValueError) as error:
            message = f"Cannot read the deny rules and route in {path}: {error}."
            raise Refused(Outcome.USAGE, message) from error
        folder = path.parent.parent
        if not folder.is_relative_to(root):
            folder = root
        if isinstance(settings, dict):
            layers.append(SettingsLayer(folder, settings, path))
    return layers


def is_variable_on(name: str, root: Path) -> bool:
    """Whether our environment, or any settings file's `env`, turns this variable on."""
    values = [get_table(layer.settings, "env").get(name) for layer in _read_all_layers(root)]
    values.append(os.environ.get(name))
    return any(str(value).lower() in ("1", "true", "yes", "on") for value in values)


def find_closed_patterns(root: Path) -> list[str]:
    """The paths that no tool or command may read, as absolute patterns."""
    patterns = []
    for layer in _read_all_layers(root):
        for rule in layer.get_list(DENY_RULES):
            found = FILE_RULE.fullmatch(rule)
            if found and found[1] == "Read":
                patterns += _list_absolute_patterns(found[2], layer, root)
        patterns += [_absolute_sandbox_path(path, layer) for path in layer.get_list(DENY_READ)]
    return patterns


def can_hold_commands_to_reading(root: Path) -> bool:
    """Whether no settings could let a command out of the sandbox that we ask for."""
    for layer in _read_managed_layers():
        sandbox = get_table(layer.settings, "sandbox")
        if sandbox.get("enabled") is False or sandbox.get("allowUnsandboxedCommands"):
            return False
    for layer in _read_all_layers(root):
        filesystem = get_table(get_table(layer.settings, "sandbox"), "filesystem")
        if layer.get_list(EXCLUDED_COMMANDS) or filesystem.get("disabled"):
            return False
    return True


def list_opened_paths(root: Path) -> list[str]:
    """The paths that anyone's settings let a sandboxed command write to."""
    opened = []
    for layer in _read_all_layers(root):
        opened += [_absolute_sandbox_path(path, layer) for path in layer.get_list(ALLOW_WRITE)]
        here = SettingsLayer(root / working_folder.find(root), {})
        opened += [_absolute_sandbox_path(path, here) for path in layer.get_list(MORE_FOLDERS)]
        for rule in layer.get_list(ALLOW_RULES):
            found = FILE_RULE.fullmatch(rule)
            if found and found[1] != "Read":
                for pattern in _list_absolute_patterns(found[2], layer, root):
                    opened.append(os.path.normpath(pattern.removesuffix("/**") or "/"))
    return opened


def format_folder_rule(tool: str, folder: Path) -> str:
    """The permission rule for all that is in a folder."""
    return f"{tool}(/{_escape_glob(folder)}/**)"


def add_limits(settings: Json, call: Call) -> None:
    """Add the rules that Claude might not find itself, for a call in the project or a copy."""
    root = call.root
    is_as_typed = call.start_folder == root and not working_folder.find(root)
    layers = read_project_layers(root) if is_as_typed else _read_all_layers(root)
    for keys in LIMITS:
        restate = _restate_sandbox_path if "filesystem" in keys else _restate_rule
        rules = []
        for layer in layers:
            for rule in layer.get_list(keys):
                rules += restate(rule, layer, call)
        if not rules:
            continue
        parent = settings
        for key in keys[:-1]:
            parent = parent.setdefault(key, {})
        parent[keys[-1]] = list(dict.fromkeys([*parent.get(keys[-1], ()), *rules]))


def _restate_sandbox_path(path: str, layer: SettingsLayer, call: Call) -> list[str]:
    """Write a sandbox path so that it holds for the project and for the call's folder."""
    absolute = _absolute_sandbox_path(path, layer)
    return [absolute, _move_to_copy(absolute, str(call.root), str(call.cwd))]


def _restate_rule(rule: str, layer: SettingsLayer, call: Call) -> list[str]:
    """Write a permission rule so that it holds for the project and for the call's folder."""
    found = FILE_RULE.fullmatch(rule)
    if not found:
        return [rule]
    tool, path = found.groups()
    is_relative = not path.startswith(("/", "~/"))
    if is_relative and not (call.folder or working_folder.find(call.root)):
        return [rule]  # it counts from the call's folder already
    patterns = _list_absolute_patterns(path, layer, call.root)
    root, copy = _escape_glob(call.root), _escape_glob(call.cwd)
    patterns += [_move_to_copy(pattern, root, copy) for pattern in patterns]
    return [f"{tool}(/{pattern})" for pattern in patterns]


def _move_to_copy(path: str, root: str, copy: str) -> str:
    if path.startswith(f"{root}/"):
        return copy + path.removeprefix(root)
    return path


def _list_absolute_patterns(path: str, layer: SettingsLayer, root: Path) -> list[str]:
    """Turn a rule's path into absolute patterns.

    Two slashes begin an absolute path, and one counts from the layer. The rest is as in .gitignore.
    """
    if path.startswith("//"):
        return [path[1:]]
    if path.startswith("~/"):
        return [_escape_glob(Path.home().resolve()) + path[1:]]
    if path.startswith("/"):
        return [_escape_glob(layer.folder) + path]
    path = path.removeprefix("./")
    if "/" not in path.removesuffix("/**").rstrip("/"):
        path = f"**/{path}"  # a single name matches at any depth
    own = layer.folder if layer.folder.is_relative_to(root) else root
    folders = [own]
    if layer.path != root / SHARED_FILE:  # Claude reads any other in a subfolder, and counts there
        folders.append(root / working_folder.find(root))
    return [f"{_escape_glob(folder)}/{path}" for folder in dict.fromkeys(folders)]


def _absolute_sandbox_path(path: str, layer: SettingsLayer) -> str:
    return os.path.normpath(layer.folder / os.path.expanduser(re.sub("^//", "/", path)))


def _escape_glob(path: Path) -> str:
    return re.sub(r"([\[\]*?\\])", r"\\\1", str(path))


def _read_all_layers(root: Path) -> list[SettingsLayer]:
    """Read the administrator's, the user's and the project's settings."""
    home = paths.claude_home()
    users = SettingsLayer(home, _read_or_skip(home / "settings.json"))
    return [*_read_managed_layers(), users, *read_project_layers(root)]


def _managed_folder() -> Path:
    if sys.platform == "darwin":
        return Path("/Library/Application Support/ClaudeCode")
    return Path("/etc/claude-code")


def _read_managed_layers() -> list[SettingsLayer]:
    folder = _managed_folder()
    found = [folder / "managed-settings.json", *sorted(folder.glob("managed-settings.d/*.json"))]
    return [SettingsLayer(folder, _read_or_skip(path)) for path in found]


def _read_or_skip(path: Path) -> Json:
    """Read a settings file. Like Claude, take one that cannot be parsed as empty."""
    try:
        return dict(files.read_settings(path))
    except (OSError, ValueError, TypeError):
        return {}
