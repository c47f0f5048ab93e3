"""Where the gate is on. It is a plain file, which the hooks' shell script reads before it starts Python."""

import json
import os

EVERYWHERE = "/"


def folder() -> str:
    if not (state := os.environ.get("RO_STATE_DIR")):
        from ro import paths

        state = str(paths.state_dir())
    return os.path.join(state, "gate")


def lookup(place: str) -> tuple[bool, str | None]:
    """Whether it is on, and the folder whose switch says so: the nearest, so a project's covers its worktrees."""
    known, place = switches(), os.path.realpath(place)
    while place not in known and place != EVERYWHERE:
        place = os.path.dirname(place)
    return known.get(place, False), place if place in known else None


def switches() -> dict[str, bool]:
    try:
        with open(_file(), "rb") as file:
            return dict(json.load(file))
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError) as error:
        from ro.errors import RoError

        raise RoError(f"{_file()} is damaged. Delete it, then run `ro gate on` again.") from error


def turn(place: str, on: bool) -> None:
    from pathlib import Path

    from ro import files

    with files.locked("gate"):
        files.write(Path(_file()), json.dumps(switches() | {place: on}, indent=1).encode(), 0o600)


def _file() -> str:
    return os.path.join(folder(), "switches.json")
