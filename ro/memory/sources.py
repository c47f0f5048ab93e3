"""Which files hold a project's memory, and reading them safely."""

import fcntl
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ro import files, paths, secrets
from ro.config.keys.memory import leads_out
from ro.errors import RoError

SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".rst", ".adoc")
MAX_BYTES = 8 * 2**20  # of one project's memory, in all
MAX_FILES = 5000
MAX_LINES = 200_000  # of one file


class Source(NamedTuple):
    name: str  # as people and the model know it
    path: str
    size: int
    stamp: str  # changes when the file does
    skipping: tuple[str, str] | None = None  # the marks around a part that is not to be read


class Note(NamedTuple):
    """Something about a file that the user should know."""

    kind: str  # unread, secret, oversize, duplicate or missing
    file: str
    line: int  # 0 for the whole file
    message: str

    def __str__(self) -> str:
        return f"{self.file}{f':{self.line}' if self.line else ''}: {self.message}"


class Sources:
    """The files that may be read, and a note for each that may not."""

    def __init__(self) -> None:
        self.files: list[Source] = []
        self.notes: list[Note] = []
        self.size = 0
        self._seen: set[tuple[int, int]] = set()

    def skip(self, name: str, reason: str) -> None:
        self.notes.append(Note("unread", name, 0, reason))

    def add(self, name: str, path: Path | str, within: Path | None = None) -> None:
        """Add a file, if it exists. With `within`, it may be a link only to another text in that folder."""
        try:
            info = os.lstat(path)
            if stat.S_ISLNK(info.st_mode):
                if within and not self._may_follow(name, Path(path), within):
                    return
                info = os.stat(path)
        except OSError:
            return
        if not stat.S_ISREG(info.st_mode) or (info.st_dev, info.st_ino) in self._seen:
            return
        if self.size + info.st_size > MAX_BYTES:
            self.skip(
                name, f"not read, as memory is limited to {MAX_BYTES >> 20} MB in all. Prune it."
            )
            return
        self._seen.add((info.st_dev, info.st_ino))
        self.size += info.st_size
        stamp = f"{info.st_ino} {info.st_size} {info.st_mtime_ns} {info.st_ctime_ns}"
        self.files.append(
            Source(name.encode(errors="replace").decode(), str(path), info.st_size, stamp)
        )

    def add_project(self, root: Path, extra: Sequence[str], prefix: str = "") -> None:
        """Add `memory/*.md` and the configured sources."""
        folder = spelled(root, "memory")
        if os.path.isdir(folder) and self._stays_inside(f"{prefix}memory", folder, root):
            names = [
                name
                for name in _listed(folder)
                if name.lower().endswith(".md") and not is_shared_copy(name)
            ]
            self._add_all(f"{prefix}{folder.name}", folder, names, root)
        for written in extra:
            path = root / os.path.expanduser(written)
            name, within = prefix + os.path.normpath(written), path if leads_out(written) else root
            if not os.path.exists(path):
                self.skip(name, "named in `memory.sources`, but there is no such file or folder.")
            elif not self._stays_inside(name, path, within):
                continue
            elif path.is_dir():
                self._add_all(name, path, _texts_below(path), within)
            elif _is_text(path.name):
                self.add(name, path, within)
            else:
                self.skip(
                    name,
                    "named in `memory.sources`, but not read: it is not Markdown or plain text.",
                )

    def add_global(self) -> None:
        """Add the user's own memory, from either host's folder."""
        for folder in (paths.codex_home(), paths.claude_home()):
            path = folder / "global_memory.md"
            self.add(paths.short(path), path)

    def _add_all(self, label: str, folder: Path, names: Iterable[str], within: Path) -> None:
        for name in names:
            if len(self.files) >= MAX_FILES:
                self.skip(
                    label, f"not read to its end, as memory is limited to {MAX_FILES:,} files."
                )
                return
            self.add(f"{label}/{name}", f"{folder}/{name}", within)

    def _stays_inside(self, name: str, path: Path, within: Path) -> bool:
        if not (inside := files.is_inside(path, within)):
            self.skip(name, "a link that leads out of the project; not followed.")
        return inside

    def _may_follow(self, name: str, path: Path, within: Path) -> bool:
        if not self._stays_inside(name, path, within):
            return False
        if not (is_text := _is_text(os.path.realpath(path))):
            self.skip(name, "a link to a file that is not Markdown or plain text; not followed.")
        return is_text


