"""Moves a chat to another host: into its interface, or into a task."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ro import paths, templates
from ro.api import interfaces, tasks
from ro.api.interfaces import ChatOpening, UntoldLink
from ro.config.layers import Config
from ro.config.settings import PROVIDERS, RESERVE
from ro.errors import FAILED, RoError
from ro.hosts.base import Host
from ro.hosts.interfaces import StoryRefused
from ro.hosts.transcripts import ChatFile
from ro.providers import routes
from ro.providers.protocol import paragraphs
from ro.runs import chat_runs, chat_spans, cooldowns, provider_choice, quota
from ro.runs.caller import Caller
from ro.runs.chat_spans import ChatSpan, SpanStart
from ro.runs.lifecycle import NewRun
from ro.runs.records import RunRecord
from ro.runs.requests import TaskRequest
from ro.switching import briefing, chats, fences, links, switch_tasks
from ro.switching.briefing import Briefing
from ro.switching.chats import ListedChat
from ro.tasks import conversation

Say = Callable[[str], None]


class SwitchPlan(NamedTuple):
    config: Config
    source: ListedChat
    target: Host
    original: ChatFile | None  # the target's chat to which this returns

    def describe(self) -> str:
        source = self.source
        name = f' "{source.title}"' if source.title else ""
        way = "back to its earlier chat in" if self.original else "to"
        return f"{chats.host_of(source.file).title}'s chat{name} goes {way} {self.target.title}."


class SwitchPreview(NamedTuple):
    """What would go, and where. `--dry-run --json` prints these fields."""

    chat: str
    to: str
    returns_to: str | None
    told: int
    left_out: int
    story: str


def list_candidates(root: Path, caller: Caller, chat_id: str | None, to: str) -> list[ListedChat]:
    """Return the chat that is meant, or the several that may be."""
    interfaces.require_person_or_chat(caller)
    if chat_id is not None:
        return [chats.describe(chats.find_by_prefix(root, chat_id.strip()))]
    own = chats.find(caller.chat or "")
    found = [chats.describe(own)] if own else chats.list_recent(root, _name_host(to) if to else "")
    if not found:
        raise RoError(
            "This project has no chat to move, or none in a format that ro knows. "
            "A task goes on with: ro resume --provider NAME"
        )
    return found


def plan(config: Config, source: ListedChat, to: str = "") -> SwitchPlan:
    """Choose the target, or raise RoError if the chat cannot go there."""
    others = [host for host in interfaces.list_openable() if host.name != source.file.host]
    if to:
        wanted = [host for host in others if host.name == _name_host(to)]
        problem = f"That chat is in {chats.host_of(source.file).title} already."
    else:
        allowed = provider_choice.allowed_agents(config)
        wanted = [host for name in allowed for host in others if host.provider == name]
        problem = "The `providers` setting allows no other CLI here. See `ro config`."
    if not wanted:
        raise RoError(problem)
    target = wanted[0]
    interfaces.require_usable(config, target)
    routes.require_choice(config.root, [chats.host_of(source.file).provider, target.provider])
    return SwitchPlan(config, source, target, chats.find_partner(source.file.id, target))


def preview(planned: SwitchPlan) -> SwitchPreview:
    told = _write_briefing(planned)
    returns_to = planned.original.id if planned.original else None
    source = planned.source.file.id
    return SwitchPreview(
        source, planned.target.name, returns_to, told.told, told.left_out, told.text
    )


def prepare_interface(planned: SwitchPlan, message: str, say: Say) -> ChatOpening:
    """Give the target's chat the story, take the snapshot, and fence the chat that is left."""
    config, source, target, original = planned
    _require_no_task(config.root)
    interface = target.load_interface()
    assert interface
    binary = interfaces.require_usable(config, target)
    folder = (original or source.file).folder
    folder = folder if folder.is_dir() else config.root
    opening = ChatOpening(config, target, folder, original.session if original else "", message)
    tell = cache(lambda: _write_briefing(planned))
    with ThreadPoolExecutor(1) as pool:
        snapshot = pool.submit(_take_start, config.root, source.file, say)
        try:
            session = interface.add_story(binary, folder, original, lambda: tell().text)
            opening = opening._replace(session=session)
        except StoryRefused as refusal:
            say(f"{target.title} gets the story as a first message, because {refusal}.")
            words = message or templates.render("prompts/stand_by.md")
            opening = opening._replace(
                message=paragraphs(interface.as_plain_text(tell().text), words)
            )
    _report(planned, tell(), say)
    _move_fences(planned)
    caller = Caller(target.name, opening.session)
    assert caller.chat
    start = snapshot.result()
    if start:
        chat = original or chats.find(caller.chat)
        title = f"after the switch to {target.title}"
        chat_spans.save(ChatSpan(start, caller, title, str(chat.path) if chat else ""))
    if not opening.session:
        return opening._replace(link=UntoldLink(source.file.id, tell().position))
    links.record(source.file.id, caller.chat, tell().position)
    return opening


