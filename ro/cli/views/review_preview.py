"""What `ro review --dry-run` prints."""

from ro import secrets, templates
from ro.cli import output
from ro.cli.views import review
from ro.config.settings import CONSULTANTS
from ro.providers import consultant
from ro.providers.protocol import Call, Json
from ro.review.sending.briefing import Briefing, Errand
from ro.review.subject import Subject
from ro.runs import provider_choice


def show(subject: Subject, briefing: Briefing | None, json: bool) -> None:
    errands = briefing.errands if briefing else []
    facts: Json = {
        "target": subject.title,
        "round": len(briefing.rounds) + 1 if briefing else None,
        "author": briefing and briefing.author,
        "left_out": [omission._asdict() for omission in briefing.left_out] if briefing else [],
        "not_reviewed": [omission._asdict() for omission in briefing.not_reviewed]
        if briefing
        else [],
    }
    calls = (_call(briefing, errand) for errand in errands if briefing)
    if json:
        return output.show_json(facts | {"calls": list(calls)})
    amount = (
        templates.format_count(len(errands), "call")
        if errands
        else "nothing new to send, so no call"
    )
    output.show(f"Review of {subject.title}: {amount}.")
    for line in (
        *review.omissions("Left out", facts["left_out"]),
        *review.omissions("Not reviewed", facts["not_reviewed"]),
    ):
        output.show(line)
    for call in calls:
        fallback = f", else {', '.join(call['fallback'])}" if call["fallback"] else ""
        output.show(
            f"\n{'-' * 20} To {call['provider']}{fallback}: {call['bytes']:,} bytes\n{call['prompt']}"
        )
    return None


def _call(briefing: Briefing, errand: Errand) -> Json:
    first, *others = provider_choice.likely_order(briefing.config, errand.seat)
    prompt = secrets.mask(briefing.prompt(errand), sparing=briefing.subject.focus)
    root = briefing.config.root
    if first in CONSULTANTS:
        prompt = consultant.build_prompt(Call(prompt, root, schema=errand.schema, project=root))
    return {
        "provider": first,
        "fallback": others,
        "files": list(errand.part.files) if errand.part else [],
        "bytes": len(prompt.encode(errors="replace")),
        "prompt": prompt,
    }
