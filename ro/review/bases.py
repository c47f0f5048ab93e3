"""The branches that work is merged into, and the one that a change is measured from."""

from pathlib import Path

from ro import git
from ro.git import object_store, revisions

MAIN_NAMES = ("main", "master", "trunk")


def main_name(root: Path) -> str:
    """The main branch without its remote, such as `master`; "" if there is none."""
    return _main_among(root, _published(root))


def default(root: Path) -> str | None:
    """Of the remotes' main branches and the local one's upstream, the nearest to HEAD; else the local one."""
    published = _published(root)
    if not (name := _main_among(root, published)):
        return None
    return _nearest(root, [*published, *_upstream(root, name)] or [name])


def freshest(root: Path, name: str) -> str:
    """This revision; or its upstream, for a local branch that fell behind where HEAD left it."""
    copies = [
        found for found in _upstream(root, name) if found.endswith(f"/{name}") or name in MAIN_NAMES
    ]
    return _nearest(root, [name, *copies])


def commits_beyond(root: Path, *bases: str) -> int:
    """How many of HEAD's commits none of these has."""
    return int(git.run_text(root, "rev-list", "--count", "HEAD", "--not", *bases, "--"))


def fork(root: Path) -> str | None:
    """The commit at which HEAD left the default base, if that can be told."""
    base = default(root)
    return (
        revisions.merge_base(root, base) if base and revisions.find_commit(root, "HEAD") else None
    )


def _nearest(root: Path, names: list[str]) -> str:
    """The first, among equals."""
    if len(set(names)) == 1 or not revisions.find_commit(root, "HEAD"):
        return names[0]
    return min(names, key=lambda name: commits_beyond(root, name))


def _published(root: Path) -> list[str]:
    """Each remote's default branch, origin's first. Another remote may hold another project, and then has none."""
    names = ("HEAD", *MAIN_NAMES)
    refs = _refs(root, "%(symref)", *(f"refs/remotes/*/{name}" for name in names))
    found: dict[str, str] = {}
    for ref in sorted(refs, key=lambda ref: names.index(ref.rpartition("/")[2])):
        found.setdefault(ref.split("/")[2], (refs[ref] or ref).split("/", 2)[2])
    first = [found.pop("origin")] if "origin" in found else []
    if first:  # beside these two, a remote may be where unreviewed work is deployed or shown
        found = {remote: name for remote, name in found.items() if remote == "upstream"}
    has_head = bool(found and revisions.find_commit(root, "HEAD"))
    return first + [
        name for name in found.values() if has_head and revisions.merge_base(root, name)
    ]


def _main_among(root: Path, published: list[str]) -> str:
    if published:
        return published[0].partition("/")[2]
    refs = _refs(root, "", *(f"refs/heads/{name}" for name in MAIN_NAMES))
    return next((name for name in MAIN_NAMES if f"refs/heads/{name}" in refs), "")


def _upstream(root: Path, branch: str) -> list[str]:
    """One name, or none if the branch has no upstream that still exists."""
    ref = f"refs/heads/{branch}"
    name = _refs(root, "%(upstream:short)", ref).get(ref)
    return [name] if name and revisions.find_commit(root, name) else []


def _refs(root: Path, field: str, *patterns: str) -> dict[str, str]:
    if not object_store.is_repository(root):
        return {}
    rows = git.run_text(root, "for-each-ref", f"--format=%(refname) {field}", *patterns).split("\n")
    return {ref: value for ref, _, value in (row.partition(" ") for row in rows if row)}
