"""When a rule applies, by Claude Code's `paths`, Cursor's `globs` or Copilot's `applyTo`."""

import re

from ro.content.skill_file import flatten_field

_KEYS = ("paths", "globs", "applyto")
_PATTERN = re.compile(r"(?:\{[^{}]*+\}|[^,])++")  # a comma between braces is part of it


def find_patterns(fields: dict[str, object]) -> list[str]:
    """Return the patterns of the files that the rule is limited to, if it is."""
    if _always_apply(fields) == "true":
        return []
    patterns = []
    for value in map(fields.get, _KEYS):
        for listed in value if isinstance(value, list) else [value]:
            patterns += [each.strip(" \"'") for each in _PATTERN.findall(flatten_field(listed))]
    return list(dict.fromkeys(filter(None, patterns)))


def is_on_request(file_name: str, fields: dict[str, object]) -> bool:
    """Whether the rule's own tool loads it only when its description fits the work."""
    if find_patterns(fields):
        return False
    if _always_apply(fields):
        return _always_apply(fields) == "false"
    return file_name.endswith(".instructions.md")


def _always_apply(fields: dict[str, object]) -> str:
    return flatten_field(fields.get("alwaysapply")).lower()
