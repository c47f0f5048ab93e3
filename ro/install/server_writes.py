"""Writing a planned change of MCP servers into a file that its host may rewrite at any moment."""

import contextlib
import stat
import time
from collections.abc import Iterator
from pathlib import Path

from ro import disk, files, paths
from ro.disk import MISSING, PathChange, PathState
from ro.errors import FAILED, RoError
from ro.hosts.homes import HostHome
from ro.install import server_file
from ro.install.conflict import ChangedMeanwhile

_STALE_LOCK_SECONDS = 30  # its holder renews it far more often
_LOCK_WAIT_SECONDS = 40


def write_change(kind: str, change: PathChange, homes: list[HostHome]) -> None:
    """Make the change in the file as it is now, which from then on only its owner can read."""
    path = change.path
    with _host_lock(kind, path, homes):
        current = disk.read_state(path)
        after = change.after if current == change.before else _rebase(kind, change, current)
        if after == current:
            return
        if after == MISSING:
            path.unlink()
            return
        if current != MISSING:
            path.chmod(path.stat().st_mode & stat.S_IRWXU)
        files.write(path, after.data, 0o600)


def _rebase(kind: str, change: PathChange, current: PathState) -> PathState:
    """Redo the change on what the host has written since, unless that touched the same server."""
    changed = ChangedMeanwhile(change.path)
    if current.type != "file":
        raise changed
    new_file = server_file.SYNTAXES[kind].new_file
    data = current.data
    try:
        before, after, now = (
            server_file.read_servers(kind, state.data or new_file)
            for state in (change.before, change.after, current)
        )
        for name in before.keys() | after.keys():
            if after.get(name) in (before.get(name), now.get(name)):
                continue
            if now.get(name) != before.get(name):
                raise changed
            data = server_file.set_server(kind, data, name, after.get(name))
    except ValueError as error:
        raise changed from error
    return PathState("file", data)


@contextlib.contextmanager
def _host_lock(kind: str, path: Path, homes: list[HostHome]) -> Iterator[None]:
    """Hold the lock that Claude Code takes to rewrite its file. Codex takes none."""
    if kind != "json_server":
        yield
        return
    named = _as_host_names_it(path, homes)
    lock = named.with_name(f"{named.name}.lock")
    lock.parent.mkdir(parents=True, exist_ok=True)
    deadline = time.monotonic() + _LOCK_WAIT_SECONDS
    while not _take_lock(lock):
        if time.monotonic() > deadline:
            raise RoError(f"{paths.short(lock)} is still held. Run the command again.", FAILED)
        time.sleep(files.LOCK_POLL_SECONDS)
    try:
        yield
    finally:
        with contextlib.suppress(FileNotFoundError):
            lock.rmdir()


def _as_host_names_it(path: Path, homes: list[HostHome]) -> Path:
    """Return the link by which a host reaches this file, since its lock is beside that."""
    for home in homes:
        setup = home.host.load_setup()
        if setup and disk.real_path(setup.server_file(home.folder)) == path:
            return setup.server_file(home.folder)
    return path


def _take_lock(lock: Path) -> bool:
    try:
        lock.mkdir()
    except FileExistsError:
        with contextlib.suppress(FileNotFoundError):
            if time.time() - lock.stat().st_mtime > _STALE_LOCK_SECONDS:
                lock.rmdir()
        return False
    return True
