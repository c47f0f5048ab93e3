"""Finds the secrets among the arguments of a command, or of a directive in a settings file."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ro.masking.hints import LOGINS, Hint, admits, find_hints
from ro.masking.patterns import Span, compiled
from ro.masking.shapes import Shape, classify_shape
from ro.masking.values import Grade, grade_text, is_expression, skip_user_name

_COMMAND = r"[\s$>+-]*+(?:\w++: )?[\w./{][\w./:${}-]*+(?<!:)[ \t]|.*? --?[A-Za-z]"
# In a command, quotes only group a word. Some options are written without a space.
_ARGUMENT = r"""(?x) (?<![^\s"'`>]) (?: -p(?=["']|\S{6}) | --(?:user|auth|value)= )?+
    (?: "([^\s"]{6,}+)" | '([^\s']{6,}+)' | ([^\s"'`;|&()<>]{6,}+) ) (?![^\s"'`;|&)])"""
OPTION_OR_SETTING = r"--?[a-z][a-z-]*(?:=|$)|-D[a-z]|[a-zA-Z][a-z_.-]{2,}\w*=[^=]|[A-Z_]{3,}=[^=]"

# After these, any word is a password.
_TAKES_PASSWORD = r"""(?x) (?: (?:mysql|mariadb|sshpass|7z|rar[ ]) .* (?<=[ ])-p
    | (?:\blogin|sshpass) .* (?<=[ ])-p[ ] | redis-cli .* (?<=[ ])-a[ ] ) $"""
# After these, any word is a user, a separator and a password.
_TAKES_LOGIN = r"(?:curl|lftp|smbclient) .*?(?<= )(?:-[uU]|--(?:proxy-)?user)[ =]$"
_USER_AND_SEPARATOR = r"[^\s:,%]*+[:,%]"
# Besides a password, `-p` after `-u` can take these.
_PORT_OR_SHORT_WORD = r"[\d.:]++(?:/\w+)?|[a-z]{1,7}"

_USER_OPTION = r"""(?<!\S)(?:-[uU]|--user(?:name)?)[ =]?['"]?\w"""
# The options that often take a secret, and what each says by itself.
_SECRET_OPTIONS: dict[str, tuple[Hint, ...]] = {
    **dict.fromkeys(("-p", "-w", "-a", "-A"), ()),
    **dict.fromkeys(("-P", "/p"), (Hint.ACCOUNT,)),
    "-k": (Hint.KEY,),
}


class CommandArgument(NamedTuple):
    span: Span
    before: str  # the line up to the value or its quote
    after: str


def is_command(text: str, line: Span) -> bool:
    """Return whether a line begins as a command does, or has an option."""
    return bool(compiled(_COMMAND).match(text, *line))


def find_secrets_in_command(text: str, line: Span) -> Iterator[Span]:
    for found in compiled(_ARGUMENT).finditer(text, *line):
        argument = _read_argument(found, line)
        secret = _password_by_option(text, argument) or _secret_by_shape(text, argument)
        if secret:
            yield secret


def _read_argument(found: re.Match[str], line: Span) -> CommandArgument:
    start, end = found.span(found.lastindex or 0)
    before = found.string[line[0] : start].removesuffix('"').removesuffix("'")
    return CommandArgument((start, end), before, found.string[found.end() : line[1]])


def _password_by_option(text: str, argument: CommandArgument) -> Span | None:
    """Return the argument, or its last part, if it follows an option that takes a password."""
    start, end = argument.span
    if argument.before.endswith(" -p ") and " -u " in argument.before:
        if compiled(_PORT_OR_SHORT_WORD).fullmatch(text, start, end):
            return None
    elif not compiled(_TAKES_PASSWORD).search(argument.before):
        user = compiled(_USER_AND_SEPARATOR).match(text, start, end)
        if not user or not compiled(_TAKES_LOGIN).search(argument.before):
            return None
        if text.find(":", start, end) == end - 1:  # a key in place of the user, and no password
            is_key = grade_text(text[start : end - 1]) is Grade.RANDOM
            return (start, end - 1) if is_key else None
        start = user.end()
    return (start, end) if grade_text(text[start:end]) else None


def _secret_by_shape(text: str, argument: CommandArgument) -> Span | None:
    """Return the argument, or its part after a user, if it looks as the command's words suggest."""
    words_before = argument.before.strip(" \t$>+").removeprefix("- ").split()
    if not words_before or argument.before.endswith(" -p"):
        return None
    if compiled(OPTION_OR_SETTING).match(text, *argument.span):
        return None
    span = _skip_login_prefix(text, argument.span)
    value = text[slice(*span)]
    shape = classify_shape(value)
    if shape in (Shape.NONE, Shape.PLAIN):
        return None
    user = text[argument.span[0] : span[0]]
    hints = find_hints(f"{argument.before} {user} {argument.after}") - {Hint.SERVICE}
    if compiled(_USER_OPTION).search(f"{argument.before}{user} {argument.after}"):
        hints.add(Hint.ACCOUNT)
    if words_before[-1] in _SECRET_OPTIONS:
        hints = hints.union(_SECRET_OPTIONS[words_before[-1]]) - {Hint.PUBLIC}
        if shape in (Shape.PASSWORD, Shape.GENERATED):
            return span
    elif is_expression(value):
        return None
    if shape is Shape.WORDS:
        # One long word is common in commands, so it must stand where a password would.
        is_placed = bool(user) or _is_password_position(words_before, argument.after)
        if not is_placed or hints.isdisjoint(LOGINS):
            return None
        return span
    return span if admits(hints, shape) else None


def _skip_login_prefix(text: str, span: Span) -> Span:
    """Narrow `user:password`, `user%password` or `user/password@host` to the password."""
    start, end = skip_user_name(text, span)
    if start == span[0] or text[start - 1] != "/":
        return start, end
    host = text.rfind("@", start, end)
    if host < 0:
        return span
    return start, host


def _is_password_position(words_before: list[str], after: str) -> bool:
    """Return whether an argument follows a password's name or option, or is the last of several."""
    previous = words_before[-1]
    if previous in _SECRET_OPTIONS or Hint.PASSWORD in find_hints(previous):
        return True
    is_last = bool(compiled(r"(?: ++[/-]\w++)*+\s*+$").match(after))
    return is_last and len(words_before) > 1 and not previous.startswith("-")
