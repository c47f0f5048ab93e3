"""Which environment variables Codex's commands get: ours, and no more of the user's than their settings allow."""

import os
from collections.abc import Mapping

from ro.providers import codex_config, codex_log
from ro.providers.codex_config import CodexConfig
from ro.providers.protocol import Call, Json, table

POLICY = "shell_environment_policy"
INHERITANCE = ("none", "core", "all")  # the narrowest first


def settings(config: CodexConfig, call: Call, extra: Mapping[str, str]) -> Json:
    """An override replaces the lists of the user and the project, so both are repeated, with our log filter added."""
    given = {**call.env, **extra, codex_log.VARIABLE: os.environ.get(codex_log.VARIABLE)}
    found: Json = {f"{POLICY}.set.{name}": value for name, value in given.items() if value}
    users = config.variables
    projects = codex_config.parse(
        codex_config.read_project_settings(call.project or call.cwd), {}
    ).variables
    hidden = [*_patterns(users, "exclude"), *_patterns(projects, "exclude"), codex_log.VARIABLE]
    only = _patterns(users, "include") or _patterns(
        projects, "include"
    )  # together they would allow more
    # A reviewer gets few, since the user's variables hold secrets too.
    inherited = [users.get("inherit"), projects.get("inherit"), "core" if call.isolated else "all"]
    found[f"{POLICY}.inherit"] = next(level for level in INHERITANCE if level in inherited)
    if (
        "filters" in users or "filters" in projects
    ):  # the newer form, which does not mix with the older
        found[f"{POLICY}.filters"] = dict.fromkeys(only, "include") | dict.fromkeys(
            hidden, "exclude"
        )
    else:
        found[f"{POLICY}.exclude"] = hidden
        found[f"{POLICY}.include_only"] = only
    return found


def _patterns(policy: Json, action: str) -> list[str]:
    """The patterns to include or to exclude, in either form."""
    listed = policy.get("include_only" if action == "include" else "exclude")
    older = [str(pattern) for pattern in listed] if isinstance(listed, list) else []
    return older + [
        pattern for pattern, chosen in table(policy, "filters").items() if chosen == action
    ]
