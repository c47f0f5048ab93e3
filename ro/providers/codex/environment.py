"""The environment of Codex's commands: our variables, and the user's as their settings allow."""

import os
from collections.abc import Mapping

from ro.codec import Json
from ro.providers.codex import configuration
from ro.providers.codex.configuration import CodexConfig
from ro.providers.codex.telemetry import FILTER_VARIABLE
from ro.providers.protocol import Call, get_table

POLICY = "shell_environment_policy"
INHERITANCE = ("none", "core", "all")  # the narrowest first


def build_policy(config: CodexConfig, call: Call, extra: Mapping[str, str]) -> Json:
    """Build the settings that give commands our variables, and hide our log filter from them.

    An override replaces the lists of the user and the project, so both are repeated in it.
    """
    given = {**call.env, **extra, FILTER_VARIABLE: os.environ.get(FILTER_VARIABLE)}
    settings: Json = {f"{POLICY}.set.{name}": value for name, value in given.items() if value}
    users = config.variables
    project_settings = configuration.read_project_settings(call.root)
    projects = configuration.parse_settings(project_settings, {}).variables

    # A reviewer gets few variables, since the user's hold secrets too.
    ours = "core" if call.isolated else "all"
    levels = [users.get("inherit"), projects.get("inherit"), ours]
    settings[f"{POLICY}.inherit"] = next(level for level in INHERITANCE if level in levels)

    excluded = [*_list_excluded(users), *_list_excluded(projects), FILTER_VARIABLE]
    # Both lists together would allow more than either.
    included = _list_included(users) or _list_included(projects)
    if "filters" in users or "filters" in projects:
        # The newer form, which does not mix with the older.
        filters = dict.fromkeys(included, "include") | dict.fromkeys(excluded, "exclude")
        settings[f"{POLICY}.filters"] = filters
    else:
        settings[f"{POLICY}.exclude"] = excluded
        settings[f"{POLICY}.include_only"] = included
    return settings


def _list_included(policy: Json) -> list[str]:
    return _list_patterns(policy, "include_only", "include")


def _list_excluded(policy: Json) -> list[str]:
    return _list_patterns(policy, "exclude", "exclude")


def _list_patterns(policy: Json, older_key: str, action: str) -> list[str]:
    """The patterns in the older list, and those with this action in the newer `filters`."""
    patterns = []
    if isinstance(policy.get(older_key), list):
        patterns += [str(pattern) for pattern in policy[older_key]]
    patterns += [name for name, chosen in get_table(policy, "filters").items() if chosen == action]
    return patterns
