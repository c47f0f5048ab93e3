from ro.cli import task_command

GROUP = "Task"

command = task_command.for_mode(
    "write",
    """Run a task in the writer role, with the prose skill.

    Example: ro write "draft the release notes"
    """,
)
