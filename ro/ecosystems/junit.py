"""Reads JUnit XML."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ro import files
from ro.ecosystems.base import CaseResult, UnreadableReport

MAX_REPORT_BYTES = 64 * 2**20
# XML forbids these, but Node writes colour codes as they are.
_CONTROL_BYTES = bytes(set(range(32)) - set(b"\t\n\r"))


def read(reports: Iterable[Path], folder: Path) -> list[CaseResult] | None:
    """Return the tests in these reports of a run in `folder`, or None if there is no report."""
    present = [path for path in reports if files.is_own_file(path, path.parent)]
    if not present:
        return None
    if sum(path.stat().st_size for path in present) > MAX_REPORT_BYTES:
        raise UnreadableReport(f"the JUnit XML is over {MAX_REPORT_BYTES // 2**20} MB")
    try:
        return [case for path in present for case in _read_report(path, f"{folder}{os.sep}")]
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise UnreadableReport(f"the JUnit XML is malformed: {error}") from error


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
    name = "::".join(filter(None, (*groups, own_name))).replace(prefix, "")
    file = element.get("file", "").removeprefix(prefix)
    fault = next((child for child in element if child.tag in ("failure", "error")), None)
    if element.find("skipped") is not None:
        return CaseResult(name, "skipped", file=file)
    if fault is None:
        return CaseResult(name, "skipped" if is_file else "passed", file=file)

    text = fault.text or ""
    message = fault.get("message", "")
    is_broken = is_file or message == "collection failure"
    cause = _find_cause(message, text, is_broken)
    return CaseResult(name, "broken" if is_broken else "failed", cause, file)


def _find_cause(message: str, text: str, is_broken: bool) -> str:
    pytest_cause = re.search(r"(?m)^E +(\w*Error\b.*)", text)
    node_cause = re.search(r"cause: (\w+Error)\b", text)
    if is_broken and pytest_cause:
        return pytest_cause[1]
    if node_cause:  # Node's message lacks the error's type
        return f"{node_cause[1]}: {message}"
    return message or text
