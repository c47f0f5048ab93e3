"""`ro doctor`'s checks of what Claude Code loads: ro's hooks and a project's instructions."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from ro import files, paths
from ro.codec import Json
from ro.config.layers import Config
from ro.hosts.base import HOOK_SCRIPT
from ro.hosts.checks import ASK_ADMINISTRATOR, BROKEN, RUN_INSTALL, WARNING, Check, HookFault
from ro.providers import probes, registry
from ro.providers.claude import settings_files
from ro.providers.protocol import get_table

# Claude reads either of these in place of AGENTS.md.
PROJECT_FILES = ("CLAUDE.md", ".claude/CLAUDE.md")
# The managed settings under which Claude may not load a plugin from the user's own folder.
PLUGIN_POLICIES = (
    "strictKnownMarketplaces",
    "blockedMarketplaces",
    "strictPluginOnlyCustomization",
    "enabledPlugins",
)


def find_hook_fault(home: Path, root: Path) -> HookFault | None:
    """Look in the settings files, then ask Claude, which knows of managed ones from any source."""
    file = find_file_disabling_hooks(home, root)
    if file:
        return HookFault(f"{paths.short(file)} turns all hooks off.", "Remove `disableAllHooks`.")
    answers = _ask_about_hooks(root)
    listing = answers.get("get_hooks_listing")
    if not listing:
        return HookFault(
            "Claude did not say whether it loads ro's hooks.",
            "Open Claude Code, and look for them in /hooks.",
        )
    policy = get_table(listing, "policy")
    if policy.get("disabledByPolicy"):
        problem = "Claude's managed settings turn all hooks off (`disableAllHooks`)."
        return HookFault(problem, ASK_ADMINISTRATOR)
    if policy.get("managedOnly"):
        problem = "Claude's managed settings allow only their own hooks (`allowManagedHooksOnly`)."
        return HookFault(problem, ASK_ADMINISTRATOR)
    if HOOK_SCRIPT in json.dumps(listing.get("hooks")):
        return None
    problem = "Claude does not load ro's hooks."
    policies = _plugin_policies(answers.get("get_settings", {}))
    if policies:
        named = ", ".join(f"`{key}`" for key in policies)
        problem += f" Its managed settings limit plugins with {named}."
        return HookFault(problem, ASK_ADMINISTRATOR)
    return HookFault(problem, f"{RUN_INSTALL} Check in /plugin that `ro` is enabled.")


def check_project(root: Path) -> Iterator[Check]:
    """Check that Claude reads CLAUDE.md at all, and the project's AGENTS.md with it."""
    if os.environ.get("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "").lower() in ("1", "true"):
        detail = "CLAUDE_CODE_DISABLE_CLAUDE_MDS turns every CLAUDE.md off."
        yield Check(BROKEN, "claude rules", detail, "Unset it.")
    if not (root / "AGENTS.md").is_file():
        return
    name = _file_hiding_agents_md(root)
    if name:
        detail = f"This project's {name} hides its AGENTS.md from Claude."
        fix = f"Add the line `{_import_line(name)}` to it."
        yield Check(WARNING, "claude project", detail, fix)


def advice_after_init(root: Path) -> str:
    """Say how to give Claude the project's AGENTS.md, if its own file hides that."""
    name = _file_hiding_agents_md(root)
    if not name:
        return ""
    return (
        f"Claude reads {name} in place of AGENTS.md. "
        f"To give it both, add the line `{_import_line(name)}` to {name}."
    )


def _file_hiding_agents_md(root: Path) -> str | None:
    """Return the project's own CLAUDE.md, unless one of them is or mentions AGENTS.md."""
    own = [name for name in PROJECT_FILES if files.is_own_file(root / name, root)]
    agents_md = os.path.realpath(root / "AGENTS.md")
    for name in own:
        file = root / name
        if os.path.realpath(file) == agents_md or "AGENTS.md" in files.read_text(file):
            return None
    return own[0] if own else None


def _import_line(name: str) -> str:
    if "/" in name:
        return "@../AGENTS.md"
    return "@AGENTS.md"


def find_file_disabling_hooks(home: Path, root: Path) -> Path | None:
    """Return the settings file that turns all hooks off. The first that has the key decides."""
    by_precedence = (
        root / ".claude/settings.local.json",
        root / ".claude/settings.json",
        home / "settings.json",
    )
    for file in by_precedence:
        try:
            is_off = files.read_settings(file)["disableAllHooks"]
        except (ValueError, LookupError, TypeError):
            continue
        if is_off is not None:
            return file if is_off else None
    return None


def _ask_about_hooks(root: Path) -> dict[str, Json]:
    """Return Claude's own account of its hooks and settings. No hook runs."""
    binary = registry.find_binary("claude", Config(root))
    if not binary:
        return {}
    argv = [str(binary), "-p", "--input-format=stream-json", "--output-format=stream-json"]
    argv += ["--verbose", "--settings", '{"disableAllHooks": true}']
    argv += settings_files.strict_mcp_options()
    questions = ("get_settings", "get_hooks_listing")
    requests = [
        {"type": "control_request", "request_id": name, "request": {"subtype": name}}
        for name in questions
    ]
    return probes.ask(argv, requests, questions, _unwrap_answer)


def _unwrap_answer(reply: Json) -> tuple[object, Json]:
    response = get_table(reply, "response")
    return response.get("request_id"), get_table(response, "response")


def _plugin_policies(settings: Json) -> list[str]:
    managed: set[str] = set()
    for layer in settings.get("sources", []):
        if layer.get("source") == "policySettings":
            managed.update(get_table(layer, "settings"))
    return [key for key in PLUGIN_POLICIES if key in managed]
