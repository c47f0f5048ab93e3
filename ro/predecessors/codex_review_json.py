"""Reads a project's `.codex-review.json`, whose rules the gate follows.

Its model and effort hold for `ro review` and `ro plan review` too.

What narrows the review applies at once. What spends more needs trust.
"""

import json
import posixpath
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ro import files, trust
from ro.config import settings
from ro.config.layers import Config, Flags
from ro.config.setting_types import list_of, parse_switch, parse_text
from ro.config.settings import CODEX_MODEL, EFFORT, EFFORTS, GATE_TIMEOUT, MODEL, TIMEOUT
from ro.errors import RoError

FILE_NAME = ".codex-review.json"
MAX_BYTES = 2**20
SPECIAL_FILES = ("Dockerfile", "Makefile", "Procfile", "render.yaml", "docker-compose.yml")
PROSE_SUFFIXES = (".md", ".txt")
PLAN_PATHS = (".claude/plans/",)  # the default in a project that has the file
ASSUMED_EFFORT = "high"  # where the user has set none


class GateRules(NamedTuple):
    """The file's keys. The defaults are for a project without it."""

    auto_review: bool = True
    circuit_breaker: bool = True  # whether a finding may block
    plan_paths: Sequence[str] = ()
    ignore_paths: Sequence[str] = ()
    code_extensions: Sequence[str] | None = None  # None: every file is reviewed
    special_files: Sequence[str] = SPECIAL_FILES
    prompt_paths: Sequence[str] = ("/prompts/",)
    timeout: float = 0
    model: str = ""
    reasoning_effort: str = ""

    def is_plan(self, path: str) -> bool:
        return path.lower().endswith(PROSE_SUFFIXES) and _is_below(path, self.plan_paths)

    def is_reviewed(self, path: str) -> bool:
        """Whether the rules count a change to this file as one to review."""
        if _is_below(path, self.ignore_paths):
            return False
        name = posixpath.basename(path).lower()
        if self.code_extensions is None or name in map(str.lower, self.special_files):
            return True
        suffixes = [f".{extension.lstrip('*.').lower()}" for extension in self.code_extensions]
        if name.endswith(tuple(suffixes)):
            return True
        is_among_prompts = any(place in f"/{path}" for place in self.prompt_paths)
        return name.endswith(PROSE_SUFFIXES) and (name.startswith("prompt") or is_among_prompts)


class _Override(NamedTuple):
    """A key of the file that stands for one of ro's settings."""

    name: str
    setting_key: str
    value: object
    spends_more: bool


_parse_words = list_of(parse_text)
_PARSERS: dict[str, Callable[[object], Any]] = {
    "auto_review": parse_switch,
    "circuit_breaker": parse_switch,
    "plan_paths": _parse_words,
    "ignore_paths": _parse_words,
    "code_extensions": _parse_words,
    "special_files": _parse_words,
    "prompt_paths": _parse_words,
    "timeout": settings.parse_gate_timeout,
    "model": settings.parse_model_name,
    "reasoning_effort": settings.parse_effort,
}


def read_text(root: Path) -> str:
    """Return the text of the project's file, or "" if it has none."""
    path = root / FILE_NAME
    if not files.is_own_file(path, root):
        return ""
    if path.stat().st_size > MAX_BYTES:
        raise RoError(f"{path} is larger than {MAX_BYTES >> 20} MB. Shorten it.")
    return files.read_text(path)


def parse_rules(text: str) -> GateRules:
    """Parse the file's text. Keys that belong to other tools are passed over."""
    if not text.strip():
        return GateRules()
    fields = {_normalize_key(field): field for field in _PARSERS}
    values: dict[str, Any] = {"plan_paths": PLAN_PATHS}
    for key, value in _parse_object(text).items():
        field = fields.get(_normalize_key(key))
        if not field or value is None:
            continue
        try:
            values[field] = _PARSERS[field](value)
        except ValueError as error:
            raise RoError(f"{FILE_NAME}: `{key}`: {error}. Mend it.") from error
    return GateRules(**values)


def build_config(root: Path, text: str) -> tuple[Config, list[str]]:
    """Return the settings for a review by the gate, and notes on what waits for trust."""
    config = Config(root)
    rules = parse_rules(text)
    usual_timeout = min(config[GATE_TIMEOUT], config[TIMEOUT])
    is_trusted = text == read_text(root) and trust.files_trusted(root, trust.GATE_FILES)
    flags: dict[str, object] = {TIMEOUT.key: usual_timeout}
    notes = []
    for override in _list_overrides(config, rules, usual_timeout):
        if override.spends_more and not is_trusted:
            notes.append(f"{FILE_NAME}: `{override.name}` applies only after `ro trust`.")
        else:
            flags[override.setting_key] = override.value
    return Config(root, Flags(flags)), notes


def with_trusted_model(config: Config) -> Config:
    """Return the config with the model and effort of a trusted file. What was typed still wins."""
    if not trust.files_trusted(config.root, trust.GATE_FILES):
        return config
    rules = parse_rules(read_text(config.root))
    if rules.model:
        config = config.with_flag(CODEX_MODEL, rules.model)
    if rules.reasoning_effort:
        config = config.with_flag(EFFORT["codex"], rules.reasoning_effort)
    return config


def _list_overrides(config: Config, rules: GateRules, usual_timeout: float) -> list[_Override]:
    """Return those that the file gives. Its model and effort are Codex's."""
    usual_model = config[CODEX_MODEL] or config[MODEL["codex"]]
    usual_effort = config[EFFORT["codex"]] or ASSUMED_EFFORT
    thinks_more = rules.reasoning_effort not in EFFORTS[: EFFORTS.index(usual_effort) + 1]
    overrides = [
        _Override("timeout", TIMEOUT.key, rules.timeout, rules.timeout > usual_timeout),
        _Override("model", CODEX_MODEL.key, rules.model, rules.model != usual_model),
        _Override("reasoningEffort", EFFORT["codex"].key, rules.reasoning_effort, thinks_more),
    ]
    return [override for override in overrides if override.value]


def _parse_object(text: str) -> dict[str, object]:
    try:
        document = json.loads(text)
    except ValueError as error:
        raise RoError(f"{FILE_NAME}: {error}. Mend it.") from error
    if not isinstance(document, dict):
        raise RoError(f"{FILE_NAME}: expected a JSON object. Mend it.")
    return document


def _normalize_key(key: str) -> str:
    """Make `autoReview` and `auto_review` the same."""
    return key.lower().replace("_", "")


def _is_below(path: str, places: Sequence[str]) -> bool:
    return any(path.startswith(place.removeprefix("./").lstrip("/")) for place in places if place)
