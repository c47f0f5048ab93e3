"""Passes on a project's trusted hooks that Claude would not find from where it is started.

Claude takes `settings.json` from that folder alone, though a hook at the root may guard all of the
project, and one in the user's subfolder holds for a workflow too.
"""

import shlex
from pathlib import Path

from ro import trust
from ro.codec import Json
from ro.providers.claude import project_files, settings_files
from ro.providers.claude.settings_files import SettingsLayer
from ro.providers.protocol import Call, get_table

FOLDER_VARIABLE = "CLAUDE_PROJECT_DIR"


def collect_unloaded(call: Call, loads_project: bool) -> Json:
    """Return the value of `hooks` for our settings."""
    layers = settings_files.read_project_layers(call.root)
    trusted = [layer for layer in layers if _is_trusted(layer, call.root)]
    if any(layer.settings.get("disableAllHooks") for layer in trusted):
        return {}
    hooks: Json = {}
    for layer in trusted:
        if loads_project and _is_found_by_claude(layer, call):
            continue
        folder = call.cwd / layer.folder.relative_to(call.root)
        for event, groups in get_table(layer.settings, "hooks").items():
            for group in _list_tables(groups):
                moved = [_run_in(folder, hook) for hook in _list_tables(group.get("hooks"))]
                hooks.setdefault(event, []).append(group | {"hooks": moved})
    return hooks


def _is_trusted(layer: SettingsLayer, root: Path) -> bool:
    if not (layer.path and layer.path.is_relative_to(layer.folder / ".claude")):
        return False  # the main worktree's file, which trust in this one does not cover
    level = "/".join(layer.folder.relative_to(root).parts)
    return trust.files_trusted(root, project_files.TRUST_FILES.below(level))


def _is_found_by_claude(layer: SettingsLayer, call: Call) -> bool:
    is_roots_local = layer.path == call.root / settings_files.LOCAL_FILE
    return is_roots_local or layer.folder == call.root / call.folder


def _run_in(folder: Path, hook: Json) -> Json:
    """Make a hook's command run as if Claude had been started in this folder."""
    command = hook.get("command")
    if hook.get("type") != "command" or not isinstance(command, str):
        return hook
    moved = dict(hook)
    if isinstance(moved.get("args"), list):  # a program and its arguments, with no shell
        words = map(str, [command, *moved.pop("args")])
        command = shlex.join(word.replace(f"${{{FOLDER_VARIABLE}}}", str(folder)) for word in words)
    place = shlex.quote(str(folder))
    # Exit code 2 blocks, so a guard that cannot run lets nothing through.
    moved["command"] = f"cd {place} || exit 2; export {FOLDER_VARIABLE}={place}; {command}"
    return moved


def _list_tables(value: object) -> list[Json]:
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]
