"""Calls an agent with a follow-up: in its own conversation, or with the earlier turns retold."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import NamedTuple

from ro import masking, templates
from ro.errors import RoError
from ro.providers.protocol import Call, Outcome, Reply, paragraphs
from ro.runs import fallback, records, typed_secrets
from ro.runs.context import Run
from ro.runs.fallback import Continuation
from ro.runs.records import AttemptRecord, RunRecord
from ro.runs.requests import TaskRequest
from ro.tasks import prompt
from ro.tasks.prompt import PromptPart
from ro.tasks.result import TaskResult

MAX_TURNS = 8  # retold to a provider that takes over, besides the first
SECRET_NOT_STORED = (
    "The task must be told anew, and what you typed for it held a secret, which was not stored. "
    'Give it again in a follow-up: ro resume "the same words"'
)


class _Conversation(NamedTuple):
    """The provider's conversation in which a follow-up goes on."""

    last_reply: Reply
    seen_parts: set[int]  # the digests of the prompt parts that it holds already
    unheard: list[RunRecord]  # the later turns, which it may never have been sent


class _RetoldTurn(NamedTuple):
    asked: str
    answer: str | None


def call_with_follow_up(
    run: Run,
    task: TaskRequest,
    providers: list[str],
    call: Call,
    parts: Callable[[], list[PromptPart]],
    cleanup: ExitStack,
) -> tuple[Call, Reply]:
    """Return the call that would tell any provider the whole story, and the reply.

    That call's images last until `cleanup` closes.
    """
    from ro.tasks import attachments

    assert task.follows
    turns = records.with_ancestors(task.follows)
    conversation = _find_conversation(turns)
    typed = _words_as_typed(turns, task.words)
    run.typed_text = "\n".join([run.typed_text, *typed.values()])
    changed_earlier = {path for turn in turns if not turn.undone for path in turn.changed}

    def refuse() -> str:
        raise RoError(SECRET_NOT_STORED)

    def new_parts() -> str:
        seen = conversation.seen_parts
        unseen = [part for part in parts() if not (part.is_background and part.digest in seen)]
        return prompt.join_parts(unseen)

    def changed_files() -> list[str]:
        return sorted(changed_earlier.union(run.changed_files()))

    missed = _retell(conversation.unheard, typed) if conversation.unheard else ""
    if missed is None:
        raise RoError(SECRET_NOT_STORED)
    short = call._replace(preamble=new_parts, prompt=paragraphs(missed, call.prompt))
    story = _retell(turns, typed)
    if story is None:  # the conversation itself still has the real words, but no other can get them
        whole = call._replace(preamble=refuse)
    else:
        whole = call._replace(prompt=paragraphs(story, call.prompt))
    unheard = _list_images(conversation.unheard, task)
    heard = [path for path in _list_images(turns, task) if path not in unheard]
    unheard_images = cleanup.enter_context(attachments.keep_images(run, unheard))
    heard_images = cleanup.enter_context(attachments.keep_images(run, heard))
    short = short._replace(images=unheard_images + call.images)
    whole = whole._replace(images=heard_images + short.images)
    continuation = Continuation(conversation.last_reply, short)
    return whole, fallback.call_with_fallback(run, providers, whole, changed_files, continuation)


def find_last_reply(task: RunRecord) -> Reply:
    """Return the provider and the session in which a task would go on. Both may be empty."""
    return _find_conversation(records.with_ancestors(task.id)).last_reply


def task_of(turn: RunRecord) -> TaskRequest:
    assert isinstance(turn.request, TaskRequest)
    return turn.request


def _find_conversation(turns: list[RunRecord]) -> _Conversation:
    """Find the latest conversation in which some work was done, or else the latest of all."""
    attempts = [(turn, attempt) for turn in turns for attempt in turn.attempts()]
    # A call in a step is not the agent's own: it rules on changed tests, elsewhere.
    begun = [(turn, attempt) for turn, attempt in attempts if attempt.session and not attempt.step]
    worked = [(turn, attempt) for turn, attempt in begun if _did_some_work(attempt)] or begun
    if not worked:
        return _Conversation(Reply(Outcome.OK), set(), [])
    _, last = worked[-1]
    reply = Reply(Outcome.OK, answer=last.said, session=last.session, provider=last.provider)
    heard = [turn for turn, attempt in worked if attempt.session == last.session]
    seen_parts: set[int] = set()
    for turn in heard:
        result = turn.details_as(TaskResult)
        if result and result.prompt_parts:
            seen_parts.update(result.prompt_parts)
    unheard = [turn for turn in turns if turn.number > heard[-1].number]
    return _Conversation(reply, seen_parts, unheard)


def _list_images(turns: list[RunRecord], task: TaskRequest) -> list[str]:
    """Return the images of these turns, but for those that the task attaches again."""
    found = dict.fromkeys(path for turn in turns for path in task_of(turn).images)
    return [path for path in found if path not in task.images]


def _did_some_work(attempt: AttemptRecord) -> bool:
    was_cut_short = attempt.outcome in (Outcome.CANCELLED, Outcome.ERROR, Outcome.COST)
    return bool(attempt.said) or was_cut_short


def _words_as_typed(turns: list[RunRecord], follow_up: str) -> dict[str, str]:
    """Return the user's words by run, but for those with a secret that is not at hand."""
    typed = {}
    for turn in turns:
        words = task_of(turn).words
        if turn.typed_secrets is None and masking.UNKEYED in words:
            # 0.1.0's placeholder cannot be checked, so any secret in the follow-up is taken for it.
            if masking.mask(follow_up) != follow_up:
                typed[turn.id] = words
            continue
        wanted = masking.placeholders_in(words).intersection(turn.typed_secrets or ())
        values = typed_secrets.recover_values(wanted, follow_up)
        if values is not None:
            typed[turn.id] = masking.unmask(words, values)
    return typed


def _retell(turns: list[RunRecord], typed: Mapping[str, str]) -> str | None:
    """Return the first turn and the latest ones for a prompt, or None if words are lacking."""
    chosen = turns[:1] + turns[1:][-MAX_TURNS:]
    if any(turn.id not in typed for turn in chosen):
        return None
    retold = [
        _RetoldTurn(paragraphs(typed[turn.id], task_of(turn).piped), turn.answer) for turn in chosen
    ]
    text = templates.render("prompts/earlier.md", turns=retold)
    return prompt.join_parts([PromptPart("Earlier in this conversation", text, "")])
