"""Saying why Claude refused a tool call, from what it reports of that call."""

from typing import NamedTuple

from ro.providers import denials
from ro.providers.claude import settings_files

EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
WEB_TOOLS = ("WebFetch", "WebSearch")

HOOK = "One of your Claude hooks stopped it."
RULE = "A deny or ask rule in your Claude settings, or in the project's, stopped it."
PROTECTED = (
    "Claude changes its own settings, .git and the like only with a person's approval, "
    "whatever --access says."
)
OUTSIDE = "It is outside the project. --add-dir opens another folder, and --access full all."
NO_SANDBOX = (
    "Without a sandbox Claude runs only the --verify command, the test command after `ro trust`, "
    "and what your Claude settings allow. Install bubblewrap and socat, or use --access full."
)
NO_SHELL = (
    "To read, Claude gets no shell without a sandbox (bubblewrap and socat), or if its settings "
    "let a command out of that (`excludedCommands`)."
)
NOT_ALLOWED = "That tool needs an `allow` rule in your Claude settings."
MANAGED = (
    "Claude's managed settings (`allowManagedPermissionRulesOnly`) void the permissions that ro "
    "gives it."
)


class ToolRefusal(NamedTuple):
    """A tool call that Claude did not run."""

    tool: str
    kind: str  # Claude's `decision_reason_type`, if it gave one
    message: str  # what the model was told


def explain_refusal(refusal: ToolRefusal, access: str, is_sandboxed: bool) -> str:
    """Name the cause of a refusal, and what lifts it."""
    tool, kind, message = refusal
    if kind == "hook" or message.startswith("PreToolUse:"):
        return HOOK
    if kind == "safetyCheck":
        return PROTECTED
    if access == "read" and "with isolation:worktree" in message:  # the rule is ours
        return denials.NEEDS_WRITE
    names_settings = "denied by your permission settings" in message
    if kind == "rule" or names_settings or message.endswith("has been denied."):
        return RULE
    if access == "read" and tool in EDIT_TOOLS:
        return denials.NEEDS_WRITE
    if access == "read" and tool == "Bash" and not is_sandboxed:
        return f"{NO_SHELL} {denials.NEEDS_WRITE}"
    if settings_files.allows_only_managed_rules():
        return MANAGED
    if access != "full":
        if kind == "workingDir":
            return OUTSIDE
        if tool in WEB_TOOLS and access != "network":
            return denials.NEEDS_NETWORK
        if tool == "Bash" and not is_sandboxed:
            return NO_SANDBOX
    if tool.startswith("mcp__"):
        return NOT_ALLOWED
    return denials.UNKNOWN
