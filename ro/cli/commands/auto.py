from ro.cli import task_command

GROUP = "Task"

command = task_command.for_mode(
    "auto",
    """Run a task; the word `auto` can be left out. With no task, start the prompt loop.

    Example: pytest 2>&1 | ro "fix this" --verify pytest
    """,
)
