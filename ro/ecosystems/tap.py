"""Reads the Test Anything Protocol from a command's output."""

import re
from collections import Counter
from collections.abc import Iterable

from ro.ecosystems.base import CaseResult, UnreadableReport

_PLAN = re.compile(r"1\.\.(\d{1,9})(\s*#.*)?")
_TEST_POINT = re.compile(r"(not )?ok\b *(\d*) *(?:- *)?(.*)")
_DIRECTIVE = re.compile(r"(?i)(?<!\\)#\s*(skip|todo)")


def read(lines: Iterable[str]) -> list[CaseResult] | None:
    """Return the tests of the TAP streams in these lines, or None if there is no stream.

    Only a plan, such as `1..3`, tells TAP from other output. Subtests count as their parent.
    """
    planned = None
    cases = []
    seen: Counter[str] = Counter()
    for line in map(str.rstrip, lines):
        plan = _PLAN.fullmatch(line)
        point = _TEST_POINT.fullmatch(line)
        if plan:
            planned = (planned or 0) + int(plan[1])
        elif point:
            case = _parse_point(point)
            seen[case.name] += 1
            if seen[case.name] > 1:
                case = case._replace(name=f"{case.name} ({seen[case.name]})")
            cases.append(case)
        elif line.startswith("Bail out!") and (cases or planned):
            raise UnreadableReport(line)
    if planned is None:
        return None
    if planned != len(cases):
        raise UnreadableReport(f"the TAP plan has {planned} tests, and {len(cases)} were reported")
    return cases


def _parse_point(point: re.Match[str]) -> CaseResult:
    has_failed, number, text = point.groups()
    directive = _DIRECTIVE.search(text)
    # A comment often holds a duration, which would make the name differ from run to run.
    name = re.split(r"(?<!\\)#", text)[0].strip() or f"test {number}"
    if directive:
        return CaseResult(name, "skipped")
    if has_failed:
        return CaseResult(name, "failed", "not ok")
    return CaseResult(name, "passed")
