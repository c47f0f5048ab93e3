"""The shape of a reviewer's reply, and reading one."""

import json
import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from ro.config.keys.review import SEVERITIES
from ro.providers.protocol import Json
from ro.review.findings import Claim
from ro.runs.schemas import record

MAX_TEXT = 8000


_TEXT, _WHOLE = {"type": "string"}, {"type": "integer"}
_FINDING = record(
    severity={"type": "string", "enum": list(SEVERITIES)},
    title=_TEXT,
    body=_TEXT,
    file=_TEXT,
    line_start=_WHOLE,
    line_end=_WHOLE,
    evidence=_TEXT,
    confidence={"type": "number"},
    recommendation=_TEXT,
    same_as=_TEXT,
)
_RULING = record(id=_TEXT, status={"type": "string", "enum": ["fixed", "open", "withdrawn"]}, reason=_TEXT)
SCHEMA = record(
    reviewed={"type": "boolean"},
    summary=_TEXT,
    earlier={"type": "array", "items": _RULING},
    findings={"type": "array", "items": _FINDING},
)


class Ruling(NamedTuple):
    """What a reviewer says of an earlier finding."""

    provider: str
    id: str
    status: str
    reason: str


class Opinion(NamedTuple):
    provider: str
    summary: str
    rulings: list[Ruling]
    claims: list[Claim]


def parse(answer: str) -> Json:
    """The reply's JSON, bare or in a code fence. A ValueError says what is wrong with it."""
    fenced = re.search(r"(?ms)^```(?:json)?\s*(\{.*\})\s*```", answer, re.IGNORECASE)
    try:
        value: Json = json.loads(fenced[1] if fenced else answer.strip("\ufeff"), parse_constant=str)
    except (ValueError, RecursionError) as error:
        raise ValueError("it is not one JSON object") from error
    _validator()(value)
    return value


def opinion(provider: str, reply: Json) -> Opinion:
    rulings = [Ruling(provider, **_tidied(ruling)) for ruling in reply["earlier"]]
    claims = [_in_range(Claim(provider, **_tidied(finding))) for finding in reply["findings"]]
    return Opinion(provider, reply["summary"][:MAX_TEXT].strip(), rulings, claims)


def _tidied(fields: Json) -> Json:
    tidy = {key: value[:MAX_TEXT] if isinstance(value, str) else value for key, value in fields.items()}
    return tidy | {key: tidy[key].strip().upper() for key in ("id", "same_as") if key in tidy}


def _in_range(claim: Claim) -> Claim:
    start, end = (min(max(1, int(line)), 2**31 - 1) for line in (claim.line_start, claim.line_end))
    return claim._replace(
        title=" ".join(claim.title.split()),
        line_start=start,
        line_end=max(start, end),
        confidence=min(max(claim.confidence, 0), 1),
    )


@cache
def _validator() -> Callable[[object], object]:
    import fastjsonschema

    validate: Callable[[object], object] = fastjsonschema.compile(SCHEMA)
    return validate
