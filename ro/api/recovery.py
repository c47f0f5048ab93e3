"""What commands do first, for a project that has moved or an undo that was killed."""

import os
from contextlib import suppress

from ro import paths
from ro.errors import RoError
from ro.snapshots import JOURNALS


def follow_moved_project() -> None:
    """Bring the project's records to its new path, if it has moved."""
    # Imported late: finding a project loads every ecosystem, and an install has no project.
    from ro import project
    from ro.runs import moved_projects

    # The command itself reports a missing folder or an unusable store, if it needs them.
    with suppress(OSError, RoError):
        moved_projects.follow(project.find_root())


def finish_interrupted_changes() -> list[str]:
    """Finish the changes to files that were killed half-way. Return what to tell."""
    with suppress(OSError):
        if os.listdir(paths.state_path() / JOURNALS):
            from ro.runs import recovery

            return recovery.finish_interrupted()
    return []
