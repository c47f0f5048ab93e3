"""Tells the shim which Rust tests are chosen."""

from ro.ecosystems.base import SuiteRun, has_any

SELECTOR_PREFIX = "cargo\t"
ANY_TARGET = f"{SELECTOR_PREFIX}\t"


def make_selector(target: str, test: str = "") -> str:
    """`target` is the root file of a test program, from the project's root."""
    return f"{SELECTOR_PREFIX}{target}\t{test}"


def describe(run: SuiteRun) -> dict[str, list[str]] | None:
    """Return the chosen `files` and, if those suffice, the `tests` in them. None stands for all."""
    if run.chosen is None:
        return None
    folder = run.workspace.folder
    selectors = [case.selector for case in run.chosen.cases]
    if ANY_TARGET in selectors:
        return None
    ours = [each.split("\t") for each in selectors if each.startswith(SELECTOR_PREFIX)]
    paths = [path for path in run.chosen.files if path.endswith(".rs") and has_any(folder, path)]
    tests = [words[-1] for words in ours]
    return {
        "files": [str(folder / path) for path in (*paths, *(words[1] for words in ours))],
        "tests": tests if all(tests) and not paths else [],
    }
