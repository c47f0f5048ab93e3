"""The commit of a task or a workflow, as it is stored and as `--json` shows it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class CommitResult(NamedTuple):
    id: str
    branch: str  # empty on a detached HEAD
    subject: str
    files: Sequence[str]
    left_out: Mapping[str, str] = {}  # files of the run's that it lacks, with the reason
    by_commands: Sequence[str] = ()  # those of the files that no edit tool wrote
    by_hooks: Sequence[str] = ()  # those that a hook rewrote or added, after the checks
    set_aside: Sequence[str] = ()  # not the run's: a check created them, or somebody saved them
