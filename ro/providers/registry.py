"""Finding a provider's module and its program. The names are in config/keys/providers.py."""

import os
import re
import shutil
from importlib import import_module
from pathlib import Path
from typing import cast

from ro import paths
from ro.config.keys.providers import BINARY
from ro.config.layers import Config
from ro.errors import RoError
from ro.process import child
from ro.providers.protocol import Provider

HOME_FOLDERS = (".local/bin", ".npm-global/bin")
SYSTEM_PATH = "/usr/local/bin:/opt/homebrew/bin"


def load(name: str) -> Provider:
    return cast(Provider, import_module(f"ro.providers.{name}"))


def locate(name: str, config: Config) -> Path | None:
    """The configured program, else the first on PATH, else one in the usual places."""
    chosen, origin = config.lookup(BINARY[name])
    if chosen:
        if not (found := shutil.which(os.path.expanduser(chosen))):
            raise RoError(
                f"{origin}: `{chosen}` is not a program that can be run. Correct or remove the setting."
            )
        return Path(found).absolute()
    home = Path.home()
    folders = [*os.get_exec_path(), *(str(home / folder) for folder in HOME_FOLDERS)]
    folders += os.environ.get("RO_SYSTEM_PATH", SYSTEM_PATH).split(os.pathsep)
    # A relative entry of PATH would let the current repository pick the program.
    if found := shutil.which(name, path=os.pathsep.join(filter(os.path.isabs, folders))):
        return Path(found)
    copies = [
        path for place in load(name).PLACES for path in home.glob(place) if shutil.which(path)
    ]
    return max(
        copies,
        key=lambda path: [int(number) for number in re.findall(r"\d+", str(path))],
        default=None,
    )


def version(binary: Path) -> str | None:
    """What `--version` says, or None if the program does not run."""
    try:
        finished = child.run([str(binary), "--version"], paths.state_dir("cache"), 30)
    except OSError:
        return None
    found = re.search(r"\d+\.\d+(\.\d+)?", finished.output)
    return found[0] if found and finished.code == 0 else None
