"""Reads the events that the observers in `injected/` wrote: a file for each run of a runner."""

import itertools
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ro import files
from ro.ecosystems import junit
from ro.ecosystems.base import CaseResult, SuiteRun, UnreadableReport
from ro.ecosystems.python.instrumentation import FALLBACK_REPORT

# Of several outcomes for one test, the last in this order counts.
_STATUSES = ("passed", "skipped", "failed", "broken")
_UNFINISHED = {
    "running": ("failed", "the test runner stopped during this test"),
    "loading": ("broken", "the test runner stopped while it loaded this file"),
}


class RunnerSession(NamedTuple):
    root: str  # of the tests' addresses
    outcomes: dict[str, tuple[str, str]]  # by address, the status and the message


def read_results(run: SuiteRun) -> list[CaseResult] | None:
    folder = run.workspace.folder.resolve()
    fallback = junit.read([run.reports / FALLBACK_REPORT], run.workspace.folder)
    found = sorted(run.reports.glob("python-[0-9]*-*.jsonl"))
    reports = [path for path in found if files.is_own_file(path, run.reports)]
    if not reports:
        return fallback
    sessions = list(map(_read_session, reports))
    # A second package may have tests of the same names, so its names begin with its folder.
    plain_root = str(folder) if _overlap(reports, sessions) else sessions[0].root
    cases = list(fallback or ())
    for session in sessions:
        cases += _list_cases(session, folder, is_prefixed=session.root != plain_root)
    return cases


def parse_events(lines: Iterable[bytes]) -> RunnerSession:
    root = ""
    event = ""
    outcomes: dict[str, tuple[str, str]] = {}
    unfinished: dict[str, tuple[str, str]] = {}
    for event, address, message in map(_parse_event, lines):
        if event == "root":
            root = address
        elif event in _UNFINISHED:
            unfinished[address] = _UNFINISHED[event]
        elif event == "done":
            unfinished.pop(address, None)
        elif event in _STATUSES:
            _add_outcome(outcomes, address, event, message)
    if not root or not (event == "end" or unfinished):
        raise UnreadableReport("the Python test runner stopped before its end")
    for address, (status, message) in unfinished.items():
        _add_outcome(outcomes, address, status, message)
    return RunnerSession(root, outcomes)


def format_name(address: str) -> str:
    """Turn `tests/test_a.py::Case::test_b[1]` into `tests.test_a.Case::test_b[1]`."""
    plain, bracket, parameters = address.partition("[")
    file, *parts = plain.split("::")
    *groups, title = file.removesuffix(".py").replace("/", "."), *parts
    return "::".join(filter(None, (".".join(groups), title + bracket + parameters)))


def _read_session(report: Path) -> RunnerSession:
    if report.stat().st_size > 4 * junit.MAX_REPORT_BYTES:
        raise UnreadableReport("the Python test runner's report is too large")
    with report.open("rb") as lines:
        return parse_events(lines)


def _parse_event(line: bytes) -> tuple[str, str, str]:
    try:
        event, address, message = json.loads(line)
    except (ValueError, TypeError, RecursionError) as error:
        raise UnreadableReport(f"the Python test runner's report is malformed: {error}") from error
    return str(event), str(address), str(message)


def _add_outcome(
    outcomes: dict[str, tuple[str, str]], address: str, status: str, message: str
) -> None:
    if address not in outcomes or _STATUSES.index(status) > _STATUSES.index(outcomes[address][0]):
        outcomes[address] = (status, message)


def _overlap(reports: list[Path], sessions: list[RunnerSession]) -> bool:
    """Whether packages were tested at the same time, so that chance decided which was first."""
    if len({session.root for session in sessions}) == 1:
        return False
    pairs = itertools.pairwise(reports)
    return any(f"python-{earlier.stat().st_mtime_ns}" > later.name for earlier, later in pairs)


def _list_cases(session: RunnerSession, folder: Path, is_prefixed: bool) -> Iterator[CaseResult]:
    root = os.path.relpath(session.root, folder)
    prefix = f"{root}/" if is_prefixed else ""
    for address, (status, message) in session.outcomes.items():
        file = os.path.normpath(os.path.join(root, address.partition("::")[0]))
        if file.startswith("../") or not os.path.isfile(folder / file):
            file = ""
        name = prefix + (format_name(address) or "(collection)")
        yield CaseResult(name, status, message, file, selector=address)
