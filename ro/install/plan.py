"""The one comparison behind install, update, preview, doctor and uninstall. It writes nothing."""

from pathlib import Path
from typing import NamedTuple

from ro import paths
from ro.install import block, hosts
from ro.install.disk import FOLDER, MISSING, Change, Preview
from ro.install.entries import KINDS, Conflict, Entry, Wanted, Written


class Plan(NamedTuple):
    changes: list[Change]
    written: Written  # what is ours once the changes are made
    conflicts: dict[Path, Conflict]
    lost: list[Path]  # what we wrote and still want, and is gone


def plan(
    wanted: Wanted, actual: Preview, last_written: Written, kept: Written | None = None
) -> Plan:
    """Put in what is `wanted`, leave what is `kept` as it is, and take out the rest of `last_written`."""
    result = Plan(actual.changes, dict(kept or {}), {}, [])
    staying = wanted.keys() | result.written.keys()
    _remove(
        staying,
        actual,
        {entry: marks for entry, marks in last_written.items() if entry not in staying},
        result,
    )
    for entry, content in wanted.items():
        kind, node, marks = (
            KINDS[entry.kind],
            actual[entry.path],
            last_written.get(entry, frozenset()),
        )
        try:
            actual[entry.path] = kind.put(entry.path, node, content, marks)
            result.written[entry] = frozenset([block.digest(content)])
            if marks and actual[entry.path] != node and kind.take(entry.path, node, marks) == node:
                result.lost.append(entry.path)
        except Conflict as conflict:
            result.conflicts[entry.path] = conflict
            if conflict.ours:
                result.written[entry] = marks
            elif marks or not entry.path.exists():
                result.lost.append(entry.path)
    return result


def _remove(staying: set[Entry], actual: Preview, unwanted: Written, result: Plan) -> None:
    """Take entries out. What the user wrote through one of our links stays where they wrote it."""
    system = hosts.system()
    in_use = (
        {path for entry in staying for path in (entry.path, *entry.path.parents)}
        if unwanted
        else set()
    )
    handed_over = set()
    # The system goes first, so that whatever is then still behind a link is the user's.
    for entry in sorted(unwanted, key=lambda entry: not entry.path.is_relative_to(system)):
        node = actual[entry.path]
        try:
            after = KINDS[entry.kind].take(entry.path, node, unwanted[entry])
        except Conflict as conflict:
            result.conflicts[entry.path], result.written[entry] = conflict, unwanted[entry]
            continue
        if (
            node.type == "link"
            and after == MISSING
            and system in node.target.parents
            and node.target not in in_use
        ):
            if actual[node.target].type == "file":
                after = actual[node.target]
                handed_over.add(node.target)
                result.conflicts[entry.path] = _now_theirs(entry)
            elif actual[node.target] == FOLDER and actual.holds_files(node.target):
                after, result.written[entry] = node, unwanted[entry]
                result.conflicts[entry.path] = _leads_to_theirs(entry, node.target)
        actual[entry.path] = after
    for path in handed_over:
        actual[path] = MISSING
        result.conflicts.pop(path, None)
    for entry in [entry for entry in result.written if entry.path in handed_over]:
        del result.written[entry]


def _now_theirs(link: Entry) -> Conflict:
    return Conflict(f"{paths.short(link.path)} holds text of yours.", "It stays, as a plain file.")


def _leads_to_theirs(link: Entry, folder: Path) -> Conflict:
    return Conflict(
        f"{paths.short(link.path)} stays, because it leads to files that you edited or added.",
        f"They are in {paths.short(folder)}.",
    )
