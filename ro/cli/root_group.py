"""The typer group behind `ro`. It loads commands lazily, and a line that names none is a task."""

import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, cast

import typer
from typer.core import TyperGroup

from ro.cli import arguments, output, typos
from ro.cli.arguments import Command
from ro.errors import OK, RoError

DEFAULT_COMMAND = "auto"
PROVIDER = "--provider"
FOLDER_OPTIONS = ("--cwd", "-C")
SET_UP = "Set-up"
OVERVIEW_LINES = (["--help"], ["-h"], ["help"])
OVERVIEW = """\
ro: one layer over Codex and Claude Code.

  ro "fix the failing test" --verify pytest     run a task, with fallback
  ro review                                     have the other model check it
  ro undo                                       take it back
  ro                                            start the prompt loop

{commands}

Common options: --provider A,B  --dry-run  --background  --json  --cwd DIR
`ro COMMAND --help` explains a command; `ro auto --help`, a task's options."""


class CommandEntry(NamedTuple):
    """What is known of a command before it is loaded."""

    section: str = ""  # its heading in `ro --help`; without one, it is not listed
    summary: str = ""  # its line there
    stands_for: tuple[str, ...] = ()  # for an alias: the command and options that it means
    help: str = ""  # for an alias


class Invocation(NamedTuple):
    """A command line, with the words that name its command taken out."""

    path: tuple[str, ...]  # such as ("plan", "review")
    command: Command
    args: list[str]


class RootGroup(TyperGroup):
    """Unlike in a plain group, a command's options may also stand before its name."""

    def __init__(self, entries: Mapping[str, CommandEntry], load: Callable[[str], Command]) -> None:
        super().__init__(
            name="ro", rich_markup_mode=None, context_settings={"help_option_names": arguments.HELP}
        )
        self.entries = entries
        self._load = load

    @property
    def names(self) -> list[str]:
        """The names of the commands that are listed."""
        return sorted(name for name, entry in self.entries.items() if entry.section)

    def sections(self) -> dict[str, list[str]]:
        """Return the listed commands under their headings, in the table's order."""
        found: dict[str, list[str]] = {}
        for name, entry in self.entries.items():
            if entry.section:
                found.setdefault(entry.section, []).append(name)
        return found

    def run(self, args: list[str]) -> int:
        """Run a command line to its end, and return its exit code."""
        returned = self.call(args)
        if callable(returned):  # a `Launch`
            returned = returned()
        return int(returned or OK)

    def call(self, args: list[str]) -> Any:
        """Call a line's command, and return what it returns: an exit code, None or a `Launch`."""
        return self.main(args, "ro", standalone_mode=False)

    def find(self, args: list[str]) -> Invocation | None:
        """Return the command that a line names, at any depth, if it names one."""
        misused = None
        for position in arguments.possible_first_words(args):
            name = args[position]
            if name not in self.entries:
                continue
            leading = args[:position]
            found = _descend(Invocation((name,), self.load(name), args[position + 1 :]))
            if arguments.are_options(leading, arguments.options_of(found.command)):
                return self._with_leading(found, leading)
            if not self._is_value_of_task_option(args, position):
                misused = self._with_leading(found, leading)
        return misused

    def find_or_default(self, args: list[str]) -> Invocation:
        return self.find(args) or Invocation((DEFAULT_COMMAND,), self.load(DEFAULT_COMMAND), args)

    def with_provider(self, args: list[str], provider: str) -> list[str]:
        """Add `--provider`, if there is one to add and the line's command takes and lacks it."""
        if not provider or args in OVERVIEW_LINES or self._find_help(args):
            return args
        found = self.find_or_default(args)
        known = arguments.options_of(found.command)
        given = {arguments.name_of(group[0]) for group in arguments.grouped(found.args, known)}
        if PROVIDER in given or PROVIDER not in known:
            return args
        return [f"{PROVIDER}={provider}", *args]

    def load(self, name: str) -> Command:
        """Return the command of this name, and build it on first use."""
        if name not in self.commands:
            entry = self.entries[name]
            command = self._load(entry.stands_for[0] if entry.stands_for else name)
            command.help = entry.help or command.help
            self.commands[name] = command
        return cast(Command, self.commands[name])

    # The rest of the public methods are typer's.

    def get_command(self, ctx: Any, cmd_name: str) -> Command | None:
        return self.load(cmd_name) if cmd_name in self.entries else None

    def get_help(self, ctx: Any) -> str:
        width = max(map(len, self.names))
        paragraphs = []
        for section, names in self.sections().items():
            lines = [f"  {name:{width}}  {self.entries[name].summary}" for name in names]
            paragraphs.append("\n".join([f"{section}:", *lines]))
        return OVERVIEW.format(commands="\n\n".join(paragraphs))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Put the command's names first, where typer expects them."""
        if args in OVERVIEW_LINES:
            output.show(self.get_help(ctx))
            raise typer.Exit
        found = self._find_help(args) or self.find(args)
        if not found:
            typos.refuse_mistaken_command(args, self._task_options(), self.names)
            found = self.find_or_default(args)
        ctx.meta["path"] = found.path
        ctx.meta["args"] = found.args
        # The typed options come after those of an alias, and so win.
        alias_options = self.entries[found.path[0]].stands_for[1:]
        return super().parse_args(ctx, [*found.path, *alias_options, *found.args])

    def invoke(self, ctx: Any) -> Any:
        """Turn typer's usage errors into ours."""
        try:
            return super().invoke(ctx)
        except typer.TyperException as error:
            path = ctx.meta["path"]
            message = f"{error.format_message()}\nSee `ro {' '.join(path)} --help`."
            if self.entries[path[0]].section == "Task" and message.startswith("No such option"):
                message += " If it is part of the task, put `--` before the task."
            raise RoError(message) from error

    def _task_options(self) -> arguments.KnownOptions:
        return arguments.options_of(self.load(DEFAULT_COMMAND))

    def _is_value_of_task_option(self, args: list[str], position: int) -> bool:
        """Tell `ro --verify build it`, which is a task, from the misused `ro --model X status`."""
        known = self._task_options()
        first_word = arguments.first_word(args, known)
        return first_word != position and arguments.are_options(args[:first_word], known)

    def _with_leading(self, found: Invocation, leading: list[str]) -> Invocation:
        """Give a command the options that stood before its name.

        As with `ro-claude`, a `--provider` there is dropped if the command asks no model. Set-up
        commands refuse it instead, since it would seem to spare the other host.
        """
        known = arguments.options_of(found.command)
        if PROVIDER not in known and self.entries[found.path[0]].section != SET_UP:
            options = arguments.grouped(leading, known | {PROVIDER: True})
            kept = [option for option in options if arguments.name_of(option[0]) != PROVIDER]
            leading = [arg for option in kept for arg in option]
        return found._replace(args=leading + found.args)

    def _find_help(self, args: list[str]) -> Invocation | None:
        """Read `ro help plan review` as --help. `ro help review the code` is a task."""
        if len(args) < 2 or args[0] != "help" or args[1] not in self.names:
            return None
        found = _descend(Invocation((args[1],), self.load(args[1]), args[2:]))
        return None if found.args else found._replace(args=["--help"])


