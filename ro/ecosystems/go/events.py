"""Reads each test's result from the events of `go test -json`, as the shim has logged them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from ro.ecosystems import shims
from ro.ecosystems.base import CaseResult, SuiteRun, UnreadableReport
from ro.ecosystems.go.choice import make_selector

_STATUSES = {"pass": "passed", "skip": "skipped", "fail": "failed"}
_FRAMING = r"\s*(=== |--- |FAIL\b|PASS$|ok |# |exit status |go: downloading |$)"
_CRASH = ("panic: ", "fatal error: ")
_UNBUILT = r"FAIL\s+(\S+) \[(build|setup) failed\]"
UNFINISHED = "the test program ended during this test"

TestKey = tuple[str, str]  # a package, and a test in it or ""


def read(run: SuiteRun) -> list[CaseResult] | None:
    logs = shims.list_logs(run, "go")
    if not logs:
        return None
    prefix = f"{run.workspace.folder}/"
    try:
        cases = [case for log in logs for case in parse(shims.read_log(log), prefix)]
    except (LookupError, TypeError, AttributeError) as error:
        raise UnreadableReport("the log of `go test` is malformed") from error
    return list({(case.name, case.status): case for case in cases}.values())


def parse(records: Iterable[Any], prefix: str) -> list[CaseResult]:
    """Return the cases of one `go test`. `prefix` is cut from the paths of their files."""
    log = GoLog(prefix)
    for record in records:
        if isinstance(record, int):
            log.code = record
        elif isinstance(record, str):
            log.add_text(record)
        else:
            log.add_event(record)
    return log.list_cases()


class GoLog:
    """The last action of each test and package, and the line that best explains a failure."""

    def __init__(self, prefix: str) -> None:
        self.code = 0
        self._prefix = prefix
        self._files: dict[str, dict[str, str]] = {}
        self._actions: dict[str, dict[str, str]] = defaultdict(dict)  # by package, then test
        self._causes: dict[TestKey, str] = {}
        self._crashes: dict[str, str] = {}
        self._build_errors: dict[str, str] = {}
        self._building = ""

    def add_text(self, line: str) -> None:
        """Take a line from the build, which has no events of its own before Go 1.24."""
        unbuilt = re.match(_UNBUILT, line)
        if unbuilt:
            self._actions[unbuilt[1]][""] = "fail"
        elif line.startswith("# "):
            self._building = line[2:].strip("[\n").split(" ")[0].rstrip("]").removesuffix("_test")
        elif not re.match(_FRAMING, line):
            self._build_errors.setdefault(self._building, line.strip())

    def add_event(self, event: dict[str, Any]) -> None:
        action = event.get("Action")
        package = event.get("Package", "")
        test = event.get("Test", "")
        if "Files" in event:
            self._files = event["Files"]
        elif action == "build-output":
            for line in event["Output"].splitlines():
                self.add_text(line)
        elif action == "output":
            self._add_output(package, test, event["Output"])
        elif action in (*_STATUSES, "run", "pause", "cont"):
            actions = self._actions[package]
            if actions.get(test) != "fail":  # with `-count`, one failure decides
                actions[test] = action

    def _add_output(self, package: str, test: str, line: str) -> None:
        if line.startswith(_CRASH):
            self._crashes.setdefault(package, line.strip())
        elif re.match(_FRAMING, line) or package in self._crashes:
            return
        cause = self._causes.get((package, test), "")
        if not cause or line.startswith(_CRASH):
            self._causes[package, test] = line.strip()
        elif cause.endswith(":") or line.lstrip().startswith("Error:"):
            self._causes[package, test] = f"{cause} {' '.join(line.split())}"[:1000]

    def list_cases(self) -> list[CaseResult]:
        cases = [case for package in self._actions for case in self._list_package(package)]
        if self.code and all(case.status in ("passed", "skipped") for case in cases):
            cause = next(iter(self._build_errors.values()), f"exit code {self.code}")
            cases.append(CaseResult("go test", "broken", cause))
        return cases

    def _list_package(self, package: str) -> Iterator[CaseResult]:
        actions = self._actions[package]
        tests = [test for test in actions if test and not test.startswith("Benchmark")]
        tests = [test for test in tests if actions[test] != "pause"]
        failed = [test for test in tests if actions[test] not in ("pass", "skip")]
        parents = {test[: each.start()] for test in failed for each in re.finditer("/", test)}
        for test in tests:
            # A test that fails only through its subtests is no failure of its own.
            if test not in parents or self._has_own_message((package, test)):
                yield self._make_case(package, test)
        if actions.get("") == "fail" and not failed:
            cause = self._explain_package(package)
            yield CaseResult(package, "broken", cause, selector=make_selector(package))

    def _has_own_message(self, key: TestKey) -> bool:
        return key in self._causes and not self._causes[key].startswith(_CRASH)

    def _make_case(self, package: str, test: str) -> CaseResult:
        action = self._actions[package][test]
        status = _STATUSES.get(action, "failed")
        top, _, subtest = test.partition("/")
        # Subtests are named like parameters, since their names can come from data.
        name = f"{package}::{top}[{subtest}]" if subtest else f"{package}::{top}"
        file = self._files.get(package, {}).get(top, "").removeprefix(self._prefix)
        cause = ""
        if action == "fail":
            cause = self._causes.get((package, test)) or self._crashes.get(package, "it failed")
        elif status == "failed":
            cause = self._crashes.get(package, UNFINISHED)
        return CaseResult(name, status, cause, file, make_selector(package, test))

    def _explain_package(self, package: str) -> str:
        own = self._build_errors.get(package) or self._causes.get((package, ""))
        return own or next(iter(self._build_errors.values()), "it fails outside any test")
