"""Claude Code as a provider: the command line of `claude -p`."""

import contextlib
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from ro import paths, templates, trust
from ro.codec import Json
from ro.providers import instructions, leftovers, probes, project_config
from ro.providers.claude import project_files, settings_files
from ro.providers.claude.events import ClaudeReader
from ro.providers.protocol import Call, Health, LaunchCommand, OutputReader, paragraphs

MAX_PROMPT_BYTES: int | None = None

READ_TOOLS = ["Read", "Grep", "Glob"]
WRITE_TOOLS = ["Edit", "Write", "NotebookEdit", "Bash"]
WEB_TOOLS = ["WebFetch", "WebSearch"]
NEAREST_EFFORT = {"none": "low", "minimal": "low", "ultra": "max"}

# The empty folders that its sandbox leaves in the project.
LEFT_FOLDERS = (".claude/.cc-writes", ".claude")
# With this variable on, it leaves more.
SCRUB_VARIABLE = "CLAUDE_CODE_SUBPROCESS_ENV_SCRUB"
SCRUB_FOLDERS = (".claude/agents", ".claude/commands", "node_modules/.bin", "node_modules")
SCRUB_FILES = (
    ".env",
    ".env.local",
    ".env.development",
    ".env.development.local",
    ".env.test",
    ".env.test.local",
    ".env.production",
    ".env.production.local",
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
    "bunfig.toml",
    ".gitmodules",
    "package.json",
    "package-lock.json",
    "pnpm-lock.yaml",
    "yarn.lock",
)


@contextlib.contextmanager
def launch(binary: Path, call: Call) -> Iterator[LaunchCommand]:
    """Prepare a call, with the project's own settings shut out unless they are trusted."""
    argv = [str(binary), "-p", "--input-format", "stream-json", "--output-format", "stream-json"]
    argv += ["--verbose", *_tool_options(call)]

    # A copy lacks the project's ignored settings file, so its rules and its route are passed on
    # even when they are trusted.
    settings = _build_settings(call)
    settings_files.add_limits(settings, call.root, call.cwd)
    route = project_config.trusted_route_settings(call.root, project_files.find_route)
    settings["env"] = route.get("env", {}) | settings["env"]
    settings = route | settings

    guidance = ""
    if call.isolated or not _is_project_trusted(call):
        argv += ["--setting-sources", "user"]
        if not call.isolated and not call.session:
            guidance = instructions.render(call.cwd, _list_instruction_files(call.cwd))
    argv += _model_options(call)

    def write_message() -> str:
        return _format_message(paragraphs(guidance, call.preamble(), call.prompt), call.closing)

    def try_sandbox(fresh: bool) -> str:
        return _find_sandbox_fault(call.cwd)

    with _settings_argument(settings, is_secret=bool(route)) as argument, _remove_leftovers(call):
        yield LaunchCommand(
            [*argv, "--settings", argument],
            call.cwd,
            write_message,
            sandbox_fault=try_sandbox if _is_sandboxed(call) else None,
        )


def reader(call: Call) -> OutputReader:
    return ClaudeReader(call, _is_sandboxed(call))


def health(binary: Path, root: Path) -> Health:
    """Check the login, the managed settings and the sandbox."""
    logged_in = probes.run([str(binary), "auth", "status"], paths.state_dir("cache")).code == 0
    if not logged_in:
        logged_in = bool(project_config.trusted_route_settings(root, project_files.find_route))
    notes = []
    if settings_files.allows_only_managed_rules():
        notes.append(
            "Its managed settings (`allowManagedPermissionRulesOnly`) void the permissions that ro "
            "gives it, so a task may be denied its commands."
        )
    if not project_files.has_sandbox():
        notes.append(
            "Without bubblewrap and socat, Claude runs only the test command and what your own "
            "settings allow."
        )
        return Health(logged_in, None, tuple(notes))
    return Health(logged_in, _find_sandbox_fault(root), tuple(notes))


def _find_sandbox_fault(folder: Path) -> str:
    """Why no command can start in this folder, or "".

    Claude lends its sandbox to nobody, so this tries the programs that it is made of.
    """
    if sys.platform == "darwin":
        argv = ["/usr/bin/sandbox-exec", "-p", "(version 1)(allow default)", "/usr/bin/true"]
    else:
        argv = ["bwrap", "--unshare-user", "--unshare-net", "--unshare-pid", "--ro-bind", "/", "/"]
        argv += ["--bind", str(folder), str(folder), "true"]
    return probes.describe_sandbox_fault(probes.run(argv, folder))


def _is_sandboxed(call: Call) -> bool:
    return call.access in ("write", "network") and project_files.has_sandbox()


