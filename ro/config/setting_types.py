"""What a setting is, and parsers for the kinds of value that one can hold.

Each parser takes a value from YAML, a flag or the environment. It raises a ValueError that says
what it expected.
"""

import operator
import re
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")

TRUE_WORDS = ("true", "yes", "on", "1")
FALSE_WORDS = ("false", "no", "off", "0")
UNIT_SECONDS = {"": 1, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600}


class Setting(Generic[T]):
    """One key of the configuration.

    A project's value applies if `narrows(the project's, the user's)`. Any other needs `ro trust`,
    or is ignored if the setting is not `trustable`.
    """

    def __init__(
        self,
        key: str,
        default: T,
        parse: Callable[[object], T],
        doc: str,
        *,
        env: tuple[str, ...] = (),
        narrows: Callable[[T, T], bool] = operator.eq,
        trustable: bool = True,
    ) -> None:
        self.key = key
        self.default = default
        self.parse = parse
        self.doc = doc
        self.env = env
        self.narrows = narrows
        self.trustable = trustable


def always(project: object, user: object) -> bool:
    """A `narrows` rule for a setting that can neither spend more nor run anything."""
    return True


def never(project: object, user: object) -> bool:
    """A `narrows` rule for a setting in which no value of a project's is harmless."""
    return False


def at_most(project: float, user: float) -> bool:
    """A `narrows` rule for a limit, which a project may lower."""
    return project <= user


def parse_text(value: object) -> str:
    if not isinstance(value, str) or "\0" in value:
        raise ValueError("expected text; put it in quotes")
    return value.strip()


def parse_switch(value: object) -> bool:
    """Parse a boolean."""
    word = _as_word(value, str, int)
    if word not in TRUE_WORDS + FALSE_WORDS:
        raise ValueError("expected true or false")
    return word in TRUE_WORDS


def whole_number(least: int, most: int) -> Callable[[object], int]:
    """Make a parser for a whole number in this range."""

    def parse(value: object) -> int:
        digits = _as_word(value, str, int)
        if not re.fullmatch(r"[0-9]{1,12}", digits) or not least <= int(digits) <= most:
            raise ValueError(f"expected a whole number from {least} to {most}")
        return int(digits)

    return parse


def parse_seconds(value: object) -> float:
    """Parse a time above zero, such as `90`, `90s`, `10m` or `2h`."""
    written = _as_word(value, str, int, float)
    found = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) ?(s|sec|m|min|h|)", written)
    if not found or not float(found[1]):
        raise ValueError("expected a time such as 90s, 10m or 2h")
    return float(found[1]) * UNIT_SECONDS[found[2]]


class Dollars(float):
    """An amount of money, as opposed to the other fractional settings, which are times."""


def parse_dollars(value: object) -> Dollars | None:
    """Parse an amount above zero, such as `5`, `0.50` or `$2`, or the word `none`."""
    written = _as_word(value, str, int, float).removeprefix("$")
    if written == "none":
        return None
    if not re.fullmatch(r"[0-9]{0,9}\.?[0-9]{1,6}", written) or not float(written):
        raise ValueError("expected US dollars above zero, such as 5 or 0.50, or none")
    return Dollars(written)


def one_of(*choices: str) -> Callable[[object], str]:
    """Make a parser for one of these words."""

    def parse(value: object) -> str:
        word = _as_word(value, str)
        if word not in choices:
            raise ValueError(f"expected one of {', '.join(choices)}")
        return word

    return parse


def list_of(parse_item: Callable[[object], T]) -> Callable[[object], tuple[T, ...]]:
    """Make a parser for a YAML list, or text with commas. Repeated items are dropped."""

    def parse(value: object) -> tuple[T, ...]:
        if isinstance(value, str):
            value = [item for item in value.split(",") if item.strip()]
        if not isinstance(value, list | tuple):
            raise ValueError("expected a list")
        return tuple(dict.fromkeys(map(parse_item, value)))

    return parse


def parse_names_of_mapping(value: object) -> tuple[str, ...]:
    """Parse a mapping into its names alone, so that no secret in it can be shown or stored."""
    if not isinstance(value, dict):
        raise ValueError("expected names, each with its settings below it, in the file itself")
    return tuple(map(str, value))


def _as_word(value: object, *types: type) -> str:
    """The value as lower-case text, or "" if it is of none of these types."""
    if not isinstance(value, types):
        return ""
    return str(value).strip().lower()
