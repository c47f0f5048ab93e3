"""Telling the ignored files that an agent wrote from those that its tools left behind."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from ro.snapshots import filesystem, ignored, scan

MAX_TEXT_BYTES = scan.UNTRACKED.file_bytes
# ELF, Mach-O, a Java class or a Mach-O of several architectures, and an archive of object files.
_COMPILED_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"!<arch>\n")
_LITTER_PATTERNS = (
    "*.log",
    "*.tmp",
    "*.bak",
    "*.orig",
    "*~",
    "*.out",
    "*.map",
    "*.d",
    "*.tsbuildinfo",
    "*cache",
    "_version.py",
    "*.lock",
    "*-lock.*",
    ".coverage*",
    "coverage.*",
    "lcov.info",
    "junit*.xml",
    "*.d.ts",
)
# What compilers, site builders and test runners write, even where the project has such sources.
_OUTPUT_SUFFIXES = frozenset(
    {
        "",
        ".js",
        ".mjs",
        ".cjs",
        ".css",
        ".html",
        ".svg",
        ".xml",
        ".json",
        ".yaml",
        ".yml",
        ".txt",
        ".md",
        ".csv",
    }
)
_SNIFFED_BYTES = 8000


def find_typed_files(root: Path, commands: Sequence[str]) -> list[str]:
    """Return the files that these shell commands spell out, as a here-document does.

    The commands must name the path, and hold every word of the file.
    """
    commands_by_path: dict[str, list[str]] = {}
    for command in commands:
        for path in _guess_paths(command):
            commands_by_path.setdefault(path, []).append(command)
    found = []
    for path, its_commands in commands_by_path.items():
        file = root / path
        if not (
            filesystem.is_reachable(root, path) and os.path.isfile(file) and is_plain_text(file)
        ):
            continue
        words = set(re.findall(r"\w+", file.read_text(errors="replace")))
        typed = "\n".join(its_commands)
        if words and all(word in typed for word in words):
            found.append(path)
    return found


def find_moved_files(root: Path, tops: Iterable[str], names: set[str]) -> Iterator[str]:
    """Yield the files at or under `tops` with these names, which have left the tree.

    They count in build folders too.
    """
    if not names:
        return
    for top in tops:
        top_name = os.path.basename(top)
        if not filesystem.is_folder(root / top):
            if top_name in names:
                yield top
        elif top_name in ignored.BUILD_FOLDERS or not ignored.is_generated(root, top):
            for folder, _, files in os.walk(root / top):
                for name in names.intersection(files):
                    yield os.path.relpath(f"{folder}/{name}", root)


def find_source_suffixes(tracked: Iterable[str]) -> set[str]:
    """Return the suffixes of the project's languages."""
    return {os.path.splitext(path)[1] for path in tracked} - _OUTPUT_SUFFIXES


def is_plain_text(path: Path) -> bool:
    """Whether this is a text file that is neither huge nor named like a log, cache or report."""
    if any(fnmatchcase(path.name, pattern) for pattern in _LITTER_PATTERNS) or path.is_symlink():
        return False
    try:
        with path.open("rb") as file:
            return path.stat().st_size <= MAX_TEXT_BYTES and b"\0" not in file.read(_SNIFFED_BYTES)
    except OSError:
        return False


def is_compiled(path: Path) -> bool:
    """Whether this file is a program, a library or an object file."""
    try:
        if path.is_symlink():
            return False
        with path.open("rb") as file:
            return file.read(8).startswith(_COMPILED_STARTS)
    except OSError:
        return False


def _guess_paths(command: str) -> set[str]:
    """Return all that could be a path inside the folder where the command starts."""
    bare_words = re.findall(r"[\w@+./-]+", command)
    quoted_words = re.findall(r"""(?<=['"])[^'"\\\n]+""", command)
    words = {*bare_words, *quoted_words}
    folders = {".", *re.findall(r"\bcd\s+([\w@+./-]+)", command)}
    paths = {os.path.normpath(os.path.join(folder, word)) for folder in folders for word in words}
    return {path for path in paths if not path.startswith(("/", "../")) and "\0" not in path}
