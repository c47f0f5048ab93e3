"""Where ro and the hosts keep their files."""

import os
import sys
from pathlib import Path

PACKAGE = Path(__file__).parent


def config_dir() -> Path:
    return _user_dir("config")


def data_dir() -> Path:
    return _user_dir("data")


def state_path() -> Path:
    """Where the state folder is, or would be."""
    return _user_dir("state")


def state_dir(*below: str) -> Path:
    """The private state folder, or a folder below it, created if it is missing."""
    folder = state_path()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in below:
        folder /= name
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def shipped() -> Path:
    """The folder that holds agents/, skills/ and our other content: in the wheel, or the checkout."""
    packed = PACKAGE / "shipped"
    return packed if packed.is_dir() else PACKAGE.parent


def codex_home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()


def claude_home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").absolute()


def short(path: Path) -> str:
    """A path with `~` for the home folder, which stays right in a dotfiles repository."""
    text, folder = str(path), os.path.expanduser("~")
    if not f"{text}/".startswith(f"{folder}/"):
        folder = os.path.realpath(folder)
    return f"~{text.removeprefix(folder)}" if f"{text}/".startswith(f"{folder}/") else text


def holds_home(folder: Path) -> bool:
    """Whether this real path is the home folder or above it, and so no project."""
    return Path.home().resolve().is_relative_to(folder)


def own_command() -> list[str]:
    """How to start ro again. Without -P, a project's own `ro/` folder would be run."""
    return [sys.executable, "-P", "-m", "ro"]


def _user_dir(kind: str) -> Path:
    if chosen := os.environ.get(f"RO_{kind.upper()}_DIR"):
        return Path(chosen).absolute()
    import platformdirs

    folder: Path = getattr(platformdirs, f"user_{kind}_path")("ro")
    return folder
