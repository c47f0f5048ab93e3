"""A review thread as it travels in its pull request, and its way into and out of the store.

A finding is the same on both sides if its fingerprint is. Its id is too, unless that was taken.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ro import codec, masking, store
from ro.errors import RoError
from ro.github import markers
from ro.review import ledger, seen_versions
from ro.review.findings import Finding
from ro.review.result import RoundRecord
from ro.review.seen_versions import SeenRow

FORMAT = 1


class SharedLedger(NamedTuple):
    findings: Sequence[Finding] = ()
    rounds: Sequence[RoundRecord] = ()
    seen: Sequence[SeenRow] = ()
    answered: Sequence[str] = ()  # the ids of the maintainers' commands that were dealt with
    format: int = FORMAT


class PostedLedger(NamedTuple):
    """The latest ledger of a pull request that can be read."""

    ledger: SharedLedger
    is_latest: bool


def read(own_reviews: Sequence[str]) -> PostedLedger:
    """Return the posted ledger. An older one is safe, since what it has not seen is reviewed."""
    is_latest = True
    for data in markers.unpack(own_reviews):
        found = _decode(data)
        if found:
            return PostedLedger(found, is_latest)
        is_latest = False
    return PostedLedger(SharedLedger(), is_latest)


def restore(root: Path, thread: int, posted: SharedLedger) -> None:
    """Add to a thread what the pull request knows. Nothing that only the thread knows is lost."""
    with store.transaction():
        own_rounds = ledger.list_rounds(thread)
        rounds = _merge_rounds(own_rounds, posted.rounds)
        is_behind = bool(rounds) and rounds[-1] not in own_rounds
        ids = _restore_findings(root, thread, posted.findings, is_behind)
        store.query("DELETE FROM rounds WHERE work = ?", (thread,))
        for number, record in enumerate(rounds, 1):
            if record not in own_rounds:
                record = _with_ids(record, ids)
            ledger.add_round(thread, record._replace(number=number))
        if is_behind:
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
    last = max((finding.number for finding in (*own, *posted.findings)), default=0)
    spare = (f"F{number}" for number in itertools.count(last + 1))
    for finding in sorted(own, key=lambda finding: finding.number):
        if finding.fingerprint not in ids:
            ids[finding.fingerprint] = next(spare) if finding.id in taken else finding.id
    return {finding.id: ids[finding.fingerprint] for finding in own}


def _decode(data: bytes | None) -> SharedLedger | None:
    try:
        found = codec.loads(SharedLedger, data or b"")
    except (ValueError, TypeError):
        return None
    return found if found.format == FORMAT else None


def _merge_rounds(own: list[RoundRecord], posted: Sequence[RoundRecord]) -> list[RoundRecord]:
    merged = {(record.run, record.created): record for record in (*posted, *own)}
    if len(merged) == len(posted):  # their order holds, whatever the machines' clocks said
        return list(merged.values())
    if len(merged) == len(own):
        return own
    return sorted(merged.values(), key=lambda record: record.created)


def _restore_findings(
    root: Path, thread: int, posted: Sequence[Finding], is_behind: bool
) -> dict[str, str]:
    """Store the posted findings, and return the id that each has here."""
    own: dict[str, list[Finding]] = {}
    for finding in ledger.list_findings(thread):
        own.setdefault(finding.fingerprint, []).append(finding)
    ids = {}
    # Those that can keep their ids go first, so that no other takes one.
    for finding in sorted(posted, key=lambda finding: _is_taken(root, finding.id)):
        finding = _without_local_facts(finding)
        restored = [_merge(twin, finding, is_behind) for twin in own.get(finding.fingerprint, [])]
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


def _merge(own: Finding, posted: Finding, is_behind: bool) -> Finding:
    """Return one finding with the later side's words, and the decisions and proof of both."""
    later, earlier = (posted, own) if is_behind else (own, posted)
    merged = _add_claims(later, earlier)._replace(id=own.id)
    if earlier.test and (not later.test or earlier.test.patch == later.test.patch):
        merged = merged._replace(proof=earlier.proof, test=own.test or posted.test)
    both = {(each.status, each.at): each for each in (*posted.decisions, *own.decisions)}
    decisions = tuple(both.values())
    if len(decisions) > max(len(own.decisions), len(posted.decisions)):
        decisions = tuple(sorted(decisions, key=lambda decision: decision.at))
    if not decisions:
        return merged
    return merged._replace(status=decisions[-1].status, decisions=decisions)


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
