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
# XML forbids these, but some runners write colour codes as they are.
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
    parser: Any = ElementTree.XMLPullParser(("end",))
    with path.open("rb") as file:
        while chunk := file.read(2**16):
            parser.feed(chunk.translate(None, _CONTROL_BYTES))
            for _, element in parser.read_events():
                if element.tag == "testcase":
                    yield _parse_case(element, prefix)
                    element.clear()
    parser.close()


def _parse_case(element: Element, prefix: str) -> CaseResult:
    parts = element.get("classname"), element.get("name")
    name = "::".join(filter(None, parts)).replace(prefix, "")
    file = element.get("file", "").removeprefix(prefix)
    fault = next((child for child in element if child.tag in ("failure", "error")), None)
    if element.find("skipped") is not None:
        return CaseResult(name, "skipped", file=file)
    if fault is None:
        return CaseResult(name, "passed", file=file)

    text = fault.text or ""
    message = fault.get("message", "")
    if message != "collection failure":  # from a pytest that our plugin did not reach
        return CaseResult(name, "failed", message or text, file)
    cause = re.search(r"(?m)^E +(\w*Error\b.*)", text)
    return CaseResult(name, "broken", cause[1] if cause else message, file)
