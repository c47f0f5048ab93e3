"""Creating a project's instruction and memory files."""

import contextlib
import os
from pathlib import Path

from ro import files, paths
from ro.config.keys.memory import AUTO_INIT, MODE
from ro.config.layers import Config
from ro.memory import sources

INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md")
MEMORY = ("memory/context.md", "memory/decisions.md")
# Claude reads either of these in place of AGENTS.md.
CLAUDE_FILES = ("CLAUDE.md", ".claude/CLAUDE.md")


def create_missing(root: Path) -> list[str]:
    """Create those of the files that the project lacks, and return their names."""
    sources.writable(root, "memory/context.md")
    return _create(root, INSTRUCTIONS + MEMORY)


def on_first_task(config: Config) -> list[str]:
    """The same, in a project that has none of them. A folder that cannot be written does not stop the task."""
    root = config.root
    has_some = any(os.path.lexists(sources.spelled(root, name)) for name in ("AGENTS.md", *CLAUDE_FILES, "memory"))
    if has_some or not config[AUTO_INIT] or paths.holds_home(root.resolve()) or not os.access(root, os.W_OK):
        return []
    return _create(root, INSTRUCTIONS + (MEMORY if config[MODE] == "deterministic" else ()))


def hiding_agents_file(root: Path) -> str | None:
    """The project's own CLAUDE.md, if it keeps Claude from reading AGENTS.md."""
    own = [name for name in CLAUDE_FILES if files.is_own_file(root / name, root)]
    same = os.path.realpath(root / "AGENTS.md")
    if any(os.path.realpath(root / name) == same or "AGENTS.md" in files.read_text(root / name) for name in own):
        return None
    return own[0] if own else None


def template(name: str) -> bytes:
    suffix = ".template" if name in INSTRUCTIONS else ""  # or the hosts would load them where they are shipped
    return (paths.shipped() / "memory" / f"{Path(name).name}{suffix}").read_bytes()


def _create(root: Path, names: tuple[str, ...]) -> list[str]:
    created = []
    with sources.locked(root):
        for name in names:
            if any(
                os.path.lexists(sources.spelled(root, f)) for f in (CLAUDE_FILES if name in CLAUDE_FILES else [name])
            ):
                continue
            path = sources.spelled(root, name)
            path.parent.mkdir(exist_ok=True)
            with contextlib.suppress(FileExistsError), path.open("xb") as file:
                file.write(template(name))
                created.append(name)
    return created
