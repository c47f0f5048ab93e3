"""Reads the text that one of Rust's test programs prints."""

import re

from ro.ecosystems.base import CaseResult, UnreadableReport

# Tests and their child processes can print into the middle of a line.
_RESULT = r"test (.{1,2000}?)(?: - should panic| - compile(?: fail)?)? +\.\.\. (ok|FAILED|ignored)?"
_SUMMARY = r"test result: \w+\. (\d+) passed; (\d+) failed"
_PANIC = r"thread '(.*?)' (?:\(\d+\) )?panicked at (.*)"
_STATUSES = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_NOT_COMPILED = "Couldn't compile the test."
ENDED_EARLY = "the test program ended before its tests did"


class ProgramOutput:
    """Takes a program's lines one by one. A case with no name stands for the whole program."""

    def __init__(self) -> None:
        self._statuses: dict[str, str] = {}  # "" until a result is seen
        self._endings: dict[str, str] = {}  # results that came only after other output
        self._causes: dict[str, str] = {}
        self._explaining = ""  # the test whose cause the next line belongs to
        self._section = ""  # after the results, `failures:` or `successes:`
        self._open_runs = 0
        self._has_harness = False
        self._counted = 0
        self._counted_failures = 0
        self._exit_error = ""

    def add(self, line: str) -> None:
        summary = re.search(_SUMMARY, line)
        if re.match(r"running \d+ tests?$", line) and not self._section:
            self._open_runs += 1
            self._has_harness = True
        elif summary:
            self._end_run(int(summary[1]), int(summary[2]))
        elif re.match(r"error: (doc)?test failed|  process didn't exit successfully", line):
            self._exit_error = "".join(re.findall(r"\((?:signal|exit).*\)$", line)) or "(it failed)"
        elif line in ("failures:", "successes:"):
            self._section = line
        elif self._section:
            self._add_explanation(line)
        elif self._open_runs:
            self._add_result(line)

    def _end_run(self, passed: int, failed: int) -> None:
        self._open_runs = max(self._open_runs - 1, 0)
        self._section = ""
        self._explaining = ""
        if not self._open_runs:  # or else a test has started its own program
            self._counted = max(self._counted, passed + failed)
            self._counted_failures = max(self._counted_failures, failed)

    def _add_result(self, line: str) -> None:
        result = re.search(_RESULT, line)
        if result and self._statuses.get(result[1]) != "failed":
            self._statuses[result[1]] = _STATUSES.get(result[2], "")
        ending = re.search(r"(ok|FAILED)$", line)
        if ending and self._statuses:
            self._endings[next(reversed(self._statuses))] = _STATUSES[ending[1]]
        self._add_cause(line)

    def _add_explanation(self, line: str) -> None:
        heading = re.fullmatch(r"---- (.*) stdout ----", line)
        if heading:
            self._explaining = heading[1]
        elif line.startswith("    ") and line[4:] in self._statuses:
            if self._section == "failures:":
                self._statuses[line[4:]] = "failed"
        else:
            self._add_cause(line)

    def _add_cause(self, line: str) -> None:
        """Keep a panic's place and message, or else the first line that a test printed."""
        panic = re.search(_PANIC, line)
        if panic and not self._section:
            self._explaining = panic[1]
        test = self._explaining
        cause = self._causes.get(test, "")
        if panic:
            self._causes[test] = panic[2]
        elif line.endswith(_NOT_COMPILED):
            self._causes[test] = f"{_NOT_COMPILED} {cause}"
        elif not cause or cause.endswith(":") or re.match(r" *(left|right): ", line):
            self._causes[test] = f"{cause} {line.strip()}".strip()[:1000]

    def list_cases(self) -> list[CaseResult]:
        if not self._has_harness:
            status = "failed" if self._exit_error else "passed"
            return [CaseResult("", status, self._exit_error.strip("()"))]
        self._settle_unknown()
        cases = [self._make_case(test, status) for test, status in self._statuses.items()]
        if len(cases) < self._counted:
            raise UnreadableReport("a Rust test program has not named each of its tests")
        has_failure = any(case.status in ("failed", "broken") for case in cases)
        if self._open_runs and "" not in self._statuses.values():
            cases.append(CaseResult("", "broken", f"{ENDED_EARLY} {self._exit_error}".strip()))
        elif (self._exit_error or self._counted_failures) and not has_failure:
            cases.append(CaseResult("", "broken", f"it fails outside any test {self._exit_error}"))
        return cases

    def _settle_unknown(self) -> None:
        """Decide the tests whose results were lost in other output and that no list names."""
        for test, status in self._statuses.items():
            if not status:
                self._statuses[test] = self._endings.get(test, "") if self._open_runs else "passed"

    def _make_case(self, test: str, status: str) -> CaseResult:
        if not status:
            return CaseResult(test, "failed", f"{ENDED_EARLY} {self._exit_error}".strip())
        if status != "failed":
            return CaseResult(test, status)
        cause = self._causes.get(test) or "it failed"
        return CaseResult(test, "broken" if cause.startswith(_NOT_COMPILED) else "failed", cause)
