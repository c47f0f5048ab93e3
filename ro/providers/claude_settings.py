"""Reading Claude Code's settings files: the administrator's, the user's and a project's."""

import contextlib
import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

from ro import files, paths
from ro.config import worktrees
from ro.providers.protocol import Json, Outcome, Refused, table

SHARED = ".claude/settings.json"
LOCAL = ".claude/settings.local.json"
# The lists in a project's settings that can only take something away.
LIMITS = (
    ("permissions", "deny"),
    ("permissions", "ask"),
    ("sandbox", "filesystem", "denyRead"),
    ("sandbox", "filesystem", "denyWrite"),
    ("sandbox", "network", "deniedDomains"),
)
FILE_RULE = re.compile(r"(Read|Edit|Write)\((.+)\)")


class Layer(NamedTuple):
    folder: Path  # from which a rule's path with one leading slash counts
    settings: Json


def managed_folder() -> Path:
    return Path(
        "/Library/Application Support/ClaudeCode"
        if sys.platform == "darwin"
        else "/etc/claude-code"
    )


def managed() -> Json:
    """The administrator's settings, as far as they are in files."""
    settings: Json = {}
    for _, layer in _managed_layers():
        settings |= layer
    return settings


def only_own_mcp_servers() -> list[str]:
    """The option that shuts out all MCP servers. Claude refuses it where an administrator chooses them."""
    return [] if (managed_folder() / "managed-mcp.json").exists() else ["--strict-mcp-config"]


def find_project_files(root: Path) -> list[Path]:
    """The project's settings files, the weakest first.

    Claude reads them from the folder in which it is started, and the local one from the main worktree too.
    """
    here = Path.cwd()
    main = Path(worktrees.of(str(root))[0])
    places = [(root, root / SHARED), (main, main / LOCAL), (root, root / LOCAL)]
    if root in here.parents:
        places += [(root, here / SHARED), (root, here / LOCAL)]
    return list(
        dict.fromkeys(path for top, path in places if path.is_file() and not paths.holds_home(top))
    )


def read_project_layers(root: Path) -> list[Layer]:
    found = []
    for path in find_project_files(root):
        try:
            settings = files.read_settings(path)
        except (OSError, ValueError) as error:
            raise Refused(
                Outcome.USAGE, f"Cannot read the deny rules and route in {path}: {error}."
            ) from error
        folder = path.parent.parent
        if isinstance(settings, dict):
            found.append(Layer(folder if folder.is_relative_to(root) else root, settings))
    return found


def layers(root: Path) -> list[Layer]:
    """The administrator's, the user's and the project's."""
    users = Layer(paths.claude_home(), _readable(paths.claude_home() / "settings.json"))
    return [*_managed_layers(), users, *read_project_layers(root)]


def variable_is_on(name: str, root: Path) -> bool:
    """Whether our environment, or any settings file's `env`, turns this variable on."""
    values = [
        os.environ.get(name),
        *(table(layer.settings, "env").get(name) for layer in layers(root)),
    ]
    return any(str(value).lower() in ("1", "true", "yes", "on") for value in values)


def find_closed_patterns(root: Path) -> list[str]:
    """The paths that no tool or command may read, as absolute patterns."""
    patterns = []
    for layer in layers(root):
        rules = [FILE_RULE.fullmatch(rule) for rule in _listed(layer, ("permissions", "deny"))]
        patterns += [
            _rule_pattern(rule[2], layer, root) for rule in rules if rule and rule[1] == "Read"
        ]
        patterns += [
            _sandbox_path(path, layer)
            for path in _listed(layer, ("sandbox", "filesystem", "denyRead"))
        ]
    return patterns


def add_limits(settings: Json, root: Path, folder: Path) -> None:
    """Add the rules that Claude might not find by itself, for a call in the project or a copy of it."""
    found = read_project_layers(root) if folder == root else layers(root)
    for keys in LIMITS:
        rules = [
            moved
            for layer in found
            for rule in _listed(layer, keys)
            for moved in _moved(rule, keys, layer, root, folder)
        ]
        if rules:
            target = settings
            for parent in keys[:-1]:
                target = target.setdefault(parent, {})
            target[keys[-1]] = list(dict.fromkeys(rules))


def _moved(rule: str, keys: tuple[str, ...], layer: Layer, root: Path, folder: Path) -> list[str]:
    """The rule as it must be written in our own settings: for the project, and for the call's folder."""
    if "filesystem" in keys:
        path = _sandbox_path(rule, layer)
        return [path, _in_copy(path, str(root), str(folder))]
    found = FILE_RULE.fullmatch(rule)
    is_relative = found and not found[2].startswith(("/", "~/"))
    if not found or (is_relative and root not in layer.folder.parents):
        return [rule]
    pattern = _rule_pattern(found[2], layer, root)
    return [
        f"{found[1]}(/{path})"
        for path in (pattern, _in_copy(pattern, _escaped(root), _escaped(folder)))
    ]


def _in_copy(path: str, root: str, copy: str) -> str:
    return copy + path.removeprefix(root) if path.startswith(f"{root}/") else path


def _rule_pattern(path: str, layer: Layer, root: Path) -> str:
    """Two slashes begin an absolute path, and one counts from the settings. The rest is as in .gitignore."""
    if path.startswith("//"):
        return path[1:]
    if path.startswith("~/"):
        return _escaped(Path.home().resolve()) + path[1:]
    if path.startswith("/"):
        return _escaped(layer.folder) + path
    folder = _escaped(layer.folder if layer.folder.is_relative_to(root) else root)
    path = path.removeprefix("./")
    is_one_name = "/" not in path.removesuffix("/**").rstrip("/")
    return f"{folder}/**/{path}" if is_one_name else f"{folder}/{path}"


def _sandbox_path(path: str, layer: Layer) -> str:
    return os.path.normpath(layer.folder / os.path.expanduser(re.sub("^//", "/", path)))


def _listed(layer: Layer, keys: tuple[str, ...]) -> list[str]:
    parent = layer.settings
    for key in keys[:-1]:
        parent = table(parent, key)
    found = parent.get(keys[-1])
    return [item for item in found if isinstance(item, str)] if isinstance(found, list) else []


def _managed_layers() -> list[Layer]:
    folder = managed_folder()
    found = (folder / "managed-settings.json", *sorted(folder.glob("managed-settings.d/*.json")))
    return [Layer(folder, _readable(path)) for path in found]


def _escaped(path: Path) -> str:
    return re.sub(r"([\[\]*?\\])", r"\\\1", str(path))


def _readable(path: Path) -> Json:
    """Claude passes over a file that it cannot parse."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        return dict(files.read_settings(path))
    return {}
