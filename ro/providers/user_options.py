"""Checks the options that the user's config adds to a CLI's command line."""

from collections.abc import Mapping, Sequence

from ro.providers.protocol import Outcome, Refused

# Why an option is ro's to give.
ACCESS = "`--access` decides what the agent may do"
FOLDERS = "`ro --add-dir` opens further folders"
MODEL = "`ro --model` and `model.NAME` choose the model"
TRUST = "`ro trust` decides which of a project's settings apply"
CONTROL = "ro must choose where the agent runs, and read its events"

CODEX_RESERVED = {
    **dict.fromkeys(("-s", "--sandbox", "--approve-for-me", "--yolo"), ACCESS),
    "--dangerously-bypass-approvals-and-sandbox": ACCESS,
    "--add-dir": FOLDERS,
    **dict.fromkeys(("-m", "--model"), MODEL),
    "--trust": TRUST,
    **dict.fromkeys(("-C", "--cd", "--worktree", "--cloud", "--remote"), CONTROL),
    **dict.fromkeys(("--json", "--output-schema", "--ephemeral", "--"), CONTROL),
}
CLAUDE_RESERVED = {
    **dict.fromkeys(("--permission-mode", "--settings", "--tools"), ACCESS),
    "--dangerously-skip-permissions": ACCESS,
    "--add-dir": FOLDERS,
    "--model": MODEL,
    "--setting-sources": TRUST,
    **dict.fromkeys(("-w", "--worktree", "--bg", "--background", "--cloud"), CONTROL),
    **dict.fromkeys(("-c", "--continue", "-r", "--resume", "--session-id"), CONTROL),
    **dict.fromkeys(("--fork-session", "--no-session-persistence"), CONTROL),
    **dict.fromkeys(("--input-format", "--output-format", "--json-schema"), CONTROL),
    "--": CONTROL,
}


def refuse_reserved(provider: str, arguments: Sequence[str], reserved: Mapping[str, str]) -> None:
    """Refuse an option that would undo one of ours. `reserved` gives the reason for each."""
    for argument in arguments:
        name = argument.partition("=")[0] if argument.startswith("--") else argument[:2]
        if name in reserved:
            message = f"`arguments.{provider}` cannot hold {name}: {reserved[name]}."
            raise Refused(Outcome.USAGE, message)
