from typing import Annotated

from typer import Argument, Option

from ro import files, paths
from ro.cli import completions, output
from ro.errors import RoError

GROUP = "Set-up"
SHELLS = ("bash", "zsh", "fish")


def command(
    words: Annotated[list[str] | None, Argument(metavar="SHELL", help="bash, zsh or fish.")] = None,
    for_words: Annotated[bool, Option("--for", hidden=True)] = False,
) -> None:
    """Print the script that makes a shell complete commands, options, run ids, plugins and providers.

    Example: eval "$(ro completion bash)"
    """
    if for_words:
        output.show("\n".join(completions.candidates(words or [])))
    elif words and words[0] in SHELLS:
        output.show(files.read_text(paths.PACKAGE / "cli/shells" / words[0]).rstrip())
    else:
        raise RoError(f"Name your shell: ro completion {'|'.join(SHELLS)}")
