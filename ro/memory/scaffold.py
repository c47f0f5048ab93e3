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


def is_wanted(config: Config) -> bool:
    """Whether a task should create the files, if it changes any: the project has none of them yet."""
    root = config.root
    if not config[AUTO_INIT] or any(_exists(root, name) for name in ("AGENTS.md", *CLAUDE_FILES)):
        return False
    return not _has_memory(root) and not paths.holds_home(root.resolve())


def after_first_task(config: Config) -> list[str]:
    """Create the files, apart from any that the task wrote itself, and return their names."""
    if config[MODE] == "deterministic":
        return create_missing(config.root)
    return _create(config.root, INSTRUCTIONS)


def hiding_agents_file(root: Path) -> str | None:
    """The project's own CLAUDE.md, if it keeps Claude from reading AGENTS.md."""
    own = [name for name in CLAUDE_FILES if files.is_own_file(root / name, root)]
    same = os.path.realpath(root / "AGENTS.md")
    if any(
        os.path.realpath(root / name) == same or "AGENTS.md" in files.read_text(root / name)
        for name in own
    ):
        return None
    return own[0] if own else None


def template(name: str) -> bytes:
    suffix = (
        ".template" if name in INSTRUCTIONS else ""
    )  # or the hosts would load them where they are shipped
    return (paths.shipped() / "memory" / f"{Path(name).name}{suffix}").read_bytes()


def _exists(root: Path, name: str) -> bool:
    return os.path.lexists(sources.spelled(root, name))


def _has_memory(root: Path) -> bool:
    """A folder that only `--share` has filled does not count."""
    try:
        names = set(os.listdir(sources.spelled(root, "memory")))
    except OSError:
        return _exists(root, "memory")
    copies = set(filter(sources.is_shared_copy, names))
    return not copies or bool(names - copies - {".gitignore"})


def _is_missing(root: Path, name: str) -> bool:
    equivalents = CLAUDE_FILES if name in CLAUDE_FILES else (name,)
    return not any(_exists(root, each) for each in equivalents)


def _create(root: Path, names: tuple[str, ...]) -> list[str]:
    """All that are missing or, after a failure, none: a part would keep every later task from making the rest."""
    with sources.locked(root), contextlib.ExitStack() as rollback:
        missing = [name for name in names if _is_missing(root, name)]
        for name in missing:
            path = sources.spelled(root, name)
            if not path.parent.exists():
                path.parent.mkdir()
                rollback.callback(path.parent.rmdir)
            files.write(path, template(name))
            rollback.callback(path.unlink)
        rollback.pop_all()
    return missing
