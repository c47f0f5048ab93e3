"""Reading a folder's files into an object store, byte for byte and within limits."""

import os
import stat
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from ro import git, hosts, paths
from ro.git import trees
from ro.git.object_store import ObjectStore
from ro.git.trees import TreeEntry
from ro.snapshots import filesystem
from ro.snapshots.filesystem import FileVersion


class SizeLimits(NamedTuple):
    file_bytes: int
    total_bytes: int


MAX_READ_BYTES = 50 * 2**20
TRACKED = SizeLimits(file_bytes=MAX_READ_BYTES, total_bytes=2**30)
UNTRACKED = SizeLimits(file_bytes=10 * 2**20, total_bytes=100 * 2**20)
MAX_UNTRACKED_ENTRIES = 10_000
DEPENDENCY_FOLDERS = frozenset(
    {"node_modules", ".venv", "venv", ".tox", ".nox", "bower_components", ".terraform"}
)
LITTER = frozenset(
    {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".DS_Store"}
)
# Of the folder in which a restore holds its drafts, and the files that they replace.
HOLDING_PREFIX = ".ro-restore-"
# A younger file could change again without its times showing it.
SETTLED_NANOSECONDS = 2 * 10**9

# By path, a file's version and the hash that it had then. It spares the next scan from reading it.
HashCache = dict[str, tuple[FileVersion, str]]


