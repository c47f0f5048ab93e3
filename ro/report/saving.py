"""Where a page goes."""

import time
from contextlib import suppress
from pathlib import Path

from ro import files, paths
from ro.errors import FAILED, RoError
from ro.runs import retention

SIGNATURE = b'<meta name="generator" content="ro report '
HEAD_BYTES = 200


def privately(name: str, html: str) -> Path:
    folder = paths.state_dir("reports")
    for page in folder.iterdir():
        with suppress(FileNotFoundError):  # another ro is at it too
            if page.stat().st_mtime < time.time() - retention.MAX_AGE:
                page.unlink()
    files.write(path := folder / f"{name}.html", html.encode(), 0o600)
    return path


def to(path: Path, html: str) -> Path:
    if path.is_dir():
        raise RoError(f"{path} is a folder. Name a file, such as {path / 'report.html'}.")
    if path.exists() and not (path.is_file() and _is_ours_or_empty(path)):
        raise RoError(
            f"{path} exists and is not a report of ro's. Choose another name, or remove it first."
        )
    try:
        files.write(path, html.encode())
    except OSError as error:
        raise RoError(
            f"{path} could not be written: {error.strerror}. Choose another place.", FAILED
        ) from error
    return path


def _is_ours_or_empty(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    return not head or (head.startswith(b"<!doctype html>") and SIGNATURE in head)
