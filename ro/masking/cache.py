"""A cache of where a project's secret files and their values are. It never holds a value."""

import marshal
import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from ro import __version__, paths

FOLDER = ("cache", "secret-files")


def load(root: Path, kind: str, default: Any) -> Any:
    """Return what this version of ro saved for a project, or else the default."""
    with suppress(OSError, EOFError, ValueError, TypeError):
        file = paths.state_path().joinpath(*FOLDER, _file_name(root, kind))
        stamp, value = marshal.loads(file.read_bytes())
        if stamp == _stamp(root):
            return value
    return default


def save(root: Path, kind: str, value: Any) -> None:
    """Save a value of built-in types only: `marshal` refuses a NamedTuple."""
    with suppress(OSError):  # in an agent's sandbox the cache is read-only
        draft = paths.state_dir(*FOLDER) / f".{os.urandom(6).hex()}.tmp"
        draft.write_bytes(marshal.dumps((_stamp(root), value)))
        draft.replace(draft.with_name(_file_name(root, kind)))


def _file_name(root: Path, kind: str) -> str:
    return f"{zlib.crc32(os.fsencode(root)):08x}.{kind}"


def _stamp(root: Path) -> str:
    return f"{__version__} {root}"
