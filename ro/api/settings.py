"""Changes the user's settings, and grants or takes back their trust in a project."""

from pathlib import Path
from typing import Any, NamedTuple

from ro import project, trust
from ro.config import config_file
from ro.config.layers import Config
from ro.config.setting_types import Setting
from ro.errors import RoError
from ro.providers import registry, routes, working_folder
from ro.runs.caller import Caller


class SettingChange(NamedTuple):
    key: str
    file: Path
    awaits_trust: bool  # an agent made it, so it may not apply yet


def change_setting(
    root: Path, caller: Caller, key: str, value: str | None, in_project: bool
) -> SettingChange:
    """Set a value in the user's file or the project's. None returns the key to its default."""
    setting = config_file.find_setting(key)
    path = config_file.project_file(root) if in_project else config_file.user_file()
    awaits_trust = False
    if in_project and value is not None:
        awaits_trust = not _admit_project_value(root, caller, setting, value)
    config_file.edit(path, setting.key, value)
    return SettingChange(setting.key, path, awaits_trust)


def trust_items(config: Config, with_test_command: bool = True) -> list[trust.TrustItem]:
    """Return all in the project that applies only with trust."""
    folder = working_folder.find(config.root)
    file_sets = [*registry.trust_file_sets(folder), *trust.OWN_FILE_SETS]
    found = [trust.files_item(config.root, file_set) for file_set in file_sets]
    if with_test_command:
        found.append(project.make_test_trust_item(config.root))
    found += [route.item for route in routes.find_routes(config.root)]
    return config.trustable + [item for item in found if item]


def unasked_trust_items(config: Config) -> list[trust.TrustItem]:
    """Return what a run needs trust for, and the user has not been asked about."""
    # With a sandbox, an agent needs no permission for the test command.
    items = trust_items(config, with_test_command=not registry.all_agents_have_sandbox())
    return [item for item in items if trust.lookup_answer(config.root, item) is None]


def record_trust(root: Path, caller: Caller, items: list[trust.TrustItem], granted: bool) -> None:
    """Record a person's answer on whether these items may apply."""
    require_a_person(caller)
    trust.record_answer(root, items, granted)


def revoke_trust(root: Path) -> None:
    """Take back all trust in a project. This only narrows, so an agent may do it too."""
    trust.revoke(root)


def use_own_account(root: Path, caller: Caller) -> None:
    """Send the project's code to the user's own account, and not by the route that it names."""
    named = routes.find_routes(root)
    if not named:
        raise RoError(
            "This project names no route of its own, so your own account is used already."
        )
    require_a_person(caller)
    routes.decline_routes(root, named)


def require_a_person(caller: Caller) -> None:
    """Refuse to take a decision on trust from an agent."""
    if caller.depth:
        raise RoError(
            "An agent that ro started cannot grant trust. Run `ro trust` in your own terminal."
        )
    if caller.host:
        raise RoError(
            "Trust cannot be granted from a chat's shell. "
            "Ask the user to run `ro trust` in a terminal."
        )


def _admit_project_value(root: Path, caller: Caller, setting: Setting[Any], value: str) -> bool:
    """Trust a value that a person typed, or refuse one that widens. Return whether it applies."""
    parsed = config_file.parse_value(setting, value, "ro config set").value
    if setting.trustable:
        if caller.is_person:  # they typed it, so it needs no second yes
            trust.record_answer(root, [trust.value_item(setting.key, parsed)], granted=True)
        return caller.is_person
    if not setting.narrows(parsed, Config(root).user_value(setting).value):
        raise RoError(
            f"A project cannot widen `{setting.key}`. Leave out --project to set it for yourself."
        )
    return True
