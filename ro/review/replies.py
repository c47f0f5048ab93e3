"""The schema of a reviewer's reply, and how one is read."""

import json
import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from ro import encoding
from ro.codec import Json
from ro.config.settings import SEVERITIES
from ro.review import similarity
from ro.review.findings import Claim
from ro.runs.json_answers import object_schema

MAX_TEXT = 8000
MAX_LINE_NUMBER = 2**31 - 1

_STRING = {"type": "string"}
_INTEGER = {"type": "integer"}
_FINDING = object_schema(
    severity={"type": "string", "enum": list(SEVERITIES)},
    title=_STRING,
    body=_STRING,
    file=_STRING,
    line_start=_INTEGER,
    line_end=_INTEGER,
    evidence=_STRING,
    confidence={"type": "number"},
    recommendation=_STRING,
    same_as=_STRING,
)
_RULING = object_schema(
    id=_STRING, status={"type": "string", "enum": ["fixed", "open", "withdrawn"]}, reason=_STRING
)
_RULING_WITH_QUOTE = object_schema(**_RULING["properties"], file=_STRING, evidence=_STRING)


class FindingRuling(NamedTuple):
    """What a reviewer says of an earlier finding."""

    provider: str
    id: str
    status: str
    reason: str
    file: str = ""
    evidence: str = ""  # a new quote, for a finding that had none in the code


class ReviewOpinion(NamedTuple):
    """What a reviewer said in one call."""

    provider: str
    has_reviewed: bool  # False if it could not read or judge the material
    summary: str
    rulings: list[FindingRuling]
    claims: list[Claim]


def build_schema(with_quotes: bool) -> Json:
    """Return the reply's schema. `with_quotes` lets a ruling bring a quote."""
    return _reply_schema(_RULING_WITH_QUOTE if with_quotes else _RULING)


def parse_answer(answer: str) -> Json:
    """Return the answer's JSON, bare or in a code fence. A ValueError says what is wrong."""
    fenced = re.search(r"(?ms)^```(?:json)?\s*(\{.*\})\s*```", answer, re.IGNORECASE)
    text = fenced[1] if fenced else answer.strip("\ufeff")
    try:
        value: Json = json.loads(text, parse_constant=str)
    except (ValueError, RecursionError) as error:
        raise ValueError("it is not one JSON object") from error
    _validator()(value)
    return value


def read_opinion(provider: str, reply: Json) -> ReviewOpinion:
    """Make a record of the JSON from `parse_answer`."""
    return ReviewOpinion(
        provider=provider,
        has_reviewed=reply["reviewed"],
        summary=reply["summary"][:MAX_TEXT].strip(),
        rulings=[FindingRuling(provider, **_tidy(ruling)) for ruling in reply["earlier"]],
        claims=[_clamp(Claim(provider, **_tidy(finding))) for finding in reply["findings"]],
    )


def add_new_quotes(claims: list[Claim], second_reply: list[Claim]) -> list[Claim]:
    """Give the claims the quotes that a second reply brought. None is taken back or softened."""
    result = list(claims)
    for new in second_reply:
        if not new.verified or new in claims:
            continue
        best = max(result, key=lambda old: (_likeness(old, new), not old.verified))
        if _likeness(best, new) < similarity.SAME_DEFECT:
            result.append(new)
        elif not best.verified:
            result[result.index(best)] = best.with_quote_of(new)
    return result


def _likeness(old: Claim, new: Claim) -> float:
    if old.title == new.title:
        return 1.0
    return similarity.likeness(old.text, new.text)


def _reply_schema(ruling: Json) -> Json:
    return object_schema(
        reviewed={"type": "boolean"},
        summary=_STRING,
        earlier={"type": "array", "items": ruling},
        findings={"type": "array", "items": _FINDING},
    )


def _tidy(fields: Json) -> Json:
    """Cut the texts of a ruling or a finding, and bring its path and ids into our form."""
    tidy = dict(fields)
    for key, value in fields.items():
        if isinstance(value, str):
            tidy[key] = value[:MAX_TEXT]
        if key == "file":
            tidy[key] = encoding.as_path(tidy[key])
        elif key in ("id", "same_as"):
            tidy[key] = tidy[key].strip().upper()
    return tidy


def _clamp(claim: Claim) -> Claim:
    """Bring a claim's numbers into their ranges, and its title onto one line."""
    start = min(max(1, int(claim.line_start)), MAX_LINE_NUMBER)
    end = min(max(start, int(claim.line_end)), MAX_LINE_NUMBER)
    return claim._replace(
        title=" ".join(claim.title.split()),
        line_start=start,
        line_end=end,
        confidence=min(max(claim.confidence, 0), 1),
    )


@cache
def _validator() -> Callable[[object], object]:
    import fastjsonschema

    either_ruling = _RULING_WITH_QUOTE | {"required": _RULING["required"]}
    validate: Callable[[object], object] = fastjsonschema.compile(_reply_schema(either_ruling))
    return validate
