"""The prompt loop: each line is a task that continues the conversation, or one of ro's commands."""

import re

from prompt_toolkit import PromptSession
from prompt_toolkit.history import FileHistory

from ro import masking, paths
from ro.api import tasks
from ro.cli import arguments, chat_args, launch, output, typos
from ro.cli.root_group import Invocation, RootGroup
from ro.config.layers import Config
from ro.config.settings import PROVIDERS
from ro.errors import OK, Cancelled, RoError
from ro.process import signals
from ro.runs import recording
from ro.runs.caller import Caller
from ro.runs.records import RunRecord
from ro.runs.requests import TaskRequest
from ro.tasks.prompt import MODES

GREETING = (
    "Type a task, or a command such as `status`. `new` starts a fresh conversation; `exit` leaves."
)


class MaskedHistory(FileHistory):
    def store_string(self, string: str) -> None:
        super().store_string(recording.mask_for_store(string))


def run(root: RootGroup, config: Config, template: TaskRequest) -> int:
    """Read lines until the user leaves. Each task takes its options from the `template`."""
    history = paths.state_dir() / "prompt-history"
    history.touch(0o600)
    session = PromptSession[str]("ro> ", history=MaskedHistory(history), enable_suspend=True)
    # The loop's --provider holds for its commands too.
    provider = str(config.command_line.values.get(PROVIDERS.key, ""))
    output.say(GREETING)
    previous: RunRecord | None = None
    while True:
        try:
            line = session.prompt().strip()
            if line in ("exit", "quit"):
                return OK
            if line == "new":
                previous = None
            elif args := _parse_command(root, line):
                root.run(root.with_provider(args, provider))
            elif line:
                previous = _run_task(config, template, line, previous)
        except EOFError:
            return OK
        except RoError as error:
            output.say(f"ro: {error}")
        except (KeyboardInterrupt, Cancelled):
            pass
        signals.recover_from_interrupt()


def _run_task(
    config: Config, template: TaskRequest, line: str, previous: RunRecord | None
) -> RunRecord:
    mode, _, rest = line.removeprefix("ro ").partition(" ")
    if mode in MODES and rest:
        task = template._replace(mode=mode, words=rest.strip())
    else:
        task = template._replace(words=line)
    # It is read again, so that `config set` and `trust` apply from the next line on.
    config = Config(config.root, config.command_line)
    masking.reread_secret_files()
    new_run = tasks.prepare(config, task, parent=previous)._replace(title=line)
    record = launch.run_here(new_run, Caller.from_environment())
    launch.present(record, as_json=False)
    return record


def _parse_command(root: RootGroup, line: str) -> list[str] | None:
    """Return a line's arguments if it is a command, and None if it is a task.

    `plugin list` is a command, and `review how we log errors` a task. A leading `ro` settles it.
    One bare word, such as `yes` or `continue`, is an ordinary turn of the conversation here.
    """
    if line.startswith(("'", '"', "-")):
        return None
    args = chat_args.split(line)
    is_marked = args[:1] == ["ro"]
    if is_marked:
        args = args[1:]
    if args[:1] == ["help"] and len(args) <= 2 and set(args[1:]) <= set(root.names):
        return args
    found = root.find(args)
    if not found:
        if is_marked and len(args) == 1 and typos.is_bare_word(args[0]):
            raise typos.bare_word_error(args[0], root.names)
        return None
    if found.path[0] in MODES:
        return None
    return args if is_marked or _reads_as_command(found, args) else None


def _reads_as_command(found: Invocation, args: list[str]) -> bool:
    """Whether what follows a command's name is a subcommand, an option or an id, if anything."""
    if len(args) == 1 or len(found.path) > 1 or re.match(r"--?\w", args[1]):
        return True
    if not re.fullmatch(r"(?=.*\d)[0-9a-f]+", args[1]):
        return False
    # `report 3 bugs` and `review 2 files` are tasks.
    words = arguments.words_of(found.args, arguments.options_of(found.command))
    return len(words) == 1 or found.path == ("resume",)
