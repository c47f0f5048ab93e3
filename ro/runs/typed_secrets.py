"""The secrets that the user typed into a request.

They go to the model as typed, but the store has only placeholders, so a resumed run must get the
values back: from words that are typed again, from the secret files, or from the environment.
"""

from collections.abc import Callable, Iterable

from ro import codec, masking
from ro.config.layers import Flags
from ro.config.settings import VERIFY
from ro.errors import RoError
from ro.runs.records import RunRecord
from ro.runs.requests import (
    ConsultRequest,
    PlanReviewRequest,
    Request,
    ReviewRequest,
    TaskRequest,
    WorkflowRequest,
)


def typed_text(request: Request, flags: Flags) -> str:
    """Return all the text of a request and its flags.

    Piped input and code were masked when they were read, so any secret in this text was typed.
    """
    return "\n".join([_text_of(request), *masking.strings_in(dict(flags.values))])


def mask_request(request: Request) -> tuple[Request, list[str]]:
    """Return the request for the store, and the placeholders that replaced the user's words."""
    masked = _change_strings(request, masking.mask)
    added = masking.placeholders_in(_text_of(masked)) - masking.placeholders_in(_text_of(request))
    return masked, sorted(added)


def restore_request(record: RunRecord, typed_again: str = "") -> Request:
    """Return a run's request as it was typed, or raise RoError if a secret is not at hand."""
    words = _users_words(record.request)
    if record.typed_secrets is None and masking.UNKEYED in words:
        # The one placeholder of 0.1.0 cannot be checked, so the new words replace the old.
        if typed_again:
            whole = typed_again + _piped_input_after(typed_again, words)
            return _change_strings(record.request, lambda text: text.replace(words, whole))
    else:
        values = recover_values(record.typed_secrets or (), typed_again)
        if values is not None:
            return _change_strings(record.request, lambda text: masking.unmask(text, values))
    fault = "Those words do not have it. " if typed_again else ""
    raise RoError(
        f"What you typed for run {record.id} held a secret, which was not stored. {fault}"
        f'Type it again: ro resume {record.id} "the same words"'
    )


def restore_flags(record: RunRecord) -> Flags:
    """Return a run's flags, with the --verify command as it was typed."""
    command = str(record.flags.values.get(VERIFY.key))
    values = recover_values(masking.placeholders_in(command), "")
    if values is None or masking.UNKEYED in command:
        raise RoError(
            f"The --verify command of {record.id} held a secret, which was not stored. "
            "Give --verify again."
        )
    if not values:
        return record.flags
    restored = {**record.flags.values, VERIFY.key: masking.unmask(command, values)}
    return record.flags._replace(values=restored)


def had_any(record: RunRecord) -> bool:
    """Whether the user's words for a run held a secret."""
    if record.typed_secrets is not None:
        return bool(record.typed_secrets)
    return masking.UNKEYED in typed_text(record.request, record.flags)


def recover_values(placeholders: Iterable[str], typed_again: str) -> dict[str, str] | None:
    """Return the value of each placeholder, or None unless all are at hand."""
    wanted = set(placeholders)
    values = masking.resolve_placeholders(wanted, typed_again)
    return values if len(values) == len(wanted) else None


def _users_words(request: Request) -> str:
    match request:
        case TaskRequest():
            return request.words
        case ReviewRequest() | PlanReviewRequest():
            return request.focus
        case ConsultRequest():
            return request.question
        case WorkflowRequest():
            return request.task or str(request.options.get("focus", ""))
    return ""


def _text_of(request: Request) -> str:
    """Return the strings of a request that the user may have typed."""
    if isinstance(request, WorkflowRequest):
        # This may come from the settings. If it was typed, the flags have it too.
        request = request._replace(test_command="")
    elif isinstance(request, ReviewRequest):
        request = request._replace(turn=None)  # the gate found these paths; nobody typed them
    return "\n".join(masking.strings_in(codec.encode(request)))


def _change_strings(request: Request, change: Callable[[str], str]) -> Request:
    return codec.decode(type(request), masking.map_strings(codec.encode(request), change))


def _piped_input_after(typed: str, stored: str) -> str:
    """Return the piped input that 0.1.0 stored in one text with a workflow's typed words."""
    start = masking.mask_unkeyed(typed)
    whole = masking.mask_unkeyed(stored)
    return whole[len(start) :] if whole.startswith(f"{start}\n\n") else ""
