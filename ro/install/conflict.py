"""What stands in the way of an install."""

from pathlib import Path

from ro.errors import FAILED, RoError

MEND_AND_INSTALL = "Mend it and run `ro install`."


class ChangedMeanwhile(RoError):
    """A path is no longer as the plan found it."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} changed while ro was at work. Run the command again.", FAILED)


class InstallConflict(Exception):
    """Something of the user's is in the way, and stays."""

    def __init__(self, problem: str, fix: str, *, still_ours: bool = False) -> None:
        super().__init__(f"{problem} {fix}")
        self.problem = problem
        self.fix = fix
        self.still_ours = still_ours  # whether the entry stays in the record
