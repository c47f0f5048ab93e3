"""Commands such as `/ro dismiss REASON`, which maintainers write on a pull request."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from ro import store
from ro.errors import RoError
from ro.github.client import NOT_FOUND, GitHubClient, GitHubError
from ro.github.conversation import PullComment, PullConversation
from ro.github.shared_ledger import SharedLedger
from ro.review import ledger

VERBS = ("dismiss", "defer", "dispute", "reopen")
# GitHub reports the role `maintain` as `write`, and `triage` as `read`.
_MAINTAINER_PERMISSIONS = ("admin", "write")
_COMMAND = re.compile(r"\s*/ro[ \t]+(\w+):?", re.IGNORECASE)
_ID = re.compile(r"[\s,]*(F[0-9]{1,12})\b:?", re.IGNORECASE)


class CommandWords(NamedTuple):
    verb: str
    ids: Sequence[str]  # as on the pull request
    reason: str


class ReplyCommand(NamedTuple):
    comment: PullComment
    words: CommandWords
    fingerprint: str  # of the finding in whose thread it is, or ""


class HeardCommands(NamedTuple):
    commands: Sequence[ReplyCommand]  # the maintainers', the oldest first
    notes: Sequence[str]  # on those of others


def parse(body: str) -> CommandWords | None:
    """Read the command with which a comment begins."""
    command = _COMMAND.match(body)
    if not command:
        return None
    ids = []
    end = command.end()
    while found := _ID.match(body, end):
        ids.append(found[1].upper())
        end = found.end()
    return CommandWords(command[1].lower(), ids, body[end:].strip()[: ledger.MAX_REASON])


def collect(client: GitHubClient, talk: PullConversation, posted: SharedLedger) -> HeardCommands:
    """Return the commands that no earlier review has dealt with."""
    answered = set(posted.answered)
    why_ignored = cache(lambda login: _why_ignored(client, login))
    commands = []
    notes = []
    for command in sorted(_find_commands(talk), key=lambda command: command.comment.created):
        if command.comment.id in answered:
            continue
        author = command.comment.author
        if why_ignored(author):
            notes.append(f"A command by {author} was ignored: {why_ignored(author)}")
        else:
            commands.append(command)
    return HeardCommands(commands, list(dict.fromkeys(notes)))


def apply(
    root: Path, thread: int, commands: Sequence[ReplyCommand], posted: SharedLedger
) -> list[str]:
    """Record the commands' decisions, and return a line on each one that was refused."""
    refusals = []
    for command in commands:
        try:
            with store.transaction():
                _decide(root, thread, command, _find_fingerprints(command, posted))
        except RoError as error:
            refusals.append(f"A command by {command.comment.author} was refused: {error}")
    return refusals


def _find_commands(talk: PullConversation) -> Iterator[ReplyCommand]:
    places = [(thread.replies, thread.label.fingerprint) for thread in talk.threads]
    for comments, fingerprint in (*places, (talk.comments, "")):
        for comment in comments:
            words = parse(comment.body)
            if words and comment.author and not comment.is_by_bot:
                yield ReplyCommand(comment, words, fingerprint)


def _why_ignored(client: GitHubClient, login: str) -> str:
    """Return "" for a maintainer. A comment's `authorAssociation` would include mere readers."""
    path = f"repos/{client.pull.repository}/collaborators/{quote(login, safe='')}/permission"
    try:
        if client.get(path)["permission"] in _MAINTAINER_PERMISSIONS:
            return ""
    except GitHubError as error:
        if not error.is_denied:
            raise
        if error.status != NOT_FOUND:
            return f"their rights could not be read. {error}"
    return "they cannot write to this repository."


def _find_fingerprints(command: ReplyCommand, posted: SharedLedger) -> set[str]:
    """Return those of the findings that a command is about, or refuse it."""
    verb, ids, reason = command.words
    if verb not in VERBS:
        raise RoError(f"expected one of {', '.join(VERBS)} after /ro.")
    if not reason and verb != "reopen":
        raise RoError(f"say why, after /ro {verb}.")
    known = {finding.id: finding.fingerprint for finding in posted.findings}
    unknown = [finding_id for finding_id in ids if finding_id not in known]
    if unknown:
        raise RoError(f"this pull request has no finding {unknown[0]}.")
    named = {known[finding_id] for finding_id in ids}
    if not command.fingerprint:
        if not named:
            raise RoError(f"outside a finding's thread, name it, as in /ro {verb} F1.")
        return named
    if named - {command.fingerprint}:
        raise RoError("it is in one finding's thread, and names another.")
    return {command.fingerprint}


def _decide(root: Path, thread: int, command: ReplyCommand, fingerprints: set[str]) -> None:
    verb, _, reason = command.words
    meant = [each for each in ledger.list_findings(thread) if each.fingerprint in fingerprints]
    if not meant:
        raise RoError("the review has started over, without that finding.")
    for finding in meant:
        ledger.decide(root, finding.id, verb, reason, f"github:{command.comment.author}")
