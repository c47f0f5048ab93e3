"""What the user has allowed a project to do.

Each item is trusted for its exact content, in every worktree of the repository.
"""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ro import files, store, templates, worktrees

MAX_NAMES_SHOWN = 8


class FileSet(NamedTuple):
    """A project's files that can run commands or redirect a key, and are trusted together."""

    name: str  # stored with the user's answer
    patterns: tuple[str, ...]  # globs below the project's root
    includes_parents: bool = False  # their reader looks in the parent folders too
    folder: str = ""  # the patterns count from this folder of the project

    def below(self, folder: str) -> "FileSet":
        """The same files in a folder of the project, which are trusted apart from the root's."""
        return FileSet(f"{self.name} in {folder}", self.patterns, folder=folder) if folder else self


# The files that ro itself obeys. Each provider has a set of its own.
FLOW_FILES = FileSet("flows", (".ro/flows/*",))
PLUGIN_FILES = FileSet("plugins", (".ro/plugins.json",))
GATE_FILES = FileSet("gate", (".codex-review.json",))
OWN_FILE_SETS = (FLOW_FILES, PLUGIN_FILES, GATE_FILES)


class TrustItem(NamedTuple):
    """Something that the user is asked to trust: a setting, a route or a set of files."""

    name: str
    shown: str
    digest: str
    file_set: FileSet | None = None
    parts: frozenset[tuple[str, bytes]] = frozenset()  # each file, with a digest of its content


def value_item(key: str, value: object) -> TrustItem:
    """The item for one value of a setting."""
    shown = ", ".join(map(str, value)) if isinstance(value, tuple) else value
    return TrustItem(f"setting {key}", f"{key}: {shown}", repr(value))


def files_item(root: Path, file_set: FileSet) -> TrustItem | None:
    """The item for a set of files as they are now, or None if the project has none of them."""
    folders = [root]
    if file_set.includes_parents:
        folders += _foreign_parents(root)
    found = sorted(_find_files(folders, file_set))
    if not found or root / file_set.folder == Path.home().resolve():  # those are the user's own
        return None
    import hashlib

    digest = hashlib.sha256()
    names = []
    parts = set()
    for path, folder in found:
        # Relative names, so that an unchanged copy of the project has the same digest.
        name = os.path.relpath(path, root)
        target = os.path.relpath(path.resolve(), root)
        content = b""
        if files.is_own_file(path, folders[-1]):
            with path.open("rb") as file:
                content = hashlib.file_digest(file, "sha256").digest()
        digest.update(os.fsencode(f"{name}\0{target}\0") + content)
        names.append(name)
        parts.add((os.path.relpath(path, folder), content or os.fsencode(path.resolve())))
    shown = templates.format_names(names, MAX_NAMES_SHOWN)
    return TrustItem(file_set.name, shown, digest.hexdigest(), file_set, frozenset(parts))


def _foreign_parents(root: Path) -> list[Path]:
    """The parent folders that came with the project, if it is a submodule or part of a download."""
    if os.path.isdir(root / ".git"):
        return []
    home = Path.home().resolve()
    return [folder for folder in root.parents if not home.is_relative_to(folder)]


def _find_files(folders: list[Path], file_set: FileSet) -> Iterator[tuple[Path, Path]]:
    """Yield each matching file, with the folder below which it was found."""
    for folder in folders:
        start = folder / file_set.folder
        for pattern in file_set.patterns:
            if os.path.lexists(start / pattern.split("/")[0]):
                for path in _glob_through_links(folder, start, pattern):
                    yield path, folder


def _glob_through_links(root: Path, start: Path, pattern: str) -> Iterator[Path]:
    """Yield the matches below `start`, following links below `**` as the providers do.

    A link that leaves the project is yielded itself, and stands for all that is behind it.
    """
    top, is_deep, name = pattern.partition("/**/")
    if not is_deep:
        yield from filter(Path.is_file, start.glob(pattern))
        return
    queue = [start / top]
    seen = set()
    for folder in queue:
        if not folder.is_dir():
            continue
        real = os.path.realpath(folder)
        if not files.is_inside(folder, root):
            yield folder
        elif real not in seen:
            seen.add(real)
            yield from filter(Path.is_file, folder.glob(name))
            queue += sorted(folder.glob("*"))


def files_trusted(root: Path, file_set: FileSet) -> bool:
    """Whether the project's files of this set, if it has any, may be used."""
    item = files_item(root, file_set)
    return item is None or granted(root, item)


def granted(root: Path, item: TrustItem) -> bool:
    return lookup_answer(root, item) is True


def lookup_answer(root: Path, item: TrustItem) -> bool | None:
    """What the user said about exactly this content; None if they were never asked."""
    folders = _worktree_paths(root)
    main = folders[0]
    rows = [(main, _row_name(item))]
    # Version 0.1.0 kept one answer under the plain name, for each worktree.
    rows += [(folder, item.name) for folder in dict.fromkeys([root, *folders])]
    for folder, name in rows:
        found = store.query(
            "SELECT granted FROM trust WHERE project = ? AND item = ? AND digest = ?",
            (files.hash_path(folder), name, item.digest),
        )
        if found:
            return bool(found[0]["granted"])

    if item.file_set is None or root == main:
        return None
    # A linked worktree lacks the main one's ignored files, such as `.claude/settings.local.json`.
    whole = files_item(main, item.file_set)
    if whole and item.parts <= whole.parts:
        return lookup_answer(main, whole)
    return None


def record_answer(root: Path, items: Iterable[TrustItem], granted: bool) -> None:
    """Store the user's answer for these items."""
    repository = files.hash_path(_worktree_paths(root)[0])
    with store.transaction():
        for item in items:
            row = (repository, _row_name(item), item.digest, granted)
            store.query("INSERT OR REPLACE INTO trust VALUES (?, ?, ?, ?)", row)


def revoke(root: Path) -> None:
    """Withdraw all trust in the project."""
    with store.transaction():
        for folder in _worktree_paths(root):
            store.query(
                "UPDATE trust SET granted = 0 WHERE project = ?", (files.hash_path(folder),)
            )


def _worktree_paths(root: Path) -> list[Path]:
    return [Path(folder) for folder in worktrees.list_worktrees(str(root))]


def _row_name(item: TrustItem) -> str:
    """Name a row by content too, since two worktrees can hold two contents at once."""
    return f"{item.name} {item.digest}"