def _tool_options(call: Call) -> list[str]:
    """The options that limit its tools.

    Only `--tools` takes a tool away from a user whose own settings allow everything.
    """
    options = ["--permission-mode", "dontAsk" if call.access == "read" else "acceptEdits"]
    if call.isolated:
        tools = READ_TOOLS if call.access == "read" else READ_TOOLS + WRITE_TOOLS
        options += ["--safe-mode", *settings_files.strict_mcp_options()]
        options += [f"--tools={','.join(tools)}", "--disallowedTools=mcp__*"]
    elif call.access == "read":
        tools = [*READ_TOOLS, *WEB_TOOLS, "Skill", "Agent"]
        options += [f"--tools={','.join(tools)}", f"--disallowedTools={','.join(WRITE_TOOLS)}"]
    return options


def _model_options(call: Call) -> list[str]:
    options = []
    if call.model:
        options += ["--model", call.model]
    if call.effort:
        options += ["--effort", NEAREST_EFFORT.get(call.effort, call.effort)]
    if call.schema:
        options += ["--json-schema", json.dumps(call.schema)]
    if call.max_cost:  # it counts from this start, also in a conversation that goes on
        options += ["--max-budget-usd", f"{call.max_cost:.6f}"]
    if call.session:
        options += ["--resume", call.session]
    return options


def _build_settings(call: Call) -> Json:
    """Claude's settings for this call's access and isolation."""
    settings: Json = {
        "permissions": {"allow": _allow_rules(call)},
        # Background tasks would end the call with several results.
        "env": {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"},
    }
    names = (*instructions.AGENTS_FILES, *project_files.INSTRUCTION_FILES)
    escaping = instructions.find_escaping(call.cwd, names)
    if escaping:
        settings["claudeMdExcludes"] = [str(call.cwd / name) for name in escaping]
    if not call.own_memory:
        settings["autoMemoryEnabled"] = False
    if call.isolated:
        settings["disableAllHooks"] = True
        settings["permissions"]["blockReadsOutsideWorkingDirectories"] = True
    if call.access == "full":
        settings["sandbox"] = {"enabled": False}
    elif _is_sandboxed(call):
        settings["sandbox"] = {
            "enabled": True,
            "failIfUnavailable": True,
            "allowUnsandboxedCommands": False,
        }
        if call.writable:
            settings["sandbox"]["filesystem"] = {"allowWrite": list(map(str, call.writable))}
        if call.access == "network":
            settings["sandbox"]["network"] = {"allowedDomains": ["*"], "allowLocalBinding": True}
    return settings


def _allow_rules(call: Call) -> list[str]:
    rules = [f"Read(/{folder}/**)" for folder in call.readable]
    if call.access == "read":
        return rules
    rules.append("Edit(./**)")  # the permission mode says so too, but SCRUB_VARIABLE overrules it
    if call.access in ("network", "full"):
        rules += WEB_TOOLS
    if call.access == "full":
        return rules + READ_TOOLS + WRITE_TOOLS
    if _is_sandboxed(call):
        return [*rules, "Bash"]
    for command in call.commands:
        # Claude checks each part of `a && b` by itself.
        parts = [part.strip() for part in re.split(r"&&|\|\||;", command)]
        rules += [f"Bash({part} *)" for part in parts if part]
    return rules


@contextlib.contextmanager
def _settings_argument(settings: Json, is_secret: bool) -> Iterator[str]:
    """Yield the value for `--settings`: JSON, or the name of a private file that holds it.

    A route may hold a key, and anyone can read a command line.
    """
    if not is_secret:
        yield json.dumps(settings)
        return
    import tempfile

    with tempfile.NamedTemporaryFile("w", prefix="ro-", suffix=".json") as file:
        json.dump(settings, file)
        file.flush()
        yield file.name


def _remove_leftovers(call: Call) -> contextlib.AbstractContextManager[None]:
    if settings_files.is_variable_on(SCRUB_VARIABLE, call.root):
        return leftovers.remove_afterwards(call.cwd, SCRUB_FOLDERS + LEFT_FOLDERS, SCRUB_FILES)
    return leftovers.remove_afterwards(call.cwd, LEFT_FOLDERS)


def _format_message(prompt: str, closing: str) -> str:
    """Make the line for stdin. Claude expands `@path` and `/command` in the last block only."""
    texts = [prompt, closing or templates.render("prompts/closing.md")]
    content = [{"type": "text", "text": text} for text in texts if text.strip()]
    return json.dumps({"type": "user", "message": {"role": "user", "content": content}}) + "\n"


def _is_project_trusted(call: Call) -> bool:
    """Whether Claude may load the settings in the call's folder."""
    route = project_config.read_route(call.root, project_files.find_route)
    if route and not route.is_trusted(call.root):
        return False
    item = trust.files_item(call.cwd, project_files.TRUST_FILES)
    return item is None or trust.granted(call.root, item)


def _list_instruction_files(root: Path) -> list[str]:
    """The instructions that Claude would load by itself from a trusted project."""
    own = [name for name in project_files.INSTRUCTION_FILES if (root / name).exists()]
    rules = sorted(str(path.relative_to(root)) for path in root.glob(".claude/rules/**/*.md"))
    return (own or ["AGENTS.md"]) + rules
