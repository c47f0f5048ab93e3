"""`ro rescue`."""

from typing import Annotated

from typer import Option

from ro import project
from ro.api import runs, tasks
from ro.cli import run_ids
from ro.cli.commands import resume, task
from ro.cli.commands.task import TaskOptions
from ro.cli.launch import Launch
from ro.config.layers import Config
from ro.errors import RoError
from ro.runs import records
from ro.runs.caller import Caller

Write = Annotated[bool, Option("--write", help="Let it change files, as `ro build` does.")]
Resume = Annotated[
    bool, Option("--resume", help="Continue the latest task, or the one whose id leads.")
]


def command(options: TaskOptions, write: Write = False, continues: Resume = False) -> Launch | int:
    """Hand over a task. It only reads, unless --write is given. Inside a chat, it goes to the other
    family.

    Example: ro rescue "why does the import hang?"
    """
    if write and continues:
        raise RoError(
            "A task keeps the access that it began with. Give --write or --resume, not both."
        )
    caller = Caller.from_environment()
    if continues:
        return _resume(options, caller)
    if caller.host and not options.models.provider:
        rescuer = tasks.pick_rescuer(Config(project.find_root()), caller)
        options = options._replace(models=options.models._replace(provider=[rescuer]))
    return task.start_task("build" if write else "analyze", options)


def _resume(options: TaskOptions, caller: Caller) -> Launch:
    misplaced = [name for name, value in options.new._asdict().items() if value]
    if misplaced:
        option = min(misplaced).replace("_", "-")
        raise RoError(f"--{option} is for a new task, and does not go with --resume.")
    root = project.find_root()
    words = options.words or []
    # From a chat, the id and the follow-up come as one argument.
    if len(words) == 1 and run_ids.is_surely_an_id(root, words[0].partition(" ")[0]):
        words = words[0].split(maxsplit=1)
    if not run_ids.begins_with_id(root, words):
        words = [runs.find(root, caller, None, records.TASKS).id, *words]
    return resume.command(options.models, options.work, resume.FlowLimits(), options.launch, words)
