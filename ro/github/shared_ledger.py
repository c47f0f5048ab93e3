"""A review thread as it travels in its pull request, and its way into and out of the store.

A finding is the same on both sides if its fingerprint is. Its id is too, unless that was taken.
GitHub has no lock, so each posted record says how many it has taken in, and the rest are joined.
"""

import itertools
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ro import codec, masking, store
from ro.errors import RoError
from ro.github import markers
from ro.review import ledger, seen_versions
from ro.review.findings import Decision, Finding
from ro.review.pull_requests import PullRequest
from ro.review.result import RoundRecord
from ro.review.seen_versions import SeenRow

FORMAT = 1
SECRET_VARIABLE = "RO_POST_SECRET"


class SharedLedger(NamedTuple):
    findings: Sequence[Finding] = ()
    rounds: Sequence[RoundRecord] = ()
    seen: Sequence[SeenRow] = ()
    answered: Sequence[str] = ()  # the ids of the maintainers' commands that were dealt with


class PostedRecord(NamedTuple):
    """What the markers of one post hold."""

    ledger: SharedLedger
    follows: int  # how many records the pull request had when this one was written
    format: int = FORMAT


class PostedLedger(NamedTuple):
    """What the readable records of a pull request say together."""

    ledger: SharedLedger
    records: int  # how many there are, readable or not
    is_latest: bool  # the latest one is readable
    is_joined: bool = False  # from records that were posted at the same moment


class MergedRounds(NamedTuple):
    rounds: list[RoundRecord]
    is_behind: bool  # the latest is not among one's own
    is_forked: bool  # each side has some that the other lacks


def read(pull: PullRequest, own_reviews: Sequence[str]) -> PostedLedger:
    """Return the posted ledger. An older one is safe, since what it has not seen is reviewed."""
    packed = list(markers.unpack(own_reviews, _signing_key(pull)))
    current: list[SharedLedger] = []
    is_latest = True
    taken_in = 0
    for index in reversed(range(len(packed))):
        if index < taken_in:
            break
        record = _decode(packed[index])
        if record:
            current.append(record.ledger)
            taken_in = max(taken_in, record.follows)
        elif not current:
            is_latest = False
    if len(current) > 1:
        return PostedLedger(_join(current[::-1]), len(packed), is_latest, is_joined=True)
    return PostedLedger(next(iter(current), SharedLedger()), len(packed), is_latest)


def pack(pull: PullRequest, record: PostedRecord) -> list[markers.LedgerPart]:
    return markers.pack(codec.dumps(record).encode(), _signing_key(pull))


def restore(root: Path, thread: int, posted: SharedLedger) -> None:
    """Add to a thread what the pull request knows. Nothing that only the thread knows is lost."""
    with store.transaction():
        own_rounds = ledger.list_rounds(thread)
        history = _merge_rounds(own_rounds, posted.rounds)
        ids = _restore_findings(root, thread, posted.findings, history)
        store.query("DELETE FROM rounds WHERE work = ?", (thread,))
        for number, record in enumerate(history.rounds, 1):
            if record not in own_rounds:
                record = _with_ids(record, ids)
            ledger.add_round(thread, record._replace(number=number))
        if history.is_behind:
            store.query("DELETE FROM coverage WHERE work = ?", (thread,))
            for row in posted.seen:
                seen_versions.save(thread, row.settings_hash, row.provider, row.files)


def export(thread: int, posted: SharedLedger, answered: Iterable[str]) -> SharedLedger:
    """Return the thread as it is to be posted: masked, and with the pull request's own ids."""
    own = sorted(ledger.list_findings(thread), key=lambda finding: finding.number)
    ids = posted_ids(own, posted)
    by_id: dict[str, Finding] = {}
    # A thread that took over another's findings can hold one twice. Then the open one counts.
    for finding in sorted(own, key=lambda finding: not finding.is_live):
        shared_id = ids[finding.id]
        by_id[shared_id] = _add_claims(by_id.get(shared_id, finding), finding)
    findings = [_without_local_facts(finding)._replace(id=key) for key, finding in by_id.items()]
    rounds = [_with_ids(record, ids)._replace(chat=None) for record in ledger.list_rounds(thread)]
    words = SharedLedger(sorted(findings, key=lambda finding: finding.number), rounds)
    masked = codec.decode(SharedLedger, masking.mask_json(codec.encode(words)))
    return masked._replace(
        seen=tuple(sorted(seen_versions.read_rows(thread))),
        answered=tuple(sorted({*posted.answered, *answered})),
    )


def posted_ids(own: Sequence[Finding], posted: SharedLedger) -> dict[str, str]:
    """Return the id on the pull request for the id of each of these findings."""
    ids = {finding.fingerprint: finding.id for finding in posted.findings}
    taken = set(ids.values())
    spare = _spare_ids((*own, *posted.findings))
    for finding in sorted(own, key=lambda finding: finding.number):
        if finding.fingerprint not in ids:
            ids[finding.fingerprint] = next(spare) if finding.id in taken else finding.id
    return {finding.id: ids[finding.fingerprint] for finding in own}


def _signing_key(pull: PullRequest) -> bytes:
    """The number is part of it, so that a record copied from another pull request is false."""
    return os.fsencode(f"{pull.number} {os.environ.get(SECRET_VARIABLE, '')}")


