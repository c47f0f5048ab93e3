"""Writes what a chat is told when it takes over: the story, the files, the findings, the plan."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ro import encoding, git, masking, templates
from ro.errors import RoError
from ro.hosts import transcripts
from ro.hosts.base import Host
from ro.hosts.briefing_marks import CLOSING, OPENING, drop_own
from ro.hosts.transcripts import ChatEntry, ChatFile
from ro.runs import story
from ro.runs.caller import Caller

MAX_FILES = 100
MAX_FINDINGS = 20
MAX_FINDING = 300
MAX_PLAN_BYTES = 20_000
SHORT_BUDGET = 6000  # a host takes 10,000 characters from a hook
SHORT_FILES = 20


class Briefing(NamedTuple):
    text: str  # masked
    told: int  # of the chat's entries
    left_out: int
    position: int  # in the transcript, up to which it tells


class UnseenWork(NamedTuple):
    """What a chat holds that another has not been told."""

    host: Host
    chat: ChatFile
    entries: Sequence[ChatEntry]
    position: int
    is_return: bool


def read_unseen(host: Host, chat: ChatFile, told_up_to: int | None) -> UnseenWork:
    """Read a chat for another, which is new if `told_up_to` is None."""
    reader = host.load_transcripts()
    assert reader
    entries, end = reader.read_transcript(chat.path)
    if told_up_to is not None:
        story.learn_secrets([entry for entry in entries if entry.position < told_up_to])
        entries = drop_own([entry for entry in entries if entry.position >= told_up_to])
    return UnseenWork(host, chat, entries, end, is_return=told_up_to is not None)


def write(work: UnseenWork, root: Path, listener: Host, is_short: bool = False) -> Briefing:
    """Return the briefing. One that `is_short` fits a hook's reply, and has no findings or plan."""
    budget = SHORT_BUDGET if is_short else story.BUDGET
    told = story.tell(work.entries, root, listener.provider, budget)
    caller = Caller(work.chat.host, work.chat.session)
    edited = transcripts.list_edited(work.entries, root)
    changed = list(dict.fromkeys(edited + _list_uncommitted(root)))
    most_files = SHORT_FILES if is_short else MAX_FILES
    text = templates.render(
        "prompts/switch.md",
        source=work.host.title,
        is_return=work.is_return,
        story=told.text,
        files=[masking.mask(path) for path in changed[:most_files]],
        more_files=max(0, len(changed) - most_files),
        findings=[] if is_short else _list_findings(root, caller),
        plan="" if is_short else _read_plan(root, caller),
    )
    # Neither a command line nor JSON can hold all that a command may print.
    text = encoding.as_text(text.strip()).replace("\0", "")
    return Briefing(f"{OPENING}\n{text}\n{CLOSING}", told.told, told.left_out, work.position)


def _list_uncommitted(root: Path) -> list[str]:
    """Return the files that differ from HEAD, which covers what commands wrote."""
    with suppress(RoError):  # it is no repository
        command = ("--no-optional-locks", "status", "--porcelain", "--no-renames", "-z")
        return [line[3:] for line in git.split_nul(git.run(root, *command))]
    return []


def _list_findings(root: Path, caller: Caller) -> list[str]:
    from ro.review import ledger

    lines = []
    for thread in ledger.visible_threads(root, caller):
        for finding in ledger.list_findings(thread.number):
            claim = finding.claim
            place = f"{claim.file}:{claim.line_start}"
            text = f"{finding.id} [{claim.severity}] {claim.title} ({place}): {claim.body}"
            if finding.is_live:
                lines.append(" ".join(masking.mask(text).split())[:MAX_FINDING])
    if len(lines) > MAX_FINDINGS:
        return [*lines[:MAX_FINDINGS], f"and {len(lines) - MAX_FINDINGS} more"]
    return lines


def _read_plan(root: Path, caller: Caller) -> str:
    from ro.review import plans

    approvals = [plan.approval for plan in plans.find_approved(root, caller) if plan.approval]
    data = masking.mask(approvals[0].text).encode() if approvals else b""
    if len(data) > MAX_PLAN_BYTES:
        return f"{data[:MAX_PLAN_BYTES].decode(errors='ignore')}\n[the rest is left out for length]"
    return data.decode()
