"""ro's own plugin, with the chat commands and the gate's hooks: rendered into the system, and linked from each host."""

import json
import os
import shlex
import sys
from pathlib import Path

from ro import files, paths
from ro.errors import RoError
from ro.install import hook_file, hosts
from ro.install.hosts import Home
from ro.install.wanted import Wish

NAME = "ro"
FROM_MARKETPLACE = "ro@ro"
FOLDER = "plugin"  # in the system
PLACES = Path("hooks/places.sh")
# Quicker than the console script or -m, and with -P it cannot pick up a project's own `ro/` folder.
PROGRAM = "from ro.__main__ import main; main()"


def add(wish: Wish, homes: list[Home], notes: list[str]) -> None:
    folder, shipped = wish.system / FOLDER, paths.shipped() / "installers/plugin"
    texts = {path: files.read_text(shipped / path) for path in _parts(shipped)}
    own = _of_users_flows(notes)
    for path, text in (texts | own | {PLACES: _places()}).items():
        wish.add("file", folder / path, text)
    for home in homes:
        # With a second copy, Claude Code loads only the marketplace's, and Codex the commands of neither.
        if from_marketplace(home):
            lack = f"{home.layout.title} has the plugin {FROM_MARKETPLACE}, which lacks your own workflows' commands."
            notes += [f"{lack} To get them, remove it there and run `ro install`."] * bool(own)
            continue
        wish.add("link", home.folder / "skills" / NAME, folder)
        if home.layout.hooks_file:
            wish.add(
                "hooks",
                home.folder / home.layout.hooks_file,
                _hooks(texts[Path("hooks/hooks.json")], folder),
            )


def from_marketplace(home: Home) -> bool:
    """Whether the host's own marketplace command has enabled the plugin."""
    try:
        settings = files.read_settings(home.folder / home.layout.settings)
        listed = settings[home.layout.plugins_key].items()
        states = {
            name: state.get("enabled", True) if isinstance(state, dict) else state
            for name, state in listed
        }
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return False  # `ro doctor` reports a file that does not parse
    return bool(states.get(FROM_MARKETPLACE))


def places_file() -> Path:
    """Every install writes it."""
    return hosts.system() / FOLDER / PLACES


def reaches_us() -> bool:
    """Whether the hooks find a ro, and the folders that this one uses. With no install they go by the environment."""
    file = places_file()
    if not file.is_file():
        return True
    python, *folders = shlex.split(files.read_text(file))
    return (
        os.access(python.removeprefix("python="), os.X_OK) and folders == shlex.split(_places())[1:]
    )


def _parts(plugin: Path) -> list[Path]:
    found = (os.path.join(folder, name) for folder, _, names in os.walk(plugin) for name in names)
    parts = sorted(file for file in found if file.endswith((".md", ".json", ".yaml", ".sh")))
    return [Path(file.removeprefix(f"{plugin}/")) for file in parts]


def _of_users_flows(notes: list[str]) -> dict[Path, str]:
    if not (paths.config_dir() / "flows").is_dir():
        return {}
    from ro.install import chat_commands
    from ro.workflows import flow

    found: dict[Path, str] = {}
    for name, (path, origin) in flow.sources().items():
        try:
            if name in chat_commands.fixed():
                raise RoError(f"{paths.short(path)} has the name of one of ro's own chat commands.")
            if origin == "user":
                found |= chat_commands.skill_files(chat_commands.of_flow(flow.load(path, origin)))
        except RoError as error:
            notes.append(f"{error} That workflow gets no chat command.")
    return found


def _places() -> str:
    values = {
        "python": sys.executable,
        "program": PROGRAM,
        "state": paths.state_path(),
        "export RO_CONFIG_DIR": paths.config_dir(),
        "export RO_DATA_DIR": paths.data_dir(),
    }
    return "".join(f"{name}={shlex.quote(str(value))}\n" for name, value in values.items())


def _hooks(of_plugin: str, folder: Path) -> str:
    """The plugin's hooks, for a host that loads none from a linked folder. They name only the script, so they stay
    the same, and stay trusted, from one version of ro to the next."""
    script = paths.short(folder / "hooks" / hook_file.SCRIPT)
    word = f"~/{shlex.quote(script[2:])}" if script.startswith("~/") else shlex.quote(script)
    groups = {event: group for event, [group] in json.loads(of_plugin)["hooks"].items()}
    for group in groups.values():
        group["hooks"][0]["command"] = f"/bin/sh {word} 2>/dev/null || true"
    return hook_file.canonical(groups)