def _decode(data: bytes | None) -> PostedRecord | None:
    try:
        found = codec.loads(PostedRecord, data or b"")
    except (ValueError, TypeError):
        return None
    return found if found.format == FORMAT else None


def _join(ledgers: Sequence[SharedLedger]) -> SharedLedger:
    """Return one ledger with all that these hold."""
    ids = _joint_ids([finding for each in ledgers for finding in each.findings])
    joint = SharedLedger()
    for other in ledgers:
        renamed = {finding.id: ids[finding.fingerprint] for finding in other.findings}
        history = _merge_rounds(joint.rounds, [_with_ids(each, renamed) for each in other.rounds])
        by_id = {finding.id: finding for finding in joint.findings}
        for finding in other.findings:
            finding = finding._replace(id=renamed[finding.id])
            by_id[finding.id] = _merge(by_id.get(finding.id, finding), finding, history)
        joint = SharedLedger(
            findings=sorted(by_id.values(), key=lambda finding: finding.number),
            rounds=history.rounds,
            seen=other.seen if history.is_behind else joint.seen,
            answered=sorted({*joint.answered, *other.answered}),
        )
    return joint


def _joint_ids(findings: Sequence[Finding]) -> dict[str, str]:
    """Return an id for each fingerprint. One that two were shown with is left to neither.

    A command that names it is then refused, rather than applied to the wrong finding.
    """
    owners: dict[str, set[str]] = {}
    for finding in findings:
        owners.setdefault(finding.id, set()).add(finding.fingerprint)
    ids = {each.fingerprint: each.id for each in findings if len(owners[each.id]) == 1}
    spare = _spare_ids(findings)
    for finding in findings:
        if finding.fingerprint not in ids:
            ids[finding.fingerprint] = next(spare)
    return ids


def _spare_ids(findings: Iterable[Finding]) -> Iterator[str]:
    last = max((finding.number for finding in findings), default=0)
    return (f"F{number}" for number in itertools.count(last + 1))


def _merge_rounds(own: Sequence[RoundRecord], posted: Sequence[RoundRecord]) -> MergedRounds:
    merged = list({(record.run, record.created): record for record in (*posted, *own)}.values())
    is_forked = len(merged) > max(len(own), len(posted))
    # Otherwise the order of the longer side holds, whatever the machines' clocks said.
    if is_forked:
        merged.sort(key=lambda record: record.created)
    elif len(merged) > len(posted):
        merged = list(own)
    return MergedRounds(merged, bool(merged) and merged[-1] not in own, is_forked)


def _restore_findings(
    root: Path, thread: int, posted: Sequence[Finding], history: MergedRounds
) -> dict[str, str]:
    """Store the posted findings, and return the id that each has here."""
    own: dict[str, list[Finding]] = {}
    for finding in ledger.list_findings(thread):
        own.setdefault(finding.fingerprint, []).append(finding)
    ids = {}
    # Those that can keep their ids go first, so that no other takes one.
    for finding in sorted(posted, key=lambda finding: _is_taken(root, finding.id)):
        finding = _without_local_facts(finding)
        restored = [_merge(twin, finding, history) for twin in own.get(finding.fingerprint, [])]
        if not restored and _is_taken(root, finding.id):
            restored = [finding._replace(id=next(ledger.new_finding_ids(root)))]
        restored = restored or [finding]
        ledger.save_findings(root, thread, restored)
        ids[finding.id] = restored[0].id
    return ids


def _is_taken(root: Path, finding_id: str) -> bool:
    try:
        ledger.get_finding(root, finding_id)
    except RoError:
        return False
    return True


def _merge(own: Finding, posted: Finding, history: MergedRounds) -> Finding:
    """Return one finding with the later side's words, and the decisions and proof of both."""
    later, earlier = (posted, own) if history.is_behind else (own, posted)
    merged = _add_claims(later, earlier)._replace(id=own.id)
    if earlier.test and (not later.test or earlier.test.patch == later.test.patch):
        merged = merged._replace(proof=earlier.proof, test=own.test or posted.test)
    both = {(each.status, each.at): each for each in (*posted.decisions, *own.decisions)}
    decisions = tuple(both.values())
    if len(decisions) > max(len(own.decisions), len(posted.decisions)):
        decisions = tuple(sorted(decisions, key=lambda decision: decision.at))
    if not decisions:
        return merged
    merged = merged._replace(status=decisions[-1].status, decisions=decisions)
    if history.is_forked and later.is_live and merged.status == "fixed":
        just_after = math.nextafter(decisions[-1].at, math.inf)
        reason = "A later review, which did not know of the fix, left it open."
        return merged.with_decision(Decision("open", reason, "ro", just_after))
    return merged


def _add_claims(finding: Finding, other: Finding) -> Finding:
    said = {claim.text for claim in finding.claims}
    more = [claim for claim in other.claims if claim.text not in said]
    return finding._replace(also=(*finding.also, *more))


def _without_local_facts(finding: Finding) -> Finding:
    """Drop the ids of chats, and the command of a test, which no pull request may choose."""
    decisions = tuple(
        decision._replace(by="chat") if decision.by.startswith("chat:") else decision
        for decision in finding.decisions
    )
    test = finding.test and finding.test._replace(command="", tree="")
    return finding._replace(decisions=decisions, test=test)


def _with_ids(record: RoundRecord, ids: Mapping[str, str]) -> RoundRecord:
    standings = {ids[key]: value for key, value in record.standings.items() if key in ids}
    return record._replace(standings=standings)
