"""Reading one Agent Skills folder. A broken one raises ValueError, naming the cause."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ro import files
from ro.content import frontmatter

FILE = "SKILL.md"
MAX_FILE_BYTES = 2**20
MAX_DESCRIPTION_CHARS = 1024  # the hosts' own limit
MAX_OPENING_CHARS = 300

# Codex keeps a skill's "manual only" switch in a file of its own.
CODEX_POLICY_FILE = "agents/openai.yaml"
_CODEX_MANUAL_SWITCH = r"(?im)^[^#\n]*allow_implicit_invocation[\"' ]*:[\"' ]*false"

# Tag characters are invisible copies of ASCII. Their one honest use is a flag, such as Scotland's.
_REGION_FLAG = (
    "\U0001f3f4[\U000e0061-\U000e007a]{2}"
    "[\U000e0030-\U000e0039\U000e0061-\U000e007a]{1,3}\U000e007f"
)
# A change of direction, a tag character, or a run of variation selectors.
_HIDDEN = (
    "[\u202a-\u202e\u2066-\u2069\U000e0000-\U000e007f]|[\ufe00-\ufe0f\U000e0100-\U000e01ef]{3}"
)


class SkillMetadata(NamedTuple):
    name: str  # as the front matter gives it, or ""
    description: str  # one line
    manual: bool  # only the user may call for it


def find_file(folder: Path) -> Path | None:
    """Return the folder's SKILL.md, in any letter case."""
    name = find_file_name(os.listdir(folder))
    return folder / name if name else None


def find_file_name(names: Iterable[str]) -> str | None:
    """Return the one of a folder's `names` that is its SKILL.md."""
    return min((name for name in names if name.lower() == FILE.lower()), default=None)


def read_metadata(file: Path) -> SkillMetadata:
    """Read what a SKILL.md says about itself."""
    header, body = frontmatter.split(read_checked_text(file))
    fields = frontmatter.parse(header)
    description = flatten_field(fields.get("description")) or _describe_by_opening(body)
    if not description:
        raise ValueError(f"its {file.name} is empty")
    refuse_hidden_characters(description, "its description")  # YAML escapes can spell them too
    return SkillMetadata(flatten_field(fields.get("name")), description, is_manual(fields))


def read_checked_text(file: Path) -> str:
    """Return a SKILL.md's whole text, once it has passed the checks of size and content."""
    if not file.is_file():
        raise ValueError(f"its {file.name} is not a regular file")
    if file.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"its {file.name} is larger than {MAX_FILE_BYTES // 2**20} MB")
    text = files.read_text(file)
    if "\0" in text:
        raise ValueError(f"its {file.name} is not UTF-8 text")
    refuse_hidden_characters(text, file.name)
    return text


def is_manual(fields: dict[str, object]) -> bool:
    """Whether front matter says that only the user may call for the skill."""
    return flatten_field(fields.get("disable-model-invocation")).lower() in (
        "true",
        "yes",
        "on",
        "1",
    )


def is_manual_for_codex(folder: Path) -> bool:
    """Whether Codex's own policy file says that only the user may call for the skill."""
    policy = folder / CODEX_POLICY_FILE
    if not files.is_own_file(policy, folder) or policy.stat().st_size > MAX_FILE_BYTES:
        return False
    return bool(re.search(_CODEX_MANUAL_SWITCH, files.read_text(policy)))


def refuse_hidden_characters(text: str, where: str) -> None:
    """Refuse characters that a model reads and a person does not see."""
    if text.isascii():
        return
    text = re.sub(_REGION_FLAG, "", text)
    found = re.search(_HIDDEN, text)
    if found:
        code_point = ord(found[0][0])
        number = text.count("\n", 0, found.start()) + 1
        raise ValueError(f"{where} has the hidden character U+{code_point:04X} on line {number}")


def flatten_field(value: object) -> str:
    """Return a field's value, or a list of them, as one line of text."""
    parts = value if isinstance(value, list) else [value]
    text = " ".join(str(part) for part in parts if isinstance(part, str | int | float))
    return " ".join(text.split())


def _describe_by_opening(body: str) -> str:
    """Stand in for a missing description with the title and the first paragraph."""
    paragraphs = re.split(r"\n\s*\n", body, maxsplit=2)
    opening = paragraphs[0]
    if body.startswith("#"):
        opening = " ".join(paragraphs[:2]).lstrip("#")
    return " ".join(opening.split())[:MAX_OPENING_CHARS]
