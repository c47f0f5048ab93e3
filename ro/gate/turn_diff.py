"""What a turn itself changed."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ro import project, worktrees
from ro.config.layers import Config
from ro.gate import activity, head_log
from ro.gate.activity import Act
from ro.gate.turns import Start, Turn
from ro.git import nested, object_store, trees
from ro.git.trees import TreeDifference
from ro.predecessors.codex_review_json import Rules
from ro.review import clones
from ro.review.sending import briefing, reviewers
from ro.review.subject import Subject
from ro.review.tracking import coverage, works
from ro.snapshots import capture

TITLE = "this turn's changes"


class Change(NamedTuple):
    tree: str
    files: list[TreeDifference]
    skipped: tuple[str, ...]  # what the snapshot could not take
    plans: list[str]
    ruled_out: list[str]  # by the project's rules
    theirs: set[str]  # other chats' files
    branches: list[str]  # with commits of the turn that are not checked out


def of(turn: Turn, start: Start, rules: Rules) -> Change:
    root, acts = turn.root, turn.acts
    store, now, named = object_store.open_store(root), clones.working_tree(root), _named(root, acts)
    before, after, unread = clones.compared(root, start.tree, now.tree, since=start.at)
    touched = {change.path: change for change in trees.list_differences(store, before, after)}
    base = head_log.baseline(root, start.position, before, after) if touched else after
    edited_by_others = _named(root, activity.of_others(turn.chat, start.at))
    theirs = {
        path
        for path, at in edited_by_others.items()
        if not (path in named or _rewritten(root / path, at, acts))
    }
    # Even inside a rebase, what an edit tool wrote and how a conflict was resolved are the turn's work.
    own = {path: touched[path] for path in named if path in touched}
    own |= {
        change.path: change
        for change in trees.list_differences(store, base, after)
        if change.path in touched
    }
    if touched and base != before:
        not_incoming = head_log.resolved(root, start.position) | head_log.made_elsewhere(
            root, start.position, start.at
        )
        own |= {path: touched[path] for path in not_incoming if path in touched}
    changed = [own[path] for path in sorted(own.keys() - theirs)]
    plans = sorted(filter(rules.is_plan, {*named, *(change.path for change in changed)}))
    code = [change for change in changed if not rules.is_plan(change.path)]
    entered = {place for path in named for place in (path, *trees.parents(path))}
    skipped = (set(now.skipped) - set(start.skipped) - theirs) | entered.intersection(now.skipped)
    skipped.update(
        unread, (path for path in now.skipped if _is_edited_repository(root, path, start.at))
    )
    skipped.update(_ignored_repositories(root, after, entered))
    return Change(
        after,
        [change for change in code if rules.counts(change.path)],
        tuple(sorted(filter(rules.counts, skipped))),
        plans,
        [change.path for change in code if not rules.counts(change.path)],
        theirs,
        head_log.left_on_branches(root, start.position),
    )


def holds(turn: Turn, folder: Path) -> bool:
    """Whether the turn's snapshots have this folder's files, as they do those of a submodule."""
    if folder == turn.root:
        return True
    if not folder.is_relative_to(turn.root):
        return False
    tree = capture.working_tree(turn.root).tree
    found = trees.find_entry(
        object_store.open_store(turn.root), tree, str(folder.relative_to(turn.root))
    )
    return bool(found and found.mode == trees.FOLDER)


def edited_around(turn: Turn) -> Path | None:
    """The repository around the turn's own, if an edit tool wrote there."""
    outer = project.find_root(turn.root.parent)
    written = (outer / path for path in _named(outer, turn.acts))
    return (
        outer
        if object_store.is_repository(outer)
        and any(not path.is_relative_to(turn.root) for path in written)
        else None
    )


def subject(config: Config, change: Change) -> Subject:
    """Part of the work in hand, so that findings and dismissals are shared with `ro review`."""
    store = object_store.open_store(config.root)
    found = Subject("", change.tree, title=TITLE, skipped=change.skipped)
    lens, before = (
        briefing.lens(reviewers.with_review_model(config), found),
        {c.path: c.old for c in change.files},
    )
    for work in works.recent(config.root, "")[:1]:
        for seen in coverage.load(store, work.number, lens).values():
            # A `ro review` in the turn has seen this very version, from an older one. It is not paid for twice.
            chains = ((path, new, seen.get(path, ())) for path, old, new in change.files)
            before |= {
                path: chain[0]
                for path, new, chain in chains
                if chain and chain[-1] == new != chain[0] and before[path] not in chain
            }
    return found._replace(old=trees.edit(store, change.tree, before))


def _named(root: Path, acts: list[Act]) -> dict[str, float]:
    """The project's files that edit tools wrote, each with the latest time."""
    inside = f"{root}/"
    return {
        path.removeprefix(inside): at
        for at, paths in sorted(acts)
        for path in paths
        if path.startswith(inside)
    }


def _ignored_repositories(root: Path, tree: str, places: set[str]) -> list[str]:
    """Those of these places that are repositories of which the snapshot has nothing."""
    repositories = [path for path in places if nested.is_checked_out(root / path)]
    return [
        path
        for path in repositories
        if not trees.find_entry(object_store.open_store(root), tree, path)
    ]


def _is_edited_repository(root: Path, path: str, since: float) -> bool:
    """For one that no snapshot holds, the times of its files are all there is to go by."""
    if not nested.is_checked_out(root / path) or str(root / path) in worktrees.list_worktrees(
        str(root)
    ):
        return False
    for folder, below, names in os.walk(root / path):
        below[:] = [name for name in below if name != ".git"]
        with suppress(OSError):
            if any(
                os.lstat(os.path.join(folder, name)).st_ctime >= since for name in (".", *names)
            ):
                return True
    return False


def _rewritten(file: Path, edited: float, acts: list[Act]) -> bool:
    """Whether one of these shell commands may have written the file after another chat's edit."""
    written = os.lstat(file).st_mtime if os.path.lexists(file) else 0
    return any(edited < at < written for at, paths in acts if not paths)
