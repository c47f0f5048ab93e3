"""What is remembered about a project's secret files between runs. It never holds a value."""

import marshal
import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from ro import __version__, paths

FOLDER = ("cache", "secret-files")


def load(root: Path, kind: str, default: Any) -> Any:
    with suppress(OSError, EOFError, ValueError, TypeError):
        stamp, value = marshal.loads(
            paths.state_path().joinpath(*FOLDER, _name(root, kind)).read_bytes()
        )
        if stamp == _stamp(root):
            return value
    return default


def save(root: Path, kind: str, value: Any) -> None:
    with suppress(OSError):  # in an agent's sandbox the cache is read-only
        draft = paths.state_dir(*FOLDER) / f".{os.urandom(6).hex()}.tmp"
        draft.write_bytes(marshal.dumps((_stamp(root), value)))
        draft.replace(draft.with_name(_name(root, kind)))


def _name(root: Path, kind: str) -> str:
    return f"{zlib.crc32(os.fsencode(root)):08x}.{kind}"


def _stamp(root: Path) -> str:
    return f"{__version__} {root}"
