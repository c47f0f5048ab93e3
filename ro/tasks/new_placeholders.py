"""The placeholders for secrets that an agent wrote into files."""

from ro import secrets
from ro.providers.protocol import Json
from ro.runs import records, typed_secrets
from ro.workspace import project
from ro.workspace.shadow import Shadow
from ro.workspace.trees import Difference, Entry


def by_file(store: Shadow, changed: list[Difference]) -> dict[str, set[str]]:
    """Prose does not count: a report on a leak is right to quote one."""
    found = {}
    with store.reader() as read:

        def held(entry: Entry | None) -> set[str]:
            data = read(entry.oid) if entry and entry.is_file else b""
            return secrets.placeholders_in(data.decode(errors="replace"))

        for path, old, new in changed:
            is_prose = path.lower().endswith(project.PROSE_SUFFIXES)
            if not is_prose and (now := held(new)) and (added := now - held(old)):
                found[path] = added
    return found


def from_other_processes(request: Json) -> set[str]:
    """Those that a task's agent is shown, although this process may never have met their values.

    A worker's piped input was masked before it started, and so was all of the runs that a follow-up follows.
    """
    shown = [request["task"].get("piped")]
    parent = request.get("follows")
    while parent:
        run = records.get(parent)
        shown += [run.request["task"].get("piped"), run.request.get(typed_secrets.KEY), run.details]
        parent = run.parent
    return secrets.placeholders_in("\n".join(secrets.strings_in(shown)))
