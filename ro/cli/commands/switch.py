"""`ro switch`."""

import time
from typing import Annotated

from typer import Argument, Option

from ro import codec, project, templates
from ro.api import switch
from ro.cli import chat_windows, output
from ro.cli.options import DryRun, Json
from ro.config.layers import Config
from ro.errors import FAILED, OK, RoError
from ro.runs.caller import Caller
from ro.switching.chats import ListedChat

Message = Annotated[
    str, Argument(metavar="[MESSAGE]", help="Sent at once; put it in quotes.", show_default=False)
]
Target = Annotated[
    str, Option("--to", metavar="NAME", help="The CLI to go on in.", show_default=False)
]
ChatId = Annotated[
    str | None, Option("--chat", metavar="ID", help="The chat's id or its prefix; else the latest.")
]


def command(
    message: Message = "",
    to: Target = "",
    chat: ChatId = None,
    dry_run: DryRun = False,
    json: Json = False,
) -> int:
    """Continue this project's latest chat in the other CLI, or return to the one it came from.

    Without a terminal, or with --json, it goes on as a task.

    Example: ro switch "finish the exporter"
    """
    config = Config(project.find_root())
    caller = Caller.from_environment()
    is_interactive = chat_windows.has_terminal() and not json
    source = _choose(switch.list_candidates(config.root, caller, chat, to), is_interactive)
    planned = switch.plan(config, source, to)
    if dry_run:
        preview = switch.preview(planned)
        output.result(json, codec.encode(preview), f"{planned.describe()}\n\n{preview.story}")
        return OK
    if is_interactive:
        return chat_windows.attend(chat_windows.prepare_switch(planned, message))
    from ro.cli import launch

    chat_windows.warn_without_hooks(planned)
    record = switch.run_as_task(
        planned, message, output.say, lambda new_run: launch.run_here(new_run, caller)
    )
    return launch.present(record, json)


def _choose(candidates: list[ListedChat], can_ask: bool) -> ListedChat:
    if len(candidates) == 1:
        return candidates[0]
    rows = []
    for number, (chat, title) in enumerate(candidates, 1):
        age = templates.format_span(time.time() - chat.modified)
        label = f"  {number}" if can_ask else f"  {chat.session}"
        rows.append((label, chat.host, f"{age} ago", title))
    if not can_ask:
        raise RoError(f"Several chats are recent. Name one with --chat ID:\n{output.table(rows)}")
    answer = output.ask(f"Several chats are recent:\n{output.table(rows)}\nWhich one?")
    by_number = {str(number): chat for number, chat in enumerate(candidates, 1)}
    if answer not in by_number:
        raise RoError(f"Nothing was moved. Answer with a number from 1 to {len(rows)}.", FAILED)
    return by_number[answer]
