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
    """Whether it is on, and the folder whose switch says so: the nearest, or that of its repository."""
    known, place = switches(), os.path.realpath(place)
    while place not in known and place != EVERYWHERE:
        place = _of_repository(place, known) or os.path.dirname(place)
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
    """For every worktree of the repository there."""
    from pathlib import Path

    from ro import files, worktrees

    folders = worktrees.list_worktrees(place)
    with files.locked("gate"):
        others = {folder: state for folder, state in switches().items() if folder not in folders}
        files.write(Path(_file()), json.dumps(others | {folders[0]: on}, indent=1).encode(), 0o600)


def _of_repository(place: str, known: dict[str, bool]) -> str | None:
    """The folder with the switch of this worktree's repository. Version 0.1.0 kept one for each worktree."""
    if not os.path.lexists(os.path.join(place, ".git")):
        return None
    from ro import worktrees

    main, *linked = worktrees.list_worktrees(place)
    return main if main in known else next((folder for folder in linked if known.get(folder)), None)


def _file() -> str:
    return os.path.join(folder(), "switches.json")
