"""The command line of `claude -p`."""

import contextlib
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from ro import paths, templates
from ro.config import trust
from ro.providers import (
    claude_project,
    claude_settings,
    instructions,
    placeholders,
    probes,
    project_config,
)
from ro.providers.claude_events import ClaudeReader
from ro.providers.protocol import Call, Command, Health, Json, Reader, paragraphs

MAX_PROMPT_BYTES: int | None = None

READING = ["Read", "Grep", "Glob"]
WRITING = ["Edit", "Write", "NotebookEdit", "Bash"]
WEB = ["WebFetch", "WebSearch"]
NEAREST_EFFORT = {"none": "low", "minimal": "low", "ultra": "max"}
SCRUB = "CLAUDE_CODE_SUBPROCESS_ENV_SCRUB"
# What its sandbox leaves in the project, empty; and what it leaves besides under SCRUB.
LEFT_FOLDERS = (".claude/.cc-writes", ".claude")
SCRUB_FOLDERS = (
    ".claude/agents",
    ".claude/commands",
    "node_modules/.bin",
    "node_modules",
    *LEFT_FOLDERS,
)
SCRUB_FILES = (
    *(
        f".env{stage}{local}"
        for stage in ("", ".development", ".test", ".production")
        for local in ("", ".local")
    ),
    *(".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", ".gitmodules"),
    *("package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock"),
)


@contextlib.contextmanager
def launch(binary: Path, call: Call) -> Iterator[Command]:
    argv = [
        str(binary),
        "-p",
        "--input-format",
        "stream-json",
        "--output-format",
        "stream-json",
        "--verbose",
    ]
    argv += ["--permission-mode", "dontAsk" if call.access == "read" else "acceptEdits"]
    guidance, settings = "", _settings(call)
    # Only `--tools` takes a tool away from a user whose own settings allow everything.
    tools = READING if call.access == "read" else READING + WRITING
    if call.isolated:
        argv += ["--safe-mode", *claude_settings.only_own_mcp_servers()]
        argv += [f"--tools={','.join(tools)}", "--disallowedTools=mcp__*"]
    elif call.access == "read":
        argv += [
            f"--tools={','.join([*tools, *WEB, 'Skill', 'Agent'])}",
            f"--disallowedTools={','.join(WRITING)}",
        ]
    # A copy lacks the project's ignored settings file, so its rules and route are passed on even when trusted.
    root = call.project or call.cwd
    claude_settings.add_limits(settings, root, call.cwd)
    route = project_config.trusted_route_settings(root, claude_project.find_route)
    settings = route | settings | {"env": route.get("env", {}) | settings["env"]}
    if call.isolated or not _is_trusted(call):
        argv += ["--setting-sources", "user"]
        if not call.isolated and not call.session:
            guidance = instructions.text(call.cwd, _guides(call.cwd))
    options = {
        "--model": call.model,
        "--effort": NEAREST_EFFORT.get(call.effort, call.effort),
        "--json-schema": json.dumps(call.schema) if call.schema else "",
        "--resume": call.session,
    }
    argv += [word for option, value in options.items() if value for word in (option, value)]
    folders, files = (
        (SCRUB_FOLDERS, SCRUB_FILES)
        if claude_settings.variable_is_on(SCRUB, root)
        else (LEFT_FOLDERS, ())
    )
    with (
        _settings_argument(settings, is_secret=bool(route)) as argument,
        placeholders.removed(call.cwd, folders, files),
    ):
        yield Command(
            [*argv, "--settings", argument],
            call.cwd,
            lambda: _message(paragraphs(guidance, call.preamble(), call.prompt), call.closing),
            sandbox_fault=(lambda fresh: sandbox_fault(call.cwd)) if _is_sandboxed(call) else None,
        )


def reader(call: Call) -> Reader:
    return ClaudeReader(call, _is_sandboxed(call))


