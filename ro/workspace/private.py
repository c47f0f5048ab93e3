"""The private part of a shadow: copies of ignored files, and what each run knows about them.

None of it is a git object, so no tree, diff or copy of the project can lead to it.
"""

import hashlib
import marshal
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from ro import files
from ro.workspace.shadow import Shadow

FOLDER = "private"


def path(store: Shadow, name: str) -> Path:
    return store.folder / FOLDER / name


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def holds(store: Shadow, digest: str) -> bool:
    """Asking renews the copy, so that a clean-up leaves it."""
    try:
        os.utime(path(store, digest))
    except FileNotFoundError:
        return False
    return True


def read(store: Shadow, digest: str) -> bytes | None:
    """None if the copy is gone or damaged."""
    with suppress(FileNotFoundError):
        data = path(store, digest).read_bytes()
        if digest_of(data) == digest:
            return data
    return None


def put(store: Shadow, name: str, data: bytes) -> None:
    (store.folder / FOLDER).mkdir(mode=0o700, exist_ok=True)
    files.write(path(store, name), data, 0o600)


def save(store: Shadow, name: str, value: Any) -> None:
    put(store, name, marshal.dumps(value))


def load(store: Shadow, name: str) -> Any:
    return store.load(f"{FOLDER}/{name}", None)


def prune(store: Shadow, used_since: float) -> None:
    for file in store.folder.glob(f"{FOLDER}/*"):
        with suppress(FileNotFoundError):
            if file.stat().st_mtime <= used_since:
                file.unlink()
