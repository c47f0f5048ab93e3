"""What a setting is, and the kinds of value that one can hold.

Each parser takes a value from YAML, a flag or the environment, and raises ValueError saying what it expected.
"""

import re
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Setting(Generic[T]):
    """A project's own value applies if `narrows(its value, the user's)`, or if `trustable` and trusted."""

    def __init__(
        self,
        key: str,
        default: T,
        parse: Callable[[object], T],
        doc: str,
        *,
        env: tuple[str, ...] = (),
        narrows: Callable[[T, T], bool] = lambda project, user: project == user,
        trustable: bool = True,
    ) -> None:
        self.key, self.default, self.parse, self.doc = key, default, parse, doc
        self.env, self.narrows, self.trustable = env, narrows, trustable


def always(project: object, user: object) -> bool:
    """For `narrows`: a setting that can neither spend more nor run anything."""
    return True


def at_most(project: float, user: float) -> bool:
    return project <= user


def text(value: object) -> str:
    if not isinstance(value, str) or "\0" in value:
        raise ValueError("expected text; put it in quotes")
    return value.strip()


def switch(value: object) -> bool:
    word = str(value).strip().lower() if isinstance(value, str | int) else ""
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError("expected true or false")
    return word in ("true", "yes", "on", "1")


def count(least: int, most: int) -> Callable[[object], int]:
    def parse(value: object) -> int:
        digits = str(value).strip() if isinstance(value, str | int) else ""
        if not re.fullmatch(r"[0-9]{1,12}", digits) or not least <= int(digits) <= most:
            raise ValueError(f"expected a whole number from {least} to {most}")
        return int(digits)

    return parse


def seconds(value: object) -> float:
    written = str(value).strip().lower() if isinstance(value, str | int | float) else ""
    found = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) ?(?:s|sec|(m|min)|(h))?", written)
    if not found or not float(found[1]):
        raise ValueError("expected a time such as 90s, 10m or 2h")
    return float(found[1]) * (60 if found[2] else 3600 if found[3] else 1)


def one_of(*choices: str) -> Callable[[object], str]:
    def parse(value: object) -> str:
        word = value.strip().lower() if isinstance(value, str) else ""
        if word not in choices:
            raise ValueError(f"expected one of {', '.join(choices)}")
        return word

    return parse


def list_of(parse_item: Callable[[object], T]) -> Callable[[object], tuple[T, ...]]:
    """A YAML list, or text with commas."""

    def parse(value: object) -> tuple[T, ...]:
        items = (
            [item for item in value.split(",") if item.strip()] if isinstance(value, str) else value
        )
        if not isinstance(items, list | tuple):
            raise ValueError("expected a list")
        return tuple(dict.fromkeys(map(parse_item, items)))

    return parse
