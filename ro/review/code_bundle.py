"""Puts a change, or whole files, into one masked text for a consultant."""

from collections.abc import Sequence
from typing import NamedTuple

from ro.config.layers import Config
from ro.errors import RoError
from ro.git import revisions
from ro.review import exclusions, file_filter, git_cache, target
from ro.review.diff_chunks import ChunkedDiff
from ro.review.subject import Subject, list_all_changes
from ro.runs.requests import Omission, ReviewTarget


class CodeBundle(NamedTuple):
    text: str = ""  # a unified diff
    files: Sequence[str] = ()
    left_out: Sequence[Omission] = ()


def bundle_change(config: Config, wanted: ReviewTarget, max_bytes: int) -> CodeBundle:
    """Bundle a change or, if that is too large, its uncommitted work alone."""
    try:
        return _bundle(config, target.resolve(config.root, wanted), max_bytes)
    except RoError as error:
        uncommitted = target.resolve(config.root, ReviewTarget("working-tree"))
        found = _bundle(config, uncommitted, max_bytes)
        if not found.files:
            raise
        commits = Omission(file_filter.BRANCH_COMMITS, str(error))
        return found._replace(left_out=[*found.left_out, commits])


def bundle_files(config: Config, paths: Sequence[str], max_bytes: int) -> CodeBundle:
    """Bundle whole files and folders, named from the project's root, as if they were new."""
    now = target.resolve(config.root, ReviewTarget("working-tree", paths=paths))
    return _bundle(config, now._replace(old=revisions.empty_tree(config.root)), max_bytes)


def _bundle(config: Config, subject: Subject, max_bytes: int) -> CodeBundle:
    store = git_cache.open_store(config.root)
    changed = list_all_changes(config.root, subject)
    changed = [change for change in changed if subject.covers(change.path)]
    files = file_filter.classify_files(
        exclusions.load_rules(config), store, changed, subject.unread
    )
    too_large = f"There is more than {max_bytes:,} bytes of code to send. Narrow it with --path."
    if sum(files.growth.values()) > max_bytes:
        raise RoError(too_large)
    chunks = ChunkedDiff(store, file_filter.mask_changes(store, files.to_send)).chunks(max_bytes)
    first = next(chunks, None)
    if next(chunks, None):
        raise RoError(too_large)
    left_out = files.left_out + files.not_reviewed
    if not first:
        return CodeBundle(left_out=left_out)
    return CodeBundle(first.read_text(store), list(first.files), left_out)
