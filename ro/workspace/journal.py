"""Changes to a project that are written down before they are made, so that a later ro can take them back.

A journal is a file of JSON lines in the state folder: a header, each action, and a last line once all are done.
"""

import errno
import json
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ro import files, paths
from ro.errors import FAILED, RoError
from ro.process import clock
from ro.workspace import JOURNALS, folders, scan

MAX_AGE_SECONDS = 30 * 24 * 3600
_DONE = b"null\n"

# Told the run that a journal belongs to, and whether its change was made.
Listener = Callable[[str, bool], None]


class Header(NamedTuple):
    root: str
    run: str
    holding: (
        str  # a folder in the project, for one file system, with drafts and with what they replace
    )
    emptied: list[str]  # folders to remove at the end, if they are empty


class Action(NamedTuple):
    kind: str  # put, rename, mkdir or chmod
    path: str
    other: str = ""  # put: the backup of what it replaces; rename: the new name
    facts: tuple[
        int, ...
    ] = ()  # put: the mark of the new file; chmod: the old mode and the new one


class Journal:
    """Paths are relative to the project's root."""

    def __init__(self, file: Path, header: Header) -> None:
        self.root, self.holding = Path(header.root), header.holding
        self._file = file

    def put(self, draft: str, path: str, backup: str) -> None:
        """With a `backup`, it replaces a file, which is at no moment missing."""
        self._note(Action("put", path, backup, _mark(self.root / draft)))
        if backup:
            link(self.root / path, self.root / backup)
        _rename(self.root / draft, self.root / path, self.holding)

    def rename(self, path: str, new_path: str) -> None:
        self._note(Action("rename", path, new_path))
        _rename(self.root / path, self.root / new_path, self.holding)

    def mkdir(self, path: str) -> None:
        self._note(Action("mkdir", path))
        os.mkdir(self.root / path)

    def chmod(self, path: str, mode: int) -> None:
        self._note(Action("chmod", path, facts=(os.lstat(self.root / path).st_mode, mode)))
        os.chmod(self.root / path, mode & 0o7777)

    def _note(self, action: Action) -> None:
        _append(self._file, _line(action))


@contextmanager
def opened(root: Path, run: str, emptied: list[str], listener: Listener) -> Iterator[Journal]:
    """All that the block does stands if it ends well, and is taken back otherwise."""
    name = os.urandom(6).hex()
    file, header = (
        paths.state_dir(JOURNALS) / name,
        Header(str(root), run, scan.HOLDING_PREFIX + name, emptied),
    )
    with files.locked(_lock(header)):
        try:
            _append(file, _line(header))
            os.mkdir(root / header.holding, 0o700)
            # After a kill, `git add -A` must not commit the originals, nor `git clean -fd` remove them.
            (root / header.holding / ".gitignore").write_text("*\n")
            yield Journal(file, header)
            _append(file, _DONE)
        finally:
            _conclude(file, listener)


def recover(listener: Listener) -> Iterator[str]:
    """Finish or take back what killed processes left. Yields what the user should know."""
    for file, header in _pending():
        try:
            with files.locked(_lock(header), deadline=clock.now()):
                if file.exists() and _is_in_reach(file, header):
                    is_done = _conclude(file, listener)
                    outcome = "finished" if is_done else "taken back"
                    yield f"Run {header.run} was killed while it changed {header.root}. Its change was {outcome}."
        except RoError as error:
            if error.exit_code == FAILED:  # or else its process is still at work
                yield str(error)


def relocate(old: Path, new: Path) -> None:
    for file, header in _pending():
        if header.root == str(old):
            rest = file.read_bytes().partition(b"\n")[2]
            files.write(file, _line(header._replace(root=str(new))) + rest)


def link(source: Path, target: Path) -> None:
    """A second name for a file or a link, or else a copy that appears all at once."""
    try:
        os.link(source, target, follow_symlinks=False)
    except (OSError, NotImplementedError):
        draft = target.with_name("copy")
        shutil.copy2(source, draft, follow_symlinks=False)
        os.rename(draft, target)


def _pending() -> Iterator[tuple[Path, Header]]:
    for file in sorted(paths.state_dir(JOURNALS).glob("[!.]*")):
        with suppress(FileNotFoundError):
            if lines := _lines(file):
                yield file, Header(*json.loads(lines[0]))
            elif file.stat().st_mtime < time.time() - 60:  # killed before it wrote anything
                file.unlink()


