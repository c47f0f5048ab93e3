"""Comparing what should be installed with what is. This writes nothing.

Install, update, a dry run, doctor and uninstall all go by this one comparison.
"""

from pathlib import Path
from typing import NamedTuple

from ro import paths
from ro.disk import FOLDER, MISSING, DiskPreview, PathChange
from ro.install import block
from ro.install.conflict import InstallConflict
from ro.install.entries import Digests, InstallEntry, WantedEntries, WrittenEntries


class InstallPlan(NamedTuple):
    changes: list[PathChange]
    written: WrittenEntries  # what is ours once the changes are made
    conflicts: dict[Path, InstallConflict]  # by path, followed by the name if it is an MCP server
    lost: list[Path]  # what we wrote and still want, and is gone


def make_plan(
    wanted: WantedEntries,
    preview: DiskPreview,
    last_written: WrittenEntries,
    kept: WrittenEntries | None = None,
) -> InstallPlan:
    """Put in what is `wanted`, leave what is `kept`, and take out the rest of `last_written`."""
    plan = InstallPlan(preview.changes, written=dict(kept or {}), conflicts={}, lost=[])
    staying = wanted.keys() | plan.written.keys()
    unwanted = {entry: digests for entry, digests in last_written.items() if entry not in staying}
    if unwanted:
        _remove_entries(plan, preview, unwanted, staying)
    for entry, content in wanted.items():
        _put_entry(plan, preview, entry, content, last_written.get(entry, frozenset()))
    return plan


def _put_entry(
    plan: InstallPlan, preview: DiskPreview, entry: InstallEntry, content: bytes, digests: Digests
) -> None:
    kind = entry.rules
    path = entry.path
    before = preview[path]
    try:
        after = kind.put(path, before, content, digests)
        preview[path] = after
        plan.written[entry] = frozenset([block.digest(content)])
        # We wrote it once, and now there is nothing of ours to take out.
        if digests and after != before and kind.remove(path, before, digests) == before:
            plan.lost.append(path)
    except InstallConflict as conflict:
        plan.conflicts[path / entry.name] = conflict
        if conflict.still_ours:
            plan.written[entry] = digests
        elif digests or not path.exists():
            plan.lost.append(path)


def _remove_entries(
    plan: InstallPlan, preview: DiskPreview, unwanted: WrittenEntries, staying: set[InstallEntry]
) -> None:
    """Take entries out. What the user wrote through one of our links stays where they wrote it."""
    system = paths.system_dir()
    in_use = {path for entry in staying for path in (entry.path, *entry.path.parents)}
    handed_over = set()
    # The system folder goes first, so that whatever is then still behind a link is the user's.
    for entry in sorted(unwanted, key=lambda entry: not entry.path.is_relative_to(system)):
        before = preview[entry.path]
        try:
            after = entry.rules.remove(entry.path, before, unwanted[entry])
        except InstallConflict as conflict:
            plan.conflicts[entry.path / entry.name] = conflict
            plan.written[entry] = unwanted[entry]
            continue
        removes_link = before.type == "link" and after == MISSING
        if removes_link and system in before.target.parents and before.target not in in_use:
            behind = preview[before.target]
            if behind.type == "file":
                after = behind
                handed_over.add(before.target)
                plan.conflicts[entry.path] = _link_becomes_file(entry.path)
            elif behind == FOLDER and preview.holds_files(before.target):
                after = before
                plan.written[entry] = unwanted[entry]
                plan.conflicts[entry.path] = _link_stays(entry.path, before.target)
        preview[entry.path] = after
    _drop_originals(plan, preview, handed_over)


def _drop_originals(plan: InstallPlan, preview: DiskPreview, originals: set[Path]) -> None:
    """Remove our files that the user edited, once their text has replaced the link to them."""
    for path in originals:
        preview[path] = MISSING
        plan.conflicts.pop(path, None)
    for entry in list(plan.written):
        if entry.path in originals:
            del plan.written[entry]


def _link_becomes_file(link: Path) -> InstallConflict:
    problem = f"{paths.short(link)} holds text of yours."
    return InstallConflict(problem, "It stays, as a plain file.")


def _link_stays(link: Path, folder: Path) -> InstallConflict:
    problem = f"{paths.short(link)} stays, because it leads to files that you edited or added."
    return InstallConflict(problem, f"They are in {paths.short(folder)}.")
