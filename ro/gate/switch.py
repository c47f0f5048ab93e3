"""Where the gate is on or off.

The switches are in a plain file, which the hooks' shell script reads before it starts Python.
"""

import json
import os

from ro import quick_paths

EVERYWHERE = "/"


def gate_folder() -> str:
    return quick_paths.state_folder("gate")


def is_on(folder: str) -> bool:
    state, _ = lookup(folder)
    return state


def lookup(folder: str) -> tuple[bool, str | None]:
    """Return whether the gate is on in a folder, and the folder whose switch says so, if any.

    That is the nearest one at or above it, or else the one of its repository.
    """
    switches = _read_switches()
    folder = os.path.realpath(folder)
    while folder not in switches:
        if folder == EVERYWHERE:
            return False, None
        folder = _find_repository_switch(folder, switches) or os.path.dirname(folder)
    return switches[folder], folder


def set_switch(folder: str, state: bool) -> None:
    """Turn the gate on or off for a folder, and for every worktree of the repository there."""
    from pathlib import Path

    from ro import files, worktrees

    main, *linked = worktrees.list_worktrees(folder)
    with files.locked("gate"):
        switches = _read_switches()
        for worktree in (main, *linked):
            switches.pop(worktree, None)
        switches[main] = state
        files.write(Path(_switches_path()), json.dumps(switches, indent=1).encode(), 0o600)


def _read_switches() -> dict[str, bool]:
    try:
        with open(_switches_path(), "rb") as file:
            return dict(json.load(file))
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError) as error:
        from ro.errors import RoError

        raise RoError(
            f"{_switches_path()} is damaged. Delete it, then run `ro gate on` again."
        ) from error


def _find_repository_switch(folder: str, switches: dict[str, bool]) -> str | None:
    """If this is a worktree, return the folder that has its repository's switch."""
    if not os.path.lexists(os.path.join(folder, ".git")):
        return None
    from ro import worktrees

    main, *linked = worktrees.list_worktrees(folder)
    if main in switches:
        return main
    # Version 0.1.0 kept a switch for each worktree.
    return next((worktree for worktree in linked if switches.get(worktree)), None)


def _switches_path() -> str:
    return os.path.join(gate_folder(), "switches.json")
