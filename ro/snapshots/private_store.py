"""The private part of an object store: copies of ignored files, and what each run knows of them.

None of it is a git object, so no tree, diff or copy of the project can lead to it.
"""

import hashlib
import marshal
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from ro import files
from ro.git.object_store import ObjectStore

FOLDER = "private"


def locate(store: ObjectStore, name: str) -> Path:
    """Return the path of a private file. A copy is named by its digest."""
    return store.folder / FOLDER / name


def hash_content(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def has_copy(store: ObjectStore, digest: str) -> bool:
    """Whether there is a copy with this digest. Asking renews it, so that a clean-up leaves it."""
    try:
        os.utime(locate(store, digest))
    except FileNotFoundError:
        return False
    return True


def read_copy(store: ObjectStore, digest: str) -> bytes | None:
    """Return a copy's content, or None if it is gone or damaged."""
    with suppress(FileNotFoundError):
        data = locate(store, digest).read_bytes()
        if hash_content(data) == digest:
            return data
    return None


def write_copy(store: ObjectStore, data: bytes) -> str:
    """Keep a copy of this content, or renew a sound one, and return its digest."""
    digest = hash_content(data)
    if read_copy(store, digest) is None or not has_copy(store, digest):
        _write_file(store, digest, data)
    return digest


def save_value(store: ObjectStore, name: str, value: Any) -> None:
    """Keep a value of built-in types under this name."""
    _write_file(store, name, marshal.dumps(value))


def load_value(store: ObjectStore, name: str) -> Any:
    """Return a saved value, or None if it is missing or damaged."""
    return store.load(f"{FOLDER}/{name}", None)


def _write_file(store: ObjectStore, name: str, data: bytes) -> None:
    (store.folder / FOLDER).mkdir(mode=0o700, exist_ok=True)
    files.write(locate(store, name), data, 0o600)
