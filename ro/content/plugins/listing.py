"""What is installed, as `ro plugin list` shows it."""

import os
from pathlib import Path
from typing import NamedTuple

from ro.content import index, shelves
from ro.content.plugins import hosts
from ro.content.shelves import Pin, Shelf
from ro.errors import RoError


class Installed(NamedTuple):
    name: str
    source: str
    commit: str | None
    path: str
    scope: str  # project, pinned or user
    ref: str = ""
    for_chats: bool = False
    note: str = ""


def everything(root: Path) -> tuple[list[Installed], list[str]]:
    """The nearest first, with those that are broken, missing or overruled; and notes."""
    rows = [
        _by_hand(name, entry, "project")
        for name, entry in index.scan(root / "plugins", inside=root).items()
    ]
    notes = []
    for shelf in (shelves.projects(root), shelves.users()):
        nearer = {row.name for row in rows}
        try:
            rows += [
                row._replace(note="the project's wins here") if row.name in nearer else row
                for row in on(shelf)
            ]
        except RoError as error:
            notes.append(str(error))
    return rows, notes


def on(shelf: Shelf) -> list[Installed]:
    pins = shelf.pins()
    if shelf.root:
        rows = [_pinned(shelf, name, pin, "pinned") for name, pin in sorted(pins.items())]
        return [
            row if os.path.isdir(row.path) else row._replace(note="run `ro plugin sync`")
            for row in rows
        ]
    reasons = hosts.standing()
    rows = [
        _by_hand(name, entry, "user")
        for name, entry in index.scan(shelf.folder).items()
        if name not in pins
    ]
    for name, pin in pins.items():
        reason = reasons.get(name) or (
            "" if hosts.is_linked(name) else "no host has it; see `ro doctor`"
        )
        rows.append(_pinned(shelf, name, pin, "user")._replace(for_chats=not reason, note=reason))
    return sorted(rows, key=lambda row: row.name)


def _pinned(shelf: Shelf, name: str, pin: Pin, scope: str) -> Installed:
    return Installed(
        name, pin.source, pin.commit or None, str(shelf.folder_of(name, pin)), scope, pin.ref
    )


def _by_hand(name: str, entry: index.Entry, scope: str) -> Installed:
    folder = os.path.dirname(entry.file)
    return Installed(name, folder, None, folder, scope, note=entry.problem)
