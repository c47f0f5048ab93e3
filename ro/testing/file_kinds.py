"""Tells test files, and the files that steer the test runner, from the code that they test.

A name only decides what is run again with its original content. The results then give the verdict.
"""

import os
import re
import shlex
from fnmatch import fnmatchcase

from ro import ecosystems

_LEADING_CD = r"""\s*cd +((?:'[^']*'|"[^"]*"|[^\s'"\\;&|])+) *(?:&&|;|\|\| exit;)\s*"""
_TEST_FOLDERS = {
    *("test", "tests", "__tests__", "spec", "e2e", "__mocks__"),
    *("testdata", "test-data", "test_data", "fixtures", "__fixtures__", "golden"),
    *("snapshots", "__snapshots__"),
}
_TEST_NAME = (
    rf"test(s|[_-][^/]*)?\.\w+|.*[._-]test\.\w+|.*\.(t|bats|feature)|{ecosystems.TEST_NAME_PATTERN}"
)
_DATA_FOLDERS = {"fixtures", "golden", "snapshots", "spec"}
_SOURCE_SUFFIXES = (
    *(".py", ".go", ".rs", ".java", ".kt", ".c", ".h", ".cc", ".cpp"),
    *(".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".vue", ".svelte"),
)
# Not `latest.py`, `checksum.c` or `verify.c`: with its old code, the old tests would always pass.
CHECK_SCRIPT_NAME = (
    r"(?<!la)(?<!con)(?<!at)test|(Tests?|check(s|all)?)(?![a-z])"
    r"|verify(?![a-z]|.*\.(c|cc|cpp|h|go|rs)$)"
)


def is_test_module(path: str) -> bool:
    """Whether a runner would look for tests in this file."""
    return any(re.fullmatch(_TEST_NAME, name) for name in (os.path.basename(path), f"/{path}"))


def is_test_file(path: str) -> bool:
    """Whether a file is a test module, or one of the helpers and data that lie with those."""
    folders = path.lower().split("/")[:-1]
    if path.endswith(_SOURCE_SUFFIXES):  # a package of code may well be called `snapshots`
        folders = [name for name in folders if name not in _DATA_FOLDERS]
    return not _TEST_FOLDERS.isdisjoint(folders) or is_test_module(path)


def holds_tests(path: str) -> bool:
    """Whether a runner can be asked for the tests of this file: a module or inline ones."""
    if is_test_file(path):
        return is_test_module(path)
    return ecosystems.has_name_in(ecosystems.INLINE_TESTS, path)


def steers_runner(path: str, command: str) -> bool:
    """Whether a file decides what the test command runs, or how it judges that."""
    if ecosystems.has_name_in(ecosystems.RUNNER_FILES, path):
        return True
    moved = re.match(_LEADING_CD, command)
    if moved:
        folder = shlex.split(moved[1])[0] or "."
        if steers_runner(os.path.relpath(f"/{path}", f"/{folder}"), command[moved.end() :]):
            return True
    if any(fnmatchcase(path, pattern) for pattern in ecosystems.RUNNER_STAND_INS):
        return True
    program, *arguments = (word.removeprefix("./") for word in re.split(r"[\s;&|'\"()]+", command))
    if path == program:
        return True
    is_script = re.search(rf"\.(ba)?sh$|{CHECK_SCRIPT_NAME}", os.path.basename(path))
    return path in arguments and bool(is_script) and not is_test_module(path)
