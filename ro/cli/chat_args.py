"""Parses what was typed after a chat command. Options lead; the rest is one text, as typed."""

import re
import shlex
from collections.abc import Callable
from typing import NamedTuple

from ro.cli.arguments import KnownOptions, name_of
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
    text: str, known: KnownOptions, stands_apart: Callable[[str], bool] = lambda word: False
) -> ChatArgs:
    """Split a text into its leading options and the rest.

    A first word for which `stands_apart` holds, such as a file's name, is an argument of its own.
    """
    options, text = take_options(text.strip(), known)
    words = []
    first = _WORD.match(text)
    if first and stands_apart(_unquote(first[1])):
        words.append(_unquote(first[1]))
        later, text = take_options(text[first.end() :], known)
        options += later
    quoted = _QUOTED.match(text)
    if quoted:
        later, rest = take_options(text[quoted.end() :], known)
        if not rest:
            return ChatArgs(options + later, [*words, quoted[quoted.lastindex or 0]])
    if re.match(r"--(\s|\Z)", text):
        text = text[2:].lstrip()
    else:
        _refuse_stray_option(text, known)
    if text:
        words.append(text)
    return ChatArgs(options, words)


def parse_names(text: str, known: KnownOptions) -> ChatArgs:
    """Split the text of a command that takes paths, among which options may stand anywhere."""
    found = ChatArgs([], [])
    words = iter(split(text))
    for word in words:
        if not word.startswith("-"):
            found.words.append(word)
        elif known.get(word):
            found.options.append(f"{word}={next(words, '')}")
        else:
            found.options.append(word)
    return found


def find_text_after_mention(message: str, name: str) -> str | None:
    """Return the rest of a message that begins with `$ro:NAME`, a link so titled or `/ro:NAME`."""
    mention = rf"[$/]ro:{re.escape(name)}"
    found = re.match(rf"\s*(?:{mention}|\[{mention}\]\([^)\n]*\))(?:\s+|\Z)", message)
    return message[found.end() :] if found else None


def split(text: str) -> list[str]:
    """Split a text as a shell would, for a command that takes names and not prose."""
    try:
        return shlex.split(text)
    except ValueError:
        return text.split()  # a lone apostrophe is just text


def take_options(text: str, known: KnownOptions) -> tuple[list[str], str]:
    """Return the known options with which a text begins, and the rest of it."""
    found = []
    position = 0
    while option := _OPTION.match(text, position):
        name, value = option.groups()
        end = option.end()
        if name not in known:
            break
        if known[name] and value is None:
            word = _WORD.match(text, end)
            if not word:
                break
            value = word[1]
            end = word.end()
        found.append(name if value is None else f"{name}={_unquote(value)}")
        position = end
    return found, text[position:]


def _unquote(word: str) -> str:
    return re.sub(r""""([^"]*)"|'([^']*)'""", lambda found: found[1] or found[2] or "", word)


def _refuse_stray_option(text: str, known: KnownOptions) -> None:
    """Refuse an option that may be part of the text. A wrong guess would cost an unwanted run."""
    advice = "Put options first. If it is part of the text, begin the text with `-- `."
    first = _OPTION.match(text)
    if first and first[1].startswith("--"):
        fault = "needs a value" if first[1] in known else "is no option of this command"
        raise RoError(f"`{first[1][:40]}` {fault}. {advice}")
    tail = text[-TAIL:]
    for start in re.finditer(r"(?<=\s)--", tail):
        options, rest = take_options(tail[start.start() :], known)
        if options and not rest:
            raise RoError(f"The text ends with the option `{name_of(options[0])}`. {advice}")
