"""One line of `ro doctor`."""

from typing import NamedTuple

FINE, WARNING, BROKEN = "ok", "warning", "broken"


class Check(NamedTuple):
    status: str
    name: str
    detail: str
    fix: str = ""  # every status but FINE has one
