"""TRANSITIONAL: use `Caller`."""

from ro.runs.caller import Caller


def current() -> str | None:
    return Caller.from_environment().chat


def host() -> str | None:
    return Caller.from_environment().host


def depth() -> int:
    return Caller.from_environment().depth


def require_room_to_run() -> None:
    Caller.from_environment().require_room_to_run()
