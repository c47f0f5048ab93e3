"""Where ro keeps its files, and how paths are shown."""

import os
import sys
from pathlib import Path

PACKAGE = Path(__file__).parent


def config_dir() -> Path:
    """Return the folder of the user's settings and own content."""
    return _user_dir("config")


def data_dir() -> Path:
    """Return the folder of what ro has installed: rendered content, plugins and backups."""
    return _user_dir("data")


def system_dir() -> Path:
    """Return the system folder, which has the rendered content that the hosts link to.

    It outlives both the checkout and the package.
    """
    return Path(os.path.realpath(data_dir() / "system"))


def state_path() -> Path:
    """Return the folder of runs, snapshots and caches, without creating it."""
    return _user_dir("state")


def state_dir(*below: str) -> Path:
    """Return the private state folder, or a folder below it, and create it if it is missing."""
    return _make_private(state_path(), below)


def work_dir(*below: str) -> Path:
    """Return a private folder for copies and their build caches, and create it if it is missing.

    Many build scripts break on a space in a path, and the state folder has one on macOS.
    """
    if " " in str(state_path()):
        return _make_private(_user_dir("cache"), below)
    return state_dir(*below)


def shipped_dir() -> Path:
    """Return the folder of agents/, skills/ and our other content, in the wheel or the checkout."""
    packed = PACKAGE / "shipped"
    return packed if packed.is_dir() else PACKAGE.parent


def codex_home() -> Path:
    """Return Codex's folder, for its provider. Layers above that ask `ro.hosts`."""
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()


def claude_home() -> Path:
    """Return Claude Code's folder, for its provider. Layers above that ask `ro.hosts`."""
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").absolute()


def short(path: Path) -> str:
    """Write a path with `~` for the home folder, which stays right in a dotfiles repository."""
    text = str(path)
    home = os.path.expanduser("~")
    if not _is_within(text, home):
        home = os.path.realpath(home)
    if _is_within(text, home):
        return f"~{text.removeprefix(home)}"
    return text


def contains_home(folder: Path) -> bool:
    """Whether this real path is the home folder or above it, and so no project."""
    return Path.home().resolve().is_relative_to(folder)


def own_command() -> list[str]:
    """Return the command that starts ro. Without -P, a project's own `ro/` would be run."""
    return [sys.executable, "-P", "-m", "ro"]


def _make_private(folder: Path, below: tuple[str, ...]) -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in below:
        folder /= name
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def _is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")


def _user_dir(kind: str) -> Path:
    if chosen := os.environ.get(f"RO_{kind.upper()}_DIR"):
        return Path(chosen).absolute()
    import platformdirs

    folder: Path = getattr(platformdirs, f"user_{kind}_path")("ro")
    return folder
