"""Tells a provider that takes over what those before it did."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from ro import hosts, templates
from ro.hosts.transcripts import ChatEntry, StoryKind
from ro.providers.protocol import Call, Reply
from ro.runs import story


def add_to_call(
    call: Call, earlier: Sequence[Reply], listener: str, changed_files: Callable[[], list[str]]
) -> Call:
    """Add to the prompt what the `earlier` replies' conversations hold, if anything."""
    entries: dict[str, list[ChatEntry]] = {}  # by session
    for reply in earlier:
        if reply.session not in entries:
            entries[reply.session] = _read_work(reply)
    workers = [reply for reply in earlier if reply.answer or entries[reply.session]]
    changed = changed_files()
    if not (changed or workers):
        return call
    last = (workers or earlier)[-1]
    work = [entry for each in entries.values() for entry in each]
    prompt = templates.render(
        "prompts/handover.md",
        prompt=call.prompt,
        provider=last.provider,
        changed=changed,
        said=last.answer,
        story=story.tell(work, call.root, listener).text if work else "",
    )
    return call._replace(prompt=prompt.strip())


def _read_work(reply: Reply) -> list[ChatEntry]:
    """Return what the agent said and did. A run's requests are in the call already."""
    reader = hosts.load_transcripts_of(reply.provider)
    chat = reader.find_chat(reply.session) if reader and reply.session else None
    if not (reader and chat):
        return []
    with suppress(OSError):
        entries = reader.read_transcript(chat.path).entries
        if reply.is_users_chat:
            return entries
        return [entry for entry in entries if entry.kind is not StoryKind.REQUEST]
    return []
