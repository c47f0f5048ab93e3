"""Reads the status lines of `cargo nextest run`."""

import re
from collections.abc import Iterable
from typing import Any

from ro.ecosystems.base import CaseResult, UnreadableReport
from ro.ecosystems.rust.choice import ANY_TARGET

_STATUS_LINE = r" *(?:TRY \d+ )?([A-Z][-+ A-Z\d/]*?) \[[ \d.s]*\] (?:\(.*?\) )?(\S+) (\S.*)"
_SUMMARY = r" +Summary \[.*?\] (\d+)(?:/\d+)? tests? run"
_STATUSES = {"PASS": "passed", "LEAK": "passed", "SKIP": "skipped"}
_NO_RESULTS = ("START", "SLOW", "RETRY", "DELAY", "FLAKY")


def parse(records: Iterable[Any]) -> list[CaseResult]:
    cases: dict[str, CaseResult] = {}
    code = 0
    counted = None
    first_error = ""
    for record in records:
        if isinstance(record, int):
            code = record
        if not isinstance(record, str) or counted is not None:
            continue
        result = re.match(_STATUS_LINE, record)
        summary = re.match(_SUMMARY, record)
        if result and not result[1].startswith(_NO_RESULTS):
            name = f"{result[2]}::{result[3]}"
            status = _STATUSES.get(result[1], "failed")
            cases[name] = CaseResult(name, status, f"nextest says {result[1]}", "", ANY_TARGET)
        elif summary:
            counted = int(summary[1])
        elif record.startswith("error") and not first_error:
            first_error = record
    if counted is None and code:
        return [*cases.values(), CaseResult("cargo nextest", "broken", first_error, "", ANY_TARGET)]
    if len(cases) < (counted or 0):
        raise UnreadableReport("nextest has not named each of its tests")
    return list(cases.values())
