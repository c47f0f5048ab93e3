"""The project's rule files that apply to a change, and how a person adds a rule."""

import codecs
import os
import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ro import encoding, files, git, masking
from ro.errors import RoError
from ro.git import trees
from ro.git.object_store import ObjectStore, ReadObject
from ro.providers.instructions import IMPORT
from ro.review import budget, file_filter
from ro.review.findings import Finding

REVIEW_FILE = "REVIEW.md"
NAMES = (REVIEW_FILE, "AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
MAX_BYTES = 12_000  # in one prompt
MAX_REVIEW_BYTES = 8000  # of those, for the files that were written for reviews
MAX_FILES = 16  # of each of the two sorts, in one prompt
MAX_MASKED_BYTES = 200_000  # of one file
MAX_LINKS = 4
MAX_TITLE = 150


class RuleFile(NamedTuple):
    path: str
    folder: str  # to whose files it applies; "" is the whole project
    text: str  # masked

    @property
    def is_for_reviews(self) -> bool:
        return posixpath.basename(self.path) == REVIEW_FILE


def read_rules(
    store: ObjectStore, tree: str, paths: Collection[str], is_hidden: Callable[[str], bool]
) -> list[RuleFile]:
    """Return a tree's rule files in the folders of these paths and above, the outermost first."""
    folders = sorted({"", *trees.all_parents(paths)}, key=lambda path: (path.count("/"), path))
    with store.reader() as read:
        reader = _RuleReader(store, read, tree, is_hidden)
        found = [rule for folder in folders for rule in reader.read_folder(folder)]
    # CLAUDE.md is often a link to AGENTS.md, a copy of it, or imports it.
    distinct: dict[tuple[str, str], RuleFile] = {}
    for rule in found:
        distinct.setdefault((rule.folder, rule.text), rule)
    return [rule for rule in distinct.values() if rule.text]


def select(rules: Sequence[RuleFile], paths: Collection[str]) -> list[RuleFile]:
    """Return the rules for these paths within the budget, on which REVIEW.md has first claim."""
    folders = {"", *trees.all_parents(paths)}
    applying = [rule for rule in rules if rule.folder in folders]
    first = _fit([rule for rule in applying if rule.is_for_reviews], MAX_REVIEW_BYTES)
    room = MAX_BYTES - sum(budget.count_bytes(rule.text) for rule in first)
    return first + _fit([rule for rule in applying if not rule.is_for_reviews], room)


def list_cut(rules: Sequence[RuleFile], paths: Collection[str]) -> list[str]:
    """Return the rule files for these paths that a prompt cannot hold whole."""
    folders = {"", *trees.all_parents(paths)}
    sent = select(rules, paths)
    wanted = [rule for rule in rules if rule.folder in folders]
    return [rule.path for rule in wanted if rule not in sent]


def add_rules(root: Path, dismissed: Sequence[Finding]) -> None:
    """Add the reason for each dismissal to the project's REVIEW.md, in that file's own encoding."""
    file = root / REVIEW_FILE
    if not files.is_inside(file, root):
        raise RoError(f"{file} is a link out of the project, so no rule can be added to it.")
    data = file.read_bytes() if file.exists() else b"# Rules for reviews\n\n"
    text = file_filter.to_utf8(data).decode(errors="replace")
    known = set(text.splitlines())
    lines = [line for line in dict.fromkeys(map(_format_rule, dismissed)) if line not in known]
    if not lines:
        return
    if text and not text.endswith("\n"):
        lines.insert(0, "")
    newline = "\r\n" if "\r\n" in text else "\n"
    codec = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}.get(data[:2])
    added = "".join(line + newline for line in lines)
    files.write(file, data + added.encode(codec or "utf-8", errors="replace"))


def _format_rule(finding: Finding) -> str:
    claim = finding.claim
    place = f" in `{claim.file}`" if claim.file else ""
    rule = f'- Do not report "{claim.title[:MAX_TITLE]}"{place}: {finding.decisions[-1].reason}'
    return " ".join(masking.mask(encoding.as_text(rule)).split())


def _fit(rules: list[RuleFile], max_bytes: int) -> list[RuleFile]:
    kept = rules[:MAX_FILES]
    texts = budget.share([rule.text for rule in kept], max_bytes)
    return [rule._replace(text=text) for rule, text in zip(kept, texts, strict=True)]


class _RuleReader:
    """Reads rule files from one tree. Links and imports lead only to that tree's own files."""

    def __init__(
        self, store: ObjectStore, read: ReadObject, tree: str, is_hidden: Callable[[str], bool]
    ) -> None:
        self._store = store
        self._read = read
        self._find = trees.make_finder(read)
        self._tree = tree
        self._is_hidden = is_hidden

    def read_folder(self, folder: str) -> Iterator[RuleFile]:
        """Yield a folder's rule files, and the Markdown files that they import with `@path`."""
        for name in NAMES:
            path = posixpath.join(folder, name)
            text = self._read_text(path)
            yield RuleFile(path, folder, text)
            imports = [name for name in re.findall(IMPORT, text) if name.endswith(".md")]
            for imported in imports[:MAX_FILES]:
                beside = _resolve(path, imported)
                yield RuleFile(beside, folder, self._read_text(beside))

    def _read_text(self, path: str) -> str:
        for _ in range(MAX_LINKS):
            entry = self._find(self._tree, path)
            if not entry or entry.mode in (trees.FOLDER, trees.SUBMODULE) or self._is_hidden(path):
                break
            data = self._read_blob(entry.oid)[:MAX_MASKED_BYTES]
            if entry.is_file:
                return file_filter.mask_content(data).decode().replace("\r\n", "\n").strip()
            path = _resolve(path, os.fsdecode(data))
        return ""

    def _read_blob(self, oid: str) -> bytes:
        try:
            return self._read(oid)
        except RoError:
            if not self._store.is_partial:
                raise
            return git.run(self._store.root, "cat-file", "blob", oid)  # this fetches it


def _resolve(file: str, written: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(file), written))
