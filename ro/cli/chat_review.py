"""What a user typed after /ro:review, as the arguments of `ro review`."""

import re

from ro.cli import chat_args
from ro.cli.chat_args import ChatArgs, Known
from ro.review import naming
from ro.workspace import project


def parse(text: str, known: Known) -> ChatArgs:
    """The focus becomes --focus, so that `ro review` does not look for a name in it again."""
    root, leading = project.find_root(), list[str]()

    def stands_apart(word: str) -> bool:
        if naming.is_a_name(root, word):
            leading.append(word)
        return bool(leading)

    given = chat_args.parse(text, known, stands_apart)
    rest = "".join(given.words[len(leading) :])
    if not rest:
        return given
    is_set_apart = re.search(rf"""(["'“]|(^|\s)--\s+){re.escape(rest[:200])}""", text)
    listed = chat_args.split(rest) if leading else []
    if listed and all(
        naming.is_a_name(root, word) for word in listed
    ):  # some may be quoted, or on lines of their own
        return ChatArgs(given.options, [*leading, *listed])
    names, focus = (
        (leading, [rest]) if is_set_apart else naming.split(root, [*leading, *rest.split(" ")])
    )
    return ChatArgs([*given.options, f"--focus={' '.join(focus)}"], names)
