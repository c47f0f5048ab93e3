"""Which files are tests or steer the test runner, and putting back those that an agent may not change."""

import json
import os
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from ro.git.trees import TreeDifference, TreeEntry
from ro.workflows.code import Code
from ro.workflows.job import Job
from ro.workflows.options import EDIT_TESTS

_TEST_FOLDERS = {"test", "tests", "__tests__", "__snapshots__", "testdata"}
_TEST_NAME = re.compile(
    r"test(s|[_-].*)?\.\w+|.*[._-]test\.\w+|.*(\.spec\.\w+|_spec\.rb)|.*Tests?\.(java|kt|cs|php|swift)"
)
_RUNNER_FILES = (
    *(
        "conftest.py",
        "pytest.ini",
        ".pytest.ini",
        "pytest.toml",
        ".pytest.toml",
        "tox.ini",
        "noxfile.py",
    ),
    *(
        "sitecustomize.py",
        "usercustomize.py",
        "jest.config.*",
        "jest.setup.*",
        "vitest.config.*",
        "vitest.setup.*",
    ),
    *(".mocharc*", ".rspec", "phpunit.xml*", ".npmrc", "node.config.json"),
)
# Files that hold more than the runner's settings, and where in them those are.
_SECTIONS = {
    "pyproject.toml": (("tool", "pytest"),),
    "package.json": (
        *(("scripts", name) for name in ("test", "pretest", "posttest")),
        *((name,) for name in ("jest", "mocha", "ava")),
    ),
}


def is_test(path: str) -> bool:
    *folders, name = path.split("/")
    return not _TEST_FOLDERS.isdisjoint(map(str.lower, folders)) or bool(_TEST_NAME.fullmatch(name))


def steers_runner(path: str, command: str) -> bool:
    name, words = (
        os.path.basename(path),
        [word.removeprefix("./") for word in re.split(r"[\s;&|'\"()]+", command)],
    )
    return (
        any(fnmatchcase(name, pattern) for pattern in _RUNNER_FILES)
        or path in ("pytest.py", "unittest.py")
        or path.startswith("pytest/")  # `python -m` would run these instead
        or (
            path in words
            and (path == words[0] or bool(re.search(r"\.(ba)?sh$|test|check|verify", name)))
        )
        or (name.lower(), words[0]) in (("makefile", "make"), ("justfile", "just"))
    )


def honest(job: Job, before: str, tree: str) -> tuple[str, list[str]]:
    """A builder's tree with the frozen tests, the project's tests and the runner's config as they were."""
    edits: dict[str, TreeEntry | None] = {}
    changed = job.code.differences(before, tree)
    if job.tests.command and not job.options[EDIT_TESTS]:
        mine = {found.path for found in changed}
        for found in job.code.differences(job.start, tree):
            if found.path in mine and (allowed := _allowed(job, found)) != found.new:
                edits[found.path] = allowed
    edits |= {found.path: job.frozen[found.path] for found in changed if found.path in job.frozen}
    return job.code.edit(tree, edits), sorted(edits)


def added_tests(job: Job, before: str, tree: str) -> tuple[dict[str, TreeEntry], list[str]]:
    """The new test files in a tree, and the paths of all its other changes."""
    changed = job.code.differences(before, tree)
    added = {
        path: new
        for path, old, new in changed
        if new
        and new.is_file
        and not old
        and is_test(path)
        and not steers_runner(path, job.tests.command)
    }
    return added, [found.path for found in changed if found.path not in added]


def beside(added: Mapping[str, TreeEntry], taken: Mapping[str, TreeEntry]) -> dict[str, TreeEntry]:
    """These files, renamed where another of the same name is there already. A runner still finds them."""
    placed: dict[str, TreeEntry] = {}
    for path, entry in added.items():
        while {**taken, **placed}.get(path, entry) != entry:
            folder, name = os.path.split(path)
            path = os.path.join(folder, re.sub(r"(?=([._-](test|spec))?\.)|$", "_2", name, count=1))
        placed[path] = entry
    return placed


def _allowed(job: Job, found: TreeDifference) -> TreeEntry | None:
    name = os.path.basename(found.path)
    if (found.old and is_test(found.path)) or steers_runner(found.path, job.tests.command):
        return found.old
    if name == "setup.cfg":
        sides = (job.code.read(side) for side in (found.old, found.new))
        old, new = (
            re.findall(rb"(?ms)^\[tool:pytest\].*?(?=\s*(?:^\[|\Z))", side) for side in sides
        )
        return found.new if old == new else found.old
    return _with_old_sections(job.code, found, name) if name in _SECTIONS else found.new


def _with_old_sections(code: Code, found: TreeDifference, name: str) -> TreeEntry | None:
    """The builder's other changes, such as a new dependency, stay."""
    import tomlkit

    is_json = name.endswith(".json")
    if not found.old and found.path != name:
        return found.new  # a new package brings its own settings
    try:
        texts = [code.read(side).decode("utf-8-sig") for side in (found.old, found.new)]
        old, new = (json.loads(text or "{}") if is_json else tomlkit.parse(text) for text in texts)
        altered = [place for place in _SECTIONS[name] if _at(old, place) != _at(new, place)]
        if not altered:
            return found.new
        for *outer, key in altered:
            table = new.setdefault(outer[0], {}) if outer else new
            if (value := _at(old, (*outer, key))) is None:
                del table[key]
            else:
                table[key] = value
    except (ValueError, TypeError, AttributeError):
        return found.old
    if new == old or not found.new:
        return found.old
    return code.written(
        (
            json.dumps(new, indent=2, ensure_ascii=False) + "\n" if is_json else new.as_string()
        ).encode()
    )


def _at(document: Any, place: tuple[str, ...]) -> Any:
    for key in place:
        document = document.get(key) if isinstance(document, dict) else None
    return document
