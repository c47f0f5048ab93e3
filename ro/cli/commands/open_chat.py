"""`ro open`."""

from typing import Annotated

from typer import Argument, Option

from ro import project
from ro.api import interfaces, open_chat
from ro.cli import chat_windows, output
from ro.config.layers import Config
from ro.errors import RoError
from ro.runs.caller import Caller

TaskId = Annotated[
    str | None, Argument(metavar="[ID]", help="An id or its prefix; by default the latest task.")
]
New = Annotated[bool, Option("--new", help="Start a chat in the CLI that has the most quota left.")]


def command(run_id: TaskId = None, new: New = False) -> int:
    """Open a task's conversation in its CLI's own interface, to steer or approve.

    If the chat ends at a usage limit, ro offers to go on in the other CLI.

    Example: ro open --new
    """
    root = project.find_root()
    caller = Caller.from_environment()
    interfaces.require_person_or_chat(caller)
    if new and run_id is not None:
        raise RoError("--new starts a new chat, so it takes no id.")
    if not chat_windows.has_terminal():
        raise RoError('`ro open` needs a terminal. Without one, go on with: ro resume "..."')
    if new:
        opening = open_chat.prepare_new(Config(root))
    else:
        opening = open_chat.prepare_task(root, caller, run_id)
    output.say(f"Opening {opening.host.title}.")
    return chat_windows.attend(opening)
