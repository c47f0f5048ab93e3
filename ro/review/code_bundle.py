"""A change, or whole files, as one masked text for a consultant."""

from collections.abc import Sequence
from typing import NamedTuple

from ro.config.layers import Config
from ro.errors import RoError
from ro.git import object_store, revisions
from ro.review import rounds, target
from ro.review.diff_chunks import Patch
from ro.review.sending import material
from ro.review.subject import Subject
from ro.runs.requests import Omission, ReviewTarget


class Bundle(NamedTuple):
    text: str  # a unified diff; "" if there is nothing to send
    files: list[str]
    left_out: list[Omission]


def of_change(config: Config, wanted: ReviewTarget, max_bytes: int) -> Bundle:
    """If that is too large, its uncommitted work alone."""
    try:
        return _bundle(config, target.resolve(config.root, wanted), max_bytes)
    except RoError as error:
        found = _bundle(
            config, target.resolve(config.root, ReviewTarget("working-tree")), max_bytes
        )
        if not found.files:
            raise
        return found._replace(left_out=[*found.left_out, Omission(material.COMMITS, str(error))])


def of_files(config: Config, paths: Sequence[str], max_bytes: int) -> Bundle:
    """These files and folders whole, as if they were new. `paths` come from `target.within`."""
    now = target.resolve(config.root, ReviewTarget("working-tree", paths=paths))
    return _bundle(config, now._replace(old=revisions.empty_tree(config.root)), max_bytes)


def _bundle(config: Config, subject: Subject, max_bytes: int) -> Bundle:
    store = object_store.open_store(config.root)
    changed = [change for change in rounds.changes(config, subject) if subject.covers(change.path)]
    found = material.sort(config, store, changed, subject.unread)
    too_large = RoError(
        f"There is more than {max_bytes:,} bytes of code to send. Narrow it with --path."
    )
    if sum(found.growth.values()) > max_bytes:
        raise too_large
    parts = Patch(store, material.masked(store, found.files)).parts(max_bytes)
    first = next(parts, None)
    if next(parts, None):
        raise too_large
    text, files = (first.text(store), list(first.files)) if first else ("", [])
    return Bundle(text, files, found.left_out + found.not_reviewed)
