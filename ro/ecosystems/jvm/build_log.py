"""Reads from the output of Maven and Gradle the failures that no report has."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from ro.ecosystems.base import CaseResult

MAX_LINE = 2000
CRASH = "the JVM that ran the tests ended before they did"
NO_NETWORK = "(`--access network` lets it download)"
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_MAY_MATTER = re.compile(
    r"\[ERROR\]|\[INFO\] (BUILD|No tests)|[/:]|> |e: |[\w.$]+$"
    r"|\*\*\* |\[WARNING\] \d"
    r"|Execution failed|BUILD |FAILURE:|Crashed tests:|The forked|There was|org\.apache\.maven"
)
_COMPILER_ERROR = re.compile(
    r"(?:\[ERROR\] |e: )(?:file://)?(/.+?\.(?:java|kt|scala)): ?[\[(]?\d+[,:] ?\d+[\])]?:? (.*)"
    r"|(?::[\w:-]+)?(/.+?\.java):\d+: error: (.*)"  # an old Gradle starts with the task
)
_FAILED_GOAL = re.compile(
    r"\[ERROR\] Failed to execute goal (?:[^:\s]+:([^:\s]+):\S+ \(\S+\) )?on project (\S+): (.*)"
)
_FAILED_TASK = re.compile(r"Execution failed for task '(.+?)'")
_CRASHED = re.compile(
    r"(\[ERROR\] .*)?(The forked VM terminated|There was (a timeout|an error) .*in the fork)"
    r"|> (Process 'Gradle Test Executor|Test process encountered|Could not complete execution)"
)
_TESTS_FAILED = re.compile(
    r"\[ERROR\] .*There (are|were) test failures|> There were failing tests"
    r"|\[ERROR\] Tests run: [\w:, ]*$"  # Surefire 3 says only this of tests that throw
    r"|\*\*\* (\d+ \w+ (FAILED|ABORTED)|RUN ABORTED)|\[WARNING\] \d+ builds? failed"
)
_UNRESOLVED = re.compile(r"Could not (resolve|transfer)|could not be resolved|No cached version")


class BuildLog(NamedTuple):
    broken: list[CaseResult]  # files that do not compile, and other steps that failed
    crashed_classes: list[str]
    has_crash: bool
    has_failed_tests: bool
    has_errors: bool
    has_no_tests: bool  # as a module says


def read(output: Iterable[str], root: str, has_network: bool) -> BuildLog:
    plain = (_COLOUR.sub("", line[:MAX_LINE]).rstrip() for line in output)
    lines = list(filter(_MAY_MATTER.match, plain))
    failed_steps = _list_failed_steps(lines)
    broken = _list_uncompiled(lines, root) if failed_steps else []
    is_explained = bool(broken)
    for step, cause in failed_steps.items():
        if _UNRESOLVED.search(cause):
            hint = "" if has_network else f"{NO_NETWORK} "
            broken.append(CaseResult(step, "broken", hint + cause))
        elif not (_is_about_tests(step, cause) or (is_explained and "compile" in step.lower())):
            broken.append(CaseResult(step, "broken", cause))
    return BuildLog(
        broken,
        _list_crashed_classes(lines),
        has_crash=any(map(_CRASHED.match, lines)),
        has_failed_tests=any(map(_TESTS_FAILED.match, lines)),
        has_errors=any(line.startswith(("[ERROR]", "BUILD FAILED", "FAILURE:")) for line in lines),
        has_no_tests="[INFO] No tests to run." in lines,
    )


def _is_about_tests(step: str, cause: str) -> bool:
    """Whether a step failed for what its tests did, which their reports tell."""
    is_maven_test = re.search(r"\(maven-(surefire|failsafe)-plugin\)", step)
    return bool(is_maven_test or _TESTS_FAILED.match(f"> {cause}") or _CRASHED.match(f"> {cause}"))


def _list_failed_steps(lines: list[str]) -> dict[str, str]:
    """Return the cause for each goal or task that failed."""
    steps = {}
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        goal = _FAILED_GOAL.match(line)
        task = _FAILED_TASK.match(line)
        if goal:
            steps[f"{goal[2]} ({goal[1] or 'dependencies'})"] = goal[3]
        elif task:
            steps[task[1]] = following.removeprefix("> ")
        elif line.startswith(("[INFO] BUILD SUCCESS", "BUILD SUCCESSFUL")):
            steps.clear()  # they were those of a build that a test started
    return steps


def _list_uncompiled(lines: list[str], root: str) -> list[CaseResult]:
    cases: dict[str, CaseResult] = {}
    for error in filter(None, map(_COMPILER_ERROR.match, lines)):
        path = error[1] or error[3]
        if path.startswith(f"{root}/"):
            file = os.path.relpath(path, root)
            cases.setdefault(file, CaseResult(file, "broken", error[2] or error[4], file))
    return list(cases.values())


def _list_crashed_classes(lines: list[str]) -> list[str]:
    names = []
    is_listing = False
    for line in lines:
        name = re.fullmatch(r"(?:\[ERROR\] )?([\w.$]+)", line)
        if is_listing and name:
            names.append(name[1])
        else:
            is_listing = line.endswith("Crashed tests:")
    return list(dict.fromkeys(names))
