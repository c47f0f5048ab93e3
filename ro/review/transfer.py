"""Hands what one thread knows of some files to another, as to a branch that is stacked on it."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ro import codec, store
from ro.review import purpose, seen_versions
from ro.review.findings import Finding


class ThreadShare(NamedTuple):
    """The part of a thread that another one takes over."""

    giver: int
    paths: Collection[str]
    other_paths: Collection[str]  # the rest of the giver's files


def take_over(shares: Sequence[ThreadShare], heir: int, is_public: bool) -> None:
    """Move these shares, which come latest first, to the thread `heir`.

    An heir with no rounds of its own counts on from the latest giver's. One that `is_public` gets
    no finding that quotes a task, a chat or a plan.
    """
    with store.transaction():
        for share in shares:
            if not store.query("SELECT 1 FROM rounds WHERE work = ?", (heir,)):
                _copy_rounds(share.giver, heir)
        for share in reversed(shares):
            _move_share(share, heir, is_public)


def has_given_findings(thread: int) -> bool:
    """Whether open findings were taken from a thread since its last round."""
    sql = "SELECT question FROM rounds WHERE work = ? ORDER BY number DESC LIMIT 1"
    rows = store.query(sql, (thread,))
    return bool(rows) and not rows[0]["question"]


def _copy_rounds(giver: int, heir: int) -> None:
    columns = "number, run, chat, created, tree, question, outcome, report, standings"
    store.query(
        f"INSERT INTO rounds (work, {columns}) SELECT ?, {columns} FROM rounds WHERE work = ?",
        (heir, giver),
    )


def _move_share(share: ThreadShare, heir: int, is_public: bool) -> None:
    """Move the share's findings, which keep their ids, and copy what was seen of its files."""
    rows = store.query("SELECT finding FROM findings WHERE work = ?", (share.giver,))
    known = [codec.loads(Finding, row["finding"]) for row in rows]
    # A finding outside the giver's files may stem from any of them, and goes too.
    moved = [finding for finding in known if finding.claim.file not in share.other_paths]
    if is_public:
        moved = [finding for finding in moved if not _quotes_private_words(finding)]
    for finding in moved:
        sql = "UPDATE findings SET work = ? WHERE work = ? AND number = ?"
        store.query(sql, (heir, share.giver, finding.number))
    seen_versions.copy(share.giver, heir, share.paths)
    # Without its open findings, the giver must not take these files for reviewed, nor repeat its
    # last answer.
    if any(finding.is_live for finding in moved):
        seen_versions.forget(share.giver, share.paths)
        store.query("UPDATE rounds SET question = '' WHERE work = ?", (share.giver,))


def _quotes_private_words(finding: Finding) -> bool:
    return any(claim.found_in in (*purpose.PRIVATE, "plan") for claim in finding.claims)
