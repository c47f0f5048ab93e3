"""Masking what goes to a model and what comes back. `asking` passes every call and every reply through here."""

import json
from contextlib import suppress

from ro import secrets, templates
from ro.providers.protocol import Call, Json, Reply, paragraphs


def mask_call(call: Call, request: Json) -> Call:
    """What the user typed stays as it is, wherever it stands in the call."""
    typed = _typed(request)
    prompt = secrets.mask(call.prompt, sparing=typed)

    def preamble() -> str:
        text = secrets.mask(call.preamble(), sparing=typed)
        if call.access != "read" and (
            secrets.placeholders_in(text) or secrets.placeholders_in(prompt)
        ):
            return paragraphs(text, templates.render("prompts/masked.md").strip())
        return text

    return call._replace(prompt=prompt, preamble=preamble)


def mask_reply(reply: Reply, call: Call, request: Json) -> Reply:
    """An answer in words may repeat to the user what they typed; the store masks that too."""
    typed = _typed(request)
    if call.access != "read":
        secrets.look_again()  # the agent may have made a secret file
    secrets.learn_from_text(typed)
    answer = (
        _masked_json(reply.answer) if call.schema else secrets.mask(reply.answer, sparing=typed)
    )
    denials = tuple(map(secrets.mask, reply.denials))
    return reply._replace(answer=answer, message=secrets.mask(reply.message), denials=denials)


def _typed(request: Json) -> str:
    """Piped input and code were masked when they were read, so any secret in this text was typed."""
    own = {
        key: value for key, value in request.items() if key != "verify"
    }  # if it was typed, the flags have it too
    return "\n".join(secrets.strings_in(own))


def _masked_json(answer: str) -> str:
    """String by string, since JSON's escapes could hide a secret, and masking could break them."""
    start, end = answer.find("{"), answer.rfind("}") + 1
    with suppress(ValueError, RecursionError):
        value = json.loads(answer[start:end])
        masked = secrets.mask_within(value)
        body = answer[start:end] if masked == value else json.dumps(masked)
        return secrets.mask(answer[:start]) + body + secrets.mask(answer[end:])
    return secrets.mask(answer)
