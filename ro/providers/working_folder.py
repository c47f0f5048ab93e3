"""The folder of a project in which the user works. Its settings hold besides the root's.

That is the current folder, except for a task that was typed in another and is resumed here.
"""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

_chosen: ContextVar[Path | None] = ContextVar("working_folder", default=None)


@contextlib.contextmanager
def using(folder: Path) -> Iterator[None]:
    """Have this folder stand for the current one during the block."""
    token = _chosen.set(folder)
    try:
        yield
    finally:
        _chosen.reset(token)


def find(root: Path) -> str:
    """Return the folder as a path from the root; "" if it is the root, or outside it."""
    here = _chosen.get() or Path.cwd()
    if root not in here.parents:
        return ""
    return str(here.relative_to(root))


def list_levels(folder: str) -> list[str]:
    """List the folders from the root, which is "", down to this one."""
    parts = Path(folder).parts
    return ["/".join(parts[:depth]) for depth in range(len(parts) + 1)]
