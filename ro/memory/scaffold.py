"""Creating a project's instruction and memory files."""

import contextlib
import os
from pathlib import Path

from ro import files, paths
from ro.config.layers import Config
from ro.config.settings import AUTO_INIT, MEMORY_MODE
from ro.memory import sources

# The hosts' instruction files. Claude reads either of its own in place of AGENTS.md.
AGENTS_FILE = "AGENTS.md"
CLAUDE_FILES = ("CLAUDE.md", ".claude/CLAUDE.md")
INSTRUCTION_FILES = (AGENTS_FILE, CLAUDE_FILES[0])

MEMORY_FILES = ("memory/context.md", "memory/decisions.md")


def create_missing_files(root: Path) -> list[str]:
    """Create the instruction and memory files that the project lacks, and return their names."""
    sources.resolve_for_writing(root, "memory/context.md")  # raises if memory/ is not safe
    return _create_files(root, INSTRUCTION_FILES + MEMORY_FILES)


def should_create_files(config: Config) -> bool:
    """Whether a task that changes anything should create the files: the project has none yet."""
    root = config.root
    if not config[AUTO_INIT]:
        return False
    if any(_exists(root, name) for name in (AGENTS_FILE, *CLAUDE_FILES)):
        return False
    return not _has_memory(root) and not paths.contains_home(root.resolve())


def create_after_first_task(config: Config) -> list[str]:
    """Create the files, apart from any that the task wrote itself, and return their names."""
    if config[MEMORY_MODE] == "deterministic":
        return create_missing_files(config.root)
    return _create_files(config.root, INSTRUCTION_FILES)


def read_template(name: str) -> bytes:
    """Return the first content of an instruction or memory file."""
    shipped_name = Path(name).name
    if name in INSTRUCTION_FILES:
        # Under their real names, the hosts would load them where they are shipped.
        shipped_name += ".template"
    return (paths.shipped_dir() / "memory" / shipped_name).read_bytes()


def _exists(root: Path, name: str) -> bool:
    return os.path.lexists(sources.resolve_case(root, name))


def _has_memory(root: Path) -> bool:
    """Whether memory/ exists. A folder that only `--share` has filled does not count."""
    try:
        names = set(os.listdir(sources.resolve_case(root, "memory")))
    except OSError:
        return _exists(root, "memory")
    copies = set(filter(sources.is_shared_copy, names))
    return not copies or bool(names - copies - {".gitignore"})


def _is_missing(root: Path, name: str) -> bool:
    if name in CLAUDE_FILES:
        return not any(_exists(root, equivalent) for equivalent in CLAUDE_FILES)
    return not _exists(root, name)


def _create_files(root: Path, names: tuple[str, ...]) -> list[str]:
    """Create all that are missing or, after a failure, none.

    If only some were left, no later task would create the rest.
    """
    with sources.lock_project(root), contextlib.ExitStack() as rollback:
        missing = [name for name in names if _is_missing(root, name)]
        for name in missing:
            path = sources.resolve_case(root, name)
            if not path.parent.exists():
                path.parent.mkdir()
                rollback.callback(path.parent.rmdir)
            files.write(path, read_template(name))
            rollback.callback(path.unlink)
        rollback.pop_all()
    return missing
