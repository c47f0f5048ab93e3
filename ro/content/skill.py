"""Reading one Agent Skills folder. Each function raises ValueError, naming the cause, for a broken one."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from ro import files
from ro.content import frontmatter

FILE = "SKILL.md"
MAX_FILE_BYTES = 2**20
MAX_DESCRIPTION_CHARS = 1024  # the hosts' own limit

# Tag characters are invisible copies of ASCII; their one honest use is a region's flag, such as Scotland's.
_FLAG = "\U0001f3f4[\U000e0061-\U000e007a]{2}[\U000e0030-\U000e0039\U000e0061-\U000e007a]{1,3}\U000e007f"
_HIDDEN = (
    "[\u202a-\u202e\u2066-\u2069\U000e0000-\U000e007f]|[\ufe00-\ufe0f\U000e0100-\U000e01ef]{3}"
)


class Skill(NamedTuple):
    name: str  # as the front matter gives it, or ""
    description: str  # one line
    manual: bool  # only the user may call for it


def file_in(folder: Path) -> Path | None:
    """The folder's SKILL.md, in any letter case."""
    names = [name for name in os.listdir(folder) if name.lower() == FILE.lower()]
    return folder / min(names) if names else None


def read(file: Path) -> Skill:
    header, body = frontmatter.split(text_of(file))
    fields = frontmatter.parse(header)
    description = line(fields.get("description")) or _opening(body)
    if not description:
        raise ValueError(f"its {file.name} is empty")
    refuse_hidden(description, "its description")  # YAML escapes can spell them too
    return Skill(line(fields.get("name")), description, is_manual(fields))


def is_manual(fields: dict[str, object]) -> bool:
    """Whether front matter says that only the user may call for the skill."""
    return line(fields.get("disable-model-invocation")).lower() in ("true", "yes", "on", "1")


def text_of(file: Path) -> str:
    if not file.is_file():
        raise ValueError(f"its {file.name} is not a regular file")
    if file.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"its {file.name} is larger than {MAX_FILE_BYTES // 2**20} MB")
    text = files.read_text(file)
    if "\0" in text:
        raise ValueError(f"its {file.name} is not UTF-8 text")
    refuse_hidden(text, file.name)
    return text


def refuse_hidden(text: str, where: str) -> None:
    """Refuse characters that a model reads and a person does not see."""
    if not text.isascii() and (found := re.search(_HIDDEN, visible := re.sub(_FLAG, "", text))):
        number = visible.count("\n", 0, found.start()) + 1
        raise ValueError(
            f"{where} has the hidden character U+{ord(found[0][0]):04X} on line {number}"
        )


def is_manual_for_codex(folder: Path) -> bool:
    """Codex keeps its "manual only" switch in a file of its own."""
    policy = folder / "agents/openai.yaml"
    if not files.is_own_file(policy, folder) or policy.stat().st_size > MAX_FILE_BYTES:
        return False
    return bool(
        re.search(
            r"(?im)^[^#\n]*allow_implicit_invocation[\"' ]*:[\"' ]*false", files.read_text(policy)
        )
    )


def line(value: object) -> str:
    """A field's value as one line of text."""
    parts = value if isinstance(value, list) else [value]
    return " ".join(
        word for part in parts if isinstance(part, str | int | float) for word in str(part).split()
    )


def _opening(body: str) -> str:
    """What stands in for a missing description: the title and the first paragraph."""
    paragraphs = re.split(r"\n\s*\n", body, maxsplit=2)
    return " ".join(" ".join(paragraphs[: 2 if body.startswith("#") else 1]).lstrip("#").split())[
        :300
    ]
