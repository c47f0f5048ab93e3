"""`ro doctor`'s checks of what Codex loads: ro's hooks, the skills and a project's instructions."""

import os
from collections.abc import Iterator
from pathlib import Path

from ro import files
from ro.codec import Json
from ro.config.layers import Config
from ro.content import skill_file
from ro.hosts.base import HOOK_SCRIPT
from ro.hosts.checks import ASK_ADMINISTRATOR, BROKEN, FINE, RUN_INSTALL, WARNING, Check, HookFault
from ro.providers import registry
from ro.providers.codex import configuration
from ro.providers.protocol import get_table

PROJECT_BYTES = 32 * 2**10
SKILL_LIST_CHARACTERS = 20_000
_TRUST_HOOKS = "Open Codex, type /hooks, and trust ro's hooks."


def find_hook_fault(root: Path) -> HookFault | None:
    """Ask Codex to list its hooks, since only it knows how it hashes a trusted one."""
    answers = _ask_about_hooks(root)
    requirements = get_table(answers.get("configRequirements/read", {}), "requirements")
    if requirements.get("allowManagedHooksOnly"):
        return HookFault(
            "Codex's managed settings allow only their own hooks (`allow_managed_hooks_only`).",
            ASK_ADMINISTRATOR,
        )
    if get_table(requirements, "featureRequirements").get("hooks") is False:
        problem = "Codex's managed settings turn its `hooks` feature off."
        return HookFault(problem, ASK_ADMINISTRATOR)
    folders = answers.get("hooks/list", {}).get("data")
    if not folders:
        return HookFault(
            "Codex did not say whether it trusts ro's hooks. It skips those that it does not.",
            _TRUST_HOOKS,
        )
    ours = [hook for hook in folders[0]["hooks"] if HOOK_SCRIPT in str(hook.get("command"))]
    if not ours:
        fix = f"{RUN_INSTALL} Check that its `hooks` feature is not turned off."
        return HookFault("Codex does not load ro's hooks.", fix)
    active_events = {hook["eventName"] for hook in ours if _is_active(hook)}
    if active_events != {hook["eventName"] for hook in ours}:
        return HookFault("Codex skips ro's hooks until you trust them.", _TRUST_HOOKS)
    return None


def check_skills(skills: dict[str, Path]) -> list[Check]:
    """Check that the skills fit in the list that Codex shows its model."""
    lines = [
        f"- {name}: (file: r0/{folder.name}/SKILL.md)\n"
        for name, folder in skills.items()
        if not _is_manual(folder)
    ]
    if not lines:
        return []
    size = sum(map(len, lines))
    detail = (
        f"{len(lines)} skills take about {size:,} "
        f"of the {SKILL_LIST_CHARACTERS:,} characters for the list."
    )
    if size <= SKILL_LIST_CHARACTERS:
        return [Check(FINE, "codex skills", detail)]
    detail += " Codex leaves some out."
    return [Check(WARNING, "codex skills", detail, "Remove skills or plugins.")]


def check_project(settings: Path, root: Path) -> Iterator[Check]:
    """Check that no project instructions are hidden or cut.

    Codex loads one file a folder, from the root down to the current one, out of one budget.
    """
    try:
        limit = int(files.read_settings(settings).get("project_doc_max_bytes", PROJECT_BYTES))
    except (ValueError, TypeError):
        return  # Codex does not start at all
    room = limit
    for folder in _folders_down_from(root):
        candidates = (folder / "AGENTS.override.md", folder / "AGENTS.md")
        found = [file for file in candidates if files.is_own_file(file, root)]
        if not found:
            continue
        loaded, *hidden = found
        if hidden:
            fix = "Delete it, unless that is meant."
            yield Check(WARNING, "codex project", f"{loaded} hides AGENTS.md.", fix)
        size = loaded.stat().st_size
        if size > room:
            detail = (
                f"Codex cuts project instructions at {limit:,} bytes: "
                f"{loaded} is lost from line {_line_at(loaded, room)} on."
            )
            fix = (
                f"Shorten it by {size - room:,} bytes, "
                f"or raise project_doc_max_bytes in {settings}."
            )
            yield Check(BROKEN, "codex project", detail, fix)
        room = max(0, room - size)


def _ask_about_hooks(root: Path) -> dict[str, Json]:
    binary = registry.find_binary("codex", Config(root))
    if not binary:
        return {}
    questions = {"hooks/list": {"cwds": [str(root)]}, "configRequirements/read": None}
    return configuration.ask_app_server(binary, questions)


def _is_manual(folder: Path) -> bool:
    # In an installed skill of the user's, agents/ is a link to the one in their source.
    return skill_file.is_manual_for_codex(Path(os.path.realpath(folder / "agents")).parent)


def _is_active(hook: Json) -> bool:
    return bool(hook.get("enabled")) and hook.get("trustStatus") in ("trusted", "managed")


def _folders_down_from(root: Path) -> list[Path]:
    here = Path.cwd()
    return [folder for folder in reversed([here, *here.parents]) if folder.is_relative_to(root)]


def _line_at(file: Path, offset: int) -> int:
    with file.open("rb") as text:
        return text.read(offset).count(b"\n") + 1
