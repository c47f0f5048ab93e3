"""Reads the change between two trees, as far as it may be shown and fits the page."""

from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from html import escape
from pathlib import Path
from typing import NamedTuple

from ro import git, masking
from ro.config.layers import Config
from ro.errors import RoError
from ro.git import object_store, trees
from ro.git.object_store import ObjectStore
from ro.git.trees import TreeDifference, TreeEntry
from ro.report import diff_lines, redaction
from ro.report.diff_lines import DiffLine
from ro.review import exclusions, file_filter

MAX_FILES = 300
MAX_FILE_BYTES = 1_000_000
MAX_FILE_LINES = 2000
MAX_PAGE_CHARS = 2_500_000  # of HTML, for all the diffs of a page
LINE_MARKUP_CHARS = 90

_MODE_NAMES = {
    trees.FILE: "file",
    trees.EXECUTABLE: "executable",
    trees.LINK: "link",
    trees.SUBMODULE: "submodule",
}


class ShownFile(NamedTuple):
    """One file of a diff, as the page shows it."""

    path: str
    status: str
    former: str = ""  # its name before a rename
    mode: str = ""  # said if it is not a plain file throughout
    added: int = 0
    removed: int = 0
    withheld: str = ""  # why it has no lines
    is_routine: bool = False  # a lock file or the like
    lines: tuple[DiffLine, ...] = ()

    @property
    def unshown(self) -> int:
        """How many of its changed lines did not fit."""
        shown = [line for line in self.lines if line.kind in ("added", "removed")]
        return self.added + self.removed - len(shown)


class ShownDiff(NamedTuple):
    """A diff as the page shows it. The counts include the files past the limit."""

    files: tuple[ShownFile, ...] = ()
    total: int = 0
    added: int = 0
    removed: int = 0
    missing: str = ""  # why there is none
    ignored: tuple[str, ...] = ()  # changed files that no snapshot holds


class _FileStat(NamedTuple):
    """One row of `git diff --numstat`."""

    change: TreeDifference
    former: str
    added: int = 0
    removed: int = 0
    is_binary: bool = False

    @property
    def names(self) -> list[str]:
        return [name for name in (self.change.path, self.former) if name]

    @property
    def versions(self) -> list[TreeEntry]:
        return [entry for entry in (self.change.old, self.change.new) if entry]


class DiffReader:
    """Reads the diffs of one page, which share its room."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._room = MAX_PAGE_CHARS
        masking.watch_project(root)

    def read(self, old: str, new: str, paths: Collection[str] | None = None) -> ShownDiff:
        """Return the diff of two trees, or of only these paths. A failure is in its `missing`."""
        try:
            with self._store.explain_missing_objects():
                changes = trees.list_differences(self._store, old, new)
                if paths is None:
                    return self._read_changes(changes)
                wanted = set(paths)
                diff = self._read_changes([change for change in changes if change.path in wanted])
                ignored = sorted(wanted.difference(change.path for change in changes))
                return diff._replace(ignored=tuple(map(redaction.redact, ignored)))
        except RoError as error:
            return ShownDiff(missing=redaction.redact(str(error)))

    # These are lazy, so that a project that is gone or has broken settings costs only the diff.

    @cached_property
    def _store(self) -> ObjectStore:
        return object_store.open_store(self._root)

    @cached_property
    def _exclusion_reason(self) -> Callable[[str], str]:
        return exclusions.build_name_filter(Config(self._root))

    @cached_property
    def _empty_blob(self) -> str:
        return self._store.write("blob", b"")

    def _read_changes(self, changes: list[TreeDifference]) -> ShownDiff:
        stats = list(self._count_lines(changes))
        listed = stats[:MAX_FILES]
        sizes = file_filter.read_blob_sizes(
            self._store, (entry for stat in listed for entry in stat.versions)
        )
        secret_files = file_filter.find_secret_files(self._store, changes)
        return ShownDiff(
            files=tuple(self._read_file(stat, sizes, secret_files) for stat in listed),
            total=len(stats),
            added=sum(stat.added for stat in stats),
            removed=sum(stat.removed for stat in stats),
        )

    def _count_lines(self, changes: list[TreeDifference]) -> Iterator[_FileStat]:
        """Have git count the changed lines, and find the renames among just these files."""
        old_entries = {change.path: change.old for change in changes if change.old}
        new_entries = {change.path: change.new for change in changes if change.new}
        old = trees.edit(self._store, None, old_entries)
        new = trees.edit(self._store, None, new_entries)
        output = trees.stream_diff(self._store, old, new, ("--numstat", "-z", "--find-renames"), ())
        fields = iter(git.split_nul(b"".join(output)))
        for field in fields:
            added, removed, path = field.split("\t", 2)
            former = ""
            if not path:  # a rename, whose two names follow
                former = next(fields)
                path = next(fields)
            change = TreeDifference(path, old_entries.get(former or path), new_entries.get(path))
            if added == "-":
                yield _FileStat(change, former, is_binary=True)
            else:
                yield _FileStat(change, former, int(added), int(removed))

    def _read_file(
        self, stat: _FileStat, sizes: dict[str, int], secret_files: set[str]
    ) -> ShownFile:
        file = ShownFile(
            path=redaction.redact(stat.change.path),
            status="renamed" if stat.former else trees.to_file_change(stat.change).status,
            former=redaction.redact(stat.former),
            mode=_describe_modes(stat.versions),
            added=stat.added,
            removed=stat.removed,
            withheld=self._reason_to_withhold(stat, sizes, secret_files),
        )
        if file.withheld:
            return file
        lines = diff_lines.highlight_changes(self._read_lines_that_fit(stat.change))
        is_routine = bool(self._exclusion_reason(stat.change.path))
        return file._replace(lines=tuple(lines), is_routine=is_routine)

    def _read_lines_that_fit(self, change: TreeDifference) -> list[DiffLine]:
        old_blob = self._oid(change.old)
        new_blob = self._oid(change.new)
        lines: list[DiffLine] = []
        for line in diff_lines.read_lines(self._store, old_blob, new_blob):
            if len(lines) == MAX_FILE_LINES or self._room <= 0:
                break
            self._room -= LINE_MARKUP_CHARS + len(redaction.mark_invisible(escape(line.text)))
            lines.append(line)
        return lines

    def _oid(self, entry: TreeEntry | None) -> str:
        return entry.oid if entry else self._empty_blob

    def _reason_to_withhold(
        self, stat: _FileStat, sizes: dict[str, int], secret_files: set[str]
    ) -> str:
        """Return why a file's lines are not shown, or ""."""
        if secret_files.intersection(stat.names):
            return exclusions.SECRET
        if any(self._exclusion_reason(name) == exclusions.EXCLUDED for name in stat.names):
            return exclusions.EXCLUDED
        if stat.is_binary:
            return exclusions.BINARY
        if any(entry.mode == trees.SUBMODULE for entry in stat.versions):
            return "submodule"
        if any(sizes.get(entry.oid, 0) > MAX_FILE_BYTES for entry in stat.versions):
            return f"larger than {MAX_FILE_BYTES // 10**6} MB"
        if self._room <= 0:
            return "the page is full"
        return ""


def _describe_modes(versions: list[TreeEntry]) -> str:
    modes = list(dict.fromkeys(_MODE_NAMES[entry.mode] for entry in versions))
    if modes == ["file"]:
        return ""
    return " → ".join(modes)
