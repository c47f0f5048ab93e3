"""The results of `ro doctor`'s checks."""

from typing import NamedTuple

FINE = "ok"
WARNING = "warning"
BROKEN = "broken"

RUN_INSTALL = "Run `ro install`."
ASK_ADMINISTRATOR = "Ask your administrator. Until then, run `ro review` yourself."


class Check(NamedTuple):
    """One line of `ro doctor`."""

    status: str
    name: str
    detail: str
    fix: str = ""  # every status but FINE has one


class HookFault(NamedTuple):
    """Why a host may not call the gate's hooks, and what to do about it."""

    problem: str
    fix: str
