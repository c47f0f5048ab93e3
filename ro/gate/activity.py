"""The tools that each chat has run: a file for each, to which parallel hooks append without a lock."""

import json
import os
import time

from ro.gate import switch

KEEP_SECONDS = 7 * 24 * 3600

# When a tool ran, and the files that it edited. A shell command names none.
Act = tuple[float, list[str]]


def note(chat: str, paths: list[str]) -> None:
    os.makedirs(_folder(), 0o700, exist_ok=True)
    with open(_file(chat), "ab", buffering=0) as log:
        log.write(f"\n{json.dumps([time.time(), list(map(os.path.realpath, paths))])}".encode())


def of(chat: str, since: float) -> list[Act]:
    return _read(_file(chat), since)


def of_others(chat: str, since: float) -> list[Act]:
    recent = [log for log, changed in _logs() if changed >= since - 2]  # file times can be coarse
    return [act for log in recent if log != _file(chat) for act in _read(log, since)]


def forget_old() -> None:
    from pathlib import Path

    for log, changed in _logs():
        if changed < time.time() - KEEP_SECONDS:
            Path(log).unlink(missing_ok=True)


def _logs() -> list[tuple[str, float]]:
    return (
        [(log.path, log.stat().st_mtime) for log in os.scandir(_folder())]
        if os.path.isdir(_folder())
        else []
    )


def _read(log: str, since: float) -> list[Act]:
    if not os.path.exists(log):
        return []
    with open(log, "rb") as file:
        acts = (
            json.loads(line) for line in file if line.rstrip().endswith(b"]]")
        )  # a full disk can cut one
        return [(at, paths) for at, paths in acts if at >= since]


def _folder() -> str:
    return os.path.join(switch.folder(), "chats")


def _file(chat: str) -> str:
    return os.path.join(_folder(), chat.encode(errors="replace").hex()[:240])
