from ro.cli import task_command

GROUP = "Task"

command = task_command.for_mode(
    "build",
    """Run a task in the builder role.

    Example: ro build "add a --quiet flag" --verify "npm test"
    """,
)
