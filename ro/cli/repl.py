"""The prompt loop: each line is a task that continues the conversation, or one of ro's commands."""

import re

from prompt_toolkit import PromptSession
from prompt_toolkit.history import FileHistory

from ro import paths, secrets
from ro.cli import arguments, chat_args, launch, output, router, task_command, typos
from ro.config.keys.providers import PROVIDERS
from ro.config.layers import Config
from ro.errors import OK, Cancelled, RoError
from ro.process import signals
from ro.runs import recording
from ro.runs.records import RunRecord
from ro.tasks.prompt import MODES, Task


class MaskedHistory(FileHistory):
    def store_string(self, string: str) -> None:
        super().store_string(recording.mask_for_store(string))


def run(config: Config, options: Task) -> int:
    history = paths.state_dir() / "prompt-history"
    history.touch(0o600)
    session = PromptSession[str]("ro> ", history=MaskedHistory(history), enable_suspend=True)
    output.say(
        "Type a task, or a command such as `status`. `new` starts a fresh conversation; `exit` leaves."
    )
    previous: RunRecord | None = None
    while True:
        try:
            line = session.prompt().strip()
            if line in ("exit", "quit"):
                return OK
            if line == "new":
                previous = None
            elif args := _as_command(line):
                _command(config, args)
            elif line:
                previous = _task(config, options, line, previous)
        except EOFError:
            return OK
        except RoError as error:
            output.say(f"ro: {error}")
        except (KeyboardInterrupt, Cancelled):
            pass
        signals.carry_on()


def _task(config: Config, options: Task, line: str, previous: RunRecord | None) -> RunRecord:
    mode, _, rest = line.removeprefix("ro ").partition(" ")
    wanted = (
        options._replace(mode=mode, words=rest.strip())
        if mode in MODES and rest
        else options._replace(words=line)
    )
    config = Config(
        config.root, config.flags
    )  # `config set` and `trust` apply from the next line on
    secrets.look_again()
    task_command.check(config, wanted, thorough=False)
    request = {"task": wanted._asdict(), "follows": previous and previous.id}
    record = launch.here("task", line, config, request, previous)
    launch.present(record, json=False)
    return record


def _command(config: Config, args: list[str]) -> None:
    """The loop's `--provider` holds for its commands too."""
    provider = config.flags.get(PROVIDERS.key)
    router.dispatch(router.with_provider(args, str(provider)) if provider else args)


def _as_command(line: str) -> list[str] | None:
    """`plugin list` is a command; `review how we log errors` is a task. A leading `ro` settles it.

    One bare word, such as `yes` or `continue`, is an ordinary turn of the conversation here.
    """
    words = chat_args.split(line)
    is_marked = words[:1] == ["ro"]
    args = words[1:] if is_marked else words
    if line.startswith(("'", '"', "-")):
        return None
    if args[:1] == ["help"] and len(args) <= 2 and set(args[1:]) <= set(router.names()):
        return args
    route = router.find(args)
    if not route:
        if is_marked and len(args) == 1 and typos.is_bare_word(args[0]):
            raise typos.bare_word_error(args[0], router.names())
        return None
    if route.path[0] in MODES:
        return None
    if is_marked or len(args) == 1 or len(route.path) > 1 or re.match(r"--?\w", args[1]):
        return args
    groups = arguments.grouped(route.args, arguments.options_of(route.command))
    is_one_word = sum(not group[0].startswith("-") for group in groups) == 1
    has_id = re.fullmatch(r"(?=.*\d)[0-9a-f]+", args[1])
    # `report 3 bugs` and `review 2 files` are tasks.
    return args if has_id and (is_one_word or route.path == ("resume",)) else None