def _is_in_reach(file: Path, header: Header) -> bool:
    """A project that was moved, or whose disk is away, is waited for."""
    lines = _lines(file)
    needed = header.holding if len(lines) > 1 and lines[-1] != _DONE else ""
    if Path(header.root, needed).is_dir():
        return True
    if file.stat().st_mtime < time.time() - MAX_AGE_SECONDS:
        file.unlink()
    return False


def _conclude(file: Path, listener: Listener) -> bool:
    """Whether the change stands. This can itself be killed at any point, and run again."""
    if not (lines := _lines(file)):
        file.unlink(missing_ok=True)
        return False
    header = Header(*json.loads(lines[0]))
    root, is_done = Path(header.root), lines[-1] == _DONE
    holding, kept = root / header.holding, None
    if is_done:
        folders.remove(holding)
        _remove_empty(root, header.emptied)
    else:
        try:
            _take_back(file, header, lines)
            if any(holding.glob("old-*")):  # the user has since put something in their place
                kept = shutil.move(
                    holding, paths.state_dir("patches") / f"originals-{os.urandom(4).hex()}"
                )
        except OSError as error:
            message = f"Could neither change the files nor put them all back ({error}). The originals are in {holding}."
            raise RoError(f"{message} The next ro command tries again.", FAILED) from error
        folders.remove(holding)
    listener(header.run, is_done)
    file.unlink()
    if kept:
        raise RoError(
            f"Run {header.run} was taken back, but for files edited since. Their originals: {kept}",
            FAILED,
        )
    return is_done


def _take_back(file: Path, header: Header, lines: list[bytes]) -> None:
    """The journal shrinks as it goes, so only its last action can be half done or half undone."""
    size = sum(map(len, lines))
    for line in reversed(lines[1:]):
        kind, path, other, facts = json.loads(line)
        _reverse(Path(header.root), header.holding, Action(kind, path, other, tuple(facts)))
        size -= len(line)
        os.truncate(file, size)


def _reverse(root: Path, holding: str, action: Action) -> None:
    path, other = root / action.path, root / action.other
    if not scan.is_reachable(root, action.path):
        return
    folders.remove(_spare(path, holding))
    match action.kind:
        case "put" if not action.other:
            if _mark(path) == action.facts:
                os.unlink(path)
        case "put" if os.path.lexists(other):
            if _mark(path) in (action.facts, _mark(other), ()):
                _rename(other, path, holding)
                other.unlink(missing_ok=True)  # a rename between two names of one file does nothing
        case "rename" if os.path.lexists(other) and not os.path.lexists(path):
            _rename(other, path, holding)
        case "mkdir":
            with suppress(OSError):
                os.rmdir(path)
        case "chmod" if os.path.lexists(path) and os.lstat(path).st_mode == action.facts[1]:
            os.chmod(path, action.facts[0] & 0o7777)


def _rename(source: Path, target: Path, holding: str) -> None:
    try:
        os.rename(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        # A folder of the project is mounted from elsewhere.
        draft = _spare(target, holding)
        if scan.is_folder(source):
            shutil.copytree(source, draft, symlinks=True)
        else:
            shutil.copy2(source, draft, follow_symlinks=False)
        os.rename(draft, target)
        folders.remove(source)


def _spare(path: Path, holding: str) -> Path:
    """Where a copy from another file system waits to become `path`."""
    return path.with_name(f"{holding}-copy")


def _remove_empty(root: Path, emptied: list[str]) -> None:
    for folder in sorted(emptied, reverse=True):
        with suppress(OSError):
            if scan.is_reachable(root, f"{folder}/") and root / folder != Path.cwd():
                if os.listdir(root / folder) == [
                    "__pycache__"
                ]:  # it would keep a package importable
                    folders.remove(root / folder / "__pycache__")
                os.rmdir(root / folder)


def _mark(path: Path) -> tuple[int, ...]:
    """What shows an edit, and survives a copy to another file system."""
    if not os.path.lexists(path):
        return ()
    status = os.lstat(path)
    return status.st_mode, status.st_size, status.st_mtime_ns


def _lock(header: Header) -> str:
    return f"restore-{files.key_for(Path(header.root))}"


def _line(record: Header | Action) -> bytes:
    return f"{json.dumps(record)}\n".encode()


def _lines(file: Path) -> list[bytes]:
    """Without a last one that was cut short."""
    data = file.read_bytes() if file.exists() else b""
    return [line for line in data.splitlines(keepends=True) if line.endswith(b"\n")]


def _append(file: Path, line: bytes) -> None:
    with file.open("ab") as opened_file:
        opened_file.write(line)
