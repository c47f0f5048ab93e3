"""Tells the shim which Go tests are chosen."""

import os

from ro.ecosystems.base import SuiteRun

SELECTOR_PREFIX = "go "


def make_selector(package: str, test: str = "") -> str:
    return f"{SELECTOR_PREFIX}{package} {test.partition('/')[0]}"


def describe(run: SuiteRun) -> dict[str, list[str]] | None:
    """Return the chosen `packages` and `folders` and, if those suffice, the `tests` in them.

    A file stands for its whole package, since the package's other tests may use its helpers.
    """
    if run.chosen is None:
        return None
    paths = [path for path in run.chosen.files if path.endswith(".go") or "testdata/" in path]
    if not all(path.endswith("_test.go") or "testdata/" in path for path in paths):
        return None  # any package may import it
    folders = [os.path.dirname(path.partition("testdata/")[0]) for path in paths]
    selectors = [case.selector for case in run.chosen.cases]
    ours = [each.split(" ") for each in selectors if each.startswith(SELECTOR_PREFIX)]
    tests = [words[-1] for words in ours]
    return {
        "folders": [os.path.realpath(run.workspace.folder / folder) for folder in folders],
        "packages": [words[1] for words in ours],
        "tests": tests if all(tests) and not folders else [],
    }
