"""Asks a model for JSON that fits a schema, and asks once more if the answer cannot be used."""

import json
import math
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from ro import codec, templates
from ro.codec import Json
from ro.errors import UNAVAILABLE, RoError
from ro.providers.protocol import Call, Reply, paragraphs
from ro.runs import fallback
from ro.runs.context import Run
from ro.runs.fallback import Continuation

T = TypeVar("T")


class ParsedReply(NamedTuple, Generic[T]):
    reply: Reply
    value: T


class UnusableAnswer(RoError):
    """A model's second answer could not be used either."""

    def __init__(self, reply: Reply, fault: str) -> None:
        super().__init__(f"{reply.provider} gave no usable answer: {fault}.", UNAVAILABLE)
        self.reply = reply
        self.fault = fault


def object_schema(**properties: Json) -> Json:
    """Return an object's schema as OpenAI's strict mode wants it: all keys required, no others."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def ask_for_json(
    run: Run,
    providers: Sequence[str],
    call: Call,
    parse: Callable[[str], T],
    *,
    reminder: str = "",
    repairers: Callable[[Reply], Sequence[str]] = lambda first: [first.provider],
    seconds_each: float = math.inf,
) -> ParsedReply[T]:
    """Return the first answer for which `parse` raises no ValueError, of at most two.

    The second is asked of the `repairers`, with the fault and the `reminder`.
    """
    first = fallback.call_with_fallback(run, providers, call, seconds_each=seconds_each)
    try:
        return ParsedReply(first, parse(first.answer))
    except (ValueError, RecursionError) as fault:
        run.say(f"{first.provider}: its reply is not valid ({fault}); asking once more")
        words = templates.render("prompts/repair_json.md", fault=fault, reminder=reminder)
    return follow_up(run, repairers(first), call, first, words, parse, seconds_each)


def ask_for_record(
    run: Run,
    providers: Sequence[str],
    call: Call,
    record_type: type[T],
    check: Callable[[T], object] = lambda record: None,
) -> T:
    """Return an answer that fits the call's schema, and for which `check` raises no ValueError."""

    def parse(answer: str) -> T:
        record = decode_valid(record_type, call.schema or {}, json.loads(answer))
        check(record)
        return record

    def list_repairers(first: Reply) -> list[str]:
        return sorted(providers, key=lambda name: name != first.provider)

    return ask_for_json(run, providers, call, parse, repairers=list_repairers).value


def decode_valid(record_type: type[T], schema: Json, value: object) -> T:
    """Return a value as a record, or raise ValueError if it does not fit the schema."""
    import fastjsonschema

    return codec.decode(record_type, fastjsonschema.validate(schema, value))


def follow_up(
    run: Run,
    providers: Sequence[str],
    call: Call,
    first: Reply,
    words: str,
    parse: Callable[[str], T],
    seconds_each: float = math.inf,
) -> ParsedReply[T]:
    """Send more words in the conversation of the `first` reply to a call, and parse the answer."""
    second = fallback.call_with_fallback(
        run,
        providers,
        call._replace(prompt=paragraphs(call.prompt, words)),
        continuation=Continuation(first, call._replace(prompt=words)),
        seconds_each=seconds_each,
    )
    try:
        return ParsedReply(second, parse(second.answer))
    except (ValueError, RecursionError) as fault:
        raise UnusableAnswer(second, str(fault)) from fault
