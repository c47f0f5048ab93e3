"""The user's choice between a project's route to a model and their own account.

A stranger's repository can name a route too, so nothing is sent until the user has chosen.
"""

from collections.abc import Iterable
from pathlib import Path

from ro import trust
from ro.errors import RoError
from ro.providers import project_config, registry, specs
from ro.providers.project_config import ProjectRoute


def find_routes(root: Path, providers: Iterable[str] = specs.NAMES) -> list[ProjectRoute]:
    """The routes that the project names for these providers."""
    found = []
    for reader in registry.load_project_configs(providers):
        route = project_config.read_route(root, reader.find_route)
        if route:
            found.append(route)
    return found


def find_undecided(root: Path, providers: Iterable[str] = specs.NAMES) -> list[ProjectRoute]:
    """The routes that the user has neither trusted nor passed over."""
    return [
        route
        for route in find_routes(root, providers)
        if not route.is_trusted(root) and not route.is_passed_over(root)
    ]


def decline_routes(root: Path, routes: Iterable[ProjectRoute]) -> None:
    """Note that the user wants their own account, until they trust the route."""
    for route in routes:
        trust.record_answer(root, [route.item], granted=False)
        trust.record_answer(root, [route.own_account_item], granted=True)


def require_choice(root: Path, providers: Iterable[str]) -> None:
    """Raise while any route is undecided, or fallback would take the code to a personal account."""
    waiting = find_undecided(root, providers)
    if not waiting:
        return
    named = "; ".join(f"{route.provider} to {route.endpoint}" for route in waiting)
    raise RoError(
        f"Nothing was sent, because this project's settings route {named}.\n"
        "Run `ro trust` to go that way, or `ro trust --own-account` to use your own account "
        "instead."
    )
