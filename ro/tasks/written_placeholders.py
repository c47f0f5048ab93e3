"""Finds the placeholders for secrets that an agent wrote into files, where the values belong."""

from ro import masking, project, templates
from ro.git import object_store
from ro.git.object_store import ObjectStore
from ro.git.trees import TreeDifference, TreeEntry
from ro.runs import records
from ro.runs.context import Run
from ro.runs.requests import TaskRequest
from ro.snapshots import capture


def find_by_file(store: ObjectStore, changed: list[TreeDifference]) -> dict[str, set[str]]:
    """Return each file's new placeholders. Prose does not count: a report may well quote one."""
    found = {}
    with store.reader() as read:

        def placeholders_in(entry: TreeEntry | None) -> set[str]:
            if not entry or not entry.is_file:
                return set()
            return masking.placeholders_in(read(entry.oid).decode(errors="replace"))

        for path, old, new in changed:
            if path.lower().endswith(project.PROSE_SUFFIXES):
                continue
            added = placeholders_in(new)
            if added:
                added -= placeholders_in(old)
            if added:
                found[path] = added
    return found


def check_task(run: Run, task: TaskRequest) -> str | None:
    """Return the run's error, if its agent wrote a placeholder that it was shown into a file."""
    shown = _masked_by_other_processes(task)
    if not run.before or not (shown or masking.has_masked()):
        return None
    store = object_store.open_store(run.root)
    changed = capture.list_real_differences(
        store, run.before.tree, capture.take_snapshot(run.root).tree
    )
    written = find_by_file(store, changed)
    spoiled = [
        path
        for path, found in written.items()
        if found & shown or masking.resolve_placeholders(found)
    ]
    if not spoiled:
        return None
    return (
        f"A placeholder for a secret was written into {templates.format_names(spoiled, 5)}. "
        "Put the value there yourself."
    )


def _masked_by_other_processes(task: TaskRequest) -> set[str]:
    """Return the placeholders that the agent is shown, whose values this process may not know.

    A worker's piped input was masked before it started, and so were the runs before a follow-up.
    """
    shown: list[object] = [task.piped]
    for turn in records.with_ancestors(task.follows) if task.follows else ():
        assert isinstance(turn.request, TaskRequest)
        shown += [turn.request.piped, turn.typed_secrets, turn.details]
    return masking.placeholders_in("\n".join(masking.strings_in(shown)))
