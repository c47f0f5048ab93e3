"""Checks on whether each host will really call the gate's hooks."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

from ro import files, paths
from ro.config.layers import Config
from ro.install import chat_plugin, hook_file, hosts
from ro.install.check import BROKEN, FINE, WARNING, Check
from ro.install.hosts import Home
from ro.providers import claude_settings, codex_config, probes, registry
from ro.providers.protocol import Json, table
from ro.review.gate import switch

_INSTALL = "Run `ro install`."
_ASK_ADMINISTRATOR = "Ask your administrator. Until then, run `ro review` yourself."
# The managed settings under which Claude may not load a plugin from the user's own folder.
CLAUDE_PLUGIN_POLICIES = (
    "strictKnownMarketplaces",
    "blockedMarketplaces",
    "strictPluginOnlyCustomization",
    "enabledPlugins",
)


def of_hosts(root: Path) -> list[Check]:
    found = [_of_host(home, root) for home in hosts.present()]
    return found or [
        Check(
            WARNING, "gate", "There is no host to call it.", f"Get one with {hosts.how_to_get()}."
        )
    ]


def for_doctor(root: Path) -> Iterator[Check]:
    if switch.lookup(str(root))[0]:
        yield from of_hosts(root)
    for home in hosts.present():
        has_link = os.path.isdir(home.folder / "skills" / chat_plugin.NAME / "hooks")
        if has_link and home.layout.hooks_file and chat_plugin.from_marketplace(home):
            detail = "It has ro's commands twice, from its marketplace too, and so loads neither."
            yield Check(BROKEN, f"{home.host} commands", detail, _INSTALL)


def _of_host(home: Home, root: Path) -> Check:
    name = f"{home.host} gate"
    is_linked = (home.folder / "skills" / chat_plugin.NAME / "hooks" / hook_file.SCRIPT).is_file()
    if not (is_linked or chat_plugin.from_marketplace(home)):
        return Check(WARNING, name, "ro's hooks are not installed.", _INSTALL)
    if not chat_plugin.reaches_us():
        return Check(
            WARNING, name, "Its hooks call another ro, or read another state folder.", _INSTALL
        )
    problem = _in_codex(root) if home.host == "codex" else _in_claude(home, root)
    return (
        Check(WARNING, name, *problem) if problem else Check(FINE, name, "Its hooks are in force.")
    )


def _in_claude(home: Home, root: Path) -> tuple[str, str] | None:
    for file in (
        root / ".claude/settings.local.json",
        root / ".claude/settings.json",
        home.folder / "settings.json",
    ):
        try:
            is_off = files.read_settings(file)["disableAllHooks"]
        except (ValueError, LookupError, TypeError):
            continue
        if is_off is not None:
            if is_off:
                return f"{paths.short(file)} turns all hooks off.", "Remove `disableAllHooks`."
            break
    answers = _ask_claude(root)
    listing = answers.get("get_hooks_listing")
    if not listing:
        return (
            "Claude did not say whether it loads ro's hooks.",
            "Open Claude Code, and look for them in /hooks.",
        )
    policy = table(listing, "policy")
    if policy.get("disabledByPolicy"):
        return (
            "Claude's managed settings turn all hooks off (`disableAllHooks`).",
            _ASK_ADMINISTRATOR,
        )
    if policy.get("managedOnly"):
        return (
            "Claude's managed settings allow only their own hooks (`allowManagedHooksOnly`).",
            _ASK_ADMINISTRATOR,
        )
    if hook_file.SCRIPT in json.dumps(listing.get("hooks")):
        return None
    sources = answers.get("get_settings", {}).get("sources", [])
    managed = [
        key
        for layer in sources
        if layer.get("source") == "policySettings"
        for key in table(layer, "settings")
    ]
    if named := ", ".join(f"`{key}`" for key in CLAUDE_PLUGIN_POLICIES if key in managed):
        return (
            f"Claude does not load ro's hooks. Its managed settings limit plugins with {named}.",
            _ASK_ADMINISTRATOR,
        )
    return "Claude does not load ro's hooks.", f"{_INSTALL} Check in /plugin that `ro` is enabled."


def _ask_claude(root: Path) -> dict[str, Json]:
    """Its own account of its hooks and settings, which covers managed ones from any source. No hook runs."""
    if not (binary := registry.locate("claude", Config(root))):
        return {}
    argv = [
        str(binary),
        "-p",
        "--input-format=stream-json",
        "--output-format=stream-json",
        "--verbose",
    ]
    argv += ["--settings", '{"disableAllHooks": true}', *claude_settings.only_own_mcp_servers()]
    questions = ("get_settings", "get_hooks_listing")
    requests = [
        {"type": "control_request", "request_id": name, "request": {"subtype": name}}
        for name in questions
    ]
    answers: dict[str, Json] = {}
    with contextlib.closing(probes.replies(argv, requests)) as replies:
        for reply in replies:
            response = table(reply, "response")
            if response.get("request_id") in questions:
                answers[response["request_id"]] = table(response, "response")
            if len(answers) == len(questions):
                break
    return answers


def _in_codex(root: Path) -> tuple[str, str] | None:
    """As Codex itself lists them, since how it hashes a trusted hook is its own affair."""
    trusting = "Open Codex, type /hooks, and trust ro's hooks."
    binary = registry.locate("codex", Config(root))
    questions = {"hooks/list": {"cwds": [str(root)]}, "configRequirements/read": None}
    answers = codex_config.ask(binary, questions) if binary else {}
    requirements = table(answers.get("configRequirements/read", {}), "requirements")
    if requirements.get("allowManagedHooksOnly"):
        return (
            "Codex's managed settings allow only their own hooks (`allow_managed_hooks_only`).",
            _ASK_ADMINISTRATOR,
        )
    if table(requirements, "featureRequirements").get("hooks") is False:
        return "Codex's managed settings turn its `hooks` feature off.", _ASK_ADMINISTRATOR
    if not (folders := answers.get("hooks/list", {}).get("data")):
        return (
            "Codex did not say whether it trusts ro's hooks. It skips those that it does not.",
            trusting,
        )
    own = [hook for hook in folders[0]["hooks"] if hook_file.SCRIPT in str(hook.get("command"))]
    if not own:
        return (
            "Codex does not load ro's hooks.",
            f"{_INSTALL} Check that its `hooks` feature is not turned off.",
        )
    active = [
        hook
        for hook in own
        if hook.get("enabled") and hook.get("trustStatus") in ("trusted", "managed")
    ]
    if {hook["eventName"] for hook in active} != {hook["eventName"] for hook in own}:
        return "Codex skips ro's hooks until you trust them.", trusting
    return None
