"""The command line of `codex exec`."""

import contextlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ro import files, paths, templates
from ro.config import trust
from ro.providers import (
    codex_config,
    codex_log,
    codex_permissions,
    codex_project,
    codex_rules,
    codex_sandbox,
    codex_variables,
    instructions,
    placeholders,
    probes,
    project_config,
)
from ro.providers.codex_config import CodexConfig
from ro.providers.codex_events import CodexReader
from ro.providers.protocol import Call, Command, Health, Json, Outcome, Reader, Refused, paragraphs

MAX_PROMPT_BYTES: int | None = None

MAX_MENTIONS = 1000  # what fits in one argument
MOUNT_POINTS = (".agents", ".aws", ".codex")
ISOLATION = ("hooks", "plugins", "memories", "apps")  # the features that are turned off
FILE_TOOLS = ("shell_tool", "view_image")
NOT_CONFINED = "Codex's sandbox does not keep it to its own folder here"


class Workplace(NamedTuple):
    """Where a call runs, and what its commands may do."""

    folder: Path
    permissions: Json
    variables: Mapping[str, str] = {}  # for its commands
    notice: str = ""  # why it has no file tools, if it has none


@contextlib.contextmanager
def launch(binary: Path, call: Call) -> Iterator[Command]:
    config = codex_config.effective(binary)
    prompt, mentions = _without_mentions(call)
    route = project_config.trusted_route_settings(
        call.project or call.cwd, codex_project.find_route
    )
    with (
        _workplace(binary, config, call) as place,
        codex_config.private_overrides(route) as routing,
    ):
        argv = [
            str(binary),
            "exec",
            "--json",
            "--skip-git-repo-check",
            "-C",
            str(place.folder),
            *routing,
        ]
        # The reviewer matters where an administrator overrules the policy: no model may approve an escalation.
        settings: Json = {"approval_policy": "never", "approvals_reviewer": "user"}
        settings |= (
            place.permissions | mentions | codex_variables.settings(config, call, place.variables)
        )
        if config.may_log_more:
            settings[codex_log.LENGTH_KEY] = codex_log.MAX_OUTPUT_BYTES
        if "sandbox_mode" in settings and "default_permissions" not in settings:
            argv += ["-s", settings.pop("sandbox_mode")]
        if call.effort:
            settings["model_reasoning_effort"] = call.effort
        if call.model:
            argv += ["-m", call.model]
        if call.schema:
            argv += ["--output-schema", str(_schema_file(call.schema))]
        guidance = ""
        if call.isolated:
            argv += _disabling(ISOLATION)
            settings |= _isolation(place.folder, config)
        else:
            project_settings, guidance = _for_project(call)
            settings |= project_settings
        if place.notice:
            argv += _disabling(FILE_TOOLS)
            guidance = templates.render("prompts/no_file_access.md").strip()
        if (call.isolated or call.access == "read") and _has_allow_rules(call, settings):
            argv.append("--ignore-rules")
        argv += codex_config.overrides(settings)
        argv += ["resume", call.session, "-"] if call.session else ["-"]
        is_sandboxed = call.access != "full" and not place.notice
        probe = partial(codex_sandbox.fault, binary, place.folder, place.permissions)
        with placeholders.removed(
            place.folder, MOUNT_POINTS
        ):  # its sandbox leaves these behind when it is stopped
            yield Command(
                argv,
                place.folder,
                lambda: paragraphs(guidance, call.preamble(), prompt, call.closing),
                env={codex_log.VARIABLE: codex_log.FILTER, "NO_COLOR": "1"},
                sandbox_fault=probe if is_sandboxed else None,
                notices=(place.notice,) if place.notice else (),
            )


def reader(call: Call) -> Reader:
    return CodexReader(call)


def health(binary: Path, root: Path) -> Health:
    config = codex_config.effective(binary)
    # `login status` knows nothing of a key in the environment or of a provider of the user's own.
    has_own_provider = codex_config.user_settings().get("model_provider", "openai") != "openai"
    has_key = bool(os.environ.get("CODEX_API_KEY")) or has_own_provider
    logged_in = (
        has_key or probes.run([str(binary), "login", "status"], paths.state_dir("cache")).code == 0
    )
    permissions = codex_permissions.for_task(config, Call("", root, access="write"))
    notes = []
    if config.allowed_profiles is not None:
        notes.append(
            "Its managed settings allow only some permission profiles (`allowed_permission_profiles`), "
            "so as a reviewer it gets the diff and no file access."
        )
    return Health(
        logged_in, codex_sandbox.fault(binary, root, permissions, fresh=True), tuple(notes)
    )


sandboxed = codex_sandbox.build_prefix  # TRANSITIONAL: registry.borrow_sandboxes


