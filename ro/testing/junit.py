"""Getting a test runner to write JUnit XML, and reading it."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from ro import files, secrets

MAX_REPORT_BYTES = 64 * 2**20
MAX_MESSAGE = 300
# Where runners that need no asking write theirs.
_USUAL_PLACES = (
    "junit.xml",
    "target/surefire-reports/*.xml",
    "build/test-results/*/*.xml",
    "target/nextest/*/*.xml",
)


class Case(NamedTuple):
    name: str
    status: str  # passed, skipped, failed, or broken if its file did not load
    message: str = ""
    places: str = ""  # the files that a failure names


def asking_for(report: Path, command: str, folder: Path) -> dict[str, str]:
    """The variables that make pytest, `node --test` or a command that reads RO_JUNIT write this report."""
    pytest = f"--junitxml={shlex.quote(str(report))} --continue-on-collection-errors --maxfail=0"
    added = {"PYTEST_ADDOPTS": pytest}
    manifest = folder / "package.json"
    scripts = (
        f"{command}\n{files.read_text(manifest) if files.is_own_file(manifest, folder) else ''}"
    )
    # Node refuses to start unless each reporter has a destination, so a project's own choice is left alone.
    if (
        re.search(r"\b(node|tsx)\b.{0,200}? --test(?![\w-])", scripts)
        and "--test-reporter" not in scripts
    ):
        reporters = {"spec": "stdout", "junit": f'"{report}"'}
        added["NODE_OPTIONS"] = " ".join(
            f"--test-reporter={name} --test-reporter-destination={place}"
            for name, place in reporters.items()
        )
    env = {name: f"{os.environ.get(name, '')} {value}".strip() for name, value in added.items()}
    return env | {"RO_JUNIT": str(report), "JEST_JUNIT_OUTPUT_FILE": str(report)}


def usual_reports(folder: Path) -> dict[Path, int]:
    """With the time of each, so that one that was there before a run can be told from a new one."""
    found = (path for place in _USUAL_PLACES for path in folder.glob(place))
    return {path: path.stat().st_mtime_ns for path in found if files.is_own_file(path, folder)}


def read(reports: list[Path], folder: Path) -> list[Case] | None:
    """None unless there is a report and all of them can be read."""
    reports = [path for path in reports if files.is_own_file(path, folder)]
    if not reports or sum(path.stat().st_size for path in reports) > MAX_REPORT_BYTES:
        return None
    try:
        return [case for path in reports for case in _cases(path, f"{folder}{os.sep}")]
    except (ElementTree.ParseError, LookupError, ValueError):
        return None


def _cases(path: Path, prefix: str) -> Iterator[Case]:
    parser: Any = ElementTree.XMLPullParser(("start", "end"))
    suites: list[str] = []
    with path.open("rb") as file:
        while chunk := file.read(2**16):
            parser.feed(
                chunk.translate(None, bytes({*range(32)} - {9, 10, 13}))
            )  # Node writes colour codes raw
            for event, element in parser.read_events():
                if element.tag == "testsuite":
                    suites[:] = (
                        [*suites, element.get("name", "")] if event == "start" else suites[:-1]
                    )
                elif element.tag == "testcase" and event == "end":
                    yield from _case(element, suites, prefix)
                    element.clear()
    parser.close()


def _case(element: ElementTree.Element, suites: list[str], prefix: str) -> Iterator[Case]:
    own, group = element.get("name", ""), element.get("classname", "")
    # Node gives every test the class `test`, and reports a file in place of its tests if it has none to report.
    is_file = own.startswith(prefix)
    groups = suites if group == "test" else [group]
    name = secrets.mask("::".join(filter(None, (*groups, own))).replace(prefix, ""))
    fault = next((child for child in element if child.tag in ("failure", "error")), None)
    if element.find("skipped") is not None:
        yield Case(name, "skipped")
    elif fault is not None:
        text, message = (
            (fault.text or "").replace(prefix, ""),
            fault.get("message", "").replace(prefix, ""),
        )
        is_broken = is_file or message == "collection failure"
        if is_broken and (cause := re.search(r"(?m)^E +(\w*Error\b.*)", text)):
            message = cause[1]
        elif cause := re.search(
            r"cause: (\w+Error)\b", text
        ):  # Node's message lacks the error's type
            message = f"{cause[1]}: {message}"
        message = secrets.mask((message or text).strip().partition("\n")[0])
        named = re.findall(r"(?<![\w./-])[\w./-]{1,200}(?=:\d)", text[:20_000])
        places = [
            element.get("file", "").replace(prefix, ""),
            (group or own).replace(".", "/"),
            name,
            *named[:40],
        ]
        status = "broken" if is_broken else "failed"
        yield Case(name, status, message[:MAX_MESSAGE], " ".join(dict.fromkeys(places)))
    else:
        yield Case(name, "skipped" if is_file else "passed")
