"""Finds and reads the JUnit XML that a test run wrote."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ro import ecosystems, files, masking

MAX_REPORT_BYTES = 64 * 2**20
MAX_MESSAGE = 300
MAX_SEARCHED_TEXT = 20_000
MAX_PLACES = 40
# XML forbids these, but Node writes colour codes as they are.
_CONTROL_BYTES = bytes(set(range(32)) - set(b"\t\n\r"))


class CaseResult(NamedTuple):
    """One test's outcome."""

    name: str
    status: str  # passed, skipped, failed, or broken if its file did not load
    message: str = ""
    places: str = ""  # the files that a failure names


def usual_reports(folder: Path) -> dict[Path, int]:
    """Return the reports in the runners' usual places, with times that tell new ones from old."""
    found = (path for place in ecosystems.JUNIT_REPORTS for path in folder.glob(place))
    return {path: path.stat().st_mtime_ns for path in found if files.is_own_file(path, folder)}


def read(reports: list[Path], folder: Path) -> list[CaseResult] | None:
    """Return the tests in these reports, or None unless there is one and all can be read."""
    reports = [path for path in reports if files.is_own_file(path, folder)]
    if not reports or sum(path.stat().st_size for path in reports) > MAX_REPORT_BYTES:
        return None
    try:
        return [case for path in reports for case in _read_report(path, f"{folder}{os.sep}")]
    except (ElementTree.ParseError, LookupError, ValueError):
        return None


def _read_report(path: Path, prefix: str) -> Iterator[CaseResult]:
    """Stream one report. `prefix` is the project's folder, which is cut from every text."""
    parser: Any = ElementTree.XMLPullParser(("start", "end"))
    suites: list[str] = []
    with path.open("rb") as file:
        while chunk := file.read(2**16):
            parser.feed(chunk.translate(None, _CONTROL_BYTES))
            for event, element in parser.read_events():
                if element.tag == "testsuite" and event == "start":
                    suites.append(element.get("name", ""))
                elif element.tag == "testsuite":
                    suites.pop()
                elif element.tag == "testcase" and event == "end":
                    yield _parse_case(element, suites, prefix)
                    element.clear()
    parser.close()


def _parse_case(element: Element, suites: list[str], prefix: str) -> CaseResult:
    own_name = element.get("name", "")
    class_name = element.get("classname", "")
    # Node gives every test the class `test`, and reports a file if it has no tests to report.
    groups = suites if class_name == "test" else [class_name]
    is_file = own_name.startswith(prefix)
    name = masking.mask("::".join(filter(None, (*groups, own_name))).replace(prefix, ""))
    fault = next((child for child in element if child.tag in ("failure", "error")), None)
    if element.find("skipped") is not None:
        return CaseResult(name, "skipped")
    if fault is None:
        return CaseResult(name, "skipped" if is_file else "passed")

    text = (fault.text or "").replace(prefix, "")
    message = fault.get("message", "").replace(prefix, "")
    is_broken = is_file or message == "collection failure"
    named_files = re.findall(r"(?<![\w./-])[\w./-]{1,200}(?=:\d)", text[:MAX_SEARCHED_TEXT])
    places = [
        element.get("file", "").replace(prefix, ""),
        (class_name or own_name).replace(".", "/"),
        name,
        *named_files[:MAX_PLACES],
    ]
    summary = _summarize_failure(message, text, is_broken)
    return CaseResult(
        name, "broken" if is_broken else "failed", summary, " ".join(dict.fromkeys(places))
    )


def _summarize_failure(message: str, text: str, is_broken: bool) -> str:
    """Return one masked line that names the cause."""
    pytest_cause = re.search(r"(?m)^E +(\w*Error\b.*)", text)
    node_cause = re.search(r"cause: (\w+Error)\b", text)
    if is_broken and pytest_cause:
        message = pytest_cause[1]
    elif node_cause:  # Node's message lacks the error's type
        message = f"{node_cause[1]}: {message}"
    first_line = (message or text).strip().partition("\n")[0]
    return masking.mask(first_line)[:MAX_MESSAGE]
