"""Telling the ignored files that an agent wrote from those that its tools left behind."""

import os
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from ro.workspace import ignored

_OUTPUT_NAMES = (
    *("*.log", "*.tmp", "*.bak", "*.orig", "*~", "*.out", "*.map", "*.d", "*.tsbuildinfo", "*cache", "_version.py"),
    *("*.lock", "*-lock.*", ".coverage*", "coverage.*", "lcov.info", "junit*.xml"),
)
_COMPILED_SUFFIXES = (".js", ".mjs", ".cjs", ".d.ts", ".d.mts", ".d.cts", ".css")
_COMPILABLE_SUFFIXES = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".vue", ".scss", ".sass", ".less")
_SNIFFED_BYTES = 8000


class Sorted(NamedTuple):
    sources: list[str]  # files, and folders too large to look into
    output: list[str]


def sort(root: Path, tops: Iterable[str], is_unwanted: Callable[[str], bool], known: Iterable[str]) -> Sorted:
    """Text counts as a source unless its name or place says otherwise, or a `known` file compiles to it."""
    result = Sorted([], [])
    stems = {_stem(path) for path in known if path.endswith(_COMPILABLE_SUFFIXES)}
    for found in ignored.walk(root, tops, is_unwanted):
        if found.is_listed:
            continue
        is_compiled = found.path.endswith(_COMPILED_SUFFIXES) and _stem(found.path) in stems
        is_named_so = any(fnmatchcase(os.path.basename(found.path), pattern) for pattern in _OUTPUT_NAMES)
        is_output = found.is_generated or is_compiled or is_named_so or _is_binary(root / found.path)
        (result.output if is_output else result.sources).append(found.path)
    return result


def _stem(path: str) -> str:
    return os.path.basename(path).partition(".")[0]


def _is_binary(path: Path) -> bool:
    if path.is_symlink():
        return False
    try:
        with path.open("rb") as file:
            return b"\0" in file.read(_SNIFFED_BYTES)
    except OSError:
        return False
