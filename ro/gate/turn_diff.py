"""Works out what a turn itself changed, as opposed to other chats, a pull or a checkout."""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ro import project, worktrees
from ro.config.layers import Config
from ro.gate import activity
from ro.gate.activity import ToolUse
from ro.gate.head_log import HeadLog
from ro.gate.turns import Turn, TurnStart
from ro.git import nested, object_store, trees
from ro.git.trees import TreeDifference
from ro.predecessors.codex_review_json import GateRules
from ro.review import clones, digests, reviewers, seen_versions, threads
from ro.review.subject import Subject
from ro.snapshots import capture


class TurnDiff(NamedTuple):
    tree: str  # the project now
    files: list[TreeDifference]  # those to review
    skipped: tuple[str, ...]  # what the snapshot could not take
    plans: list[str]
    ruled_out: list[str]  # by the project's rules
    foreign: set[str]  # other chats' files
    branches: list[str]  # with commits of the turn that are not checked out


def compute_diff(turn: Turn, start: TurnStart, rules: GateRules) -> TurnDiff:
    """Compare the project with the turn's start, and keep what the turn must answer for."""
    root = turn.root
    tool_uses = turn.tool_uses()
    edited = set(_latest_edits(root, tool_uses))
    now = clones.snapshot_working_tree(root)
    sides = clones.align_with_working_tree(root, start.tree, now.tree, since=start.at)
    head_log = HeadLog(root, start.head_position)

    own = _find_own_changes(root, sides.old, sides.new, edited, head_log, start.at)
    foreign = _find_foreign_files(turn, start.at, tool_uses, edited)
    changed = [own[path] for path in sorted(own.keys() - foreign)]
    written = edited.union(change.path for change in changed)
    code = [change for change in changed if not rules.is_plan(change.path)]

    skipped = set(now.skipped) - set(start.skipped) - foreign
    skipped.update(sides.skipped)
    skipped.update(_find_unseen_edits(root, sides.new, now.skipped, edited, start.at))
    return TurnDiff(
        tree=sides.new,
        files=[change for change in code if rules.is_reviewed(change.path)],
        skipped=tuple(sorted(filter(rules.is_reviewed, skipped))),
        plans=sorted(filter(rules.is_plan, written)),
        ruled_out=[change.path for change in code if not rules.is_reviewed(change.path)],
        foreign=foreign,
        branches=head_log.branches_left_behind(),
    )


def build_old_tree(config: Config, diff: TurnDiff) -> str:
    """Return the tree against which the turn's changes are reviewed.

    If a `ro review` in the turn has seen a file's very version, coming from an older one than the
    turn's, that older one is taken. The file is then not paid for twice.
    """
    store = object_store.open_store(config.root)
    old = {change.path: change.old for change in diff.files}
    settings = digests.settings_hash(reviewers.with_review_model(config), Subject("", diff.tree))
    for work in threads.list_recent(config.root, "")[:1]:
        for seen in seen_versions.load(store, work.number, settings).values():
            for change in diff.files:
                versions = seen.get(change.path)
                if not versions or old[change.path] in versions:
                    continue
                if versions[-1] == change.new and versions[0] != change.new:
                    old[change.path] = versions[0]
    return trees.edit(store, diff.tree, old)


def find_unreviewed_folder(turn: Turn, current_root: Path) -> Path | None:
    """Return a project other than the turn's in which it may have changed files, if any."""
    if not _snapshot_holds(turn.root, current_root):
        return current_root
    outer = project.find_root(turn.root.parent)
    if not object_store.is_repository(outer):
        return None
    for path in _latest_edits(outer, turn.tool_uses()):
        if not (outer / path).is_relative_to(turn.root):
            return outer
    return None


def _snapshot_holds(root: Path, folder: Path) -> bool:
    """Whether the project's snapshots have this folder's files, as they do those of a submodule."""
    if folder == root:
        return True
    if not folder.is_relative_to(root):
        return False
    tree = capture.working_tree(root).tree
    entry = trees.find_entry(object_store.open_store(root), tree, str(folder.relative_to(root)))
    return entry is not None and entry.mode == trees.FOLDER


def _find_own_changes(
    root: Path, before: str, after: str, edited: set[str], head_log: HeadLog, began: float
) -> dict[str, TreeDifference]:
    """Return the changes between two trees, by path, without what git brought in."""
    store = object_store.open_store(root)
    touched = {change.path: change for change in trees.list_differences(store, before, after)}
    if not touched:
        return {}
    base = head_log.add_incoming(before, after)
    # Even inside a rebase, what an edit tool wrote is the turn's work.
    own = {path: touched[path] for path in touched.keys() & edited}
    for change in trees.list_differences(store, base, after):
        if change.path in touched:
            own[change.path] = change
    if base != before:
        # So are its resolutions of conflicts, and its commits in other worktrees.
        not_incoming = head_log.resolved_in_rebases() | head_log.merged_from_elsewhere(began)
        for path in touched.keys() & not_incoming:
            own[path] = touched[path]
    return own


def _find_foreign_files(
    turn: Turn, began: float, tool_uses: list[ToolUse], edited: set[str]
) -> set[str]:
    """Return the files that other chats edited during the turn, and that it left alone."""
    commands = [use.at for use in tool_uses if not use.edited]
    edits_of_others = _latest_edits(turn.root, activity.read_other_chats(turn.chat, began))
    return {
        path
        for path, edited_at in edits_of_others.items()
        if path not in edited and not _may_be_rewritten(turn.root / path, edited_at, commands)
    }


def _may_be_rewritten(file: Path, edited_at: float, commands: list[float]) -> bool:
    """Whether a shell command at one of these times may have written the file after an edit."""
    if not os.path.lexists(file):
        return False
    written_at = os.lstat(file).st_mtime
    return any(edited_at < command_at < written_at for command_at in commands)


def _find_unseen_edits(
    root: Path, tree: str, skipped: Collection[str], edited: set[str], began: float
) -> set[str]:
    """Return the places that the turn has edited, and of which the snapshot has nothing."""
    store = object_store.open_store(root)
    entered = set(edited)
    for path in edited:
        entered.update(trees.parents(path))
    unseen = entered.intersection(skipped)
    unseen.update(path for path in skipped if _is_edited_repository(root, path, began))
    for path in entered:
        if nested.is_checked_out(root / path) and not trees.find_entry(store, tree, path):
            unseen.add(path)  # a repository that git ignores
    return unseen


def _is_edited_repository(root: Path, path: str, since: float) -> bool:
    """Go by the times of a nested repository's files, which is all there is without a snapshot."""
    repository = root / path
    if not nested.is_checked_out(repository):
        return False
    if str(repository) in worktrees.list_worktrees(str(root)):
        return False
    for folder, subfolders, names in os.walk(repository):
        subfolders[:] = [name for name in subfolders if name != ".git"]
        with suppress(OSError):
            for name in (".", *names):
                if os.lstat(os.path.join(folder, name)).st_ctime >= since:
                    return True
    return False


def _latest_edits(root: Path, tool_uses: list[ToolUse]) -> dict[str, float]:
    """Return the project's files that edit tools wrote, each with the latest time."""
    prefix = f"{root}/"
    latest = {}
    for use in sorted(tool_uses, key=lambda use: use.at):
        for path in use.edited:
            if path.startswith(prefix):
                latest[path.removeprefix(prefix)] = use.at
    return latest
