from ro.cli import task_command

GROUP = "Task"

command = task_command.for_mode(
    "analyze",
    """Run a task as planner and architect. It cannot change files.

    Example: ro analyze "where would a cache help most?"
    """,
)
