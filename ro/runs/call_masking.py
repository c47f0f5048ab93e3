"""Masks what goes to a model and what comes back. `fallback` passes every call through here."""

import json
from contextlib import suppress

from ro import masking, templates
from ro.providers.protocol import Call, Reply, paragraphs


def mask_call(call: Call, typed_text: str) -> Call:
    """Mask a call's prompt and preamble. What the user typed stays, wherever it stands."""
    prompt = masking.mask(call.prompt, sparing=typed_text)

    def preamble() -> str:
        text = masking.mask(call.preamble(), sparing=typed_text)
        has_placeholders = masking.placeholders_in(text) or masking.placeholders_in(prompt)
        if call.access != "read" and has_placeholders:
            return paragraphs(text, templates.render("prompts/masked.md").strip())
        return text

    return call._replace(prompt=prompt, preamble=preamble)


def mask_reply(reply: Reply, call: Call, typed_text: str) -> Reply:
    """Mask a reply. An answer in words may repeat what the user typed; the store masks that."""
    if call.access != "read":
        masking.reread_secret_files()  # the agent may have made a secret file
    masking.learn_from_text(typed_text)
    if call.schema:
        answer = _mask_json(reply.answer)
    else:
        answer = masking.mask(reply.answer, sparing=typed_text)
    denials = tuple(map(masking.mask, reply.denials))
    return reply._replace(answer=answer, message=masking.mask(reply.message), denials=denials)


def _mask_json(answer: str) -> str:
    """Mask string by string: JSON's escapes could hide a secret, and masking could break them."""
    start = answer.find("{")
    end = answer.rfind("}") + 1
    with suppress(ValueError, RecursionError):
        body = answer[start:end]
        value = json.loads(body)
        masked = masking.mask_json(value)
        if masked != value:
            body = json.dumps(masked)
        return masking.mask(answer[:start]) + body + masking.mask(answer[end:])
    return masking.mask(answer)
