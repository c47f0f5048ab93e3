"""Writes a page to ro's own folder, or to a file that the user names."""

from pathlib import Path

from ro import files, paths
from ro.errors import FAILED, RoError
from ro.runs import retention

SIGNATURE = b'<meta name="generator" content="ro report '
HEAD_BYTES = 200


def save_privately(name: str, html: str) -> Path:
    """Write a page among ro's state, where only the user can read it, and return its path."""
    folder = paths.state_dir("reports")
    files.prune_folder(folder, retention.MAX_AGE)
    path = folder / f"{name}.html"
    files.write(path, html.encode(), 0o600)
    return path


def save_as(path: Path, html: str) -> None:
    """Write a page to this path. It replaces only another report or an empty file."""
    if path.is_dir():
        raise RoError(f"{path} is a folder. Name a file, such as {path / 'report.html'}.")
    if path.exists() and not _is_replaceable(path):
        raise RoError(
            f"{path} exists and is not a report of ro's. Choose another name, or remove it first."
        )
    try:
        files.write(path, html.encode())
    except OSError as error:
        raise RoError(
            f"{path} could not be written: {error.strerror}. Choose another place.", FAILED
        ) from error


def _is_replaceable(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    return not head or (head.startswith(b"<!doctype html>") and SIGNATURE in head)
