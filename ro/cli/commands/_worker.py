import json
import sys
from typing import Annotated

from typer import Argument, Option

from ro.cli import kinds
from ro.runs import lifecycle, records


def command(
    run_id: Annotated[str, Argument()] = "",
    log: Annotated[int, Argument()] = -1,
    died: Annotated[str, Option("--died")] = "",
) -> int | None:
    """Do a detached run, or clean up after a ro that was killed."""
    if died.startswith("RO_TREE_"):
        lifecycle.clean_up_after(died)
        return None
    record = records.get(run_id)
    run = lifecycle.adopt(record, json.load(sys.stdin), log)
    return lifecycle.execute(run, kinds.function(record.kind)).exit_code
