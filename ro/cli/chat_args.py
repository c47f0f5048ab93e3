"""What a user typed after a chat command, as arguments. Options lead; the rest is one text, exactly as typed."""

import re
import shlex
from collections.abc import Callable
from typing import NamedTuple

from ro.cli.arguments import Known as Known
from ro.cli.arguments import name_of
from ro.errors import RoError

_VALUE = r"""(?:"[^"]*"|'[^']*'|[^\s"'])+"""
_OPTION = re.compile(rf"(--?[A-Za-z][\w-]*)(?:=({_VALUE}))?(?:\s+|\Z)")
_WORD = re.compile(rf"({_VALUE})(?:\s+|\Z)")
_QUOTED = re.compile(r"""(?:"([^"]*)"|'([^']*)'|“([^”]*)”)(?:\s+(?=--)|\Z)""")
TAIL = 2000  # characters in which trailing options are looked for


class ChatArgs(NamedTuple):
    options: list[str]  # a value is joined on with `=`
    words: list[str]

    @property
    def names(self) -> set[str]:
        return set(map(name_of, self.options))


def parse(
    text: str, known: Known, stands_apart: Callable[[str], bool] = lambda word: False
) -> ChatArgs:
    """A first word for which `stands_apart` holds, such as a file's name, is an argument of its own."""
    options, text = _options(text.strip(), known)
    words = []
    if (first := _WORD.match(text)) and stands_apart(_unquoted(first[1])):
        later, text = _options(text[first.end() :], known)
        options, words = options + later, [_unquoted(first[1])]
    if quoted := _QUOTED.match(text):
        later, rest = _options(text[quoted.end() :], known)
        if not rest:
            return ChatArgs(options + later, [*words, quoted[quoted.lastindex or 0]])
    if re.match(r"--(\s|\Z)", text):
        text = text[2:].lstrip()
    else:
        _refuse_stray_option(text, known)
    return ChatArgs(options, [*words, text] if text else words)


def parse_names(text: str, known: Known) -> ChatArgs:
    """For a command that takes paths, among which options may stand anywhere."""
    found, words = ChatArgs([], []), iter(split(text))
    for word in words:
        if word.startswith("-"):
            found.options.append(f"{word}={next(words, '')}" if known.get(word) else word)
        else:
            found.words.append(word)
    return found


def split(text: str) -> list[str]:
    """For a command that takes names, not prose."""
    try:
        return shlex.split(text)
    except ValueError:
        return text.split()  # a lone apostrophe is just text


def _options(text: str, known: Known) -> tuple[list[str], str]:
    found, at = [], 0
    while (option := _OPTION.match(text, at)) and option[1] in known:
        name, value, end = option[1], option[2], option.end()
        if known[name] and value is None:
            if not (word := _WORD.match(text, end)):
                break
            value, end = word[1], word.end()
        found.append(name if value is None else f"{name}={_unquoted(value)}")
        at = end
    return found, text[at:]


def _unquoted(word: str) -> str:
    return re.sub(r""""([^"]*)"|'([^']*)'""", lambda found: found[1] or found[2] or "", word)


def _refuse_stray_option(text: str, known: Known) -> None:
    """Either reading could cost a run that the user did not want."""
    advice = "Put options first. If it is part of the text, begin the text with `-- `."
    if (first := _OPTION.match(text)) and first[1].startswith("--"):
        fault = "needs a value" if first[1] in known else "is no option of this command"
        raise RoError(f"`{first[1][:40]}` {fault}. {advice}")
    tail = text[-TAIL:]
    for start in re.finditer(r"(?<=\s)--", tail):
        options, rest = _options(tail[start.start() :], known)
        if options and not rest:
            raise RoError(f"The text ends with the option `{name_of(options[0])}`. {advice}")
