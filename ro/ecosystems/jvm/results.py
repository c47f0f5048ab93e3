"""Gathers a result for each test from the reports and the output of Maven and Gradle."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ro import files
from ro.ecosystems import junit
from ro.ecosystems.base import CaseResult, SuiteRun
from ro.ecosystems.jvm import build_log, gradle, layout
from ro.ecosystems.jvm.build_log import BuildLog
from ro.ecosystems.jvm.choice import SELECTOR
from ro.ecosystems.jvm.sources import ClassFinder

UNREPORTED = "(tests without a report)"
# A report in one of these is a test's data.
_DATA_FOLDERS = ("classes", "test-classes", "resources", "tmp")
# What a runner calls a failure of a whole class, such as in its set-up.
_WHOLE_CLASS = ("", "initializationError", "classMethod", "executionError")
_UNLOADABLE = r"Invalid ?[tT]est ?[cC]lass|No runnable methods|NoClassDefFoundError"
# The addresses in a parameter's description differ from run to run.
_ADDRESS = r"@[0-9a-f]{5,8}\b|(?<=\$\$Lambda)[$/][\w/]+"


def read(run: SuiteRun) -> list[CaseResult] | None:
    root = run.workspace.folder
    found = layout.list_files(root)
    with run.output.open(encoding="utf-8", errors="replace") as output:
        log = build_log.read(output, str(root), run.workspace.has_network)
    finder = ClassFinder(root, found.sources)
    reports = _find_new_reports(run, found.modules) | gradle.find_reports(run)
    cases = list(log.broken)
    for path, module in reports.items():
        cases += _read_report(path, root, module, finder)
    cases += _list_unreported(log, cases, finder)
    if cases:
        return [case._replace(selector=SELECTOR) for case in cases]
    # A filter can leave a quiet Maven with nothing to say.
    is_filtered = run.chosen is not None and re.search(layout.LAUNCHER, run.command)
    has_looked = is_filtered or log.has_no_tests or gradle.has_run(run)
    return [] if has_looked and not log.has_errors else None


def _find_new_reports(run: SuiteRun, modules: Sequence[str]) -> dict[Path, str]:
    """Return the reports that this run wrote, each with its module."""
    root = run.workspace.folder
    began = run.programs.stat().st_mtime_ns
    reports = {}
    for module in modules:
        for output in ("target", "build/test-results"):
            for path in _walk_reports(root / module / output):
                if files.is_own_file(path, root) and path.stat().st_mtime_ns > began:
                    reports[path] = module
    return reports


def _walk_reports(output: Path) -> Iterator[Path]:
    for folder, inner, names in os.walk(output):
        is_tests_own_build = not layout.BUILD_FILES.isdisjoint(names)
        inner[:] = sorted(name for name in inner if name not in _DATA_FOLDERS)
        if is_tests_own_build and folder != str(output):
            inner.clear()
        for name in sorted(names):
            if name.startswith("TEST-") and name.endswith(".xml"):
                yield Path(folder, name)


def _read_report(path: Path, root: Path, module: str, finder: ClassFinder) -> Iterator[CaseResult]:
    own_class = path.stem.removeprefix("TEST-")
    for case in junit.read([path], root) or ():
        class_name, _, title = case.name.partition("::")
        file = finder.find_file(module, class_name) or finder.find_file(module, own_class)
        title = re.sub(_ADDRESS, "", title).removesuffix("()")
        case = case._replace(name=_join(module, class_name, title), file=file)
        if case.status != "failed" or title not in (*_WHOLE_CLASS, class_name):
            yield case
        elif re.search(_UNLOADABLE, case.message):
            yield case._replace(status="broken")
        else:
            yield from _fail_class(module, class_name, case, finder)


def _fail_class(
    module: str, class_name: str, failure: CaseResult, finder: ClassFinder
) -> list[CaseResult]:
    """Fail each test of a class, since those are the names that will pass once it is mended."""
    titles = finder.list_tests(failure.file) or [""]
    return [failure._replace(name=_join(module, class_name, title)) for title in titles]


def _list_unreported(
    log: BuildLog, cases: list[CaseResult], finder: ClassFinder
) -> list[CaseResult]:
    """Return the failures that only the output shows. Maven's exit code may not."""
    crashed = []
    for class_name in log.crashed_classes:
        file = finder.find_file("", class_name)
        module = f"/{file}".rpartition("/src/")[0].removeprefix("/")
        failure = CaseResult("", "failed", build_log.CRASH, file)
        crashed += _fail_class(module, class_name, failure, finder)
    if crashed:
        return crashed
    # Gradle loses a crashed JVM's last messages, so the test that it shows as skipped may be any.
    if log.has_crash:
        return [CaseResult(UNREPORTED, "broken", build_log.CRASH)]
    if log.has_failed_tests and not any(case.status in ("failed", "broken") for case in cases):
        return [CaseResult(UNREPORTED, "failed", "the build says that tests failed")]
    return []


def _join(*parts: str) -> str:
    return "::".join(filter(None, parts))
