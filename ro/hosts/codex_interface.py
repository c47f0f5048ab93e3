"""Opens Codex's interface. A story goes in through its app server, which owns the transcripts."""

import re
from collections.abc import Callable
from pathlib import Path

from ro import encoding
from ro.hosts import codex_server
from ro.hosts.codex_server import AppServer, SharedAppServer
from ro.hosts.interfaces import StoryRefused
from ro.hosts.transcripts import ChatFile
from ro.providers.codex import configuration
from ro.providers.protocol import get_table


def add_story(binary: Path, folder: Path, chat: ChatFile | None, tell: Callable[[], str]) -> str:
    if not chat:
        with codex_server.connect(AppServer, binary, folder) as server:
            server.send("thread/start", cwd=encoding.as_text(str(folder)))
            return _inject(server, "thread/start", tell())
    try:
        return _add_to_thread(AppServer, binary, chat, folder, tell)
    except StoryRefused:  # the shared server keeps a thread for a while after its window closes
        return _add_to_thread(SharedAppServer, binary, chat, folder, tell)


def list_arguments(session: str, message: str, had_runs: bool) -> list[str]:
    arguments = ["resume", session] if session else []
    if had_runs and configuration.read_user_setting("approval_policy") != "never":
        arguments += ["--ask-for-approval", "on-request"]  # the thread remembers a run's `never`
    return [*arguments, "--", message] if message else arguments


def as_plain_text(text: str) -> str:
    return re.sub(r"\$(?=[\w:-])", "$\u200b", text)


def _add_to_thread(
    kind: type[AppServer], binary: Path, chat: ChatFile, folder: Path, tell: Callable[[], str]
) -> str:
    with codex_server.connect(kind, binary, folder) as server:
        server.send("thread/resume", threadId=chat.session, excludeTurns=True)
        return _inject(server, "thread/resume", tell())


def _inject(server: AppServer, opened_by: str, text: str) -> str:
    session = str(get_table(server.receive(opened_by), "thread").get("id"))
    item = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}
    server.send("thread/inject_items", threadId=session, items=[item])
    server.receive("thread/inject_items")
    return session
