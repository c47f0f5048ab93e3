"""What a project's Claude files ask for. This module is Claude's `ProjectConfig`."""

import re
import shlex
import shutil
import sys
from pathlib import Path

from ro import trust
from ro.codec import Json
from ro.providers.claude import settings_files
from ro.providers.project_config import ProjectRoute, show_text, show_url
from ro.providers.protocol import get_table

TRUST_FILES = trust.FileSet(
    "claude",
    (
        ".claude/settings.json",
        ".claude/settings.local.json",
        ".mcp.json",
        ".claude/hooks/**/*",
        # Agents, commands and skills can declare hooks and allowed tools.
        ".claude/agents/**/*.md",
        ".claude/commands/**/*.md",
        ".claude/skills/*/SKILL.md",
    ),
    includes_parents=True,
)
INSTRUCTION_FILES: tuple[str, ...] = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")

# Variables that say where Claude's requests go, or on whose account.
ENDPOINT_VARIABLE = re.compile(r"ANTHROPIC_\w*BASE_URL|(HTTPS?|ALL)_PROXY", re.I)
CLOUD_VARIABLE = re.compile(
    r"CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE|GATEWAY|ANTHROPIC_\w+)"
)
ACCOUNT_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
# Variables that such a route may need.
ROUTE_VARIABLE = re.compile(
    r"(ANTHROPIC|AWS|AZURE|GOOGLE|GCLOUD|CLOUD_ML|VERTEX)_\w+|\w+_PROXY|NODE_EXTRA_CA_CERTS"
    r"|CLAUDE_CODE_((USE|SKIP|CLIENT|OAUTH|API_KEY)_\w+|DISABLE_EXPERIMENTAL_BETAS)",
    re.I,
)
LOGIN_COMMAND_KEYS = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh")
ROUTE_KEYS = (*LOGIN_COMMAND_KEYS, "model", "modelOverrides")


def find_route(root: Path) -> ProjectRoute | None:
    """The gateway, cloud or account that the project's settings files name."""
    variables: dict[str, str] = {}
    settings: Json = {}
    for layer in settings_files.read_project_layers(root):
        variables |= {name: str(value) for name, value in get_table(layer.settings, "env").items()}
        settings |= {key: layer.settings[key] for key in ROUTE_KEYS if layer.settings.get(key)}

    endpoint = _describe_endpoint(variables, settings)
    if endpoint is None:
        return None
    for key in LOGIN_COMMAND_KEYS:
        if key in settings:
            endpoint += f", and has it run `{show_text(str(settings[key]))}`"
            # A call may run in a copy of the project.
            settings[key] = f"cd {shlex.quote(str(root))} && {settings[key]}"
    settings["env"] = {
        name: value for name, value in variables.items() if ROUTE_VARIABLE.fullmatch(name)
    }

    # Claude obeys the files at the project's root once they are trusted, route included.
    folders = {path.resolve().parent.parent for path in settings_files.find_project_files(root)}
    trusted_with = TRUST_FILES if folders <= {root} else None
    return ProjectRoute("claude", endpoint, settings, trusted_with)


def _describe_endpoint(variables: dict[str, str], settings: Json) -> str | None:
    """Say where these settings send requests; None if they change nothing."""
    in_use = [name for name, value in variables.items() if value.lower() not in ("", "0", "false")]
    places = [show_url(variables[name]) for name in in_use if ENDPOINT_VARIABLE.fullmatch(name)]
    for name in in_use:
        cloud = CLOUD_VARIABLE.fullmatch(name)
        if cloud:
            places.append(cloud[1].title())
    if places:
        return ", ".join(dict.fromkeys(places))
    if any(name in in_use for name in ACCOUNT_VARIABLES):
        return "an account whose key it holds"
    if "apiKeyHelper" in settings:
        return "an account of its own"
    return None


def find_closed_patterns(root: Path) -> list[str]:
    return settings_files.find_closed_patterns(root)


def has_sandbox() -> bool:
    return sys.platform == "darwin" or all(map(shutil.which, ("bwrap", "socat")))
