"""Carrying the change between two trees into the user's folder: for undo, and to bring a copy's work back."""

import os
import stat
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ro import files, templates
from ro.errors import FAILED, RoError
from ro.workspace import merging, notes, scan, shadow, swap, trees
from ro.workspace.notes import Notes
from ro.workspace.shadow import Shadow
from ro.workspace.snapshots import Change, change_of
from ro.workspace.swap import Step
from ro.workspace.trees import Difference, Entry

# Stands for what we cannot merge with: a pipe, an unreadable file, a file past the limit.
_OPAQUE = Entry(0, "")


class Plan(NamedTuple):
    changes: list[Change]  # what `apply` will do to the folder as it is now
    conflicts: list[str]
    left_alone: list[str]  # files that one of the two snapshots did not cover
    steps: list[Step]
    kept_folders: frozenset[str]  # those to leave even if they become empty


def plan(root: Path, base_tree: str, wanted_tree: str, paths: Iterable[str] | None = None) -> Plan:
    """How to make the change from base to wanted in `root`, keeping later edits. `paths` narrows it."""
    store = shadow.of(root)
    chosen = None if paths is None else set(paths)
    of_base, of_wanted = notes.read(store, base_tree) or Notes(), notes.read(store, wanted_tree)
    differences = [
        found
        for found in trees.differences(store, base_tree, wanted_tree)
        if (chosen is None or trees.is_within(found.path, chosen))
        and not any(side and side.mode == trees.SUBMODULE for side in (found.old, found.new))
    ]
    steps: list[Step] = []
    conflicts, left_alone = [], []
    removed = {_folded(path): path for path, _, new in differences if not new}
    for path, old, new in differences:
        status = None if not old and _is_same_file(root, path, removed.get(_folded(path))) else swap.status(root, path)
        current = _entry(store, path, status, old) if status else None
        if current == new:
            continue
        absent_from = of_wanted if not new else of_base if not old else None
        if current and of_wanted and absent_from and trees.is_within(path, absent_from.uncovered):
            left_alone.append(path)
            continue
        # Two different new files collide, and the user's may be an ignored one, which we must not store.
        merged, is_clean = merging.merge_file(store, old, current, new) if old or not current else (None, False)
        if not is_clean:
            conflicts.append(path)
        elif merged != current:
            recorded = of_wanted.permissions.get(path) if of_wanted else None
            steps.append(Step(path, status, merged, _permissions(status, merged, recorded)))
    leaving = {step.path for step in steps if not step.wanted}
    conflicts += [step.path for step in steps if step.wanted and swap.is_blocked(root, step.path, leaving)]
    changes = [change_of(Difference(step.path, step.seen and _OPAQUE, step.wanted)) for step in steps]
    return Plan(changes, sorted(conflicts), left_alone, steps, (of_wanted or of_base).empty_folders)


def apply(root: Path, plan: Plan) -> None:
    """Make every change or, on a conflict, an error or Ctrl-C, none."""
    if plan.conflicts:
        raise RoError(f"Nothing was changed: later edits collide in {templates.some(plan.conflicts, 10)}.", FAILED)
    if plan.steps:
        with files.locked(f"restore-{files.key_for(root)}"):
            swap.carry_out(shadow.of(root), plan.steps, plan.kept_folders)


def _entry(store: Shadow, path: str, status: os.stat_result, base: Entry | None) -> Entry:
    """The file as it is now. It is stored only if it may have to be merged."""
    mode = scan.mode_of(status)
    if not mode or status.st_size > scan.MAX_READ_BYTES:
        return _OPAQUE
    try:
        data = scan.content(store.root / path, mode)
    except OSError:
        return _OPAQUE
    oid = store.name_of("blob", data)
    return Entry(mode, store.write("blob", data) if base and base.oid != oid else oid)


def _permissions(status: os.stat_result | None, wanted: Entry | None, recorded: int | None) -> int | None:
    """None means those of a new file. A file that is private now does not become less so."""
    if not (wanted and wanted.is_file):
        return None
    is_executable = wanted.mode == trees.EXECUTABLE
    if recorded is not None and bool(recorded & stat.S_IXUSR) != is_executable:
        recorded = None  # the user has changed the mode since
    if not (status and stat.S_ISREG(status.st_mode)):
        return recorded
    now = stat.S_IMODE(status.st_mode)
    if scan.mode_of(status) == wanted.mode:
        return now if recorded is None else now & (recorded | stat.S_IRWXU)
    if recorded is not None:
        return recorded
    return now | (now & 0o444) >> 2 if is_executable else now & ~0o111


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()


def _is_same_file(root: Path, path: str, other: str | None) -> bool:
    """On macOS, after a rename of `a` to `A`, both names lead to the file that is about to go."""
    first, second = (swap.status(root, name) if other else None for name in (path, other or ""))
    return bool(first and second and first.st_nlink == 1 and os.path.samestat(first, second))
