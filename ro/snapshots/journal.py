"""Changes to a project, written down before they are made so that a later ro can take them back.

A journal is a file of JSON lines in the state folder: a header, each action, and a last line once
all are done.
"""

import errno
import json
import os
import shutil
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from ro import files, paths
from ro.errors import FAILED, RoError
from ro.process import clock
from ro.snapshots import JOURNALS, filesystem, scan

MAX_AGE_SECONDS = 30 * 24 * 3600
_MAX_EMPTY_SECONDS = 60
_DONE = b"null\n"

# Is told the run that a journal belongs to, and whether its change was made.
OutcomeListener = Callable[[str, bool], None]


class JournalHeader(NamedTuple):
    """A journal's first line. Stored by position."""

    root: str
    run: str
    # A folder with the drafts and what they replace. It is in the project, so that renames work.
    holding: str
    emptied: list[str]  # folders to remove at the end, if they are empty


class JournalAction(NamedTuple):
    """One change, with what it takes to reverse it. Stored by position."""

    kind: Literal["put", "rename", "mkdir", "chmod"]
    path: str
    # For put, the backup of what it replaces. For rename, the new name.
    other: str = ""
    # For put, the new file's fingerprint. For chmod, the old mode and the new one.
    facts: tuple[int, ...] = ()


class Journal:
    """Makes changes, each after writing it down. Paths are relative to the project's root."""

    def __init__(self, file: Path, header: JournalHeader) -> None:
        self.root = Path(header.root)
        self.holding = header.holding
        self._file = file

    def put(self, draft: str, path: str, backup: str) -> None:
        """Move a draft into place. With a `backup`, it replaces a file, which is never missing."""
        self._record(JournalAction("put", path, backup, _fingerprint(self.root / draft)))
        if backup:
            link_or_copy(self.root / path, self.root / backup)
        _move(self.root / draft, self.root / path, self.holding)

    def rename(self, path: str, new_path: str) -> None:
        self._record(JournalAction("rename", path, new_path))
        _move(self.root / path, self.root / new_path, self.holding)

    def mkdir(self, path: str) -> None:
        self._record(JournalAction("mkdir", path))
        os.mkdir(self.root / path)

    def chmod(self, path: str, mode: int) -> None:
        old_mode = os.lstat(self.root / path).st_mode
        self._record(JournalAction("chmod", path, facts=(old_mode, mode)))
        os.chmod(self.root / path, stat.S_IMODE(mode))

    def _record(self, action: JournalAction) -> None:
        _append(self._file, _encode(action))


@contextmanager
def open_journal(
    root: Path, run: str, emptied: list[str], listener: OutcomeListener
) -> Iterator[Journal]:
    """Yield a journal. Its changes stand if the block ends well, and are taken back otherwise."""
    name = os.urandom(6).hex()
    file = paths.state_dir(JOURNALS) / name
    header = JournalHeader(str(root), run, scan.HOLDING_PREFIX + name, emptied)
    with files.locked(_lock_name(header)):
        try:
            _append(file, _encode(header))
            os.mkdir(root / header.holding, 0o700)
            # After a kill, `git add -A` must not commit the originals, nor `git clean -fd` remove
            # them.
            (root / header.holding / ".gitignore").write_text("*\n")
            yield Journal(file, header)
            _append(file, _DONE)
        finally:
            _conclude(file, listener)


def recover(listener: OutcomeListener) -> Iterator[str]:
    """Finish or take back what killed processes left. Yield what the user should know."""
    for file, header in _list_pending():
        try:
            with files.locked(_lock_name(header), deadline=clock.now()):
                if file.exists() and _can_recover(file, header):
                    is_done = _conclude(file, listener)
                    outcome = "finished" if is_done else "taken back"
                    yield (
                        f"Run {header.run} was killed while it changed {header.root}. "
                        f"Its change was {outcome}."
                    )
        except RoError as error:
            if error.exit_code == FAILED:  # or else its process is still at work
                yield str(error)


def relocate_journals(old: Path, new: Path) -> None:
    """Point the pending journals of a moved project at its new path."""
    for file, header in _list_pending():
        if header.root == str(old):
            actions = file.read_bytes().partition(b"\n")[2]
            files.write(file, _encode(header._replace(root=str(new))) + actions)


def link_or_copy(source: Path, target: Path) -> None:
    """Give a file or a link a second name, or else a copy that appears all at once."""
    try:
        os.link(source, target, follow_symlinks=False)
    except (OSError, NotImplementedError):
        draft = target.with_name("copy")
        shutil.copy2(source, draft, follow_symlinks=False)
        os.rename(draft, target)


def _list_pending() -> Iterator[tuple[Path, JournalHeader]]:
    for file in sorted(paths.state_dir(JOURNALS).glob("[!.]*")):
        with suppress(FileNotFoundError):
            lines = _read_lines(file)
            if lines:
                yield file, JournalHeader(*json.loads(lines[0]))
            elif file.stat().st_mtime < time.time() - _MAX_EMPTY_SECONDS:
                file.unlink()  # its process was killed before it wrote anything


