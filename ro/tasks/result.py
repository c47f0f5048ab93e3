"""The result of a task, as it is stored and as `--json` shows it."""

from collections.abc import Sequence
from typing import NamedTuple

from ro.codec import Omittable
from ro.committing.result import CommitResult
from ro.runs.changed_tests import ChangedTest


class VerifyResult(NamedTuple):
    """The last run of the --verify command."""

    command: str
    passed: bool
    code: int | None  # None after a timeout
    output: str


class TaskResult(NamedTuple):
    mode: str
    access: str
    prompt_parts: Omittable[Sequence[int]] = None  # the digest of each
    verify: Omittable[VerifyResult] = None
    changed_tests: Omittable[Sequence[ChangedTest]] = None
    verify_skipped: Omittable[str] = None  # the command, if the task gave it nothing to check
    denials: Omittable[Sequence[str]] = None
    denial_advice: Omittable[Sequence[str]] = None
    first_files: Omittable[Sequence[str]] = None  # the instruction and memory files that ro made
    commit: Omittable[CommitResult] = None
    extra_folders: Omittable[Sequence[str]] = None  # where it could write, out of undo's reach
