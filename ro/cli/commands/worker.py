"""`ro _worker`, which only ro itself starts."""

import sys
from typing import Annotated

from typer import Argument, Option

from ro.api import runs
from ro.process import tree
from ro.runs import lifecycle


def command(
    run_id: Annotated[str, Argument()] = "",
    log: Annotated[int, Argument()] = -1,
    died: Annotated[str, Option("--died")] = "",
) -> int | None:
    """Do a detached run, or clean up after a run that was killed."""
    if died.startswith(tree.MARK_PREFIX):
        lifecycle.clean_up_after_kill(died)
        return None
    return runs.run_as_worker(run_id, log, sys.stdin.read()).exit_code
