"""The change between two trees, as far as it may be shown and fits the page."""

from collections.abc import Callable, Iterator
from functools import cached_property
from html import escape
from pathlib import Path
from typing import NamedTuple

from ro import git, secrets
from ro.config.layers import Config
from ro.errors import RoError
from ro.git import object_store, trees
from ro.git.object_store import ObjectStore
from ro.git.trees import TreeDifference, TreeEntry
from ro.report import lines, text
from ro.report.lines import Line
from ro.review.sending import exclusions, material

MAX_FILES = 300
MAX_FILE_BYTES = 1_000_000
MAX_FILE_LINES = 2000
MAX_PAGE_CHARS = 2_500_000  # of HTML, for all the diffs of a page
LINE_MARKUP_CHARS = 90

_MODES = {
    trees.FILE: "file",
    trees.EXECUTABLE: "executable",
    trees.LINK: "link",
    trees.SUBMODULE: "submodule",
}


class File(NamedTuple):
    path: str
    status: str
    former: str = ""  # its name before a rename
    mode: str = ""  # said if it is not a plain file throughout
    added: int = 0
    removed: int = 0
    withheld: str = ""  # why it has no lines
    is_routine: bool = False  # a lock file or the like
    lines: tuple[Line, ...] = ()

    @property
    def unshown(self) -> int:
        return (
            self.added
            + self.removed
            - sum(line.kind in ("added", "removed") for line in self.lines)
        )


class Diff(NamedTuple):
    files: tuple[File, ...] = ()
    total: int = 0  # like the two sums, of the files past the limit too
    added: int = 0
    removed: int = 0
    missing: str = ""  # why there is none


class _Counted(NamedTuple):
    change: TreeDifference
    former: str
    added: int
    removed: int
    is_binary: bool


class Reader:
    """Reads the diffs of one page, which share its room."""

    def __init__(self, root: Path) -> None:
        self._root, self._room = root, MAX_PAGE_CHARS
        secrets.watch(root)

    def between(self, old: str, new: str, paths: list[str]) -> Diff:
        wanted = set(paths)
        return self.of(
            lambda store: [
                found for found in trees.list_differences(store, old, new) if found.path in wanted
            ]
        )

    def of(self, differences: Callable[[ObjectStore], list[TreeDifference]]) -> Diff:
        try:
            with self._store.explain_missing_objects():
                changed = differences(self._store)
                counted = list(self._counted(changed))
                listed = counted[:MAX_FILES]
                sizes = material.sizes(
                    self._store, (entry for each in listed for entry in each.change[1:])
                )
                private = material.secret_files(self._store, changed)
                files = tuple(self._file(each, sizes, private) for each in listed)
        except RoError as error:
            return Diff(missing=text.private(str(error)))
        return Diff(
            files,
            len(counted),
            sum(each.added for each in counted),
            sum(each.removed for each in counted),
        )

    @cached_property
    def _store(self) -> ObjectStore:
        return object_store.open_store(self._root)

    @cached_property
    def _reason(self) -> Callable[[str], str]:
        return exclusions.by_name(Config(self._root))

    @cached_property
    def _empty(self) -> str:
        return self._store.write("blob", b"")

    def _counted(self, changed: list[TreeDifference]) -> Iterator[_Counted]:
        olds, news = (
            {path: old for path, old, _ in changed if old},
            {path: new for path, _, new in changed if new},
        )
        old, new = (trees.edit(self._store, None, side) for side in (olds, news))
        listed = trees.stream_diff(self._store, old, new, ("--numstat", "-z", "--find-renames"), ())
        fields = iter(git.split_nul(b"".join(listed)))
        for field in fields:
            added, removed, path = field.split("\t", 2)
            former, path = ("", path) if path else (next(fields), next(fields))
            counts = (0, 0) if added == "-" else (int(added), int(removed))
            yield _Counted(
                TreeDifference(path, olds.get(former or path), news.get(path)),
                former,
                *counts,
                added == "-",
            )

    def _file(self, counted: _Counted, sizes: dict[str, int], private: set[str]) -> File:
        (path, old, new), former, added, removed, _ = counted
        status = "renamed" if former else trees.to_file_change(counted.change).status
        file = File(
            text.private(path), status, text.private(former), _mode(old, new), added, removed
        )
        if private.intersection((path, former)):
            return file._replace(withheld=exclusions.SECRET)
        if withheld := self._withheld(counted, sizes):
            return file._replace(withheld=withheld)
        kept: list[Line] = []
        for line in lines.between(
            self._store, *(entry.oid if entry else self._empty for entry in (old, new))
        ):
            if len(kept) == MAX_FILE_LINES or self._room <= 0:
                break
            self._room -= LINE_MARKUP_CHARS + len(text.visible(escape(line.text)))
            kept.append(line)
        return file._replace(lines=tuple(lines.stressed(kept)), is_routine=bool(self._reason(path)))

    def _withheld(self, counted: _Counted, sizes: dict[str, int]) -> str:
        path, old, new = counted.change
        versions = [entry for entry in (old, new) if entry]
        for reason in map(self._reason, filter(None, (path, counted.former))):
            if reason == exclusions.EXCLUDED:
                return reason
        if counted.is_binary:
            return exclusions.BINARY
        if any(entry.mode == trees.SUBMODULE for entry in versions):
            return "submodule"
        if any(sizes.get(entry.oid, 0) > MAX_FILE_BYTES for entry in versions):
            return f"larger than {MAX_FILE_BYTES // 10**6} MB"
        return "the page is full" if self._room <= 0 else ""


def _mode(old: TreeEntry | None, new: TreeEntry | None) -> str:
    modes = dict.fromkeys(_MODES[entry.mode] for entry in (old, new) if entry)
    return "" if list(modes) == ["file"] else " → ".join(modes)
