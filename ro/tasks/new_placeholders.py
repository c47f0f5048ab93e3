"""The placeholders for secrets that an agent wrote into files."""

from ro import secrets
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
