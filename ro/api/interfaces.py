"""Opens a host's own interface on a chat, and sees how the chat ended."""

import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ro import hosts
from ro.config.layers import Config
from ro.errors import UNAVAILABLE, RoError
from ro.hosts.base import Host
from ro.hosts.transcripts import ChatFile
from ro.process import foreground
from ro.providers import registry, specs
from ro.runs import chat_runs, chat_spans
from ro.runs.caller import Caller
from ro.switching import chats, fences, links


class UntoldLink(NamedTuple):
    """A link to a chat that has no id yet."""

    chat: str
    position: int


class ChatOpening(NamedTuple):
    """An interface that is ready to be opened."""

    config: Config
    host: Host
    folder: Path
    session: str = ""  # none for a new chat
    message: str = ""
    link: UntoldLink | None = None


class ChatEnding(NamedTuple):
    exit_code: int
    at_limit: ChatFile | None  # the chat, if it ended at a limit and has not been left


def require_person_or_chat(caller: Caller) -> None:
    if caller.depth:
        raise RoError("An agent that ro started cannot open or move a chat.")
    caller.refuse_if_nested_or_sandboxed()


def list_openable() -> list[Host]:
    return [host for host in hosts.HOSTS if host.load_interface() and host.load_transcripts()]


def require_usable(config: Config, host: Host) -> Path:
    """Return a host's program, or raise RoError if this project's code may not go there."""
    if not config.permitted([host.provider]):
        raise RoError(f"This project's `providers` list does not allow {host.provider}.")
    binary = registry.find_binary(host.provider, config)
    if not binary:
        hint = specs.BY_NAME[host.provider].install_hint
        raise RoError(f"{host.title} is not installed. Get it with: {hint}", UNAVAILABLE)
    return binary


def attend(opening: ChatOpening) -> ChatEnding:
    """Give the terminal to the interface until the user closes it."""
    host = opening.host
    root = opening.config.root
    interface = host.load_interface()
    assert interface
    binary = require_usable(opening.config, host)
    had_runs = bool(opening.session) and links.is_from_a_run(opening.session)
    argv = [str(binary), *interface.list_arguments(opening.session, opening.message, had_runs)]
    began = time.time()
    env: dict[str, str | None] = dict.fromkeys(hosts.session_variables())
    env[fences.OPENED_VARIABLE] = str(int(began))
    chat_id = f"{host.name}:{opening.session}"
    try:
        exit_code = foreground.run(argv, opening.folder, env, lambda: _keep_spans(root, chat_id))
    finally:
        chat_runs.close_chat(root, chat_id)
    chat = chats.find(chat_id) or _find_new_chat(root, host, began)
    if chat and opening.link:
        links.record(opening.link.chat, chat.id, opening.link.position)
    if not chat or fences.is_left(chat.session) or not chats.find_limit(host, chat.path):
        return ChatEnding(exit_code, None)
    return ChatEnding(exit_code, chat)


def _keep_spans(root: Path, chat_id: str) -> None:
    with suppress(RoError, OSError):  # closing the span reports it
        for span in chat_spans.list_open(root, chat_id):
            chat_runs.keep_start(span)


def _find_new_chat(root: Path, host: Host, since: float) -> ChatFile | None:
    for chat in chats.list_all(root):
        if chat.modified < since:
            break
        if chat.host == host.name and not links.is_from_a_run(chat.session):
            return chat
    return None
