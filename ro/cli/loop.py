"""The prompt loop: each line is a task that continues the conversation, or one of ro's commands."""

import re

from prompt_toolkit import PromptSession
from prompt_toolkit.history import FileHistory
from typer.core import TyperGroup

from ro import paths
from ro.cli import output, router, running, task_command, typed
from ro.config.layers import Config
from ro.errors import OK, Cancelled, RoError
from ro.process import signals
from ro.runs import recording
from ro.runs.records import Record
from ro.tasks.prompt import MODES, Task


class MaskedHistory(FileHistory):
    def store_string(self, string: str) -> None:
        super().store_string(recording.clean(string))


def run(config: Config, options: Task) -> int:
    history = paths.state_dir() / "prompt-history"
    history.touch(0o600)
    session = PromptSession[str]("ro> ", history=MaskedHistory(history))
    output.say("Type a task, or a command such as `status`. `new` starts a fresh conversation; `exit` leaves.")
    previous: Record | None = None
    while True:
        try:
            line = session.prompt().strip()
            if line in ("exit", "quit"):
                return OK
            if line == "new":
                previous = None
            elif args := _as_command(line):
                router.dispatch(args)
            elif line:
                previous = _task(config, options, line, previous)
        except EOFError:
            return OK
        except RoError as error:
            output.say(f"ro: {error}")
        except (KeyboardInterrupt, Cancelled):
            pass
        signals.carry_on()


def _task(config: Config, options: Task, line: str, previous: Record | None) -> Record:
    mode, _, rest = line.removeprefix("ro ").partition(" ")
    wanted = options._replace(mode=mode, words=rest.strip()) if mode in MODES and rest else options._replace(words=line)
    config = Config(config.root, config.flags)  # `config set` and `trust` apply from the next line on
    task_command.check(config, wanted, thorough=False)
    request = {"task": wanted._asdict(), "follows": previous and previous.id}
    record = running.here("task", line, config, request, previous)
    running.present(record, json=False)
    return record


def _as_command(line: str) -> list[str] | None:
    """`plugin list` is a command; `review how we log errors` is a task. A leading `ro` settles it."""
    words = line.split()
    if len(words) > 1 and words[0] == "ro" and words[1] not in MODES and words[1] in router.names():
        return typed.split(line)[1:]
    if words == ["help"]:
        return words
    if not words or words[0] in MODES or words[0] not in router.names():
        return None
    command = router.load(words[0])
    subcommands = command.commands if isinstance(command, TyperGroup) else ()
    if len(words) == 1 or words[1] in subcommands or re.fullmatch(r"--?\w.*|(?=.*\d)[0-9a-f]+", words[1]):
        return typed.split(line)
    return None
