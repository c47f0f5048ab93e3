"""The command line of `codex exec`."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from ro import files, paths
from ro.config import trust
from ro.process import child
from ro.providers import codex_reading, codex_rules, instructions
from ro.providers.codex_events import CodexReader
from ro.providers.protocol import Call, Command, Health, Json, Outcome, Reader, Refused, paragraphs

INSTALL = "npm install -g @openai/codex"
LOGIN = "codex login"
TESTED = "==0.177.*"
PLACES: tuple[str, ...] = (
    ".codex/bin/codex",
    ".vscode*/extensions/openai.chatgpt-*/bin/codex",
    ".vscode*/extensions/openai.chatgpt-*/bin/*/codex",
)
KEY_VARIABLES: tuple[str, ...] = ("CODEX_API_KEY",)
CUMULATIVE: tuple[str, ...] = ("input_tokens", "cached_tokens", "output_tokens")

SANDBOXES = {
    "read": "read-only",
    "write": "workspace-write",
    "network": "workspace-write",
    "full": "danger-full-access",
}
MAX_MENTIONS = 1000  # what fits in one argument
MOUNT_POINTS = (".agents", ".aws", ".codex")


@contextlib.contextmanager
def launch(binary: Path, call: Call) -> Iterator[Command]:
    argv = [str(binary), "exec", "--json", "--skip-git-repo-check", "-C", str(call.cwd)]
    prompt, mentions = _without_mentions(call)
    settings: Json = {"approval_policy": "never", **mentions}
    if call.isolated and call.access == "read":
        settings |= codex_reading.settings(binary, call)
    else:
        argv += ["-s", SANDBOXES[call.access]]
    # Commands keep our variables even where the user's policy hides the environment from them.
    settings |= {f"shell_environment_policy.set.{name}": value for name, value in call.env.items() if value}
    if call.access in ("write", "network"):
        settings["sandbox_workspace_write.network_access"] = call.access == "network"
    if call.effort:
        settings["model_reasoning_effort"] = call.effort
    if call.model:
        argv += ["-m", call.model]
    if call.schema:
        argv += ["--output-schema", str(_schema_file(call.schema))]
    guidance = ""
    if call.isolated:
        argv += ["--disable", "hooks", "--disable", "plugins", "--disable", "memories", "--disable", "apps"]
        settings |= _isolation(call.cwd)
    else:
        project_settings, guidance = _for_project(call)
        settings |= project_settings
    if (call.isolated or call.access == "read") and _has_allow_rules(call, settings):
        argv.append("--ignore-rules")
    for key, value in settings.items():
        argv += ["-c", f"{key}={_toml(value)}"]
    argv += ["resume", call.session, "-"] if call.session else ["-"]
    absent = [call.cwd / name for name in MOUNT_POINTS if not os.path.lexists(call.cwd / name)]
    try:
        yield Command(argv, call.cwd, lambda: paragraphs(guidance, call.preamble(), prompt, call.closing))
    finally:
        for folder in absent:  # its sandbox leaves these behind, empty, when it is stopped
            with contextlib.suppress(OSError):
                folder.rmdir()


def reader(call: Call) -> Reader:
    return CodexReader(call)


def health(binary: Path) -> Health:
    folder = paths.state_dir("cache")
    # `login status` knows nothing of a key in the environment or of a provider of the user's own.
    has_key = bool(os.environ.get("CODEX_API_KEY")) or _user_config().get("model_provider", "openai") != "openai"
    logged_in = has_key or child.run([str(binary), "login", "status"], folder, 20).code == 0
    return Health(logged_in, child.run(sandboxed(binary, ["true"]), folder, 20).code == 0)


def sandboxed(binary: Path, argv: list[str]) -> list[str]:
    """A command line that runs `argv` in Codex's sandbox, able to write in its working folder only."""
    return [str(binary), "sandbox", "-c", 'sandbox_mode="workspace-write"', "--", *argv]


def _for_project(call: Call) -> tuple[Json, str]:
    """The settings that load or shut out the project's own, and the instructions that this hides."""
    guides = [name for name in instructions.CODEX_FILES if os.path.lexists(call.cwd / name)][:1]
    settings: Json = {}
    trusted = True
    if item := trust.files_item(call.cwd, "codex"):
        trusted = trust.granted(call.project or call.cwd, item) or _only_denies(call.cwd)
        settings["projects"] = {str(call.cwd): {"trust_level": "trusted" if trusted else "untrusted"}}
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


def _isolation(folder: Path) -> Json:
    return {
        "projects": {str(folder): {"trust_level": "untrusted"}},
        "project_doc_max_bytes": 0,
        "skills.include_instructions": False,
        "agents.enabled": False,
        "web_search": "disabled",
        "notify": [],
        "mcp_servers": {name: {"enabled": False} for name in _user_config().get("mcp_servers", {})},
    }


def _without_mentions(call: Call) -> tuple[str, Json]:
    """`$name` anywhere in a prompt pulls in that skill, so the skills that quoted text names are turned off."""
    mention = re.compile(r"\$([\w:-]{1,64})", re.ASCII)
    named = {name for found in mention.findall(call.prompt) for name in (found, found.rstrip(":"))}
    names = sorted(named - set(mention.findall(call.closing)))
    # A link to a skill's file needs no name, and only so many names fit. These get an invisible break.
    rest = set(names[MAX_MENTIONS:])
    prompt = re.sub(r"\[\$(?=[\w:-]{1,64}\]\s{0,9}\()", "[$\u200b", call.prompt)
    prompt = mention.sub(lambda found: f"$\u200b{found[1]}" if found[1] in rest else found[0], prompt)
    off = [{"name": name, "enabled": False} for name in names[:MAX_MENTIONS] if name]
    return prompt, {"skills.config": off} if off else {}


def _user_config() -> Json:
    try:
        return dict(files.read_settings(paths.codex_home() / "config.toml"))
    except (OSError, ValueError):
        return {}  # Codex will name the fault itself


def _schema_file(schema: Json) -> Path:
    import hashlib

    data = json.dumps(schema).encode()
    path = paths.state_dir("cache") / f"schema-{hashlib.sha256(data).hexdigest()[:16]}.json"
    files.write(path, data)
    return path


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)
