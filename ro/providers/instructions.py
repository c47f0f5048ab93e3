"""A project's instruction files, for when the host is told not to load anything of the project's."""

import re
from collections.abc import Iterable
from pathlib import Path

from ro import files, secrets, templates

AGENTS_FILES = ("AGENTS.override.md", "AGENTS.md")
CLAUDE_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
MAX_BYTES = 128 * 2**10


def leading_out(root: Path) -> list[str]:
    """The instruction files that are links out of the project. Both hosts would follow them."""
    return [
        name for name in (*AGENTS_FILES, *CLAUDE_FILES) if not files.is_inside(root / name, root)
    ]


def text(root: Path, names: Iterable[str]) -> str:
    """These files and those they import with `@path`, as far as they are in the project."""
    waiting, texts, room = [root / name for name in names], dict[Path, str](), MAX_BYTES
    for path in waiting:
        if files.is_own_file(path, root) and (real := path.resolve()) not in texts:
            size = real.stat().st_size
            texts[real] = files.read_text(real) if size <= room else ""
            room -= min(size, len(texts[real]))
            waiting += [
                real.parent / name
                for name in re.findall(r"(?<!\S)@([\w./-]{0,200}\w)", texts[real])
            ]
    # The adapters add this after a call's own text was masked.
    named = {
        path.relative_to(root.resolve()): secrets.mask(text)
        for path, text in texts.items()
        if path.stat().st_size
    }
    return templates.render("prompts/instructions.md", files=named).strip() if named else ""
