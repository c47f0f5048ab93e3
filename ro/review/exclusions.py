"""The rules for the files that a reviewer is told of, and does not get."""

import codecs
import re
from collections.abc import Callable
from typing import NamedTuple

from ro.config.layers import Config
from ro.config.settings import EXCLUDE
from ro.errors import RoError
from ro.masking import file_names
from ro.providers import registry
from ro.runs import provider_choice
from ro.snapshots import scan

# The reasons, as the user reads them.
SECRET = "secret file"
EXCLUDED = "excluded by review.exclude"
BINARY = "binary"
LOCK_FILE = "lock file"
GENERATED = "generated"
CLOSED = "closed by a deny rule of Claude or Codex; review.exclude leaves it out"

HEAD_BYTES = 8000
UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class _NameRule(NamedTuple):
    """Files that tools write, in lower case."""

    reason: str
    names: tuple[str, ...] = ()
    suffixes: tuple[str, ...] = ()
    folders: frozenset[str] = frozenset()


_NAME_RULES = (
    _NameRule(
        LOCK_FILE,
        names=(
            "package-lock.json",
            "npm-shrinkwrap.json",
            "pnpm-lock.yaml",
            "go.sum",
            "go.work.sum",
            "package.resolved",
        ),
        suffixes=(".lock", ".lockb", ".lockfile", ".lock.json", ".lock.hcl"),
    ),
    _NameRule(
        GENERATED,
        suffixes=(
            ".min.js",
            ".min.css",
            ".js.map",
            ".css.map",
            "_pb2.py",
            "_pb2_grpc.py",
            ".pb.go",
        ),
        folders=frozenset({*scan.DEPENDENCY_FOLDERS, *scan.LITTER, "dist"}),
    ),
)
# Beyond `file_names.is_secret`: databases, and samples of `.env`, which often hold real values.
_PRIVATE_NAME = re.compile(r"\.env.*|.*\.(db|sqlite3?)(-wal|-shm|-journal)?")
_GENERATED_MARK = re.compile(
    rb"(?im)^\W{1,9}(@generated\b|.{0,80}\bgenerated\b.{0,160}\bdo not (edit|modify))"
)


class ExclusionRules(NamedTuple):
    """Tests of a path from the project's root. Loading them reads the providers' settings."""

    reason_by_name: Callable[[str], str]  # "" for a file that may be sent
    is_closed: Callable[[str], bool]  # by the user's deny rules for a provider that may be asked
    is_hidden: Callable[[str], bool]  # kept out of a reviewer's copy of the project too


def load_rules(config: Config) -> ExclusionRules:
    is_excluded = _compile_patterns(config[EXCLUDE])
    is_closed = _closed_path_test(config)

    def is_hidden(path: str) -> bool:
        return is_named_secret(path) or is_excluded(path) or is_closed(path)

    return ExclusionRules(build_name_filter(config), is_closed, is_hidden)


def build_hidden_matcher(config: Config) -> Callable[[str], bool]:
    """Return a test for the paths that are kept out of a reviewer's copy of the project."""
    return load_rules(config).is_hidden


def build_name_filter(config: Config) -> Callable[[str], str]:
    """Return a function from a path to the reason for leaving it out, or ""."""
    is_excluded = _compile_patterns(config[EXCLUDE])

    def find_reason(path: str) -> str:
        if is_named_secret(path):
            return SECRET
        if is_excluded(path):
            return EXCLUDED
        *folders, name = path.lower().split("/")
        for rule in _NAME_RULES:
            if name in rule.names or name.endswith(rule.suffixes):
                return rule.reason
            if not rule.folders.isdisjoint(folders):
                return rule.reason
        return ""

    return find_reason


def reason_by_content(heads: list[bytes]) -> str:
    """Return the reason for leaving a file out, or "", from how its versions begin."""
    if is_binary(heads[-1]):
        return BINARY
    # A mark that the change itself adds or removes hides nothing.
    if all(_has_generated_mark(head) for head in heads):
        return GENERATED
    return ""


def is_named_secret(path: str) -> bool:
    name = path.rpartition("/")[2].lower()
    return file_names.is_secret(path) or bool(_PRIVATE_NAME.fullmatch(name))


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:HEAD_BYTES] and not data.startswith(UTF16_MARKS)


def _has_generated_mark(head: bytes) -> bool:
    first_lines = head.split(b"\n", 5)[:5]
    return bool(_GENERATED_MARK.search(b"\n".join(first_lines)))


def _closed_path_test(config: Config) -> Callable[[str], bool]:
    allowed = provider_choice.pinned_providers(config) or provider_choice.allowed_agents(config)
    installed = [name for name in allowed if registry.find_binary(name, config)]
    is_closed = registry.match_closed_paths(config.root, installed)
    root = str(config.root)
    return lambda path: is_closed(f"{root}/{path}")


def _compile_patterns(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    if not patterns:
        return lambda path: False
    import pathspec

    try:
        return pathspec.GitIgnoreSpec.from_lines(patterns).match_file
    except ValueError as error:
        raise RoError(f"review.exclude: {error}. Write its patterns as in .gitignore.") from error
