"""Finding the files that hold a project's memory, and reading and writing them safely."""

import fcntl
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from ro import files, hosts, masking, paths
from ro.config.layers import Config
from ro.config.settings import MEMORY_SOURCES, is_outside_project
from ro.errors import RoError
from ro.memory import entries
from ro.memory.entries import MAX_ENTRY_BYTES, MemoryEntry

SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".rst", ".adoc")
MAX_BYTES = 8 * 2**20  # of one project's memory, in all
MAX_FILES = 5000
MAX_LINES = 200_000  # of one file


class MemoryFile(NamedTuple):
    """A file of notes that may be read."""

    name: str  # as people and the model know it
    path: str
    size: int
    stamp: str  # changes when the file does
    skip_between: tuple[str, str] | None = None  # the marks around a part that is not to be read


class MemoryText(NamedTuple):
    file: str
    text: str


class MemoryProblem(NamedTuple):
    """Something about a memory file that the user should know."""

    kind: Literal["unread", "secret", "oversize", "duplicate", "missing"]
    file: str
    line: int  # 0 for the whole file
    message: str

    def __str__(self) -> str:
        if self.line:
            return f"{self.file}:{self.line}: {self.message}"
        return f"{self.file}: {self.message}"


class MemoryFiles:
    """Collects the files that may be read, and a problem for each that may not."""

    def __init__(self) -> None:
        self.files: list[MemoryFile] = []
        self.problems: list[MemoryProblem] = []
        self.size = 0
        self._seen_inodes: set[tuple[int, int]] = set()

    def skip(self, name: str, reason: str) -> None:
        self.problems.append(MemoryProblem("unread", name, 0, reason))

    def add_file(self, name: str, path: Path | str, within: Path | None = None) -> None:
        """Add a file, if it exists. With `within`, a link must lead to a text in that folder."""
        try:
            info = os.lstat(path)
            if stat.S_ISLNK(info.st_mode):
                if within and not self._check_link(name, Path(path), within):
                    return
                info = os.stat(path)
        except OSError:
            return
        inode = (info.st_dev, info.st_ino)
        if not stat.S_ISREG(info.st_mode) or inode in self._seen_inodes:
            return
        if self.size + info.st_size > MAX_BYTES:
            reason = f"not read, as memory is limited to {MAX_BYTES // 2**20} MB in all. Prune it."
            self.skip(name, reason)
            return
        self._seen_inodes.add(inode)
        self.size += info.st_size
        stamp = f"{info.st_ino} {info.st_size} {info.st_mtime_ns} {info.st_ctime_ns}"
        valid_name = name.encode(errors="replace").decode()
        self.files.append(MemoryFile(valid_name, str(path), info.st_size, stamp))

    def add_project(self, root: Path, configured: Sequence[str], prefix: str = "") -> None:
        """Add `memory/*.md` and the `configured` sources, with `prefix` before each name."""
        folder = resolve_case(root, "memory")
        if os.path.isdir(folder) and self._check_inside(f"{prefix}memory", folder, root):
            names = [
                name
                for name in _list_visible(folder)
                if name.lower().endswith(".md") and not is_shared_copy(name)
            ]
            self._add_folder(f"{prefix}{folder.name}", folder, names, root)
        for source in configured:
            self._add_configured(root, source, prefix)

    def add_global(self) -> None:
        """Add the user's own memory, from each host's folder."""
        for host in hosts.HOSTS:
            path = host.home() / "global_memory.md"
            self.add_file(paths.short(path), path)

    def read_texts(self) -> list[MemoryText]:
        """Return each file's entries as Markdown. Files with none are left out."""
        texts = []
        for file in self.files:
            parsed = read_entries(file, self.problems)
            if parsed:
                texts.append(MemoryText(file.name, entries.render_entries(parsed)))
        return texts

    def _add_configured(self, root: Path, source: str, prefix: str) -> None:
        path = root / os.path.expanduser(source)
        name = prefix + os.path.normpath(source)
        within = path if is_outside_project(source) else root
        if not os.path.exists(path):
            self.skip(name, "named in `memory.sources`, but there is no such file or folder.")
            return
        if not self._check_inside(name, path, within):
            return
        if path.is_dir():
            self._add_folder(name, path, _walk_texts(path), within)
        elif _is_text(path.name):
            self.add_file(name, path, within)
        else:
            reason = "named in `memory.sources`, but not read: it is not Markdown or plain text."
            self.skip(name, reason)

    def _add_folder(self, label: str, folder: Path, names: Iterable[str], within: Path) -> None:
        for name in names:
            if len(self.files) >= MAX_FILES:
                reason = f"not read to its end, as memory is limited to {MAX_FILES:,} files."
                self.skip(label, reason)
                return
            self.add_file(f"{label}/{name}", f"{folder}/{name}", within)

    def _check_inside(self, name: str, path: Path, within: Path) -> bool:
        if not files.is_inside(path, within):
            self.skip(name, "a link that leads out of the project; not followed.")
            return False
        return True

    def _check_link(self, name: str, path: Path, within: Path) -> bool:
        if not self._check_inside(name, path, within):
            return False
        if not _is_text(os.path.realpath(path)):
            self.skip(name, "a link to a file that is not Markdown or plain text; not followed.")
            return False
        return True


