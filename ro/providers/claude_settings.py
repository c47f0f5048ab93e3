"""Reading Claude Code's settings files: the administrator's, the user's and a project's."""

import contextlib
import os
import re
import sys
from pathlib import Path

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


def managed_folder() -> Path:
    return Path("/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code")


def managed() -> Json:
    """The administrator's settings, as far as they are in files."""
    folder = managed_folder()
    settings: Json = {}
    for path in (folder / "managed-settings.json", *sorted(folder.glob("managed-settings.d/*.json"))):
        settings |= _readable(path)
    return settings


def only_own_mcp_servers() -> list[str]:
    """The option that shuts out all MCP servers. Claude refuses it where an administrator chooses them."""
    return [] if (managed_folder() / "managed-mcp.json").exists() else ["--strict-mcp-config"]


def project_files(root: Path) -> list[Path]:
    """The project's settings files, the weakest first.

    Claude reads them from the folder in which it is started, and the local one from the main worktree too.
    """
    here = Path.cwd()
    main = Path(worktrees.of(str(root))[0])
    places = [(root, root / SHARED), (main, main / LOCAL), (root, root / LOCAL)]
    if root in here.parents:
        places += [(root, here / SHARED), (root, here / LOCAL)]
    return list(
        dict.fromkeys(path for top, path in places if files.is_own_file(path, top) and not paths.holds_home(top))
    )


def of_project(root: Path) -> list[Json]:
    found = []
    for path in project_files(root):
        try:
            settings = files.read_settings(path)
        except ValueError as error:
            raise Refused(Outcome.USAGE, f"Cannot read the deny rules and route in {path}: {error}.") from error
        if isinstance(settings, dict):
            found.append(settings)
    return found


def variable_is_on(name: str, root: Path) -> bool:
    """Whether our environment, or any settings file's `env`, turns this variable on."""
    layers = [managed(), _readable(paths.claude_home() / "settings.json"), *of_project(root)]
    values = [os.environ.get(name), *(table(layer, "env").get(name) for layer in layers)]
    return any(str(value).lower() in ("1", "true", "yes", "on") for value in values)


def add_project_limits(settings: Json, root: Path, folder: Path) -> None:
    """Add the project's deny and ask rules, for a call in `folder`, which may be a copy of the project."""
    layers = of_project(root)
    for *parents, key in LIMITS:
        rules = []
        for layer in layers:
            for parent in parents:
                layer = table(layer, parent)
            listed = layer.get(key)
            if isinstance(listed, list):
                rules += [rule for rule in listed if isinstance(rule, str)]
        if key in ("deny", "ask"):
            rules = [anchored for rule in rules for anchored in _anchored_rules(rule, root, folder)]
        elif "filesystem" in parents:
            rules = [path if path.startswith("~") else str(base / path) for path in rules for base in (root, folder)]
        if rules:
            target = settings
            for parent in parents:
                target = target.setdefault(parent, {})
            target[key] = list(dict.fromkeys(rules))


def _anchored_rules(rule: str, root: Path, folder: Path) -> list[str]:
    """A path that begins with one slash counts from its settings file, and one with two from the root."""
    found = re.fullmatch(r"(Read|Edit|Write)\((/.*)\)", rule)
    if not found:
        return [rule]
    tool, path = found.groups()
    if path.startswith("//") and not path.startswith(f"/{root}/"):
        return [rule]
    below = path.removeprefix(f"/{root}")
    return [f"{tool}(/{_escaped(base)}{below})" for base in (root, folder)]


def _escaped(path: Path) -> str:
    return re.sub(r"([\[\]*?\\])", r"\\\1", str(path))


def _readable(path: Path) -> Json:
    """Claude passes over a file that it cannot parse."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        return dict(files.read_settings(path))
    return {}
