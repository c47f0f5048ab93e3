"""The secrets that the user typed. The store has only their placeholders, so a resumed run must get them back."""

from collections.abc import Iterable
from typing import cast

from ro import secrets
from ro.config.keys.runs import VERIFY
from ro.errors import RoError
from ro.providers.protocol import Json
from ro.runs.records import RunRecord

KEY = "typed_secrets"  # in a stored request; 0.1.0 has none
_COMMANDS = ("flags", "verify")  # `ro resume` takes these as options, or from the settings


def stored(request: Json) -> Json:
    """A request for the store: masked, and with the placeholders that took the place of the user's words."""
    masked = cast(Json, secrets.mask_within(request))
    return masked | {KEY: sorted(_in_words(masked) - _in_words(request))}


def restored(record: RunRecord, given: str = "") -> Json:
    """A run's request as it was typed. Its secrets come from the `given` words, the secret files or the environment."""
    request = record.request
    words = (
        request.get("task") or request.get("focus") or request.get("options", {}).get("focus") or ""
    )
    if KEY not in request and secrets.UNKEYED in words:
        if given:
            whole = given + _piped_after(given, words)
            return cast(
                Json, secrets.change_strings(request, lambda text: text.replace(words, whole))
            )
    elif (values := recovered(request.get(KEY, ()), given)) is not None:
        return cast(
            Json, secrets.change_strings(request, lambda text: secrets.unmask(text, values))
        )
    fault = "Those words do not have it. " if given else ""
    raise RoError(
        f"What you typed for run {record.id} held a secret, which was not stored. {fault}"
        f'Type it again: ro resume {record.id} "the same words"'
    )


def flags(record: RunRecord) -> dict[str, object]:
    """A run's flags, with the --verify command as it was typed."""
    given: dict[str, object] = record.request["flags"]
    command = str(given.get(VERIFY.key))
    values = recovered(secrets.placeholders_in(command), "")
    if values is None or secrets.UNKEYED in command:
        raise RoError(
            f"The --verify command of {record.id} held a secret, which was not stored. Give --verify again."
        )
    return given | {VERIFY.key: secrets.unmask(command, values)} if values else given


def were_in(record: RunRecord) -> bool:
    """Whether the user's words for a run held any."""
    if KEY in record.request:
        return bool(record.request[KEY])
    return any(secrets.UNKEYED in text for text in secrets.strings_in(record.request))


def recovered(placeholders: Iterable[str], given: str) -> dict[str, str] | None:
    """The value of each placeholder, or None unless all are at hand."""
    wanted = set(placeholders)
    values = secrets.values_of(wanted, given)
    return values if len(values) == len(wanted) else None


def _piped_after(typed: str, stored: str) -> str:
    """0.1.0 stored a workflow's typed words and its piped input as one text."""
    start, whole = secrets.unkeyed(typed), secrets.unkeyed(stored)
    return whole[len(start) :] if whole.startswith(f"{start}\n\n") else ""


def _in_words(request: Json) -> set[str]:
    words = {key: value for key, value in request.items() if key not in (KEY, *_COMMANDS)}
    return secrets.placeholders_in("\n".join(secrets.strings_in(words)))
