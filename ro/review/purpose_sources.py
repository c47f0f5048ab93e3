"""Finds a change's purpose in its commits, in the runs that made it and in the caller's chat."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ro import git, hosts
from ro.errors import RoError
from ro.git import trees
from ro.git.object_store import ReadObject
from ro.git.trees import TreeDifference, TreeEntry
from ro.hosts import briefing_marks, transcripts
from ro.hosts.transcripts import ChatEntry, StoryKind
from ro.review import file_filter, git_cache, purpose, threads
from ro.review.purpose import Statement
from ro.review.subject import Subject
from ro.runs import records
from ro.runs.caller import Caller
from ro.runs.records import RunRecord
from ro.runs.requests import TaskRequest, WorkflowRequest

MAX_COMMITS = 20
MAX_SEARCHED_RUNS = 30
MAX_RUNS = 5
MAX_COMPARED_FILES = 20  # of one run
MAX_COMPARED_BYTES = 2**20  # of one file
MAX_CHAT_TURNS = 6
_OUR_CHAT_COMMANDS = ("/ro:", "$ro:")


def find_purpose(
    root: Path, caller: Caller, subject: Subject, changed: list[TreeDifference]
) -> tuple[Statement, ...]:
    """Return the subject's own statements and those that can be found for it, fit for a prompt."""
    statements = list(subject.purpose)
    is_flow = subject.key.startswith(threads.WORKFLOW_KEY_PREFIX)
    if subject.is_plan or subject.turn_start or is_flow:  # these bring their own
        return purpose.fit(statements)
    by_path = {change.path: change for change in changed}
    if subject.commits:
        statements += _read_commit_messages(root, subject.commits)
    for record in _find_runs(root, by_path):
        statements.append(Statement(purpose.TASK, _task_of(record)))
        if record.kind == "task":
            statements.append(Statement(purpose.CLAIM, record.answer or ""))
    if not subject.key:  # the work in hand
        statements += _read_chat(root, caller, by_path)
    return purpose.fit(statements)


def _read_commit_messages(root: Path, commits: str) -> list[Statement]:
    options = ("-z", "--format=%B", "--encoding=UTF-8", "--no-show-signature", "--no-merges")
    log = git.run(root, "log", *options, "--reverse", f"--max-count={MAX_COMMITS}", commits, "--")
    return [Statement(purpose.COMMIT, text) for text in log.decode(errors="replace").split("\0")]


def _task_of(record: RunRecord) -> str:
    request = record.request
    if isinstance(request, TaskRequest):
        return request.words or request.piped
    if isinstance(request, WorkflowRequest):
        return request.task
    return ""


def _find_runs(root: Path, changes: Mapping[str, TreeDifference]) -> list[RunRecord]:
    """Return the latest tasks and workflows whose work is in this change, the earliest first."""
    condition = "project = ? AND kind IN ('task', 'workflow') AND changed != '[]' AND NOT undone"
    recent = records.select(condition, (os.fsencode(root),), MAX_SEARCHED_RUNS)
    found = []
    for record in recent:
        if changes.keys().isdisjoint(record.changed):
            continue
        with suppress(RoError):  # the run's snapshots are gone
            if _has_work_of(root, record, changes):
                found.append(record)
        if len(found) == MAX_RUNS:
            break
    return found[::-1]


def _has_work_of(root: Path, record: RunRecord, changes: Mapping[str, TreeDifference]) -> bool:
    """Whether the change adds or removes at least half of the lines that a run did.

    A shared file is not enough: that run's work may be in the base, or thrown away. Files that the
    change lacks do not count, since a review may be of some of them.
    """
    if not (record.before and record.after):
        return False
    store = git_cache.open_store(root)
    paths = [path for path in record.changed if path in changes][:MAX_COMPARED_FILES]
    with store.reader() as read:
        find = trees.make_finder(read)
        edits = [
            TreeDifference(path, find(record.before.tree, path), find(record.after.tree, path))
            for path in paths
        ]
        if all(edit == changes[edit.path] for edit in edits):
            return True
        compared = [*edits, *(changes[path] for path in paths)]
        versions = [entry for each in compared for entry in (each.old, each.new)]
        sizes = file_filter.read_blob_sizes(store, versions)
        small = {oid for oid, size in sizes.items() if size <= MAX_COMPARED_BYTES}
        made = kept = 0
        for edit in edits:
            lines = _changed_lines(read, edit, small)
            made += len(lines)
            kept += len(lines & _changed_lines(read, changes[edit.path], small))
    return kept > 0 and 2 * kept >= made


def _changed_lines(read: ReadObject, change: TreeDifference, small: set[str]) -> set[bytes]:
    """Return the lines that only one side has, each with the mark that it has in a diff."""

    def lines_of(entry: TreeEntry | None) -> set[bytes]:
        if not entry or entry.oid not in small:
            return set()
        return {line.strip() for line in read(entry.oid).splitlines()} - {b""}

    old = lines_of(change.old)
    new = lines_of(change.new)
    return {b"+" + line for line in new - old} | {b"-" + line for line in old - new}


def _read_chat(root: Path, caller: Caller, paths: Collection[str]) -> list[Statement]:
    """Return what the user has asked since the chat began to work on these files, and its claim."""
    turns = _split_into_turns(_read_entries(caller))
    working = [index for index, turn in enumerate(turns) if _edits(root, turn, paths)]
    if not working:
        working = [index for index, turn in enumerate(turns) if _names(turn, paths)]
    if not working:
        return []
    # Later messages count too, since they may take something back.
    indexes = [*working[-MAX_CHAT_TURNS:], *range(working[-1] + 1, len(turns))[-MAX_CHAT_TURNS:]]
    requests = [turns[index][0].text for index in indexes]
    statements = [
        Statement(purpose.CHAT, text)
        for text in requests
        if not text.startswith(_OUR_CHAT_COMMANDS)
    ]
    last = turns[working[-1]][-1]
    if last.kind is StoryKind.SAID:
        statements.append(Statement(purpose.CLAIM, last.text))
    return statements


def _read_entries(caller: Caller) -> list[ChatEntry]:
    host = hosts.find_host(caller.host)
    reader = host.load_transcripts() if host else None
    chat = reader.find_chat(caller.session) if reader else None
    if not (reader and chat):
        return []
    return briefing_marks.drop_own(reader.read_transcript(chat.path).entries)


def _split_into_turns(entries: Sequence[ChatEntry]) -> list[list[ChatEntry]]:
    """Return the chat's turns, each of which begins with the user's words."""
    turns: list[list[ChatEntry]] = []
    for entry in entries:
        if entry.kind is StoryKind.REQUEST:
            if entry.text != transcripts.IMAGE:
                turns.append([entry])
        elif turns:
            turns[-1].append(entry)
    return turns


def _edits(root: Path, turn: list[ChatEntry], paths: Collection[str]) -> bool:
    return any(path in paths for path in transcripts.list_edited(turn, root))


def _names(turn: list[ChatEntry], paths: Collection[str]) -> bool:
    """Whether a command or a subagent names one of the files. That is all that their edits show."""
    if turn[0].text.startswith(_OUR_CHAT_COMMANDS):
        return False
    texts = [each.text for each in turn if each.kind in (StoryKind.COMMAND, StoryKind.SUBAGENT)]
    words = re.findall(r"[\w./-]*\w", "\n".join(texts))
    return any(word.removeprefix("./") in paths for word in words)