def run_as_task(
    planned: SwitchPlan, message: str, say: Say, start: Callable[[NewRun], RunRecord]
) -> RunRecord:
    """Go on without an interface. `start` does the run."""
    config, source, target, original = planned
    _require_no_task(config.root)
    told = _write_briefing(planned)
    story = told.text
    if original and original.folder != config.root:  # a task runs in the root
        both = (
            briefing.read_unseen(target, original, None),
            briefing.read_unseen(chats.host_of(source.file), source.file, 0),
        )
        story = paragraphs(*(briefing.write(work, config.root, target).text for work in both))
        planned = planned._replace(original=None)
    words = message or templates.render("prompts/carry_on.md").strip()
    session = planned.original.session if planned.original else ""
    task = TaskRequest(words, piped=story, session=session)
    new_run = tasks.prepare(config.with_flag(PROVIDERS, target.provider), task)
    _report(planned, told, say)
    chat_runs.close_chat(config.root, source.file.id)
    earlier_fences = {each: fences.read(each) for each in (source.file.session, session) if each}
    _move_fences(planned)
    record = start(new_run._replace(title=message or f"switch: {source.title}"))
    if not switch_tasks.has_taken_over(record):
        for each, fence in earlier_fences.items():
            fences.restore(each, fence)
        return record
    went_on_in = conversation.find_last_reply(record).session
    if went_on_in:
        links.record(source.file.id, f"{target.name}:{went_on_in}", told.position)
    if went_on_in and session not in ("", went_on_in):
        say(f"{target.title} could not go on in its earlier chat, so a new one was told of both.")
        fences.leave(session, f"a new chat in {target.title}")
    return record


def _require_no_task(root: Path) -> None:
    running = switch_tasks.describe_running(root)
    if running:
        raise RoError(running)


def _name_host(typed: str) -> str:
    names = [host.name for host in interfaces.list_openable()]
    if typed.strip().lower() not in names:
        raise RoError(f"--to: no CLI `{typed[:40]}`. Choose from: {', '.join(names)}.")
    return typed.strip().lower()


def _write_briefing(planned: SwitchPlan) -> Briefing:
    chat = planned.source.file
    told_up_to = links.position_told(chat.id, planned.original.id) if planned.original else None
    work = briefing.read_unseen(chats.host_of(chat), chat, told_up_to)
    if not (work.entries or work.is_return):
        raise RoError(f"ro can read no turn in {chat.path}, so there is nothing to move.", FAILED)
    return briefing.write(work, planned.config.root, planned.target)


def _take_start(root: Path, source: ChatFile, say: Say) -> SpanStart | None:
    try:
        if paths.contains_home(root):
            raise RoError(f"{root} is no project.")
        chat_runs.close_chat(root, source.id)
        return chat_runs.take_start(root)
    except RoError as error:
        say(f"`ro undo` will not cover what happens next. {error}")
        return None


def _report(planned: SwitchPlan, told: Briefing, say: Say) -> None:
    say(planned.describe())
    if told.left_out:
        say(f"Left out for length: the oldest {told.left_out:,} of what was said and done.")
    provider = planned.target.provider
    cooldown = cooldowns.active(planned.config).get(provider)
    window = quota.find_nearly_spent(provider, planned.config[RESERVE])
    if cooldown or window:
        say(f"{planned.target.title} may be at its limit too. See `ro usage`.")


def _move_fences(planned: SwitchPlan) -> None:
    fences.leave(planned.source.file.session, planned.target.title)
    if planned.original:
        fences.note_return(planned.original.session)
