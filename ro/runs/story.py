"""Retells a chat to another agent: masked, within a budget, and the newest first to survive."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from ro import masking, templates
from ro.hosts.transcripts import MAX_OUTPUT, ChatEntry, StoryKind
from ro.providers import registry

# In bytes. With all that goes with it, this fits one argument of a command line.
BUDGET = 64_000
REQUESTS_SHARE = 0.75
MAX_TEXT = 6000  # characters of anything but a request, a plan or a summary
MAX_OVERVIEW = 12_000  # characters of a plan or a summary
OVERVIEWS = (StoryKind.APPROVED_PLAN, StoryKind.PLAN, StoryKind.SUMMARY)
MAX_SEARCHED = 1_000_000  # characters, for passwords; all of a long chat would take seconds
ENTRY_BYTES = 40  # for its heading and fences
CLOSED_OUTPUT = "[left out, since it names a file that is closed to you]"


class Story(NamedTuple):
    text: str
    told: int
    left_out: int


def tell(entries: Sequence[ChatEntry], root: Path, listener: str, budget: int = BUDGET) -> Story:
    """Return these entries as text for the provider `listener`."""
    entries = [entry for entry in entries if entry.text.strip()]
    chosen = _choose(entries, budget)
    learn_secrets(entries, chosen)
    is_closed = registry.match_closed_paths(root, [listener])
    told = [_make_safe(entry, root, is_closed, budget) for entry in chosen]
    left_out = len(entries) - len(told)
    text = templates.render("prompts/story.md", entries=told, left_out=left_out)
    return Story(text.strip(), len(told), left_out)


def learn_secrets(entries: Sequence[ChatEntry], chosen: Sequence[ChatEntry] = ()) -> None:
    """Learn the passwords that the requests, the `chosen` entries and the newest others name.

    One is recognised only where it is named, which may be in a turn that is not told.
    """
    searched = {*chosen, *(entry for entry in entries if entry.kind is StoryKind.REQUEST)}
    size = 0
    for entry in reversed(entries):
        searched.add(entry)
        size += len(entry.text) + len(entry.output)
        if size > MAX_SEARCHED:
            break
    masking.learn_from_text("\n".join(f"{each.text}\n{each.output}" for each in searched))


def _choose(entries: Sequence[ChatEntry], budget: int) -> list[ChatEntry]:
    """Take the requests, then the last plan and summary, and then the newest of the rest."""
    chosen: set[int] = set()
    spent = 0

    def take(index: int, limit: float) -> bool:
        nonlocal spent
        if index in chosen:
            return True
        entry = entries[index]
        text = _shorten(entry, budget) + entry.output[-MAX_OUTPUT:]
        size = len(text.encode(errors="replace")) + ENTRY_BYTES
        if spent + size > limit:
            return False
        chosen.add(index)
        spent += size
        return True

    def list_newest(kind: StoryKind) -> list[int]:
        return [at for at in reversed(range(len(entries))) if entries[at].kind is kind]

    requests = list_newest(StoryKind.REQUEST)
    # The first one often states the goal, so it comes right after the last.
    for index in requests[:1] + requests[-1:] + requests:
        take(index, budget * REQUESTS_SHARE)
    for kind in OVERVIEWS:
        for index in list_newest(kind)[:1]:
            take(index, budget)
    for index in reversed(range(len(entries))):
        if not take(index, budget) and entries[index].kind is not StoryKind.REQUEST:
            break
    return [entries[index] for index in sorted(chosen)]


def _shorten(entry: ChatEntry, budget: int) -> str:
    """Return an entry's text, without its middle if it is too long."""
    text = entry.text
    most = MAX_OVERVIEW if entry.kind in OVERVIEWS else MAX_TEXT
    if entry.kind is StoryKind.REQUEST:
        bytes_each = len(text.encode(errors="replace")) / max(1, len(text))
        most = int(budget * REQUESTS_SHARE / bytes_each) - 200
    if len(text) <= most:
        return text
    half = most // 2
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters left out]\n{text[-half:]}"


def _make_safe(
    entry: ChatEntry, root: Path, is_closed: Callable[[Path], bool], budget: int
) -> ChatEntry:
    """Mask an entry, and only then cut it, since half a secret is not recognised."""
    output = masking.mask(entry.output)
    if len(output) > MAX_OUTPUT:
        output = f"[...]{output[-MAX_OUTPUT:]}"
    words = re.findall(r"[^\s\"'`;|&<>()=\0]+", entry.text[:MAX_TEXT]) if output else []
    if any(is_closed(root / word) for word in words):
        output = CLOSED_OUTPUT
    text = entry.text.removeprefix(f"{root}/") if entry.kind is StoryKind.EDIT else entry.text
    masked = entry._replace(text=masking.mask(text))
    return masked._replace(text=_shorten(masked, budget), output=output)
