"""What the user has allowed a project to do. Each item is trusted for its exact content, in every worktree."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ro import files, store
from ro.config import worktrees

# The files that can run commands or redirect a key, by the name of their item.
FILES = {
    "claude": (
        ".claude/settings.json",
        ".claude/settings.local.json",
        ".mcp.json",
        ".claude/hooks/**/*",
        ".claude/agents/**/*.md",  # agents, commands and skills can declare hooks and allowed tools
        ".claude/commands/**/*.md",
        ".claude/skills/*/SKILL.md",
    ),
    "codex": (
        ".codex/*.toml",
        ".codex/hooks.json",
        ".codex/hooks/**/*",
        ".codex/rules/*",
        ".codex/agents/**/*",
    ),
    "flows": (".ro/flows/*",),
    "plugins": (".ro/plugins.json",),
    "gate": (".codex-review.json",),
}


class Item(NamedTuple):
    name: str
    shown: str
    digest: str
    parts: frozenset[tuple[str, bytes]] = (
        frozenset()
    )  # each of its files, with a digest of the content


def value_item(key: str, value: object) -> Item:
    shown = f"{key}: {', '.join(map(str, value)) if isinstance(value, tuple) else value}"
    return Item(f"setting {key}", shown, repr(value))


def files_item(root: Path, name: str) -> Item | None:
    """The item for one entry of FILES, or None if the project has no such files."""
    folders = [root, *_above(root)] if name == "claude" else [root]
    found = sorted(
        (path, folder)
        for folder in folders
        for pattern in FILES[name]
        if os.path.lexists(folder / pattern.split("/")[0])
        for path in _matching(folder, pattern)
    )
    if not found or root == Path.home().resolve():  # there, these are the user's own
        return None
    import hashlib

    from ro import templates

    digest, parts = hashlib.sha256(), set()
    for path, folder in found:
        # Relative names, so that an unchanged copy of the project has the same digest.
        digest.update(
            os.fsencode(f"{os.path.relpath(path, root)}\0{os.path.relpath(path.resolve(), root)}\0")
        )
        content = b""
        if files.is_own_file(path, folders[-1]):
            with path.open("rb") as file:
                content = hashlib.file_digest(file, "sha256").digest()
        digest.update(content)
        parts.add((os.path.relpath(path, folder), content or os.fsencode(path.resolve())))
    names = [os.path.relpath(path, root) for path, _ in found]
    return Item(name, templates.some(names, 8), digest.hexdigest(), frozenset(parts))


def _above(root: Path) -> list[Path]:
    """Claude reads parent folders too. Those of a submodule or of part of a download came with it."""
    if os.path.isdir(root / ".git"):
        return []
    home = Path.home().resolve()
    return [folder for folder in root.parents if not home.is_relative_to(folder)]


def _matching(root: Path, pattern: str) -> Iterator[Path]:
    """Unlike `glob`, the hosts follow links below `**`. One that leaves the project stands for all behind it."""
    top, is_deep, name = pattern.partition("/**/")
    if not is_deep:
        yield from filter(Path.is_file, root.glob(pattern))
        return
    folders, seen = [root / top], set[str]()
    for folder in filter(Path.is_dir, folders):
        if not files.is_inside(folder, root):
            yield folder
        elif (real := os.path.realpath(folder)) not in seen:
            seen.add(real)
            yield from filter(Path.is_file, folder.glob(name))
            folders += sorted(folder.glob("*"))


def files_trusted(root: Path, name: str) -> bool:
    """Whether the project's files of this kind, if it has any, may be used."""
    item = files_item(root, name)
    return item is None or granted(root, item)


def granted(root: Path, item: Item) -> bool:
    return answer(root, item) is True


def answer(root: Path, item: Item) -> bool | None:
    """What the user said about exactly this content; None if they were never asked."""
    folders = _worktrees(root)
    # Version 0.1.0 kept one answer under the plain name, for each worktree.
    rows = [
        (folders[0], _row_name(item)),
        *((folder, item.name) for folder in dict.fromkeys([root, *folders])),
    ]
    for folder, name in rows:
        asked = (files.key_for(folder), name, item.digest)
        if found := store.query(
            "SELECT granted FROM trust WHERE project = ? AND item = ? AND digest = ?", asked
        ):
            return bool(found[0]["granted"])
    # A linked worktree lacks the ignored files of the main one, such as `.claude/settings.local.json`.
    whole = files_item(folders[0], item.name) if item.parts and root != folders[0] else None
    return answer(folders[0], whole) if whole and item.parts <= whole.parts else None


def record(root: Path, items: Iterable[Item], granted: bool) -> None:
    repository = files.key_for(_worktrees(root)[0])
    with store.transaction():
        for item in items:
            row = (repository, _row_name(item), item.digest, granted)
            store.query("INSERT OR REPLACE INTO trust VALUES (?, ?, ?, ?)", row)


def revoke(root: Path) -> None:
    with store.transaction():
        for folder in _worktrees(root):
            store.query("UPDATE trust SET granted = 0 WHERE project = ?", (files.key_for(folder),))


def _worktrees(root: Path) -> list[Path]:
    return [Path(folder) for folder in worktrees.of(str(root))]


def _row_name(item: Item) -> str:
    """Each content has a row of its own, since two worktrees can hold two at once."""
    return f"{item.name} {item.digest}"
