"""Reading a folder's files into a shadow, byte for byte and within limits."""

import os
import stat
import time
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ro import paths
from ro.workspace import git, trees
from ro.workspace.shadow import Shadow
from ro.workspace.trees import Entry


class Limits(NamedTuple):
    file_bytes: int
    total_bytes: int


MAX_READ_BYTES = 50 * 2**20
TRACKED = Limits(file_bytes=MAX_READ_BYTES, total_bytes=2**30)
UNTRACKED = Limits(file_bytes=10 * 2**20, total_bytes=100 * 2**20)
MAX_UNTRACKED_ENTRIES = 10_000
DEPENDENCY_FOLDERS = frozenset(
    {"node_modules", ".venv", "venv", ".tox", ".nox", "bower_components", ".terraform"}
)
LITTER = frozenset(
    {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".DS_Store"}
)
HOLDING_PREFIX = ".ro-restore-"
SETTLED_NANOSECONDS = 2 * 10**9  # a younger file could change again without its times showing it

Known = dict[str, tuple[tuple[int, ...], str]]


class Scan:
    """Collects the edits that turn a tree of tracked files into what is in `root` now.

    A repository inside `root` is only listed in `repositories`, unless `is_flat` makes it a folder like any other.
    """

    def __init__(
        self,
        shadow: Shadow,
        root: Path,
        ignoring: Mapping[str, str],
        known: Known,
        is_flat: bool = False,
    ) -> None:
        self.repositories: list[str] = []
        self.edits: dict[str, Entry | None] = {}
        self.skipped: list[str] = []
        self.ignored: list[str] = []
        self.empty_folders: list[str] = []
        self.permissions: dict[str, int] = {}
        self.known: Known = {}  # each file's id by its status, which spares the next scan from reading it
        self._shadow, self._root, self._ignoring, self._known_before = shadow, root, ignoring, known
        self._is_flat = is_flat
        self._settled = time.time_ns() - SETTLED_NANOSECONDS
        self._spent = {TRACKED: 0, UNTRACKED: 0}
        self._home = os.path.realpath(Path.home())
        # They change during every run and hold logins, so they are never the run's work.
        ours = (
            paths.state_dir(),
            paths.codex_home(),
            paths.claude_home(),
            Path.home() / ".claude.json",
        )
        self._never = {os.path.relpath(os.path.realpath(path), root) for path in ours}

    def tracked(self, entries: Mapping[str, tuple[int, str]]) -> list[str]:
        """Check these files against their entries. Returns those that are folders now."""
        folders, real = [], {"": True}

        def is_real(folder: str) -> bool:
            if folder not in real:
                real[folder] = is_real(folder.rpartition("/")[0]) and self._can_enter(folder)
            return real[folder]

        for path, entry in entries.items():
            if is_real(path.rpartition("/")[0]):
                found = self._read(path, TRACKED, entry[1])
                if found != entry:
                    self.edits[path] = found
                if not found and stat.S_ISDIR(self._mode(path)):
                    folders.append(path)
        return folders

    def untracked(self, level: list[str]) -> None:
        """Add these files and folders, a level at a time, so that the limits leave out what lies deepest."""
        room = MAX_UNTRACKED_ENTRIES
        while level:
            wanted = self._not_ignored(level)
            self.skipped += wanted[max(room, 0) :]
            wanted, room, level = wanted[: max(room, 0)], room - len(wanted), []
            for path in wanted:
                if not stat.S_ISDIR(self._mode(path)):
                    if found := self._read(path, UNTRACKED):
                        self.edits[path] = found
                elif (inside := self._list_folder(path, room - len(level))) is None:
                    self.skipped.append(path)
                else:
                    level += inside

    def include(self, folder: str, inner: "Scan") -> None:
        """Take over all but the edits from the scan of a repository in this folder."""
        self.skipped += [f"{folder}/{path}" for path in inner.skipped]
        self.ignored += [f"{folder}/{path}" for path in (".git", *inner.ignored)]
        self.empty_folders += [f"{folder}/{path}" for path in inner.empty_folders]
        self.permissions |= {f"{folder}/{path}": mode for path, mode in inner.permissions.items()}
        self.known |= inner.known

    def is_unwanted(self, path: str) -> bool:
        """Whether this is litter, or belongs to ro or a provider."""
        name = os.path.basename(path)
        return name in LITTER or name.startswith(HOLDING_PREFIX) or path in self._never

    def add(self, files: Iterable[str], limits: Limits) -> None:
        """Take these files, whatever the ignore rules say."""
        for path in files:
            if is_reachable(self._root, path) and (found := self._read(path, limits)):
                self.edits[path] = found

    def _can_enter(self, folder: str) -> bool:
        """A tracked folder that is gone, a link now or closed to us is taken out of the tree."""
        if stat.S_ISDIR(self._mode(folder)):
            if os.access(f"{self._root}/{folder}", os.R_OK | os.X_OK):
                return True
            self.skipped.append(folder)
        self.edits.setdefault(folder, None)
        return False

    def _list_folder(self, path: str, room: int) -> list[str] | None:
        """None for a folder that we leave out."""
        folder = f"{self._root}/{path}"
        parent, name = os.path.split(folder)
        is_other_programs = parent == self._home and (name.startswith(".") or name == "Library")
        if name in DEPENDENCY_FOLDERS or is_other_programs:
            return None
        try:
            with os.scandir(folder) as found:
                names = [item.name for item, _ in zip(found, range(room + 1), strict=False)]
        except OSError:
            return None
        if not self._is_flat and os.path.lexists(f"{folder}/.git"):
            self.repositories.append(path)
            return []
        if len(names) > room or "pyvenv.cfg" in names:
            return None
        if not names:
            self.empty_folders.append(path)
        return [f"{path}/{name}" for name in sorted(names)]

    def _not_ignored(self, level: list[str]) -> list[str]:
        ignored = ignored_among(self._root, level, self._ignoring)
        ignored.update(
            path
            for path in level
            if self.is_unwanted(path) or os.path.basename(path).lower() == ".git"
        )
        self.ignored += ignored
        return [path for path in level if path not in ignored]

    def _mode(self, path: str) -> int:
        try:
            return os.lstat(f"{self._root}/{path}").st_mode
        except OSError:
            return 0

    def _read(self, path: str, limits: Limits, staged_oid: str = "") -> Entry | None:
        try:
            status = os.lstat(f"{self._root}/{path}")
            if stat.S_ISDIR(status.st_mode):
                return None
            mode, size = mode_of(status), status.st_size
            if not mode or size > min(limits.file_bytes, limits.total_bytes - self._spent[limits]):
                self.skipped.append(path)
                return None
            version = version_of(status)
            known_version, oid = self._known_before.get(f"{self._root}/{path}", ((), ""))
            is_known = known_version == version and (oid == staged_oid or self._shadow.holds(oid))
            data = None if is_known else content(f"{self._root}/{path}", mode)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError:
            self.skipped.append(path)
            return None
        if data is not None:
            is_staged = staged_oid and self._shadow.name_of("blob", data) == staged_oid
            oid = staged_oid if is_staged else self._shadow.write("blob", data)
        if oid != staged_oid:
            self._spent[limits] += size
        if status.st_ctime_ns < self._settled:
            self.known[f"{self._root}/{path}"] = version, oid
        if mode != trees.LINK:
            self.permissions[path] = stat.S_IMODE(status.st_mode)
        return Entry(mode, oid)