@contextlib.contextmanager
def _workplace(binary: Path, config: CodexConfig, call: Call) -> Iterator[Workplace]:
    """An isolated call is confined to its folder. If a trial shows that this does not hold, it gets no files."""
    if not call.isolated or call.access == "full":
        yield Workplace(call.cwd, codex_permissions.for_task(config, call))
        return
    from ro.providers import consultant

    with consultant.empty_folder(call.project) as empty:
        scratch = (
            None if call.access == "read" else empty
        )  # a shell that writes needs temporary files
        permissions = codex_permissions.confined(
            config, call, codex_sandbox.own_programs(binary), scratch
        )
        cause = NOT_CONFINED
        if config.allowed_profiles is not None:
            cause += (
                ", since its managed settings choose the profile (`allowed_permission_profiles`)"
            )
        if codex_sandbox.confines(binary, call.cwd, permissions, call.access):
            variables = {
                "PATH": os.pathsep.join([*os.get_exec_path(), os.defpath])
            }  # the user's may be out of reach
            if scratch:
                variables |= {"TMPDIR": str(scratch), "TMPPREFIX": f"{scratch}/zsh"}
            yield Workplace(call.cwd, permissions, variables)
        elif call.access == "read":
            yield Workplace(
                empty, permissions, notice=f"{cause}. It gets the prompt and no file access."
            )
        else:
            raise Refused(Outcome.USAGE, f"{cause}, so it cannot work blind.")


def _disabling(features: tuple[str, ...]) -> list[str]:
    return [word for feature in features for word in ("--disable", feature)]


def _for_project(call: Call) -> tuple[Json, str]:
    """The settings that load or shut out the project's own, and the instructions that this hides."""
    guides = [name for name in instructions.AGENTS_FILES if os.path.lexists(call.cwd / name)][:1]
    settings: Json = {}
    trusted = True
    if item := trust.files_item(call.cwd, codex_project.TRUST_FILES):
        trusted = trust.granted(call.project or call.cwd, item) or _only_denies(call.cwd)
        settings["projects"] = {
            str(call.cwd): {"trust_level": "trusted" if trusted else "untrusted"}
        }
    if set(guides) & set(instructions.leading_out(call.cwd)):
        settings["project_doc_max_bytes"] = 0
    return settings, "" if trusted or call.session else instructions.text(call.cwd, guides)


def _only_denies(root: Path) -> bool:
    """Whether an untrusted project's Codex files can only narrow. Codex loads all of them or none."""
    decisions = codex_rules.decisions(root / ".codex/rules")
    if not decisions & {"forbidden", "prompt"}:
        return False
    if "allow" in decisions or os.listdir(root / ".codex") != ["rules"]:
        raise Refused(
            Outcome.USAGE,
            "Codex cannot apply the deny rules in .codex/rules without the project's other settings. "
            "Run `ro trust` to allow them all.",
        )
    return True


def _has_allow_rules(call: Call, settings: Json) -> bool:
    """Only rules that Codex will load count, or a cloned repository could have the user's deny rules dropped."""
    is_shut_out = settings.get("projects") == {str(call.cwd): {"trust_level": "untrusted"}}
    homes = [paths.codex_home()] if is_shut_out else [paths.codex_home(), call.cwd / ".codex"]
    return any("allow" in codex_rules.decisions(home / "rules") for home in homes)


def _isolation(folder: Path, config: CodexConfig) -> Json:
    return {
        "projects": {str(folder): {"trust_level": "untrusted"}},
        "project_doc_max_bytes": 0,
        "skills.include_instructions": False,
        "agents.enabled": False,
        "web_search": "disabled",
        "notify": [],
        "mcp_servers": {name: {"enabled": False} for name in config.mcp_servers},
    }


def _without_mentions(call: Call) -> tuple[str, Json]:
    """`$name` anywhere in a prompt pulls in that skill, so the skills that quoted text names are turned off."""
    mention = re.compile(r"\$([\w:-]{1,64})", re.ASCII)
    named = {name for found in mention.findall(call.prompt) for name in (found, found.rstrip(":"))}
    names = sorted(named - set(mention.findall(call.closing)))
    # A link to a skill's file needs no name, and only so many names fit. These get an invisible break.
    rest = set(names[MAX_MENTIONS:])
    prompt = re.sub(r"\[\$(?=[\w:-]{1,64}\]\s{0,9}\()", "[$\u200b", call.prompt)
    prompt = mention.sub(
        lambda found: f"$\u200b{found[1]}" if found[1] in rest else found[0], prompt
    )
    off = [{"name": name, "enabled": False} for name in names[:MAX_MENTIONS] if name]
    return prompt, {"skills.config": off} if off else {}


def _schema_file(schema: Json) -> Path:
    import hashlib

    data = json.dumps(schema).encode()
    path = paths.state_dir("cache") / f"schema-{hashlib.sha256(data).hexdigest()[:16]}.json"
    files.write(path, data)
    return path
