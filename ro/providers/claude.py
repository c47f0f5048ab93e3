"""The command line of `claude -p`."""

import contextlib
import json
import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from ro import files, paths, templates
from ro.config import trust
from ro.process import child
from ro.providers import instructions
from ro.providers.claude_events import ClaudeReader
from ro.providers.protocol import Call, Command, Health, Json, Outcome, Reader, Refused, paragraphs

INSTALL = "npm install -g @anthropic-ai/claude-code"
LOGIN = "claude auth login"
TESTED = ">=2.1.358,<2.2"
PLACES: tuple[str, ...] = (
    ".claude/local/claude",
    ".vscode*/extensions/anthropic.claude-code-*/resources/native-binary/claude",
)
KEY_VARIABLES: tuple[str, ...] = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
CUMULATIVE: tuple[str, ...] = ("cost_usd",)

READING = ["Read", "Grep", "Glob"]
WRITING = ["Edit", "Write", "NotebookEdit", "Bash"]
WEB = ["WebFetch", "WebSearch"]
NEAREST_EFFORT = {"none": "low", "minimal": "low", "ultra": "max"}


@contextlib.contextmanager
def launch(binary: Path, call: Call) -> Iterator[Command]:
    argv = [str(binary), "-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
    argv += ["--permission-mode", "dontAsk" if call.access == "read" else "acceptEdits"]
    guidance, settings = "", _settings(call)
    # Only `--tools` takes a tool away from a user whose own settings allow everything.
    tools = READING if call.access == "read" else READING + WRITING
    if call.isolated:
        argv += ["--safe-mode", "--strict-mcp-config", f"--tools={','.join(tools)}"]
    elif call.access == "read":
        argv += [f"--tools={','.join([*tools, *WEB, 'Skill', 'Agent'])}", f"--disallowedTools={','.join(WRITING)}"]
    if call.isolated or not _is_trusted(call):
        argv += ["--setting-sources", "user"]
        settings["permissions"] |= _project_limits(call.project or call.cwd)
        if not call.isolated and not call.session:
            guidance = instructions.text(call.cwd, _guides(call.cwd))
    options = {
        "--model": call.model,
        "--effort": NEAREST_EFFORT.get(call.effort, call.effort),
        "--json-schema": json.dumps(call.schema) if call.schema else "",
        "--resume": call.session,
        "--settings": json.dumps(settings),
    }
    argv += [word for option, value in options.items() if value for word in (option, value)]
    absent = [call.cwd / name for name in (".claude/.cc-writes", ".claude") if not os.path.lexists(call.cwd / name)]
    try:
        yield Command(
            argv, call.cwd, lambda: _message(paragraphs(guidance, call.preamble(), call.prompt), call.closing)
        )
    finally:
        for folder in absent:  # its sandbox leaves these behind, empty
            with contextlib.suppress(OSError):
                folder.rmdir()


def reader(call: Call) -> Reader:
    return ClaudeReader(call.access)


def health(binary: Path) -> Health:
    folder = paths.state_dir("cache")
    logged_in = child.run([str(binary), "auth", "status"], folder, 20).code == 0
    if not has_sandbox():
        note = "Without bubblewrap and socat, Claude runs only the test command and what your own settings allow."
        return Health(logged_in, None, (note,))
    probe = ["bwrap", "--unshare-user", "--unshare-net", "--ro-bind", "/", "/", "true"]
    return Health(logged_in, sys.platform == "darwin" or child.run(probe, folder, 20).code == 0)


def has_sandbox() -> bool:
    return sys.platform == "darwin" or all(map(shutil.which, ("bwrap", "socat")))


def _message(prompt: str, closing: str) -> str:
    """Claude expands `@path` and `/command` in a message's last block only."""
    texts = [prompt, closing or templates.render("prompts/closing.md")]
    content = [{"type": "text", "text": text} for text in texts if text.strip()]
    return json.dumps({"type": "user", "message": {"role": "user", "content": content}}) + "\n"


def _settings(call: Call) -> Json:
    allowed = [f"Read(/{folder}/**)" for folder in call.readable]
    # Background tasks would end the call with several results.
    settings: Json = {"permissions": {"allow": allowed}, "env": {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"}}
    if excluded := instructions.leading_out(call.cwd):
        settings["claudeMdExcludes"] = [str(call.cwd / name) for name in excluded]
    if not call.own_memory:
        settings["autoMemoryEnabled"] = False
    if call.isolated:
        settings["disableAllHooks"] = True
        settings["permissions"]["blockReadsOutsideWorkingDirectories"] = True
    if call.access in ("network", "full"):
        allowed += WEB
    if call.access == "full":
        allowed += READING + WRITING
        settings["sandbox"] = {"enabled": False}
    elif call.access != "read" and has_sandbox():
        allowed.append("Bash")
        settings["sandbox"] = {"enabled": True, "failIfUnavailable": True, "allowUnsandboxedCommands": False}
        if call.access == "network":
            settings["sandbox"]["network"] = {"allowedDomains": ["*"], "allowLocalBinding": True}
    elif call.access != "read":
        # Claude checks each part of `a && b` by itself.
        parts = [part.strip() for command in call.commands for part in re.split(r"&&|\|\||;", command)]
        allowed += [f"Bash({part} *)" for part in parts if part]
    return settings


def _is_trusted(call: Call) -> bool:
    item = trust.files_item(call.cwd, "claude")
    return item is None or trust.granted(call.project or call.cwd, item)


def _guides(root: Path) -> list[str]:
    names = [name for name in instructions.CLAUDE_FILES if (root / name).exists()] or ["AGENTS.md"]
    return names + sorted(str(path.relative_to(root)) for path in root.glob(".claude/rules/**/*.md"))


def _project_limits(root: Path) -> Json:
    """The deny and ask rules of a project whose other settings are shut out."""
    limits: dict[str, list[str]] = {"deny": [], "ask": []}
    for path in (root / ".claude/settings.json", root / ".claude/settings.local.json"):
        if not files.is_own_file(path, root):
            continue
        try:
            found = files.read_settings(path)
        except ValueError as error:
            raise Refused(Outcome.USAGE, f"Cannot read the deny rules in {path}: {error}.") from error
        permissions = found.get("permissions") if isinstance(found, dict) else None
        for kind, rules in limits.items():
            if isinstance(permissions, dict) and isinstance(permissions.get(kind), list):
                rules += [rule for rule in permissions[kind] if isinstance(rule, str)]
    return limits
