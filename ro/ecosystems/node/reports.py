"""Reads the reports that our reporters wrote, one for each process of a runner."""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

from ro import codec, files
from ro.ecosystems.base import CaseResult, SuiteRun, UnreadableReport
from ro.ecosystems.junit import MAX_REPORT_BYTES
from ro.ecosystems.node import manifests

_STATUSES = ("passed", "skipped", "failed", "broken")


class ReportRow(NamedTuple):
    file: str
    titles: list[str]  # from the outermost suite to the test; none for the file itself
    status: str
    message: str
    can_choose: bool  # whether running `file` runs the test
    has_short_name: bool  # for `node --test` at the project's root


def read_results(run: SuiteRun) -> list[CaseResult] | None:
    paths = sorted(run.reports.glob("node-*.results"))
    if not paths:
        return None
    if not all(files.is_own_file(path, run.reports) for path in paths):
        raise UnreadableReport("a JavaScript test runner's report is not a file")
    if sum(path.stat().st_size for path in paths) > MAX_REPORT_BYTES:
        raise UnreadableReport(f"the test reports are over {MAX_REPORT_BYTES // 2**20} MB")
    rows = [row for path in paths for row in parse_report(path.read_bytes())]
    # Beside the caches, since test code can write in them.
    owners = _claim_short_names(run.workspace.caches.with_name("node-test-names.json"), rows)
    return [_make_case(row, owners) for row in rows]


def parse_report(content: bytes) -> list[ReportRow]:
    lines = content.splitlines()
    if lines[-1:] != [b"end"]:
        raise UnreadableReport("a JavaScript test runner stopped before it had reported all tests")
    try:
        fields = [
            dict(zip(ReportRow._fields, json.loads(line), strict=True)) for line in lines[:-1]
        ]
        rows = [codec.decode(ReportRow, each) for each in fields]
    except (ValueError, TypeError, RecursionError) as error:
        raise UnreadableReport("a JavaScript test runner's report is malformed") from error
    if any(row.status not in _STATUSES for row in rows):
        raise UnreadableReport("a JavaScript test runner's report has an unknown status")
    return rows


def _make_case(row: ReportRow, owners: dict[str, str]) -> CaseResult:
    is_short = row.has_short_name and owners.get(_hash_titles(row)) == row.file
    name = "::".join(row.titles if is_short else [row.file, *row.titles])
    file = row.file if row.can_choose else ""
    return CaseResult(_without_surrogates(name), row.status, _without_surrogates(row.message), file)


def _claim_short_names(record: Path, rows: list[ReportRow]) -> dict[str, str]:
    """Return the file whose test goes by each title alone, as 0.1.0 named them all.

    The first file that is seen with a title keeps it, so that a later one renames nothing.
    """
    claimants = sorted((row for row in rows if row.has_short_name and row.titles), reverse=True)
    if not claimants:
        return {}
    with files.locked("node-test-names"):
        known = manifests.parse(record.read_bytes()) if record.exists() else {}
        owners = {_hash_titles(row): row.file for row in claimants} | known
        if owners != known:
            files.write(record, json.dumps(owners).encode())
    return owners


def _hash_titles(row: ReportRow) -> str:
    """A title may hold a secret, so it is not stored."""
    return hashlib.sha256(json.dumps(row.titles).encode()).hexdigest()[:16]


def _without_surrogates(text: str) -> str:
    """JavaScript's strings can hold half of a character, which cannot be stored."""
    return text.encode(errors="replace").decode()
