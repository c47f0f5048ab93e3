"""Reads each test's result from what the shim has logged of Cargo."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ro.ecosystems import shims
from ro.ecosystems.base import CaseResult, SuiteRun, UnreadableReport
from ro.ecosystems.rust import nextest
from ro.ecosystems.rust.choice import ANY_TARGET, make_selector
from ro.ecosystems.rust.libtest import ProgramOutput

_RUNNING = r"  Running (?:.* \((.*)\)|`(.*)`)$"
_DOC_TESTS = r"  Doc-tests (\S+)$"
_DOC_TEST_NAME = r"(.*?) - (.*?) ?\(line (\d+)\)"


def read(run: SuiteRun) -> list[CaseResult] | None:
    logs = shims.list_logs(run, "cargo")
    nextest_logs = shims.list_logs(run, "nextest")
    if not (logs or nextest_logs):
        return None
    try:
        cases = [case for log in logs for case in parse(shims.read_log(log), run.workspace.folder)]
        return cases + [case for log in nextest_logs for case in nextest.parse(shims.read_log(log))]
    except (LookupError, TypeError, AttributeError) as error:
        raise UnreadableReport("the log of `cargo test` is malformed") from error


def parse(records: Iterable[Any], folder: Path) -> list[CaseResult]:
    """Return the cases of one `cargo test` of the project in this folder."""
    log = CargoLog(folder)
    for record in records:
        if isinstance(record, int):
            log.code = record
        elif isinstance(record, str):
            log.add_line(record.rstrip("\r\n"))
        else:
            log.add_message(record)
    return log.list_cases()


class CargoLog:
    """The targets that Cargo built, each known by its root file, and what their tests printed."""

    def __init__(self, folder: Path) -> None:
        self.code = 0
        self._folder = folder
        self._programs: dict[str, str] = {}  # targets by the name of their test program
        self._libraries: dict[str, str] = {}  # and by the name of their crate
        self._unbuilt: dict[str, str] = {}
        self._tests: dict[str, ProgramOutput] = {}
        self._doc_tests: dict[str, ProgramOutput] = {}
        self._current: ProgramOutput | None = None
        self._first_error = ""

    def add_message(self, message: dict[str, Any]) -> None:
        if "target" not in message:
            return
        target = os.path.normpath(message["target"]["src_path"]).removeprefix(f"{self._folder}/")
        if message["reason"] == "compiler-message":
            if message["message"]["level"].startswith("error"):
                self._unbuilt.setdefault(target, _describe_error(message["message"]))
        elif message["executable"] and message["profile"]["test"]:
            self._programs[os.path.basename(message["executable"])] = target
        elif message["target"].get("doctest") and not os.path.isabs(target):
            self._libraries[message["target"]["name"].replace("-", "_")] = target

    def add_line(self, line: str) -> None:
        """Cargo's own lines can follow the unfinished one of a test that ended its program."""
        target = self._find_started_target(line)
        doc_tests = re.search(_DOC_TESTS, line)
        heading = re.search(r"  (Running|Doc-tests) ", line)
        if self._current and heading and (target or doc_tests):
            self._current.add(line[: heading.start()])
        if target:
            self._current = self._tests.setdefault(target, ProgramOutput())
        elif doc_tests:
            library = self._libraries.get(doc_tests[1], doc_tests[1])
            self._current = self._doc_tests.setdefault(library, ProgramOutput())
        elif self._current:
            self._current.add(line)
        elif line.startswith("error") and not self._first_error:
            self._first_error = line

    def _find_started_target(self, line: str) -> str:
        running = re.search(_RUNNING, line)
        if not running:
            return ""
        names = map(os.path.basename, (running[1] or running[2]).split())
        return next((self._programs[name] for name in names if name in self._programs), "")

    def list_cases(self) -> list[CaseResult]:
        cases = [
            CaseResult(target, "broken", cause, target, ANY_TARGET)
            for target, cause in self._unbuilt.items()
        ]
        for target, output in self._tests.items():
            if target not in self._unbuilt:
                cases += [self._place(target, case) for case in output.list_cases()]
        for library, output in self._doc_tests.items():
            cases += self._name_doc_tests(library, output.list_cases())
        if self.code and all(case.status in ("passed", "skipped") for case in cases):
            cause = self._first_error or f"exit code {self.code}"
            cases.append(CaseResult("cargo test", "broken", cause, selector=ANY_TARGET))
        return cases

    def _place(self, target: str, case: CaseResult) -> CaseResult:
        name = f"{target}::{case.name}" if case.name else target
        file = self._find_file(target, case.name)
        return case._replace(name=name, file=file, selector=make_selector(target, case.name))

    def _find_file(self, target: str, test: str) -> str:
        """Follow a test's modules as far as they have files."""
        file = target
        folder = os.path.dirname(target)
        for module in test.split("::")[:-1]:
            folder = os.path.join(folder, module)
            for candidate in (f"{folder}.rs", f"{folder}/mod.rs"):
                if os.path.isfile(self._folder / candidate):
                    file = candidate
        return file

    def _name_doc_tests(self, library: str, cases: list[CaseResult]) -> list[CaseResult]:
        """Name the examples of each item by their order, since their lines move."""
        examples = []
        for case in cases:
            parts = re.match(_DOC_TEST_NAME, case.name)
            if parts:
                examples.append((parts[1], int(parts[3]), parts[2], case))
            elif case.status != "passed":
                examples.append(("", 0, case.name, case))
        counts: dict[str, int] = {}
        named = []
        for file, _, item, case in sorted(examples):
            name = "::".join(filter(None, (library, "(doc)", item)))
            if case.status != "skipped":
                counts[item] = counts.get(item, 0) + 1
                name += f"[{counts[item]}]" if counts[item] > 1 else ""
            known_file = file if os.path.isfile(self._folder / file) else ""
            named.append(case._replace(name=name, file=known_file, selector=ANY_TARGET))
        return named


def _describe_error(diagnostic: dict[str, Any]) -> str:
    spans = [span for span in diagnostic["spans"] if span["is_primary"]]
    place = "".join(f"{span['file_name']}:{span['line_start']}: " for span in spans[:1])
    return f"{place}{diagnostic['message']}"