class FolderScan:
    """Collects the edits that turn a tree of tracked files into what is in `root` now.

    `ignore_env` has the variables with which git finds the ignore rules. A repository inside `root`
    is only listed in `repositories`, unless `is_flat` makes it a folder like any other.
    """

    def __init__(
        self,
        store: ObjectStore,
        root: Path,
        ignore_env: Mapping[str, str] = {},
        earlier_hashes: Mapping[str, tuple[FileVersion, str]] = {},
        is_flat: bool = False,
    ) -> None:
        self.repositories: list[str] = []
        self.edits: dict[str, TreeEntry | None] = {}
        self.skipped: list[str] = []
        self.ignored: list[str] = []
        self.empty_folders: list[str] = []
        self.permissions: dict[str, int] = {}
        self.hashes: HashCache = {}
        self._store = store
        self._root = root
        self._ignore_env = ignore_env
        self._earlier_hashes = earlier_hashes
        self._is_flat = is_flat
        self._settled_before = time.time_ns() - SETTLED_NANOSECONDS
        self._bytes_stored = {TRACKED: 0, UNTRACKED: 0}
        self._home = os.path.realpath(Path.home())
        # These change during every run and hold logins, so they are never the run's work.
        state_paths = [path for host in hosts.HOSTS for path in host.private_paths()]
        state_paths.append(paths.state_dir())
        self._state_paths = {os.path.relpath(os.path.realpath(path), root) for path in state_paths}

    @property
    def uncovered(self) -> set[str]:
        """The files and folders that are there, but were ignored or skipped."""
        return {*self.ignored, *self.skipped}

    def check_tracked(self, entries: Mapping[str, TreeEntry]) -> list[str]:
        """Compare these files with their entries. Return those that are folders now."""
        open_folders = {"": True}

        def is_open(folder: str) -> bool:
            if folder not in open_folders:
                parent = folder.rpartition("/")[0]
                open_folders[folder] = is_open(parent) and self._enter_folder(folder)
            return open_folders[folder]

        now_folders = []
        for path, entry in entries.items():
            if not is_open(path.rpartition("/")[0]):
                continue
            found = self._read_file(path, TRACKED, entry.oid)
            if found != entry:
                self.edits[path] = found
            if not found and self._is_folder(path):
                now_folders.append(path)
        return now_folders

    def add_untracked(self, level: list[str]) -> None:
        """Add these files and folders a level at a time, so that the limits cut what is deepest."""
        room = MAX_UNTRACKED_ENTRIES
        while level:
            wanted = self._drop_ignored(level)
            fitting = max(room, 0)
            self.skipped += wanted[fitting:]
            room -= len(wanted)
            level = []
            for path in wanted[:fitting]:
                if self._is_folder(path):
                    level += self._list_folder(path, room - len(level))
                else:
                    self._add_file(path, UNTRACKED)

    def add_files(self, files: Iterable[str], limits: SizeLimits) -> None:
        """Add these files, whatever the ignore rules say."""
        for path in files:
            if filesystem.is_reachable(self._root, path):
                self._add_file(path, limits)

    def include_nested(self, folder: str, inner: "FolderScan") -> None:
        """Take over all but the edits from the scan of a repository in this folder."""
        self.skipped += [f"{folder}/{path}" for path in inner.skipped]
        self.ignored += [f"{folder}/{path}" for path in (".git", *inner.ignored)]
        self.empty_folders += [f"{folder}/{path}" for path in inner.empty_folders]
        self.permissions |= {f"{folder}/{path}": mode for path, mode in inner.permissions.items()}
        self.hashes |= inner.hashes

    def is_unwanted(self, path: str) -> bool:
        """Whether this is litter, or belongs to ro or a provider."""
        name = os.path.basename(path)
        return name in LITTER or name.startswith(HOLDING_PREFIX) or path in self._state_paths

    def _enter_folder(self, folder: str) -> bool:
        """Whether a tracked folder can be read. If not, it is taken out of the tree."""
        if self._is_folder(folder):
            if os.access(f"{self._root}/{folder}", os.R_OK | os.X_OK):
                return True
            self.skipped.append(folder)
        self.edits.setdefault(folder, None)
        return False

    def _list_folder(self, path: str, room: int) -> list[str]:
        """Return the paths to scan in an untracked folder, or note why there are none."""
        folder = f"{self._root}/{path}"
        parent, name = os.path.split(folder)
        is_program_data = parent == self._home and (name.startswith(".") or name == "Library")
        if name in DEPENDENCY_FOLDERS or is_program_data:
            self.skipped.append(path)
            return []
        try:
            names = filesystem.list_names(folder, room + 1)
        except OSError:
            self.skipped.append(path)
            return []
        if not self._is_flat and os.path.lexists(f"{folder}/.git"):
            self.repositories.append(path)
            return []
        if len(names) > room or "pyvenv.cfg" in names:
            self.skipped.append(path)
            return []
        if not names:
            self.empty_folders.append(path)
        return [f"{path}/{name}" for name in sorted(names)]

    def _drop_ignored(self, level: list[str]) -> list[str]:
        """Note which of these paths are ignored, and return the others."""
        ignored = find_ignored(self._root, level, self._ignore_env)
        for path in level:
            if self.is_unwanted(path) or os.path.basename(path).lower() == ".git":
                ignored.add(path)
        self.ignored += ignored
        return [path for path in level if path not in ignored]

    def _is_folder(self, path: str) -> bool:
        return filesystem.is_folder(f"{self._root}/{path}")

    def _add_file(self, path: str, limits: SizeLimits) -> None:
        entry = self._read_file(path, limits)
        if entry:
            self.edits[path] = entry

    def _read_file(self, path: str, limits: SizeLimits, staged_oid: str = "") -> TreeEntry | None:
        """Store a file and return its entry. None if it is missing, a folder, or skipped."""
        full_path = f"{self._root}/{path}"
        data = None
        try:
            status = os.lstat(full_path)
            if stat.S_ISDIR(status.st_mode):
                return None
            mode = filesystem.git_mode(status)
            room = min(limits.file_bytes, limits.total_bytes - self._bytes_stored[limits])
            if not mode or status.st_size > room:
                self.skipped.append(path)
                return None
            version = filesystem.file_version(status)
            earlier_version, oid = self._earlier_hashes.get(full_path, ((), ""))
            is_known = earlier_version == version and (
                oid == staged_oid or self._store.touch_if_present(oid)
            )
            if not is_known:
                data = filesystem.read_content(full_path, mode)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError:
            self.skipped.append(path)
            return None
        # Outside the `try`: a failure to write the store must not pass for an unreadable file.
        if data is not None:
            oid = self._store_blob(data, staged_oid)
        if oid != staged_oid:
            self._bytes_stored[limits] += status.st_size
        if status.st_ctime_ns < self._settled_before:
            self.hashes[full_path] = (version, oid)
        if mode != trees.LINK:
            self.permissions[path] = stat.S_IMODE(status.st_mode)
        return TreeEntry(mode, oid)

    def _store_blob(self, data: bytes, staged_oid: str) -> str:
        """Return the id of this content, which is written only if it is not what is staged."""
        if staged_oid and self._store.hash_object("blob", data) == staged_oid:
            return staged_oid
        return self._store.write("blob", data)


def find_ignored(root: Path, candidates: Iterable[str], env: Mapping[str, str]) -> set[str]:
    """Return those of the paths that git's ignore rules match."""
    # A bare name could be read as pathspec magic.
    names = git.join_nul(f"./{path}" for path in candidates)
    command = ("check-ignore", "--no-index", "-z", "--stdin")
    output = git.run(root, *command, stdin=names, env=env, ok=(0, 1))
    return {path[2:] for path in git.split_nul(output)}


def build_ignore_env(store: ObjectStore, work: Path) -> dict[str, str]:
    """Return the variables with which the user's own ignore rules apply to the folder `work`."""
    repository = store.root / ".git" if store.user_index else store.folder
    return {"GIT_DIR": str(repository), "GIT_WORK_TREE": str(work)}
