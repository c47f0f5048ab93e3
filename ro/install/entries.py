"""The kinds of thing that we install, and how each is put at a path and taken out again.

These functions write nothing. They are given what is at the path and return what should be there,
or raise `InstallConflict`.
"""

import stat
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from ro import disk, paths
from ro.disk import MISSING, PathState, PathType
from ro.errors import RoError
from ro.hosts.base import HOOK_SCRIPT
from ro.install import block, hook_file, json_text
from ro.install.conflict import InstallConflict

SERVER_KINDS = ("json_server", "toml_server")


class InstallEntry(NamedTuple):
    """One thing of ours at one path."""

    kind: str  # a key of KINDS, or one of SERVER_KINDS
    path: Path
    name: str = ""  # of an MCP server, since one file has several

    @property
    def is_server(self) -> bool:
        return self.kind in SERVER_KINDS

    @property
    def rules(self) -> "EntryKind":
        if not self.is_server:
            return KINDS[self.kind]
        from ro.install import server_entries  # most installs have no servers

        put = partial(server_entries.put_server, self.kind, self.name)
        remove = partial(server_entries.remove_server, self.kind, self.name)
        return EntryKind(put, remove, shared=True)

    @property
    def is_shared(self) -> bool:
        return self.rules.shared


WantedEntries = dict[InstallEntry, bytes]  # what each entry should hold
Digests = frozenset[str]  # of what we wrote: one, or after a kill the old and the new
WrittenEntries = dict[InstallEntry, Digests]


class EntryKind(NamedTuple):
    put: Callable[[Path, PathState, bytes, Digests], PathState]
    remove: Callable[[Path, PathState, Digests], PathState]
    # Whether it is a part of the user's own file. Links to that are followed, and it is backed up.
    shared: bool = False


class EntryResolver:
    """Gives a place one name, however links lead to it. It caches them, so it serves one plan."""

    def __init__(self) -> None:
        self._real_path = cache(disk.real_path)

    def entry(self, kind: str, path: Path, name: str = "") -> InstallEntry:
        if kind == "file":  # always in the system folder, which is named by its real path
            return InstallEntry(kind, path)
        if kind in SERVER_KINDS or KINDS[kind].shared:
            return InstallEntry(kind, self._real_path(path), name)
        return InstallEntry(kind, self._real_path(path.parent) / path.name)


def name_clash(path: Path, name: str) -> InstallConflict:
    return InstallConflict(
        f"Name clash: {paths.short(path)} is yours and stays in force; "
        f"ro's `{name}` is left out there.",
        "To get ro's, rename or remove yours and run `ro install`.",
    )


def _is_ours(state: PathState, expected: PathType, digests: Digests) -> bool:
    return state.type == expected and block.digest(state.data) in digests


def _put_file(path: Path, state: PathState, data: bytes, digests: Digests) -> PathState:
    wanted = PathState("file", data)
    if state != wanted:
        _require_unedited(path, state, digests)
    return wanted


def _remove_file(path: Path, state: PathState, digests: Digests) -> PathState:
    _require_unedited(path, state, digests)
    return MISSING


def _require_unedited(path: Path, state: PathState, digests: Digests) -> None:
    if state != MISSING and not _is_ours(state, "file", digests):
        raise InstallConflict(
            f"{paths.short(path)} was edited, so it stays as it is.",
            f"To have ro manage it again, put your version in {paths.short(paths.config_dir())} "
            "and delete this one.",
            still_ours=True,
        )


def _put_link(path: Path, state: PathState, target: bytes, digests: Digests) -> PathState:
    wanted = PathState("link", target)
    if state in (MISSING, wanted) or _is_ours(state, "link", digests):
        return wanted
    raise name_clash(path, path.stem)


def _remove_link(path: Path, state: PathState, digests: Digests) -> PathState:
    if _is_ours(state, "link", digests):
        return MISSING
    return state


def _put_block(path: Path, state: PathState, text: bytes, digests: Digests) -> PathState:
    if state == MISSING and not path.is_relative_to(paths.system_dir()):
        raise RoError(
            f"A host's instruction file links to {path}, which is missing. "
            "Create it, or remove the link."
        )
    if state.type not in ("file", "missing") or b"\0" in state.data:
        raise RoError(
            f"{path} is not a UTF-8 text file, so no host can read it. "
            "Save it as one, or move it away."
        )
    try:
        return PathState("file", block.put_block(state.data, text))
    except block.BlockEdited:
        fix = (
            "To have ro manage it again, move your text outside the block, "
            "then delete the block and its markers."
        )
        raise _block_conflict(path, fix) from None


def _remove_block(path: Path, state: PathState, digests: Digests) -> PathState:
    if state.type != "file":
        return state
    try:
        rest = block.remove_block(state.data)
    except block.BlockEdited:
        fix = "Delete it by hand, with its `<!-- ro:` lines, and keep what is yours."
        raise _block_conflict(path, fix) from None
    if not rest and path.is_relative_to(paths.system_dir()):
        return MISSING
    return PathState("file", rest)


def _block_conflict(path: Path, fix: str) -> InstallConflict:
    problem = f"ro's block in {paths.short(path)} was edited, so it stays as it is."
    return InstallConflict(problem, fix, still_ours=True)


def _put_hooks(path: Path, state: PathState, groups: bytes, digests: Digests) -> PathState:
    if state == MISSING:
        return PathState("file", hook_file.put_hooks(json_text.NEW_FILE, groups))
    if _unedited_hooks(path, state, digests | {block.digest(groups)}) == groups:
        return state
    _require_writable(path)
    return PathState("file", hook_file.put_hooks(state.data, groups))


def _remove_hooks(path: Path, state: PathState, digests: Digests) -> PathState:
    if not _names_our_script(state) or not _unedited_hooks(path, state, digests):
        return state
    _require_writable(path)
    rest = hook_file.remove_hooks(state.data)
    if rest == json_text.NEW_FILE:
        return MISSING
    return PathState("file", rest)


def _unedited_hooks(path: Path, state: PathState, digests: Digests) -> bytes:
    """Return our hooks in this file, if any. Edited ones, or an invalid file, are a conflict."""
    try:
        present = hook_file.find_hooks(state.data)
    except ValueError as error:
        raise InstallConflict(
            f"{paths.short(path)} is not a valid hooks file ({error}), so it stays as it is.",
            "Mend it and run the command again.",
            still_ours=_names_our_script(state),
        ) from error
    if present and block.digest(present) not in digests:
        raise InstallConflict(
            f"ro's hooks in {paths.short(path)} were edited, so they stay as they are.",
            f"Delete the entries that name {HOOK_SCRIPT}, and run the command again.",
            still_ours=True,
        )
    return present


def _names_our_script(state: PathState) -> bool:
    return HOOK_SCRIPT.encode() in state.data


def _require_writable(path: Path) -> None:
    if not path.stat().st_mode & stat.S_IWUSR:
        raise InstallConflict(
            f"{paths.short(path)} is read-only, so ro's hooks cannot be added or removed.",
            "Make it writable and run the command again.",
            still_ours=True,
        )


KINDS = {
    "file": EntryKind(_put_file, _remove_file),
    "link": EntryKind(_put_link, _remove_link),
    "plugin": EntryKind(_put_link, _remove_link),  # a link that is refreshed apart from the rest
    "block": EntryKind(_put_block, _remove_block, shared=True),
    "hooks": EntryKind(_put_hooks, _remove_hooks, shared=True),
}
