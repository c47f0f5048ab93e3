"""`ro rescue`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ro import files, masking, project
from ro.api import runs, tasks
from ro.cli import piped, run_ids
from ro.cli.commands import resume, task
from ro.cli.commands.task import TaskOptions
from ro.cli.launch import Launch
from ro.config.layers import Config
from ro.errors import RoError
from ro.runs import records
from ro.runs.caller import Caller
from ro.tasks import attachments

Write = Annotated[bool, Option("--write", help="Let it change files, as `ro build` does.")]
Resume = Annotated[
    bool,
    Option(
        "--resume",
        "--resume-last",
        help="Continue the latest task, or the one whose id begins the text.",
    ),
]
Fresh = Annotated[bool, Option("--fresh", help="Start a new task, as is the default.")]
PromptFile = Annotated[
    Path | None, Option("--prompt-file", metavar="FILE", help="Read the task from this file.")
]


def command(
    options: TaskOptions,
    write: Write = False,
    continues: Resume = False,
    fresh: Fresh = False,
    prompt_file: PromptFile = None,
) -> Launch | int:
    """Hand over a task. It only reads, unless --write is given. Inside a chat, it goes to the other
    family.

    Example: ro rescue "why does the import hang?"
    """
    if write and continues:
        raise RoError(
            "A task keeps the access that it began with. Give --write or --resume, not both."
        )
    if fresh and continues:
        raise RoError("Give --fresh or --resume, not both.")
    if prompt_file:
        options = options._replace(words=[*(options.words or ()), _read_prompt(prompt_file)])
    caller = Caller.from_environment()
    if continues:
        return _resume(options, caller)
    if caller.host and not options.models.provider:
        rescuer = tasks.pick_rescuer(Config(project.find_root()), caller)
        options = options._replace(models=options.models._replace(provider=[rescuer]))
    return task.start_task("build" if write else "analyze", options)


def _read_prompt(file: Path) -> str:
    """Return a file's text. It is masked as piped input is, since nobody typed it."""
    if not file.is_file() or file.stat().st_size > piped.MAX_BYTES:
        raise RoError(f"--prompt-file needs a file of at most 1 MB, and {file} is none.")
    masking.watch_project(project.find_root())
    return attachments.defuse_mentions(masking.mask(files.read_text(file)))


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
    return resume.command(
        options.models, options.work, resume.FlowLimits(), options.launch, words, options.turn
    )
