"""Claude Code as a provider: the command line of `claude -p`."""

import contextlib
import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from ro import paths, templates, trust, worktrees
from ro.codec import Json
from ro.providers import (
    instructions,
    leftovers,
    probes,
    project_config,
    working_folder,
)
from ro.providers.claude import project_files, settings_files
from ro.providers.claude.events import ClaudeReader
from ro.providers.protocol import Call, Health, LaunchCommand, OutputReader, paragraphs

MAX_PROMPT_BYTES: int | None = None

READ_TOOLS = ["Read", "Grep", "Glob"]
EDIT_TOOLS = ["Edit", "Write", "NotebookEdit"]
WRITE_TOOLS = [*EDIT_TOOLS, "Bash"]
WEB_TOOLS = ["WebFetch", "WebSearch"]
SUBAGENT_IN_WORKTREE = "Agent(isolation:worktree)"  # Claude itself makes a branch and a folder
GLOB_SIGN = r"[\[*?(){}+@|]"
NEAREST_EFFORT = {"none": "low", "minimal": "low", "ultra": "max"}

# The empty folders that its sandbox leaves in the project.
LEFT_FOLDERS = (".claude/.cc-writes", ".claude/worktrees", ".claude")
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
    if call.arguments:
        from ro.providers import user_options

        user_options.check_for_claude(call.arguments)
    is_sandboxed = _is_sandboxed(call)
    argv = [str(binary), *call.arguments, "-p", "--verbose", *_tool_options(call, is_sandboxed)]
    argv += ["--input-format", "stream-json", "--output-format", "stream-json"]

    # A copy lacks the project's ignored settings file, so its rules and its route are passed on
    # even when they are trusted.
    settings = _build_settings(call, is_sandboxed)
    settings_files.add_limits(settings, call)
    route = project_config.trusted_route_settings(call.root, project_files.find_route)
    settings["env"] = route.get("env", {}) | settings["env"]
    settings = route | settings

    loads_project = not call.isolated and _is_project_trusted(call)
    if not loads_project:
        argv += ["--setting-sources", "user"]
    if not call.isolated and (call.folder or working_folder.find(call.root)):
        from ro.providers.claude import project_hooks

        settings["hooks"] = project_hooks.collect_unloaded(call, loads_project)
    is_secret = bool(route or settings.get("hooks"))
    guidance = ""
    if not call.isolated and not call.session:
        guidance = instructions.render(call.cwd, _list_unread_instructions(call, loads_project))
    argv += _model_options(call)

    def write_message() -> str:
        return _format_message(paragraphs(guidance, call.preamble(), call.prompt), call)

    def try_sandbox(fresh: bool) -> str:
        return _find_sandbox_fault(call.cwd)

    with _settings_argument(settings, is_secret) as argument, _remove_leftovers(call):
        yield LaunchCommand(
            [*argv, "--settings", argument],
            call.start_folder,
            write_message,
            # To read, it can do without commands.
            sandbox_fault=try_sandbox if is_sandboxed and call.access != "read" else None,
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
    """Whether it gets a shell in its sandbox. To read, it gets that or no shell."""
    if call.access == "full" or not project_files.has_sandbox():
        return False
    if call.access != "read":
        return True
    return not call.isolated and settings_files.can_hold_commands_to_reading(call.root)


def _tool_options(call: Call, is_sandboxed: bool) -> list[str]:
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
        removed = WRITE_TOOLS
        if is_sandboxed:
            tools.append("Bash")
            removed = EDIT_TOOLS
        removed = [*removed, SUBAGENT_IN_WORKTREE]
        options += [f"--tools={','.join(tools)}", f"--disallowedTools={','.join(removed)}"]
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


def _build_settings(call: Call, is_sandboxed: bool) -> Json:
    """Claude's settings for this call's access and isolation."""
    settings: Json = {
        "permissions": {"allow": _allow_rules(call, is_sandboxed)},
        # Background tasks would end the call with several results.
        "env": {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"},
    }
    excluded = [str(call.cwd / name) for name in _list_excluded_instructions(call)]
    if excluded:
        settings["claudeMdExcludes"] = [re.sub(GLOB_SIGN, r"[\g<0>]", path) for path in excluded]
    if call.other_folders:  # unlike `--add-dir`, this loads no skills or settings from them
        settings["permissions"]["additionalDirectories"] = list(map(str, call.other_folders))
    if not call.own_memory:
        settings["autoMemoryEnabled"] = False
    if call.isolated:
        settings["disableAllHooks"] = True
        settings["permissions"]["blockReadsOutsideWorkingDirectories"] = True
    if call.access == "full":
        settings["sandbox"] = {"enabled": False}
    elif is_sandboxed:
        settings["sandbox"] = {
            "enabled": True,
            "failIfUnavailable": True,
            "allowUnsandboxedCommands": False,
        }
        if call.access == "read":
            settings["sandbox"]["filesystem"] = {"denyWrite": _list_writable_by_default(call)}
        else:
            settings["sandbox"]["filesystem"] = {
                "allowWrite": list(map(str, call.writable)),
                "denyWrite": _list_git_folders(call),
            }
        if call.access == "network":
            settings["sandbox"]["network"] = {"allowedDomains": ["*"], "allowLocalBinding": True}
    return settings


def _list_writable_by_default(call: Call) -> list[str]:
    """All that its sandbox would open to writing, but for the temporary folder that it needs."""
    folders = [call.cwd, *call.extra_folders]
    found = [*map(str, folders), *_list_git_folders(call)]
    return list(dict.fromkeys(found + settings_files.list_opened_paths(call.root)))


def _list_git_folders(call: Call) -> list[str]:
    """Where git keeps the open folders' repositories, which a linked worktree has elsewhere.

    Its sandbox closes only parts of them. A new `commondir` there would have the next git command
    outside the sandbox obey the agent's config, and no undo covers the user's index or branches.
    """
    found = []
    for folder in (call.cwd, call.start_folder, *call.extra_folders):
        common = worktrees.find_common_folder(str(folder))
        if common:
            found += [str(folder / ".git"), common]
    return list(dict.fromkeys(found))


def _allow_rules(call: Call, is_sandboxed: bool) -> list[str]:
    rules = [settings_files.format_folder_rule("Read", folder) for folder in call.readable]
    if call.access == "read":
        return [*rules, "Bash"] if is_sandboxed else rules
    rules.append("Edit(./**)")  # the permission mode says so too, but SCRUB_VARIABLE overrules it
    rules += [settings_files.format_folder_rule("Edit", folder) for folder in call.other_folders]
    if call.access in ("network", "full"):
        rules += WEB_TOOLS
    if call.access == "full":
        return rules + READ_TOOLS + WRITE_TOOLS
    if is_sandboxed:
        return [*rules, "Bash"]
    for command in call.commands:
        # Claude checks each part of `a && b` by itself.
        parts = [part.strip() for part in re.split(r"&&|\|\||;", command)]
        rules += [f"Bash({part} *)" for part in parts if part]
    return rules


@contextlib.contextmanager
def _settings_argument(settings: Json, is_secret: bool) -> Iterator[str]:
    """Yield the value for `--settings`: JSON, or the name of a private file that holds it.

    A route or a hook may hold a key, and anyone can read a command line.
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
    folders = [call.cwd / level for level in working_folder.list_levels(call.folder)]
    folders += call.extra_folders
    if settings_files.is_variable_on(SCRUB_VARIABLE, call.root):
        return leftovers.remove_afterwards(folders, SCRUB_FOLDERS + LEFT_FOLDERS, SCRUB_FILES)
    return leftovers.remove_afterwards(folders, LEFT_FOLDERS)


def _format_message(prompt: str, call: Call) -> str:
    """Make the line for stdin. Claude expands `@path` and `/command` in the last block only."""
    texts = [prompt, call.closing or templates.render("prompts/closing.md")]
    content = [_format_image(path) for path in call.images]
    content += [{"type": "text", "text": text} for text in texts if text.strip()]
    return json.dumps({"type": "user", "message": {"role": "user", "content": content}}) + "\n"


def _format_image(path: Path) -> Json:
    import base64

    from ro.providers import images

    content = path.read_bytes()
    data = base64.b64encode(content).decode()
    source = {"type": "base64", "media_type": images.find_media_type(content), "data": data}
    return {"type": "image", "source": source}


def _is_project_trusted(call: Call) -> bool:
    """Whether Claude may load the settings in the call's folder."""
    route = project_config.read_route(call.root, project_files.find_route)
    if route and not route.is_trusted(call.root):
        return False
    levels = working_folder.list_levels(call.folder)
    items = [trust.files_item(call.cwd, project_files.TRUST_FILES.below(each)) for each in levels]
    return all(trust.granted(call.root, item) for item in items if item)


def _list_excluded_instructions(call: Call) -> list[str]:
    """The instruction files that Claude must not load by itself.

    From a subfolder that is all of them, which we then give it. It would skip what they import from
    above that folder, and every AGENTS.md if any folder has a CLAUDE.md.
    """
    names = (*instructions.AGENTS_FILES, *project_files.INSTRUCTION_FILES)
    if call.folder:
        return instructions.list_down_to(call.folder, names)
    return instructions.find_escaping(call.cwd, names)


def _list_unread_instructions(call: Call, loads_project: bool) -> list[str]:
    """The instructions from the root down to the call's folder that Claude does not load itself."""
    if loads_project and not call.folder:
        return []
    names = []
    for level in working_folder.list_levels(call.folder):
        own = [os.path.join(level, name) for name in project_files.INSTRUCTION_FILES]
        present = [name for name in own if (call.cwd / name).exists()]
        names += present or [os.path.join(level, "AGENTS.md")]
        if not loads_project:
            rules = (call.cwd / level).glob(".claude/rules/**/*.md")
            names += sorted(str(path.relative_to(call.cwd)) for path in rules)
    return names
