"""Telling the ignored files that an agent wrote from those that its tools left behind."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from ro.workspace import ignored, scan

MAX_TEXT_BYTES = scan.UNTRACKED.file_bytes
_LITTER_NAMES = (
    *(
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
    ),
    *("*.lock", "*-lock.*", ".coverage*", "coverage.*", "lcov.info", "junit*.xml", "*.d.ts"),
)
# What compilers, site builders and test runners write, even in a project that has sources of the kind.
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


def typed(root: Path, commands: Sequence[str]) -> list[str]:
    """The files that these shell commands spell out, as with a here-document: the path, and every word in them."""
    naming: dict[str, list[str]] = {}
    for command in commands:
        for path in _paths_in(command):
            naming.setdefault(path, []).append(command)
    found = []
    for path in naming:
        if not (
            scan.is_reachable(root, path)
            and os.path.isfile(root / path)
            and is_plain_text(root / path)
        ):
            continue
        words = set(re.findall(r"\w+", (root / path).read_text(errors="replace")))
        text = "\n".join(naming[path])
        if words and all(word in text for word in words):
            found.append(path)
    return found


def moved(root: Path, tops: Iterable[str], names: set[str]) -> Iterator[str]:
    """The files with these names, which have left the tree. They count in build folders too."""
    for top in tops if names else ():
        if not scan.is_folder(root / top):
            if os.path.basename(top) in names:
                yield top
        elif os.path.basename(top) in ignored.BUILD_FOLDERS or not ignored.is_generated(root, top):
            for folder, _, files in os.walk(root / top):
                yield from (
                    os.path.relpath(f"{folder}/{name}", root) for name in names.intersection(files)
                )


def source_suffixes(tracked: Iterable[str]) -> set[str]:
    return {os.path.splitext(path)[1] for path in tracked} - _OUTPUT_SUFFIXES


def is_plain_text(path: Path) -> bool:
    """Whether this is a file of text that is neither huge nor named like a log, a cache or a report."""
    if any(fnmatchcase(path.name, pattern) for pattern in _LITTER_NAMES) or path.is_symlink():
        return False
    try:
        with path.open("rb") as file:
            return path.stat().st_size <= MAX_TEXT_BYTES and b"\0" not in file.read(_SNIFFED_BYTES)
    except OSError:
        return False


def _paths_in(command: str) -> set[str]:
    """All that could be a path inside the folder where the command starts."""
    words = {*re.findall(r"[\w@+./-]+", command), *re.findall(r"""(?<=['"])[^'"\\\n]+""", command)}
    folders = {".", *re.findall(r"\bcd\s+([\w@+./-]+)", command)}
    paths = {os.path.normpath(os.path.join(folder, word)) for folder in folders for word in words}
    return {path for path in paths if not path.startswith(("/", "../")) and "\0" not in path}
