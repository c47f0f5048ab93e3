"""A project's `.codex-review.json`. What narrows the review applies at once; what spends more needs trust."""

import json
import posixpath
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ro import files, trust
from ro.config.layers import Config
from ro.config.setting_types import list_of, parse_switch
from ro.config.setting_types import parse_text as plain_text
from ro.config.settings import (
    CODEX_MODEL,
    EFFORT,
    EFFORTS,
    GATE_TIMEOUT,
    MODEL,
    TIMEOUT,
    parse_effort,
    parse_gate_timeout,
    parse_model_name,
)
from ro.errors import RoError

NAME = ".codex-review.json"
MAX_BYTES = 2**20
SPECIAL_FILES = ("Dockerfile", "Makefile", "Procfile", "render.yaml", "docker-compose.yml")
PROSE = (".md", ".txt")


class Rules(NamedTuple):
    auto_review: bool = True
    circuit_breaker: bool = True  # whether a finding may block
    plan_paths: Sequence[str] = ()
    ignore_paths: Sequence[str] = ()
    code_extensions: Sequence[str] | None = None  # None: every file counts
    special_files: Sequence[str] = SPECIAL_FILES
    prompt_paths: Sequence[str] = ("/prompts/",)
    timeout: float = 0
    model: str = ""
    reasoning_effort: str = ""

    def is_plan(self, path: str) -> bool:
        return path.lower().endswith(PROSE) and _is_below(path, self.plan_paths)

    def counts(self, path: str) -> bool:
        name = posixpath.basename(path).lower()
        if _is_below(path, self.ignore_paths):
            return False
        if self.code_extensions is None or name in map(str.lower, self.special_files):
            return True
        is_prompt = name.startswith("prompt") or any(
            place in f"/{path}" for place in self.prompt_paths
        )
        endings = tuple(f".{extension.lstrip('*.').lower()}" for extension in self.code_extensions)
        return name.endswith(endings) or (is_prompt and name.endswith(PROSE))


_words = list_of(plain_text)
_PARSERS: dict[str, Callable[[object], Any]] = {
    **dict.fromkeys(("auto_review", "circuit_breaker"), parse_switch),
    **dict.fromkeys(
        ("plan_paths", "ignore_paths", "code_extensions", "special_files", "prompt_paths"), _words
    ),
    "timeout": parse_gate_timeout,
    "model": parse_model_name,
    "reasoning_effort": parse_effort,
}


def text(root: Path) -> str:
    path = root / NAME
    if not files.is_own_file(path, root):
        return ""
    if path.stat().st_size > MAX_BYTES:
        raise RoError(f"{path} is larger than {MAX_BYTES >> 20} MB. Shorten it.")
    return files.read_text(path)


def parse(written: str) -> Rules:
    """Keys that belong to other tools are passed over."""
    if not written.strip():
        return Rules()
    fields, key = {field.replace("_", ""): field for field in _PARSERS}, ""
    values: dict[str, Any] = {"plan_paths": (".claude/plans/",)}
    try:
        if not isinstance(document := json.loads(written), dict):
            raise ValueError("expected a JSON object")
        for key, value in document.items():
            if value is not None and (field := fields.get(key.lower().replace("_", ""))):
                values[field] = _PARSERS[field](value)
    except ValueError as error:
        raise RoError(f"{NAME}: {f'`{key}`: ' if key else ''}{error}. Mend it.") from error
    return Rules(**values)


def configure(root: Path, written: str) -> tuple[Config, list[str]]:
    """The settings for a review by the gate, and notes on what waits for trust."""
    config, rules = Config(root), parse(written)
    usual_time, usual_effort = (
        min(config[GATE_TIMEOUT], config[TIMEOUT]),
        config[EFFORT["codex"]] or "high",
    )
    thinks_less = rules.reasoning_effort in EFFORTS[: EFFORTS.index(usual_effort) + 1]
    wishes = (
        ("timeout", TIMEOUT.key, rules.timeout, rules.timeout <= usual_time),
        (
            "model",
            CODEX_MODEL.key,
            rules.model,
            rules.model == (config[CODEX_MODEL] or config[MODEL["codex"]]),
        ),
        ("reasoningEffort", EFFORT["codex"].key, rules.reasoning_effort, thinks_less),
    )
    is_trusted = written == text(root) and trust.files_trusted(root, "gate")
    flags = {key: value for _, key, value, narrows in wishes if value and (narrows or is_trusted)}
    held = [name for name, key, value, _ in wishes if value and key not in flags]
    notes = [f"{NAME}: `{name}` applies only after `ro trust`." for name in held]
    return Config(root, {TIMEOUT.key: usual_time, **flags}), notes


def _is_below(path: str, places: Sequence[str]) -> bool:
    return any(place and path.startswith(place.removeprefix("./").lstrip("/")) for place in places)
