"""`ro completion`."""

from typing import Annotated

from typer import Argument, Context, Option
from typer.core import TyperGroup

from ro import files, paths, project
from ro.cli import arguments, output, root_group
from ro.cli.root_group import RootGroup
from ro.config import settings
from ro.config.settings import ACCESS_LEVELS
from ro.errors import RoError
from ro.providers import specs

SHELLS = ("bash", "zsh", "fish")

Words = Annotated[list[str] | None, Argument(metavar="SHELL", help="bash, zsh or fish.")]
ForWords = Annotated[bool, Option("--for", hidden=True)]


def command(context: Context, words: Words = None, for_words: ForWords = False) -> None:
    """Print the script that makes a shell complete commands, options, ids, plugins and providers.

    Example: eval "$(ro completion bash)"
    """
    if for_words:
        candidates = list_candidates(root_group.of_context(context), words or [])
        output.show("\n".join(candidates))
    elif words and words[0] in SHELLS:
        output.show(files.read_text(paths.PACKAGE / "cli/shells" / words[0]).rstrip())
    else:
        raise RoError(f"Name your shell: ro completion {'|'.join(SHELLS)}")


TAKE_A_RUN = ("status", "result", "cancel", "resume", "undo", "report")
RECENT_RUNS = 30


def list_candidates(root: RootGroup, words: list[str]) -> list[str]:
    """Complete a command line after `ro`, whose last word is the one being typed."""
    *before, current = words or [""]
    before = [word for word in before if word != "="]
    done, comma, current = current.rpartition(",")
    choices = _list_choices(root, before, is_option=current.startswith("-"))
    return [done + comma + name for name in choices if name.startswith(current) and _is_safe(name)]


def _is_safe(name: str) -> bool:
    """Whether a shell may put this on the command line unquoted."""
    return all(char.isalnum() or char in "-_." for char in name)


def _list_choices(root: RootGroup, before: list[str], is_option: bool) -> list[str]:
    found = root.find_or_default(before)
    known = arguments.options_of(found.command)
    words = arguments.words_of(found.args, known)
    previous = before[-1] if before else ""
    if previous == "--provider":
        return list(specs.NAMES)
    if previous == "--access":
        return list(ACCESS_LEVELS)
    if is_option:
        shown = [each for each in found.command.params if not getattr(each, "hidden", False)]
        return [option for each in shown for option in each.opts]
    if previous == "--plugin" or found.path in (("plugin", "remove"), ("plugin", "update")):
        return _list_plugins()
    if found.path in (("config", "set"), ("config", "unset")) and not words:
        return list(settings.all_settings())
    if words or known.get(previous):
        return []
    if not root.find(before):
        return root.names
    if found.path[0] in TAKE_A_RUN:
        return _list_run_ids()
    return list(found.command.commands) if isinstance(found.command, TyperGroup) else []


def _list_plugins() -> list[str]:
    from ro.plugins import index

    return sorted(index.find_available(project.find_root())[0])


def _list_run_ids() -> list[str]:
    from ro.runs import records
    from ro.runs.caller import Caller

    recent = records.in_scope(project.find_root(), Caller.from_environment(), limit=RECENT_RUNS)
    return [record.id for record in recent]