def ignored_among(root: Path, asked: Iterable[str], env: Mapping[str, str]) -> set[str]:
    names = git.join(f"./{path}" for path in asked)  # a bare name could be read as pathspec magic
    output = git.run(
        root, "check-ignore", "--no-index", "-z", "--stdin", stdin=names, env=env, ok=(0, 1)
    )
    return {path[2:] for path in git.split(output)}


def user_rules(shadow: Shadow, work: Path) -> dict[str, str]:
    """The environment in which the user's own ignore rules apply to another folder."""
    repository = shadow.root / ".git" if shadow.user_index else shadow.folder
    return {"GIT_DIR": str(repository), "GIT_WORK_TREE": str(work)}


def is_folder(path: Path) -> bool:
    """A link to one does not count."""
    try:
        return stat.S_ISDIR(os.lstat(path).st_mode)
    except OSError:
        return False


def is_reachable(root: Path, path: str) -> bool:
    """Whether the way to this path leads through real folders only."""
    return all(is_folder(root / folder) for folder in trees.parents(path))


def file_status(root: Path, path: str) -> os.stat_result | None:
    """None for a folder, and for what can be reached only through a link."""
    if not is_reachable(root, path) or is_folder(root / path):
        return None
    return os.lstat(root / path) if os.path.lexists(root / path) else None


def reachable(root: Path, asked: Iterable[str]) -> list[str]:
    """`is_reachable` for many paths."""
    is_real = cache(lambda folder: not folder or is_reachable(root, f"{folder}/"))
    return [path for path in asked if is_real(path.rpartition("/")[0])]


def mode_of(status: os.stat_result) -> int:
    """The mode that git would record, or 0 for what is neither a file nor a link."""
    if stat.S_ISREG(status.st_mode):
        return trees.EXECUTABLE if status.st_mode & stat.S_IXUSR else trees.FILE
    return trees.LINK if stat.S_ISLNK(status.st_mode) else 0


def version_of(status: os.stat_result) -> tuple[int, ...]:
    """A value that changes whenever the file does."""
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def content(path: str | Path, mode: int) -> bytes:
    return os.fsencode(os.readlink(path)) if mode == trees.LINK else Path(path).read_bytes()
