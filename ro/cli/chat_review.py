"""Parses what was typed after /ro:review into the arguments of `ro review`."""

import re

from ro import project
from ro.cli import chat_args
from ro.cli.arguments import KnownOptions
from ro.cli.chat_args import ChatArgs
from ro.review import git_cache, target_words


@git_cache.scope()
def parse(text: str, known: KnownOptions) -> ChatArgs:
    """Split off the names of the change. The rest becomes --focus, so that it stays a focus."""
    root = project.find_root()
    leading: list[str] = []

    def stands_apart(word: str) -> bool:
        if target_words.is_name(root, word):
            leading.append(word)
        return bool(leading)

    given = chat_args.parse(text, known, stands_apart)
    rest = "".join(given.words[len(leading) :])
    if not rest:
        return given
    if leading:  # more names may be quoted, or stand on lines of their own
        listed = chat_args.split(rest)
        if listed and all(target_words.is_name(root, word) for word in listed):
            return ChatArgs(given.options, [*leading, *listed])
    is_set_apart = re.search(rf"""(["'“]|(^|\s)--\s+){re.escape(rest[:200])}""", text)
    if is_set_apart:
        return ChatArgs([*given.options, f"--focus={rest}"], leading)
    names, focus = target_words.split_words(root, [*leading, *rest.split(" ")])
    return ChatArgs([*given.options, f"--focus={' '.join(focus)}"], names)
