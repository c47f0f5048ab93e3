"""A project's instruction files, for when a CLI is told to load nothing of the project's."""

import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from ro import files, masking, templates
from ro.providers import working_folder

AGENTS_FILES = ("AGENTS.override.md", "AGENTS.md")  # the names that many CLIs share
MAX_BYTES = 128 * 2**10
IMPORT = r"(?<!\S)@([\w./-]{0,200}\w)"


def list_down_to(folder: str, names: Collection[str]) -> list[str]:
    """The paths of files with these names, in each folder from the root down to this one."""
    levels = working_folder.list_levels(folder)
    return [os.path.join(level, name) for level in levels for name in names]


def find_escaping(root: Path, names: Iterable[str]) -> list[str]:
    """Those of these files that are links out of the project, which a CLI would follow."""
    return [name for name in names if not files.is_inside(root / name, root)]


def render(root: Path, names: Iterable[str]) -> str:
    """Put these files, and those that they import with `@path`, into one text for a prompt.

    Only files inside the project are read.
    """
    queue = [root / name for name in names]
    texts: dict[Path, str] = {}
    room = MAX_BYTES
    for path in queue:
        if not files.is_own_file(path, root):
            continue
        real = path.resolve()
        if real in texts:
            continue
        size = real.stat().st_size
        texts[real] = files.read_text(real) if size <= room else ""
        room -= min(size, len(texts[real]))
        queue += [real.parent / name for name in re.findall(IMPORT, texts[real])]

    # Providers add this text after the call's own was masked.
    masked = {
        path.relative_to(root.resolve()): masking.mask(text)
        for path, text in texts.items()
        if path.stat().st_size
    }
    if not masked:
        return ""
    return templates.render("prompts/instructions.md", files=masked).strip()
