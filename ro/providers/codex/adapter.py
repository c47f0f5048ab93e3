"""Codex as a provider: the command line of `codex exec`."""

import contextlib
import functools
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ro import files, paths, templates
from ro.codec import Json
from ro.providers import leftovers, probes, project_config
from ro.providers.codex import (
    configuration,
    environment,
    profiles,
    project_files,
    project_trust,
    rules,
    sandbox,
    telemetry,
)
from ro.providers.codex.configuration import CodexConfig
from ro.providers.codex.events import CodexReader
from ro.providers.protocol import (
    Call,
    Health,
    LaunchCommand,
    Outcome,
    OutputReader,
    Refused,
    paragraphs,
)

MAX_PROMPT_BYTES: int | None = None

MAX_MENTIONS = 1000  # what fits in one argument
MENTION = re.compile(r"\$([\w:-]{1,64})", re.ASCII)
ZERO_WIDTH_SPACE = "\u200b"
MOUNT_POINTS = (".agents", ".aws", ".codex")  # its sandbox leaves these behind when it is stopped
EXTENSION_FEATURES = ("hooks", "plugins", "memories", "apps")
FILE_FEATURES = ("shell_tool", "view_image")
CONFINES_RULES_SINCE = "0.177"  # the oldest version of which this is known


class Workplace(NamedTuple):
    """Where a call runs, and what its commands may do."""

    folder: Path
    permissions: Json
    variables: Mapping[str, str] = {}  # for its commands
    no_files_notice: str = ""  # why it has no file tools, if it has none
    ignores_rules: bool = False


@contextlib.contextmanager
def launch(binary: Path, call: Call) -> Iterator[LaunchCommand]:
    """Prepare a call, with the project's own settings shut out unless they are trusted."""
    if call.arguments:
        from ro.providers import user_options

        user_options.check_for_codex(call.arguments)
    config = configuration.read_effective(binary)
    prompt, skill_settings = _defuse_mentions(call)
    route = project_config.trusted_route_settings(call.root, project_files.find_route)
    loading = None if call.isolated else project_trust.plan_loading(call)
    # A folder that is shut out does not count, or a clone could have the deny rules dropped.
    decisions = _read_rule_decisions(loading.loaded if loading else ())
    with (
        _choose_workplace(binary, config, call) as chosen,
        _disarm_allow_rules(binary, config, call, chosen, decisions) as place,
        configuration.private_overrides(route) as route_options,
    ):
        # Of two values for a key, the later one counts, and that is ours.
        argv = [str(binary), "exec", *call.arguments, "--json", "--skip-git-repo-check"]
        argv += ["-C", str(place.folder), *route_options]
        settings = _build_settings(config, call, place) | skill_settings
        if "sandbox_mode" in settings and "default_permissions" not in settings:
            argv += _mode_options(settings.pop("sandbox_mode"), call)
        else:  # a profile's rules for the workspace then hold for these too
            argv += _add_folders(call.other_folders)
        if call.model:
            argv += ["-m", call.model]
        if call.schema:
            argv += ["--output-schema", str(_write_schema(call.schema))]

        guidance = ""
        if loading:
            settings |= loading.settings
            guidance = loading.guidance
        else:
            argv += _disable_features(EXTENSION_FEATURES)
            settings |= _isolation_settings(place.folder, config)
        notices: tuple[str, ...] = ()
        if place.no_files_notice:
            argv += _disable_features(FILE_FEATURES)
            guidance = templates.render("prompts/no_file_access.md").strip()
            notices = (place.no_files_notice,)
        if place.ignores_rules:
            argv.append("--ignore-rules")
        argv += configuration.override_options(settings)
        if call.session:
            argv += ["resume", call.session]
        argv += [f"--image={image}" for image in call.images]
        argv.append("-")

        try_sandbox = None
        if call.access != "full" and not place.no_files_notice:
            try_sandbox = functools.partial(
                sandbox.find_fault, binary, place.folder, place.permissions
            )
        with leftovers.remove_afterwards([place.folder, *call.other_folders], MOUNT_POINTS):
            yield LaunchCommand(
                argv,
                place.folder,
                lambda: paragraphs(guidance, call.preamble(), prompt, call.closing),
                env={telemetry.FILTER_VARIABLE: telemetry.FILTER, "NO_COLOR": "1"},
                sandbox_fault=try_sandbox,
                notices=notices,
            )


