"""Checks the options that the user's config adds to a CLI's command line."""

import re
from collections.abc import Iterable, Mapping, Sequence

from ro.providers.protocol import Outcome, Refused

# Why an option is ro's to give.
ACCESS = "`--access` decides what the agent may do"
FOLDERS = "`ro --add-dir` opens further folders"
MODEL = "`ro --model` and `model.NAME` choose the model"
TRUST = "`ro trust` decides which of a project's settings apply"
CONTROL = "ro must choose where the agent runs, and read its events"
LIMITS = "ro keeps the limits in Codex's `config.toml`, and could not keep these"

CODEX_RESERVED = {
    **dict.fromkeys(("-s", "--sandbox", "--approve-for-me", "--yolo"), ACCESS),
    "--dangerously-bypass-approvals-and-sandbox": ACCESS,
    "--add-dir": FOLDERS,
    **dict.fromkeys(("-m", "--model"), MODEL),
    **dict.fromkeys(("--trust", "--dangerously-bypass-hook-trust"), TRUST),
    **dict.fromkeys(("-p", "--profile", "--ignore-user-config"), LIMITS),
    "--ignore-rules": ACCESS,
    **dict.fromkeys(("-C", "--cd", "--worktree", "--cloud", "--remote"), CONTROL),
    **dict.fromkeys(("--json", "--output-schema", "--ephemeral", "--"), CONTROL),
}
# The settings for `-c` that ours would replace.
CODEX_RESERVED_KEYS = {
    **dict.fromkeys(("sandbox_mode", "sandbox_workspace_write"), ACCESS),
    **dict.fromkeys(("approval_policy", "approvals_reviewer"), ACCESS),
    **dict.fromkeys(("default_permissions", "permissions", "profile"), LIMITS),
    "shell_environment_policy": LIMITS,
    **dict.fromkeys(("projects", "project_root_markers"), TRUST),
}
CODEX_KEY = r"""\0(?:-c|--config)[=\0]?[\s"']*(\w+)"""
CLAUDE_RESERVED = {
    **dict.fromkeys(("--permission-mode", "--settings", "--tools"), ACCESS),
    "--dangerously-skip-permissions": ACCESS,
    "--add-dir": FOLDERS,
    "--model": MODEL,
    "--setting-sources": TRUST,
    "--max-budget-usd": "`ro --max-cost` and `max_cost` limit the cost",
    **dict.fromkeys(("-w", "--worktree", "--bg", "--background", "--cloud"), CONTROL),
    **dict.fromkeys(("-c", "--continue", "-r", "--resume", "--session-id"), CONTROL),
    **dict.fromkeys(("--teleport", "--from-pr", "--environment", "--desktop"), CONTROL),
    **dict.fromkeys(("--fork-session", "--no-session-persistence"), CONTROL),
    **dict.fromkeys(("--input-format", "--output-format", "--json-schema"), CONTROL),
    "--": CONTROL,
}


def check_for_codex(arguments: Sequence[str]) -> None:
    """Refuse an option that would undo one of ours, or a limit that ours would undo."""
    _refuse_reserved("codex", map(_name_option, arguments), CODEX_RESERVED)
    keys = re.findall(CODEX_KEY, "\0".join(["", *arguments]))
    _refuse_reserved("codex", keys, CODEX_RESERVED_KEYS)


def check_for_claude(arguments: Sequence[str]) -> None:
    """Refuse an option that would undo one of ours."""
    _refuse_reserved("claude", map(_name_option, arguments), CLAUDE_RESERVED)


def _name_option(argument: str) -> str:
    return argument.partition("=")[0] if argument.startswith("--") else argument[:2]


def _refuse_reserved(provider: str, names: Iterable[str], reasons: Mapping[str, str]) -> None:
    for name in names:
        if name in reasons:
            message = f"`arguments.{provider}` cannot hold {name}: {reasons[name]}."
            raise Refused(Outcome.USAGE, message)