def enter_folder(args: list[str]) -> list[str]:
    """Change to the folder of `--cwd`, which any command takes. Return the other arguments.

    After a second word, `-C` is left alone: it may belong to unquoted text such as `make -C docs`.
    """
    others: list[str] = []
    for group in arguments.grouped(args, dict.fromkeys(FOLDER_OPTIONS, True)):
        name, _, folder = "=".join(group).partition("=")
        is_in_text = name == "-C" and len(arguments.words_of(others, {})) > 1
        if name not in FOLDER_OPTIONS or is_in_text:
            others += group
        elif os.path.isdir(folder):
            os.chdir(folder)
            os.environ["PWD"] = os.getcwd()
        else:
            raise RoError(f"{name} needs a folder, and `{folder}` is none.")
    return others


def of_context(context: typer.Context) -> RootGroup:
    """Return the group from which a command was called, so that it can call others."""
    return cast(RootGroup, context.find_root().command)


def _descend(found: Invocation) -> Invocation:
    """Follow a line into subcommands. Options may stand before each name."""
    if not isinstance(found.command, TyperGroup):
        return found
    context = typer.Context(found.command)
    for position in arguments.possible_first_words(found.args):
        name = found.args[position]
        command = cast(Command | None, found.command.get_command(context, name))
        leading = found.args[:position]
        if command and arguments.are_options(leading, arguments.options_of(command)):
            rest = leading + found.args[position + 1 :]
            return _descend(Invocation((*found.path, name), command, rest))
    return found
