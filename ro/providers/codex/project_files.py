"""What a project's Codex files ask for. This module is Codex's `ProjectConfig`."""

import os
from pathlib import Path

from ro.providers import instructions
from ro.providers.codex import configuration, profiles
from ro.providers.project_config import ProjectRoute, show_text, show_url
from ro.providers.protocol import get_table

TRUST_FILES = configuration.TRUST_FILES
INSTRUCTION_FILES: tuple[str, ...] = instructions.AGENTS_FILES

URL_KEYS = ("openai_base_url", "chatgpt_base_url")


def find_route(root: Path) -> ProjectRoute | None:
    """The URLs or model provider that the project names.

    Codex itself takes no route from a project's file, so every call is given it.
    """
    project = configuration.read_project_settings(root)
    if not project:
        return None
    name = str(project.get("model_provider") or "")
    settings = {key: project[key] for key in URL_KEYS if project.get(key)}
    definition = get_table(get_table(project, "model_providers"), name)
    is_users_own = name in ("", configuration.read_user_model_provider())
    if is_users_own and not settings and not definition:
        return None

    places = [show_url(str(url)) for url in settings.values()]
    if name:
        places.append(show_url(str(definition.get("base_url") or f"the model provider `{name}`")))
        command = get_table(definition, "auth").get("command")
        if command:
            places.append(f"and has it run `{show_text(str(command))}`")
        settings["model_provider"] = name
        if definition:
            settings["model_providers"] = {name: definition}
    if project.get("model"):
        settings["model"] = project["model"]
    return ProjectRoute("codex", ", ".join(places), settings)


def find_closed_patterns(root: Path) -> list[str]:
    """The paths that the administrator's, the user's and the project's profiles deny."""
    patterns = []
    deny_rules = profiles.collect_deny_rules(configuration.read_from_files(), root)
    for name, access in deny_rules.items():
        top = os.path.expanduser(name)
        if name == profiles.PROJECT:
            top = str(root)
        if not top.startswith("/"):
            continue
        below = access if isinstance(access, dict) else ["."]
        patterns += [os.path.normpath(f"{top}/{part}") for part in below]
    return patterns


def has_sandbox() -> bool:
    return True
