"""What every command does first, for a project that has moved or an undo that was killed."""

import os
from contextlib import suppress

from ro import paths, project
from ro.errors import RoError
from ro.runs import moved_projects
from ro.snapshots import JOURNALS


def catch_up() -> list[str]:
    """Follow the project if it moved, and finish interrupted changes. Return what to tell."""
    # The command itself reports a missing folder or an unusable store, if it needs them.
    with suppress(OSError, RoError):
        moved_projects.follow(project.find_root())
    with suppress(OSError):
        if os.listdir(paths.state_path() / JOURNALS):
            from ro.runs import recovery

            return recovery.finish_interrupted()
    return []