def reader(call: Call) -> OutputReader:
    return CodexReader(call)


def health(binary: Path, root: Path) -> Health:
    """Check the login, the managed settings and the sandbox."""
    config = configuration.read_effective(binary)
    logged_in = _is_logged_in(binary)
    notes = []
    if config.allowed_profiles is not None:
        notes.append(
            "Its managed settings allow only some permission profiles "
            "(`allowed_permission_profiles`), so as a reviewer it gets the diff and no file access."
        )
    permissions = profiles.build_for_task(config, Call("", root, access="write"))
    fault = sandbox.find_fault(binary, root, permissions, fresh=True)
    return Health(logged_in, fault, tuple(notes))


def _is_logged_in(binary: Path) -> bool:
    # `login status` knows nothing of a key in the environment, or of the user's own provider.
    if os.environ.get("CODEX_API_KEY"):
        return True
    if configuration.read_user_model_provider() != configuration.DEFAULT_MODEL_PROVIDER:
        return True
    return probes.run([str(binary), "login", "status"], paths.state_dir("cache")).code == 0


def _build_settings(config: CodexConfig, call: Call, place: Workplace) -> Json:
    """The settings that every call has."""
    # The reviewer matters where an administrator overrules the policy: no model may approve an
    # escalation.
    settings: Json = {"approval_policy": "never", "approvals_reviewer": "user"}
    settings |= place.permissions
    settings |= environment.build_policy(config, call, place.variables)
    if config.may_log_more:
        settings[telemetry.LENGTH_KEY] = telemetry.MAX_OUTPUT_BYTES
    if call.effort:
        settings["model_reasoning_effort"] = call.effort
    return settings


@contextlib.contextmanager
def _choose_workplace(binary: Path, config: CodexConfig, call: Call) -> Iterator[Workplace]:
    """Decide where a call runs.

    An isolated call is confined to its folder. If a trial shows that the sandbox does not hold it
    there, it gets no files at all.
    """
    if not call.isolated or call.access == "full":
        profiles.require_in_reach(config, call)
        yield Workplace(call.start_folder, profiles.build_for_task(config, call))
        return
    from ro.providers import consultant  # imports tempfile, which a task does not need

    with consultant.empty_folder(call.project) as empty:
        # A shell that writes needs temporary files.
        scratch = None if call.access == "read" else empty
        programs = sandbox.find_own_programs(binary)
        permissions = profiles.build_confined(config, call, programs, scratch)
        if sandbox.confines(binary, call.cwd, permissions, call.access):
            # The folders on the user's PATH may be out of reach.
            variables = {"PATH": os.pathsep.join([*os.get_exec_path(), os.defpath])}
            if scratch:
                variables |= {"TMPDIR": str(scratch), "TMPPREFIX": f"{scratch}/zsh"}
            yield Workplace(call.cwd, permissions, variables)
            return

        cause = "Codex's sandbox does not keep it to its own folder here"
        if config.allowed_profiles is not None:
            cause += (
                ", since its managed settings choose the profile (`allowed_permission_profiles`)"
            )
        if call.access != "read":
            raise Refused(Outcome.USAGE, f"{cause}, so it cannot work blind.")
        notice = f"{cause}. It gets the prompt and no file access."
        yield Workplace(empty, permissions, no_files_notice=notice)