def _can_recover(file: Path, header: JournalHeader) -> bool:
    """Whether the journal can be acted on.

    A project that was moved, or whose disk is away, is waited for until the journal is too old.
    """
    lines = _read_lines(file)
    needed = Path(header.root)
    if len(lines) > 1 and lines[-1] != _DONE:
        needed /= header.holding
    if needed.is_dir():
        return True
    if file.stat().st_mtime < time.time() - MAX_AGE_SECONDS:
        file.unlink()
    return False


def _conclude(file: Path, listener: OutcomeListener) -> bool:
    """Clean up after a whole change, or take back a partial one. Return whether it stands.

    This can itself be killed at any point, and run again.
    """
    lines = _read_lines(file)
    if not lines:
        file.unlink(missing_ok=True)
        return False
    header = JournalHeader(*json.loads(lines[0]))
    is_done = lines[-1] == _DONE
    originals = None
    if is_done:
        filesystem.remove(Path(header.root, header.holding))
        _remove_empty_folders(Path(header.root), header.emptied)
    else:
        originals = _roll_back(file, header, lines)
    listener(header.run, is_done)
    file.unlink()
    if originals:
        raise RoError(
            f"Run {header.run} was taken back, but for files edited since. "
            f"Their originals: {originals}",
            FAILED,
        )
    return is_done


def _roll_back(file: Path, header: JournalHeader, lines: list[bytes]) -> Path | None:
    """Reverse every action. Return the folder of any originals whose place the user has taken."""
    root = Path(header.root)
    holding = root / header.holding
    size = sum(map(len, lines))
    originals = None
    try:
        for line in reversed(lines[1:]):
            kind, path, other, facts = json.loads(line)
            _reverse_action(root, header.holding, JournalAction(kind, path, other, tuple(facts)))
            # The journal shrinks as it goes, so only its last action can be half done or undone.
            size -= len(line)
            os.truncate(file, size)
        if any(holding.glob("old-*")):
            originals = paths.state_dir("patches") / f"originals-{os.urandom(4).hex()}"
            shutil.move(holding, originals)
    except OSError as error:
        raise RoError(
            f"Could neither change the files nor put them all back ({error}). "
            f"The originals are in {holding}. The next ro command tries again.",
            FAILED,
        ) from error
    filesystem.remove(holding)
    return originals


def _reverse_action(root: Path, holding: str, action: JournalAction) -> None:
    """Take back an action that may be half done, unless the user has changed its file since."""
    if not filesystem.is_reachable(root, action.path):
        return
    path = root / action.path
    other = root / action.other
    filesystem.remove(_transit_path(path, holding))
    match action.kind:
        case "put" if not action.other:
            if _fingerprint(path) == action.facts:
                os.unlink(path)
        case "put" if os.path.lexists(other):
            if _fingerprint(path) in (action.facts, _fingerprint(other), ()):
                _move(other, path, holding)
                other.unlink(missing_ok=True)  # a rename between two names of one file does nothing
        case "rename" if os.path.lexists(other) and not os.path.lexists(path):
            _move(other, path, holding)
        case "mkdir":
            with suppress(OSError):
                os.rmdir(path)
        case "chmod" if os.path.lexists(path):
            old_mode, new_mode = action.facts
            if os.lstat(path).st_mode == new_mode:
                os.chmod(path, stat.S_IMODE(old_mode))


def _move(source: Path, target: Path, holding: str) -> None:
    """Rename, even where a folder of the project is mounted from elsewhere."""
    try:
        os.rename(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        draft = _transit_path(target, holding)
        if filesystem.is_folder(source):
            shutil.copytree(source, draft, symlinks=True)
        else:
            shutil.copy2(source, draft, follow_symlinks=False)
        os.rename(draft, target)
        filesystem.remove(source)


def _transit_path(path: Path, holding: str) -> Path:
    """Return where a copy from another file system waits to become `path`."""
    return path.with_name(f"{holding}-copy")


def _remove_empty_folders(root: Path, emptied: list[str]) -> None:
    for name in sorted(emptied, reverse=True):
        folder = root / name
        with suppress(OSError):
            if not filesystem.is_reachable_folder(root, name) or folder == Path.cwd():
                continue
            if os.listdir(folder) == ["__pycache__"]:  # it would keep a package importable
                filesystem.remove(folder / "__pycache__")
            os.rmdir(folder)


def _fingerprint(path: Path) -> tuple[int, ...]:
    """Return what shows an edit, and survives a copy to another file system."""
    if not os.path.lexists(path):
        return ()
    status = os.lstat(path)
    return status.st_mode, status.st_size, status.st_mtime_ns


def _lock_name(header: JournalHeader) -> str:
    return f"restore-{files.hash_path(Path(header.root))}"


def _encode(record: JournalHeader | JournalAction) -> bytes:
    return f"{json.dumps(record)}\n".encode()


def _read_lines(file: Path) -> list[bytes]:
    """Return a journal's lines, without a last one that was cut short."""
    if not file.exists():
        return []
    return [line for line in file.read_bytes().splitlines(keepends=True) if line.endswith(b"\n")]


def _append(file: Path, line: bytes) -> None:
    with file.open("ab") as opened:
        opened.write(line)