def of_project(root: Path, extra: Sequence[str]) -> Sources:
    found = Sources()
    found.add_project(root, extra)
    return found


def read(source: Source, notes: list[Note]) -> str:
    """The file's text with its secrets masked. What the user should know is added to `notes`."""
    try:
        text = files.read_text(Path(source.path))
    except OSError as error:
        notes.append(Note("unread", source.name, 0, f"not read: {error.strerror}."))
        return ""
    if "\0" in text:
        notes.append(
            Note("unread", source.name, 0, "not read: it is binary or UTF-16. Save it as UTF-8.")
        )
        return ""
    if text.count("\n") > MAX_LINES:
        notes.append(
            Note(
                "unread", source.name, 0, f"not read, as it has over {MAX_LINES:,} lines. Prune it."
            )
        )
        return ""
    if source.skipping:
        head, skipped, tail = around(text, *source.skipping)
        text = head + "\n" * skipped.count("\n") + tail
    if (masked := secrets.mask(text)) != text:
        pairs = enumerate(zip(text.split("\n"), masked.split("\n"), strict=True), 1)
        lines = [number for number, (before, after) in pairs if before != after]
        more = (
            f" (also on line {', '.join(map(str, lines[1:6]))}{' and others' * (len(lines) > 6)})"
            if lines[1:]
            else ""
        )
        notes.append(
            Note(
                "secret",
                source.name,
                lines[0],
                f"a secret was masked{more}. Remove it and revoke it.",
            )
        )
    return masked


def around(text: str, begin: str, end: str) -> tuple[str, str, str]:
    """What comes before a marked block, the block with its marks, and what follows."""
    start = text.rfind(begin)
    if start < 0 or (stop := text.find(end, start)) < 0:
        return text, "", ""
    return text[:start], text[start : stop + len(end)], text[stop + len(end) :]


def spelled(root: Path, name: str) -> Path:
    """`root / name`, in the letter case that the project uses."""
    path = root
    for part in name.split("/"):
        if not os.path.lexists(path / part):
            part = next((other for other in _listed(path) if other.lower() == part.lower()), part)
        path /= part
    return path


def writable(root: Path, name: str) -> Path:
    """The path of a memory file that we are about to write."""
    if paths.holds_home(root.resolve()):
        raise RoError(
            f"{root} is not a project, and its files would reach every folder below it. Change to one."
        )
    path = spelled(root, name)
    if not files.is_inside(path, root):
        raise RoError(
            f"{name} is behind a link that leads out of the project. Replace the link and try again."
        )
    if os.path.lexists(path.parent) and not path.parent.is_dir():
        raise RoError(f"{path.parent} is not a folder. Move it away and try again.")
    if os.path.lexists(path) and not (
        os.path.isfile(path) and (not path.is_symlink() or _is_text(str(path.resolve())))
    ):
        raise RoError(f"{path} is not a text file. Move it away and try again.")
    return path


@contextmanager
def locked(root: Path) -> Iterator[None]:
    """Lock the project's folder itself: an agent in a sandbox cannot write to our folder of locks."""
    folder = os.open(root, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def is_shared_copy(name: str) -> bool:
    digest = name.lower().removeprefix("shared_").removesuffix(".md")
    return len(name) == 20 and len(digest) == 10 and not digest.strip("0123456789abcdef")


def _is_text(path: str) -> bool:
    name = path.lower()
    return name.endswith(".md") or (name.endswith(SUFFIXES) and not secrets.is_secret_file(name))


def _listed(folder: Path) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except OSError:
        return []


def _texts_below(folder: Path) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(
            name for name in folders if not name.startswith(".") and name != "node_modules"
        )
        below = parent[len(str(folder)) + 1 :]
        yield from (
            os.path.join(below, name)
            for name in sorted(names)
            if _is_text(name) and not is_shared_copy(name)
        )