def _mode_options(mode: str, call: Call) -> list[str]:
    """The options for a call without a permission profile."""
    options = ["-s", mode]
    if mode == "workspace-write":
        options += _add_folders([*call.other_folders, *call.writable])
    return options


def _add_folders(folders: Iterable[Path]) -> list[str]:
    options = []
    for folder in folders:
        options += ["--add-dir", str(folder)]
    return options


def _disable_features(features: tuple[str, ...]) -> list[str]:
    options = []
    for feature in features:
        options += ["--disable", feature]
    return options


def _read_rule_decisions(project_folders: Iterable[Path]) -> set[str]:
    folders = [paths.codex_home(), *(folder / ".codex" for folder in project_folders)]
    return {decision for folder in folders for decision in rules.read_decisions(folder / "rules")}


@contextlib.contextmanager
def _disarm_allow_rules(
    binary: Path, config: CodexConfig, call: Call, place: Workplace, decisions: set[str]
) -> Iterator[Workplace]:
    """Keep an `allow` rule from taking a reading or isolated agent's command out of the sandbox.

    Codex can only ignore all rules at once. But while any path is closed, no command leaves its
    sandbox. So where other rules must hold, an empty folder is closed.
    """
    is_confined = call.access == "read" or (call.isolated and call.access != "full")
    if not (is_confined and "allow" in decisions):
        yield place
        return
    if decisions == {"allow"} or place.no_files_notice:
        yield place._replace(ignores_rules=True)
        return
    from packaging.version import Version

    from ro.providers import consultant

    fault = "Codex cannot keep your `forbidden` and `prompt` rules without your `allow` rules"
    if config.allowed_profiles is not None:
        raise Refused(Outcome.USAGE, f"{fault}, since its managed settings choose the profile.")
    if Version(probes.read_version(binary) or "0") < Version(CONFINES_RULES_SINCE):
        raise Refused(Outcome.USAGE, f"{fault} before version {CONFINES_RULES_SINCE}. Update it.")
    with consultant.empty_folder(call.project) as empty:
        yield place._replace(permissions=profiles.close_folder(place.permissions, empty))


def _isolation_settings(folder: Path, config: CodexConfig) -> Json:
    return {
        "projects": project_trust.format_trust({folder: False}),
        "project_doc_max_bytes": 0,
        "skills.include_instructions": False,
        "agents.enabled": False,
        "web_search": "disabled",
        "notify": [],
        "mcp_servers": {name: {"enabled": False} for name in config.mcp_servers},
    }


def _defuse_mentions(call: Call) -> tuple[str, Json]:
    """Return the prompt and the settings with which quoted text pulls in no skill.

    `$name` anywhere in a prompt loads that skill, so those that the user did not name are disabled.
    """
    quoted = set(MENTION.findall(call.prompt))
    quoted |= {name.rstrip(":") for name in quoted}
    names = sorted(quoted - set(MENTION.findall(call.closing)))
    overflow = set(names[MAX_MENTIONS:])

    def break_overflow(mention: re.Match[str]) -> str:
        if mention[1] in overflow:
            return f"${ZERO_WIDTH_SPACE}{mention[1]}"
        return mention[0]

    # A link to a skill's file needs no name, and only so many names fit in the settings.
    # Both get an invisible break.
    prompt = re.sub(r"\[\$(?=[\w:-]{1,64}\]\s{0,9}\()", f"[${ZERO_WIDTH_SPACE}", call.prompt)
    prompt = MENTION.sub(break_overflow, prompt)
    disabled = [{"name": name, "enabled": False} for name in names[:MAX_MENTIONS] if name]
    if not disabled:
        return prompt, {}
    return prompt, {"skills.config": disabled}


def _write_schema(schema: Json) -> Path:
    import hashlib

    data = json.dumps(schema).encode()
    path = paths.state_dir("cache") / f"schema-{hashlib.sha256(data).hexdigest()[:16]}.json"
    files.write(path, data)
    return path
