"""The prompt loop: each line is a task that continues the conversation, or one of ro's commands."""

import os
import re
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.history import FileHistory
from typer import Context

from ro import masking, paths
from ro.api import tasks
from ro.cli import arguments, chat_args, launch, output, root_group, typos
from ro.cli.launch import Launch
from ro.cli.root_group import DEFAULT_COMMAND, PROVIDER, Invocation, RootGroup
from ro.errors import OK, Cancelled, RoError
from ro.process import foreground, signals
from ro.runs import recording
from ro.runs.records import RunRecord
from ro.runs.requests import TaskRequest
from ro.tasks import questions
from ro.tasks.prompt import MODES

GREETING = (
    "Type a task, with any options first, or a command such as `status`. "
    "`!command` runs in your shell. `/clear` starts a fresh conversation; `exit` leaves."
)
NEW = ("new", "/new", "/clear")
EXIT = ("exit", "quit", "/exit", "/quit")
FOR_FIRST_TURN = ("--image",)
KEPT_FOR_AN_ANSWER = ("--verify", "--commit")
FOR_ONE_PROVIDER = ("--model", "-m", "--effort")


class MaskedHistory(FileHistory):
    def store_string(self, string: str) -> None:
        super().store_string(recording.mask_for_store(string))


def start(invocation: Context) -> int:
    """Read lines until the user leaves. The loop's own options hold for each task."""
    history = paths.state_dir() / "prompt-history"
    history.touch(0o600)
    session = PromptSession[str]("ro> ", history=MaskedHistory(history), enable_suspend=True)
    loop = _Loop(root_group.of_context(invocation), invocation.meta["args"])
    output.say(GREETING)
    while True:
        try:
            line = session.prompt().strip()
            if line in EXIT:
                return OK
            loop.take(line)
        except EOFError:
            return OK
        except RoError as error:
            output.say(f"ro: {error}")
        except (KeyboardInterrupt, Cancelled):
            pass
        signals.recover_from_interrupt()


class _Loop:
    def __init__(self, root: RootGroup, args: list[str]) -> None:
        self._root = root
        self._known = arguments.options_of(root.load(DEFAULT_COMMAND))
        groups = arguments.grouped(args, self._known)
        self._options = ["=".join(group) for group in groups if group[0] != "--"]
        self._previous: RunRecord | None = None
        self._kept: list[str] = []  # the options of a task that ended in a question

    def take(self, line: str) -> None:
        """Do what one line says."""
        if line in NEW:
            self._previous = None
            self._kept = []
            output.say("The next task starts a fresh conversation.")
        elif line == "/help":
            output.say(GREETING)
        elif line.startswith("!"):
            _run_in_shell(line[1:])
        elif args := _parse_command(self._root, line):
            self._root.run(self._root.with_provider(args, _find_provider(self._options)))
        elif line:
            self._run_task(line)

    def _run_task(self, line: str) -> None:
        """Run a task. The line's options hold for it alone, and a line of only values from now."""
        mode, options, words = self._parse_task(line)
        if not words:
            self._set_options(options)
            return
        if mode != "analyze":
            options = [*self._kept, *options]
        masking.reread_secret_files()
        wanted = self._root.call([mode, *self._with_own_options(options), "--", *words])
        if not isinstance(wanted, Launch):  # a dry run, or help
            return
        _, request, config, _ = wanted.new_run
        assert isinstance(request, TaskRequest)
        if wanted.options.background:  # it stands apart, since the conversation goes on meanwhile
            wanted()
            return
        new_run = tasks.prepare(config, request._replace(is_attended=True), parent=self._previous)
        self._previous = launch.run_here(new_run, wanted.caller)
        launch.present(self._previous, wanted.options.json)
        self._keep_for_an_answer(self._previous, options)

    def _keep_for_an_answer(self, record: RunRecord, options: list[str]) -> None:
        """Have the line that answers a question checked and committed as its task would be."""
        self._kept = []
        if not record.changed and questions.ends_in_question(record.answer):
            self._kept = [each for each in options if arguments.name_of(each) in KEPT_FOR_AN_ANSWER]
        if self._kept:
            output.say(f"Your answer keeps: {masking.mask(' '.join(self._kept))}")

    def _parse_task(self, line: str) -> tuple[str, list[str], list[str]]:
        """Return a line's mode, options and words. Options may stand before or after the mode."""
        text = line.removeprefix("ro ").lstrip()
        options, text = chat_args.take_options(text, self._known)
        mode, _, rest = text.partition(" ")
        if mode in MODES and rest:
            text = rest
        else:
            mode = DEFAULT_COMMAND
            text = text if options else line
        given = chat_args.parse(text, self._known)
        return mode, options + given.options, given.words

    def _set_options(self, options: list[str]) -> None:
        if not options or not all("=" in option for option in options):
            raise RoError("That needs a task on the same line. `help auto` lists the options.")
        changed = self._merge(options)
        self._root.call([DEFAULT_COMMAND, *changed, "--", "a trial"])  # refuses a wrong value
        self._options = changed
        output.say(f"From now on: {masking.mask(' '.join(changed))}")

    def _with_own_options(self, options: list[str]) -> list[str]:
        dropped = FOR_FIRST_TURN if self._previous else ()
        return self._merge(options, dropped)

    def _merge(self, options: list[str], dropped: tuple[str, ...] = ()) -> list[str]:
        """Return the loop's options with these in place of those of the same name."""
        replaced = {*dropped, *map(arguments.name_of, options)}
        provider = _find_provider(self._options)
        merged = []
        for option in self._options:
            name, _, value = option.partition("=")
            if name in FOR_ONE_PROVIDER and "=" not in value and provider:
                option = f"{name}={provider}={value}"  # it must not follow a change of provider
            if name not in replaced:
                merged.append(option)
        return merged + options


def _find_provider(options: list[str]) -> str:
    prefix = f"{PROVIDER}="
    return ",".join(option.removeprefix(prefix) for option in options if option.startswith(prefix))


def _run_in_shell(command: str) -> None:
    """Run the user's own command on the terminal. No model is told of it."""
    if not command.strip():
        raise RoError("Put a command after the `!`, as in: !git status")
    shell = os.environ.get("SHELL", "")
    if not os.access(shell, os.X_OK):
        shell = "/bin/sh"
    code = foreground.run([shell, "-c", command], Path.cwd(), {}, lambda: None)
    if code:
        output.say(f"Exit code {code}.")


def _parse_command(root: RootGroup, line: str) -> list[str] | None:
    """Return a line's arguments if it is a command, and None if it is a task.

    `plugin list` is a command, and `review how we log errors` a task. A leading `ro` settles it.
    One bare word, such as `yes` or `continue`, is an ordinary turn of the conversation here.
    """
    if line.startswith(("'", '"')):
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
    if line.startswith("-"):  # `--provider claude review`, but not with more words
        is_bare = not arguments.words_of(found.args, arguments.options_of(found.command))
        return args if is_bare and args[0] != "-" else None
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
