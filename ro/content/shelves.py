"""Where installed plugins are kept, and the versioned files that pin them."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from ro import files, paths
from ro.errors import RoError

VERSION = 1
MAX_RECORD_BYTES = 8 * 2**20
NAME = r"\w[\w.-]{0,63}"


class Pin(NamedTuple):
    source: str
    digest: str  # of the installed files
    path: str = ""  # the skill's folder in the source
    ref: str = ""  # the branch, tag or version range that `update` follows
    commit: str = ""
    brings: str = ""  # what it would bring into a host, while the user has not agreed to that


class Shelf(NamedTuple):
    """The user's own plugins, or those that the project at `root` pins."""

    folder: Path
    record: Path
    root: Path | None = None

    def folder_of(self, name: str, pin: Pin) -> Path:
        # A project's pins change under us, with a pull or a checkout. Other bytes then have another path.
        return self.folder / pin.digest[:16] / name if self.root else self.folder / name

    def pins(self) -> dict[str, Pin]:
        """In the order of installation."""
        if not self.record.exists():
            return {}
        try:
            if self.root and not files.is_own_file(self.record, self.root):
                raise ValueError("it is not a file inside the project")
            if self.record.stat().st_size > MAX_RECORD_BYTES:
                raise ValueError(f"it is larger than {MAX_RECORD_BYTES // 2**20} MB")
            return _parsed(json.loads(self.record.read_bytes()))
        except (ValueError, RecursionError) as error:
            raise RoError(
                f"Cannot use {self.record}: {error}.\nMend the file, or delete it."
            ) from error

    def save(self, pins: dict[str, Pin]) -> None:
        if self.root and not files.is_inside(self.record, self.root):
            raise RoError(f"{self.record} leads out of the project. Remove the link.")
        plugins = {
            name: {key: value for key, value in pin._asdict().items() if value}
            for name, pin in pins.items()
        }
        files.write(
            self.record,
            f"{json.dumps({'version': VERSION, 'plugins': plugins}, indent=2)}\n".encode(),
        )


def users() -> Shelf:
    return Shelf(paths.data_dir() / "plugins", paths.data_dir() / "plugins.json")


def projects(root: Path) -> Shelf:
    return Shelf(
        paths.data_dir() / "project-plugins" / files.key_for(root), root / ".ro/plugins.json", root
    )


def _parsed(document: object) -> dict[str, Pin]:
    if not isinstance(document, dict) or not isinstance(document.get("plugins"), dict):
        raise ValueError('expected an object with "version" and "plugins"')
    if document.get("version") != VERSION:
        raise ValueError(
            f"it has format {document.get('version')}, and this ro knows only {VERSION}"
        )
    return {name: _pin(name, fields) for name, fields in document["plugins"].items()}


def _pin(name: str, fields: object) -> Pin:
    if not re.fullmatch(NAME, name):
        raise ValueError(f"`{name}` is not a plugin's name")
    if not isinstance(fields, dict) or not all(isinstance(value, str) for value in fields.values()):
        raise ValueError(f"the fields of `{name}` must be text")
    pin = Pin(*(fields.get(key, "") for key in Pin._fields))
    if (
        not pin.source
        or not re.fullmatch("[0-9a-f]{64}", pin.digest)
        or not re.fullmatch("[0-9a-f]*", pin.commit)
    ):
        raise ValueError(f"`{name}` needs a source, a SHA-256 digest and, from git, a commit id")
    return pin
