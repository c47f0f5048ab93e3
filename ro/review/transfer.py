"""Handing what one work knows of some files to another, as from a branch to the one that is stacked on it."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ro import codec, store
from ro.review import findings
from ro.review.tracking import coverage


class Share(NamedTuple):
    """The part of a work that another one carries on."""

    work: int
    paths: Collection[str]
    other_paths: Collection[str]  # the rest of its files


def hand_over(shares: Sequence[Share], heir: int) -> None:
    """`shares` come latest first. An heir with no rounds of its own counts on from the latest giver's."""
    with store.transaction():
        for share in shares:
            if not store.query("SELECT 1 FROM rounds WHERE work = ?", (heir,)):
                for _, *values in store.query("SELECT * FROM rounds WHERE work = ?", (share.work,)):
                    store.query(
                        f"INSERT INTO rounds VALUES (?{', ?' * len(values)})", (heir, *values)
                    )
        for share in reversed(shares):
            _move(share, heir)


def has_given_findings(work: int) -> bool:
    """Whether open ones were taken from it since its last round."""
    last = store.query(
        "SELECT question FROM rounds WHERE work = ? ORDER BY number DESC LIMIT 1", (work,)
    )
    return bool(last) and not last[0]["question"]


def _move(share: Share, heir: int) -> None:
    """Findings keep their ids. One outside the giver's files may stem from any of them, and goes too."""
    rows = store.query("SELECT finding FROM findings WHERE work = ?", (share.work,))
    known = [codec.loads(findings.Finding, row["finding"]) for row in rows]
    moved = [finding for finding in known if finding.claim.file not in share.other_paths]
    for finding in moved:
        moving = "UPDATE findings SET work = ? WHERE work = ? AND number = ?"
        store.query(moving, (heir, share.work, int(finding.id[1:])))
    coverage.copy(share.work, heir, share.paths)
    # Without its open findings, the giver must not take these files for reviewed, nor repeat its last answer.
    if any(finding.is_live for finding in moved):
        coverage.forget(share.work, share.paths)
        store.query("UPDATE rounds SET question = '' WHERE work = ?", (share.work,))
