"""The files that are listed and not sent."""

import codecs
import re
from collections.abc import Callable

from ro.config.layers import Config
from ro.config.settings import EXCLUDE
from ro.errors import RoError
from ro.providers import closed_paths, registry
from ro.runs import provider_choice
from ro.secrets import file_names
from ro.snapshots import scan

SECRET, EXCLUDED, BINARY = "secret file", "excluded by review.exclude", "binary"
CLOSED = "closed by a deny rule of Claude or Codex; review.exclude leaves it out"
HEAD_BYTES = 8000
UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

# Beyond what `is_secret_file` names: databases, and samples of `.env`, which often hold real values.
_PRIVATE = re.compile(r"\.env.*|.*\.(db|sqlite3?)(-wal|-shm|-journal)?")
_LOCKS = (
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "go.sum",
    "go.work.sum",
    "package.resolved",
)
_LOCK_SUFFIXES = (".lock", ".lockb", ".lockfile", ".lock.json", ".lock.hcl")
_GENERATED_SUFFIXES = (
    ".min.js",
    ".min.css",
    ".js.map",
    ".css.map",
    "_pb2.py",
    "_pb2_grpc.py",
    ".pb.go",
)
_GENERATED_FOLDERS = scan.DEPENDENCY_FOLDERS | scan.LITTER | {"dist"}
_GENERATED_MARK = re.compile(
    rb"(?im)^\W{1,9}(@generated\b|.{0,80}\bgenerated\b.{0,160}\bdo not (edit|modify))"
)


def by_name(config: Config) -> Callable[[str], str]:
    """A function from a path to the reason for leaving it out, or ""."""
    is_excluded = _matcher(config[EXCLUDE])

    def reason(path: str) -> str:
        *folders, name = path.lower().split("/")
        if is_named_secret(path):
            return SECRET
        if is_excluded(path):
            return EXCLUDED
        if name in _LOCKS or name.endswith(_LOCK_SUFFIXES):
            return "lock file"
        return (
            "generated"
            if name.endswith(_GENERATED_SUFFIXES) or _GENERATED_FOLDERS.intersection(folders)
            else ""
        )

    return reason


def closed(config: Config) -> Callable[[str], bool]:
    """A test for the paths that the user's own deny rules keep from a provider that may be asked."""
    names = [
        name
        for name in provider_choice.pinned_providers(config)
        or provider_choice.allowed_agents(config)
        if registry.find_binary(name, config)
    ]
    is_closed = closed_paths.build_matcher(config.root, names)
    top = str(config.root)
    return lambda path: is_closed(f"{top}/{path}")


def hidden(config: Config) -> Callable[[str], bool]:
    """A test for the paths that are kept out of a reviewer's copy too."""
    is_excluded, is_closed = _matcher(config[EXCLUDE]), closed(config)
    return lambda path: is_named_secret(path) or is_excluded(path) or is_closed(path)


def is_named_secret(path: str) -> bool:
    return file_names.is_secret(path) or bool(_PRIVATE.fullmatch(path.rpartition("/")[2].lower()))


def by_content(heads: list[bytes]) -> str:
    """The same from how a file's versions begin. A mark that the change itself adds or removes hides nothing."""
    if is_binary(heads[-1]):
        return BINARY
    is_generated = all(
        _GENERATED_MARK.search(b"\n".join(head.split(b"\n", 5)[:5])) for head in heads
    )
    return "generated" if is_generated else ""


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:HEAD_BYTES] and not data.startswith(UTF16_MARKS)


def _matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    if not patterns:
        return lambda path: False
    import pathspec

    try:
        return pathspec.GitIgnoreSpec.from_lines(patterns).match_file
    except ValueError as error:
        raise RoError(f"review.exclude: {error}. Write its patterns as in .gitignore.") from error
