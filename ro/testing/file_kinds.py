"""The test guard: finds an agent's edits to the tests and the runner's config that judge it."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from ro import ecosystems
from ro.git import trees
from ro.git.object_store import ObjectStore
from ro.git.trees import TreeDifference, TreeEntry

_TEST_FOLDERS = {"test", "tests", "__tests__", "__snapshots__", "testdata"}
_TEST_NAME = rf"test(s|[_-].*)?\.\w+|.*[._-]test\.\w+|{ecosystems.TEST_NAME_PATTERN}"
_CHECK_SCRIPT_NAME = r"\.(ba)?sh$|test|check|verify"
_PYTEST_SECTION = rb"(?ms)^\[tool:pytest\].*?(?=\s*(?:^\[|\Z))"
# The place in a file's name where a number leaves it a name that runners find.
_BEFORE_TEST_SUFFIX = r"(?=([._-](test|spec))?\.)|$"


class GuardRules(NamedTuple):
    """What a builder may not change."""

    command: str  # the test command; without one, only the frozen files are guarded
    start_tree: str  # has the project's own tests and the runner's config
    may_edit_tests: bool  # those of the project, but never the frozen ones
    frozen: Mapping[str, TreeEntry]


def is_test_file(path: str) -> bool:
    *folders, name = path.split("/")
    if any(folder.lower() in _TEST_FOLDERS for folder in folders):
        return True
    return bool(re.fullmatch(_TEST_NAME, name))


def steers_runner(path: str, command: str) -> bool:
    """Whether a file decides what the test command runs, or how it judges that."""
    name = os.path.basename(path)
    if any(fnmatchcase(name, pattern) for pattern in ecosystems.RUNNER_FILES):
        return True
    if any(fnmatchcase(path, pattern) for pattern in ecosystems.RUNNER_STAND_INS):
        return True
    program, *arguments = (word.removeprefix("./") for word in re.split(r"[\s;&|'\"()]+", command))
    if path == program or ecosystems.TASK_FILES.get(program) == name.lower():
        return True
    return path in arguments and bool(re.search(_CHECK_SCRIPT_NAME, name))


def find_reverts(
    store: ObjectStore, rules: GuardRules, before: str, after: str
) -> dict[str, TreeEntry | None]:
    """Return the edits that take back what a builder who got `before` was not allowed to do."""
    if before == after:
        return {}
    changed = {difference.path for difference in trees.list_differences(store, before, after)}
    reverts: dict[str, TreeEntry | None] = {}
    if rules.command and not rules.may_edit_tests:
        for difference in trees.list_differences(store, rules.start_tree, after):
            if difference.path not in changed:
                continue
            allowed = _allowed_entry(store, difference, rules.command)
            if allowed != difference.new:
                reverts[difference.path] = allowed
    return reverts | {path: entry for path, entry in rules.frozen.items() if path in changed}


def pick_new_tests(differences: Sequence[TreeDifference], command: str) -> dict[str, TreeEntry]:
    """Return the test files that these differences add."""
    added = {path: new for path, old, new in differences if new and new.is_file and not old}
    return {
        path: entry
        for path, entry in added.items()
        if is_test_file(path) and not steers_runner(path, command)
    }


def rename_collisions(
    added: Mapping[str, TreeEntry], taken: Mapping[str, TreeEntry]
) -> dict[str, TreeEntry]:
    """Return the added test files, renamed where a different file has the name already."""
    placed: dict[str, TreeEntry] = {}
    for path, entry in added.items():
        occupied = {**taken, **placed}
        while path in occupied and occupied[path] != entry:
            folder, name = os.path.split(path)
            path = os.path.join(folder, re.sub(_BEFORE_TEST_SUFFIX, "_2", name, count=1))
        placed[path] = entry
    return placed


def _allowed_entry(store: ObjectStore, change: TreeDifference, command: str) -> TreeEntry | None:
    """Return the entry that is allowed at a path that a builder changed."""
    if (change.old and is_test_file(change.path)) or steers_runner(change.path, command):
        return change.old
    name = os.path.basename(change.path)
    if name == "setup.cfg":
        old_sections = re.findall(_PYTEST_SECTION, _read(store, change.old))
        new_sections = re.findall(_PYTEST_SECTION, _read(store, change.new))
        return change.new if old_sections == new_sections else change.old
    if name not in ecosystems.RUNNER_SECTIONS:
        return change.new
    if not change.old and change.path != name:
        return change.new  # a new package brings its own settings
    return _with_old_sections(store, change, name)


def _with_old_sections(store: ObjectStore, change: TreeDifference, name: str) -> TreeEntry | None:
    """Put back the runner's settings in a manifest. Other changes, such as a dependency, stay."""
    try:
        old = _parse_manifest(name, _read(store, change.old))
        new = _parse_manifest(name, _read(store, change.new))
        sections = ecosystems.RUNNER_SECTIONS[name]
        altered = [keys for keys in sections if _lookup(old, keys) != _lookup(new, keys)]
        if not altered:
            return change.new
        for keys in altered:
            _replace(new, keys, _lookup(old, keys))
    except (ValueError, TypeError, AttributeError):
        return change.old
    if new == old or not change.new:
        return change.old
    return TreeEntry(trees.FILE, store.write("blob", _format_manifest(name, new).encode()))


def _parse_manifest(name: str, data: bytes) -> Any:
    text = data.decode("utf-8-sig")
    if name.endswith(".json"):
        return json.loads(text or "{}")
    import tomlkit

    return tomlkit.parse(text)


def _format_manifest(name: str, document: Any) -> str:
    if name.endswith(".json"):
        return json.dumps(document, indent=2, ensure_ascii=False) + "\n"
    return str(document.as_string())


def _lookup(document: Any, keys: Sequence[str]) -> Any:
    for key in keys:
        if not isinstance(document, dict):
            return None
        document = document.get(key)
    return document


def _replace(document: Any, keys: Sequence[str], value: object) -> None:
    """Set the value at these keys, or delete it for None."""
    *outer_keys, last_key = keys
    for key in outer_keys:
        document = document.setdefault(key, {})
    if value is None:
        del document[last_key]
    else:
        document[last_key] = value


def _read(store: ObjectStore, entry: TreeEntry | None) -> bytes:
    if not (entry and entry.is_file):
        return b""
    return store.run("cat-file", "blob", entry.oid)
