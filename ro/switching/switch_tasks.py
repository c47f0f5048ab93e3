"""A switch without a terminal goes on as a task, which no hook can hold."""

import os
from pathlib import Path

from ro.hosts.briefing_marks import OPENING
from ro.runs import logs, records
from ro.runs.records import RunRecord
from ro.runs.requests import TaskRequest


def describe_running(root: Path) -> str:
    """Return why no chat may take over now, or "" if no such task is at work in this project."""
    for record in records.select("project = ? AND ended IS NULL", (os.fsencode(root),)):
        request = record.request
        is_switch = isinstance(request, TaskRequest) and request.piped.startswith(OPENING)
        if is_switch and logs.is_alive(record.id):
            return (
                f"Run {record.id} has taken over, and still works on these files. "
                f"Wait for it, or stop it: ro cancel {record.id}"
            )
    return ""


def has_taken_over(record: RunRecord) -> bool:
    """Whether an ended task did anything, and was not just refused."""
    has_spoken = any(attempt.said for attempt in record.attempts())
    return bool(record.exit_code == 0 or record.changed or has_spoken)