def find_project_memory(config: Config) -> MemoryFiles:
    found = MemoryFiles()
    found.add_project(config.root, config[MEMORY_SOURCES])
    return found


def find_all_memory(config: Config) -> MemoryFiles:
    """Find the project's memory and the user's global one."""
    found = find_project_memory(config)
    found.add_global()
    return found


def list_ignored_settings(config: Config) -> list[str]:
    """Return the notes on `memory.*` settings that the project asked for and did not get."""
    return [note for note in config.notes if "`memory." in note]


def read_entries(
    file: MemoryFile, problems: list[MemoryProblem], max_bytes: int = MAX_ENTRY_BYTES
) -> list[MemoryEntry]:
    """Return the file's entries with their secrets masked, and add what is wrong to `problems`."""
    return entries.parse_entries(file.name, _read_masked(file, problems), max_bytes)


def _read_masked(file: MemoryFile, problems: list[MemoryProblem]) -> str:
    def skip(reason: str) -> str:
        problems.append(MemoryProblem("unread", file.name, 0, reason))
        return ""

    try:
        text = files.read_text(Path(file.path))
    except OSError as error:
        return skip(f"not read: {error.strerror}.")
    if "\0" in text:
        return skip("not read: it is binary or UTF-16. Save it as UTF-8.")
    if text.count("\n") > MAX_LINES:
        return skip(f"not read, as it has over {MAX_LINES:,} lines. Prune it.")
    if file.skip_between:
        head, skipped, tail = partition_block(text, *file.skip_between)
        # Blank lines in its place keep the line numbers true.
        text = head + "\n" * skipped.count("\n") + tail
    masked = masking.mask(text)
    if masked != text:
        problems.append(_describe_secrets(file.name, text, masked))
    return masked


def partition_block(text: str, begin: str, end: str) -> tuple[str, str, str]:
    """Split text like `str.partition`, at the last block between these two marks."""
    start = text.rfind(begin)
    if start < 0:
        return text, "", ""
    stop = text.find(end, start)
    if stop < 0:
        return text, "", ""
    stop += len(end)
    return text[:start], text[start:stop], text[stop:]


def resolve_case(root: Path, name: str) -> Path:
    """Return `root / name`, in the letter case that the project uses."""
    path = root
    for part in name.split("/"):
        if not os.path.lexists(path / part):
            spellings = (other for other in _list_visible(path) if other.lower() == part.lower())
            part = next(spellings, part)
        path /= part
    return path


def resolve_for_writing(root: Path, name: str) -> Path:
    """Return the path of a memory file, or raise if it is not safe to write there."""
    if paths.contains_home(root.resolve()):
        raise RoError(
            f"{root} is not a project, and its files would reach every folder below it. "
            "Change to one."
        )
    path = resolve_case(root, name)
    if not files.is_inside(path, root):
        raise RoError(
            f"{name} is behind a link that leads out of the project. "
            "Replace the link and try again."
        )
    if os.path.lexists(path.parent) and not path.parent.is_dir():
        raise RoError(f"{path.parent} is not a folder. Move it away and try again.")
    if os.path.lexists(path) and not _is_file_or_text_link(path):
        raise RoError(f"{path} is not a text file. Move it away and try again.")
    return path


@contextmanager
def lock_project(root: Path) -> Iterator[None]:
    """Lock the project's folder itself: an agent in a sandbox cannot write to our lock folder."""
    folder = os.open(root, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def is_shared_copy(name: str) -> bool:
    """Whether this is a name that `--share` gives its copies: `shared_<10 hex digits>.md`."""
    digest = name.lower().removeprefix("shared_").removesuffix(".md")
    return len(name) == 20 and len(digest) == 10 and not digest.strip("0123456789abcdef")


def _describe_secrets(name: str, text: str, masked: str) -> MemoryProblem:
    pairs = zip(text.split("\n"), masked.split("\n"), strict=True)
    first, *others = [number for number, (old, new) in enumerate(pairs, 1) if old != new]
    message = "a secret was masked"
    if others:
        listed = ", ".join(map(str, others[:5]))
        if len(others) > 5:
            listed += " and others"
        message += f" (also on line {listed})"
    return MemoryProblem("secret", name, first, f"{message}. Remove it and revoke it.")


def _is_file_or_text_link(path: Path) -> bool:
    if not os.path.isfile(path):
        return False
    return not path.is_symlink() or _is_text(str(path.resolve()))


def _is_text(path: str) -> bool:
    name = path.lower()
    return name.endswith(".md") or (name.endswith(SUFFIXES) and not masking.is_secret_file(name))


def _list_visible(folder: Path) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except OSError:
        return []


def _walk_texts(folder: Path) -> Iterator[str]:
    """Yield the text files below `folder`, as paths relative to it."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(
            name for name in folders if not name.startswith(".") and name != "node_modules"
        )
        relative_parent = parent[len(str(folder)) + 1 :]
        for name in sorted(names):
            if _is_text(name) and not is_shared_copy(name):
                yield os.path.join(relative_parent, name)
