"""Where installed plugins are stored, and the versioned files that pin them."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from ro import files, paths
from ro.errors import RoError

VERSION = 1
MAX_RECORD_BYTES = 8 * 2**20
MAX_NAME_CHARS = 64
NAME_PATTERN = rf"\w[\w.-]{{0,{MAX_NAME_CHARS - 1}}}"
PROJECT_RECORD = ".ro/plugins.json"


class PluginPin(NamedTuple):
    """Exactly which files a plugin is. The names of the fields are the keys in plugins.json."""

    source: str
    digest: str  # of the installed files
    path: str = ""  # the skill's folder in the source
    ref: str = ""  # the branch, tag or version range that `update` follows
    commit: str = ""
    # The hooks, servers and tools that it would bring into a host, until the user approves them.
    brings: str = ""


class PluginStore(NamedTuple):
    """The user's own plugins, or those that one project pins."""

    folder: Path  # holds the plugins' files
    record: Path  # the plugins.json that pins them
    root: Path | None = None  # of the project; None for the user's own

    def plugin_folder(self, name: str, pin: PluginPin) -> Path:
        if self.root:
            # A pull or a checkout changes a project's pins under us, so each digest has its path.
            return self.folder / pin.digest[:16] / name
        return self.folder / name

    def pins(self) -> dict[str, PluginPin]:
        """Read the pins by name, in the order of installation."""
        if not self.record.exists():
            return {}
        try:
            if self.root and not files.is_own_file(self.record, self.root):
                raise ValueError("it is not a file inside the project")
            return _decode_pins(json.loads(read_limited(self.record)))
        except (ValueError, RecursionError) as error:
            message = f"Cannot use {self.record}: {error}.\nMend the file, or delete it."
            raise RoError(message) from error

    def write_pins(self, pins: dict[str, PluginPin]) -> None:
        if self.root and not files.is_inside(self.record, self.root):
            raise RoError(f"{self.record} leads out of the project. Remove the link.")
        plugins = {name: _encode_pin(pin) for name, pin in pins.items()}
        text = json.dumps({"version": VERSION, "plugins": plugins}, indent=2)
        files.write(self.record, f"{text}\n".encode())


def user_store() -> PluginStore:
    """Return the store of the user's own plugins, which every project can use."""
    return PluginStore(paths.data_dir() / "plugins", paths.data_dir() / "plugins.json")


def project_store(root: Path) -> PluginStore:
    """Return the store of the plugins that this project pins. Their files are kept outside it."""
    folder = paths.data_dir() / "project-plugins" / files.hash_path(root)
    return PluginStore(folder, root / PROJECT_RECORD, root)


def read_limited(file: Path) -> bytes:
    """Read a file of pins or a registry. Raises ValueError if it is too large to be one."""
    if file.stat().st_size > MAX_RECORD_BYTES:
        raise ValueError(f"it is larger than {MAX_RECORD_BYTES // 2**20} MB")
    return file.read_bytes()


def _encode_pin(pin: PluginPin) -> dict[str, str]:
    return {key: value for key, value in pin._asdict().items() if value}


def _decode_pins(document: object) -> dict[str, PluginPin]:
    if not isinstance(document, dict) or not isinstance(document.get("plugins"), dict):
        raise ValueError('expected an object with "version" and "plugins"')
    version = document.get("version")
    if version != VERSION:
        raise ValueError(f"it has format {version}, and this ro knows only {VERSION}")
    return {name: _decode_pin(name, fields) for name, fields in document["plugins"].items()}


def _decode_pin(name: str, fields: object) -> PluginPin:
    if not re.fullmatch(NAME_PATTERN, name):
        raise ValueError(f"`{name}` is not a plugin's name")
    if not isinstance(fields, dict) or not all(isinstance(value, str) for value in fields.values()):
        raise ValueError(f"the fields of `{name}` must be text")
    pin = PluginPin(**{key: fields.get(key, "") for key in PluginPin._fields})
    valid_digest = re.fullmatch("[0-9a-f]{64}", pin.digest)
    valid_commit = re.fullmatch("[0-9a-f]*", pin.commit)
    if not (pin.source and valid_digest and valid_commit):
        raise ValueError(f"`{name}` needs a source, a SHA-256 digest and, from git, a commit id")
    return pin
