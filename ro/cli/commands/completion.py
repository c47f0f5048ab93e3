"""`ro completion`."""

from typing import Annotated

from typer import Argument, Context, Option

from ro import files, paths
from ro.cli import completions, output, root_group
from ro.errors import RoError

SHELLS = ("bash", "zsh", "fish")

Words = Annotated[list[str] | None, Argument(metavar="SHELL", help="bash, zsh or fish.")]
ForWords = Annotated[bool, Option("--for", hidden=True)]


def command(context: Context, words: Words = None, for_words: ForWords = False) -> None:
    """Print the script that makes a shell complete commands, options, ids, plugins and providers.

    Example: eval "$(ro completion bash)"
    """
    if for_words:
        candidates = completions.list_candidates(root_group.of_context(context), words or [])
        output.show("\n".join(candidates))
    elif words and words[0] in SHELLS:
        output.show(files.read_text(paths.PACKAGE / "cli/shells" / words[0]).rstrip())
    else:
        raise RoError(f"Name your shell: ro completion {'|'.join(SHELLS)}")
