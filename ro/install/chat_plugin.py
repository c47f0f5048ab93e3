"""ro's own plugin, which has the chat commands and the gate's hooks.

It is rendered into the system folder, and linked from each host's skills.
"""

import json
import os
import shlex
import sys
from pathlib import Path

from ro import files, paths
from ro.errors import RoError
from ro.hosts.base import HOOK_SCRIPT
from ro.hosts.homes import HostHome
from ro.install import hook_file
from ro.install.desired_state import DesiredState

NAME = "ro"
MARKETPLACE_NAME = "ro@ro"
FOLDER = "plugin"  # in the system folder
PLACES = Path("hooks/places.sh")  # tells the hooks' script where ro and its folders are
HOOKS = Path("hooks/hooks.json")
# Quicker than the console script or -m, and with -P it cannot pick up a project's own `ro/` folder.
PROGRAM = "from ro.__main__ import main; main()"


def add_chat_plugin(state: DesiredState, homes: list[HostHome]) -> list[str]:
    """Add the plugin's files, and each home's link and hooks. Returns notes for the user."""
    folder = state.system / FOLDER
    notes: list[str] = []
    shipped = _read_shipped_files()
    flow_skills = _render_users_flows(notes)
    for path, text in (shipped | flow_skills | {PLACES: _render_places()}).items():
        state.add("file", folder / path, text)
    for home in homes:
        # Given two copies, Claude Code loads only the marketplace's, and Codex neither's commands.
        if is_from_marketplace(home):
            if flow_skills:
                notes.append(
                    f"{home.host.title} has the plugin {MARKETPLACE_NAME}, "
                    "which lacks your own workflows' commands. "
                    "To get them, remove it there and run `ro install`."
                )
            continue
        state.add("link", link_in(home), folder)
        if home.host.hooks_file:
            hooks = _render_hooks(shipped[HOOKS], folder)
            state.add("hooks", home.folder / home.host.hooks_file, hooks)
    return notes


def link_in(home: HostHome) -> Path:
    """Return where this home's link to the plugin goes."""
    return home.folder / "skills" / NAME


def is_from_marketplace(home: HostHome) -> bool:
    """Whether the host's own marketplace command has enabled the plugin."""
    try:
        settings = files.read_settings(home.folder / home.host.settings_file)
        setting = settings[home.host.plugins_key].get(MARKETPLACE_NAME)
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return False  # `ro doctor` reports a file that does not parse
    if isinstance(setting, dict):
        return bool(setting.get("enabled", True))
    return bool(setting)


def has_current_hooks(home: HostHome) -> bool:
    """Whether this home has the hooks of this version of ro, as far as its files show."""
    if is_from_marketplace(home):
        return True
    script = Path("hooks", HOOK_SCRIPT)
    installed = link_in(home) / script
    shipped = paths.shipped_dir() / "installers/plugin" / script
    return installed.is_file() and installed.read_bytes() == shipped.read_bytes()


def places_file() -> Path:
    """Return the path of the plugin's `places.sh`, which every install writes."""
    return paths.system_dir() / FOLDER / PLACES


def hooks_reach_us() -> bool:
    """Whether the hooks find a ro, and the folders that this one uses."""
    file = places_file()
    if not file.is_file():
        return True  # with no install, they go by the environment
    python, *installed = shlex.split(files.read_text(file))
    _, *current = shlex.split(_render_places())
    return os.access(python.removeprefix("python="), os.X_OK) and installed == current


def _read_shipped_files() -> dict[Path, str]:
    plugin = paths.shipped_dir() / "installers/plugin"
    found = [os.path.join(folder, name) for folder, _, names in os.walk(plugin) for name in names]
    return {
        Path(file.removeprefix(f"{plugin}/")): files.read_text(Path(file))
        for file in sorted(found)
        if file.endswith((".md", ".json", ".yaml", ".sh"))
    }


def _render_users_flows(notes: list[str]) -> dict[Path, str]:
    """Return a skill's files for each workflow of the user's, and add to `notes`."""
    if not (paths.config_dir() / "flows").is_dir():
        return {}
    # Imported late: they are heavy, and most users have no workflows of their own.
    from ro.install import chat_commands
    from ro.workflows import flow_files

    reserved = chat_commands.load_fixed_commands()
    skills: dict[Path, str] = {}
    for name, (path, origin) in flow_files.find_sources().items():
        try:
            if name in reserved:
                raise RoError(f"{paths.short(path)} has the name of one of ro's own chat commands.")
            if origin == "user":
                command = chat_commands.command_for_flow(flow_files.load_flow(path, origin))
                skills |= chat_commands.render_skill(command)
        except RoError as error:
            notes.append(f"{error} That workflow gets no chat command.")
    return skills


def _render_places() -> str:
    values = {
        "python": sys.executable,
        "program": PROGRAM,
        "state": paths.state_path(),
        "export RO_CONFIG_DIR": paths.config_dir(),
        "export RO_DATA_DIR": paths.data_dir(),
    }
    return "".join(f"{name}={shlex.quote(str(value))}\n" for name, value in values.items())


def _render_hooks(plugin_hooks: str, folder: Path) -> str:
    """Return the plugin's hooks for a host that loads none from a linked folder.

    They name only the script, so they stay the same, and stay trusted, across versions of ro.
    """
    script = _quote_path(paths.short(folder / "hooks" / HOOK_SCRIPT))
    groups = {event: group for event, [group] in json.loads(plugin_hooks)["hooks"].items()}
    for group in groups.values():
        group["hooks"][0]["command"] = f"/bin/sh {script} 2>/dev/null || true"
    return hook_file.canonical_json(groups)


def _quote_path(path: str) -> str:
    """Quote a path for the shell, which must still expand a leading `~`."""
    if path.startswith("~/"):
        return f"~/{shlex.quote(path.removeprefix('~/'))}"
    return shlex.quote(path)