def health(binary: Path, root: Path) -> Health:
    logged_in = probes.run([str(binary), "auth", "status"], paths.state_dir("cache")).code == 0
    logged_in = logged_in or bool(
        project_config.trusted_route_settings(root, claude_project.find_route)
    )
    notes = []
    if claude_settings.managed().get("allowManagedPermissionRulesOnly"):
        notes.append(
            "Its managed settings (`allowManagedPermissionRulesOnly`) void the permissions that ro gives it, "
            "so a task may be denied its commands."
        )
    if not has_sandbox():
        notes.append(
            "Without bubblewrap and socat, Claude runs only the test command and what your own settings allow."
        )
        return Health(logged_in, None, tuple(notes))
    return Health(logged_in, sandbox_fault(root), tuple(notes))


def has_sandbox() -> bool:
    return claude_project.has_sandbox()


def sandbox_fault(folder: Path) -> str:
    """Why no command can start in this folder, or "". Claude lends its sandbox to nobody, so its parts are tried."""
    if sys.platform == "darwin":
        argv = ["/usr/bin/sandbox-exec", "-p", "(version 1)(allow default)", "/usr/bin/true"]
    else:
        argv = ["bwrap", "--unshare-user", "--unshare-net", "--unshare-pid", "--ro-bind", "/", "/"]
        argv += ["--bind", str(folder), str(folder), "true"]
    return probes.sandbox_fault(probes.run(argv, folder))


def _is_sandboxed(call: Call) -> bool:
    return call.access in ("write", "network") and has_sandbox()


@contextlib.contextmanager
def _settings_argument(settings: Json, is_secret: bool) -> Iterator[str]:
    """A route may hold a key, and anyone can read a command line."""
    if not is_secret:
        yield json.dumps(settings)
        return
    import tempfile

    with tempfile.NamedTemporaryFile("w", prefix="ro-", suffix=".json") as file:
        json.dump(settings, file)
        file.flush()
        yield file.name


def _message(prompt: str, closing: str) -> str:
    """Claude expands `@path` and `/command` in a message's last block only."""
    texts = [prompt, closing or templates.render("prompts/closing.md")]
    content = [{"type": "text", "text": text} for text in texts if text.strip()]
    return json.dumps({"type": "user", "message": {"role": "user", "content": content}}) + "\n"


def _settings(call: Call) -> Json:
    allowed = [f"Read(/{folder}/**)" for folder in call.readable]
    # Background tasks would end the call with several results.
    settings: Json = {
        "permissions": {"allow": allowed},
        "env": {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"},
    }
    if excluded := instructions.leading_out(call.cwd):
        settings["claudeMdExcludes"] = [str(call.cwd / name) for name in excluded]
    if not call.own_memory:
        settings["autoMemoryEnabled"] = False
    if call.isolated:
        settings["disableAllHooks"] = True
        settings["permissions"]["blockReadsOutsideWorkingDirectories"] = True
    if call.access != "read":
        allowed.append("Edit(./**)")  # SCRUB overrules the permission mode, which says the same
    if call.access in ("network", "full"):
        allowed += WEB
    if call.access == "full":
        allowed += READING + WRITING
        settings["sandbox"] = {"enabled": False}
    elif _is_sandboxed(call):
        allowed.append("Bash")
        settings["sandbox"] = {
            "enabled": True,
            "failIfUnavailable": True,
            "allowUnsandboxedCommands": False,
        }
        if call.access == "network":
            settings["sandbox"]["network"] = {"allowedDomains": ["*"], "allowLocalBinding": True}
    elif call.access != "read":
        # Claude checks each part of `a && b` by itself.
        parts = [
            part.strip() for command in call.commands for part in re.split(r"&&|\|\||;", command)
        ]
        allowed += [f"Bash({part} *)" for part in parts if part]
    return settings


def _is_trusted(call: Call) -> bool:
    root = call.project or call.cwd
    route = project_config.read_route(root, claude_project.find_route)
    if route and not route.is_trusted(root):
        return False
    item = trust.files_item(call.cwd, claude_project.TRUST_FILES)
    return item is None or trust.granted(root, item)


def _guides(root: Path) -> list[str]:
    names = [name for name in instructions.CLAUDE_FILES if (root / name).exists()] or ["AGENTS.md"]
    return names + sorted(
        str(path.relative_to(root)) for path in root.glob(".claude/rules/**/*.md")
    )
