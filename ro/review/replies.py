"""The shape of a reviewer's reply, and reading one."""

import json
import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from ro import encoding
from ro.config.settings import SEVERITIES
from ro.providers.protocol import Json
from ro.review.findings import Claim
from ro.runs.json_answers import object_schema as record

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
_RULING = record(
    id=_TEXT, status={"type": "string", "enum": ["fixed", "open", "withdrawn"]}, reason=_TEXT
)
_QUOTING_RULING = record(**_RULING["properties"], file=_TEXT, evidence=_TEXT)


class Ruling(NamedTuple):
    """What a reviewer says of an earlier finding."""

    provider: str
    id: str
    status: str
    reason: str
    file: str = ""
    evidence: str = ""  # a new quote, for a finding that had none in the code


class Opinion(NamedTuple):
    provider: str
    summary: str
    rulings: list[Ruling]
    claims: list[Claim]


def schema(with_quotes: bool) -> Json:
    """`with_quotes`, a ruling can bring a quote."""
    return _reply(_QUOTING_RULING if with_quotes else _RULING)


def parse(answer: str) -> Json:
    """The reply's JSON, bare or in a code fence. A ValueError says what is wrong with it."""
    fenced = re.search(r"(?ms)^```(?:json)?\s*(\{.*\})\s*```", answer, re.IGNORECASE)
    try:
        value: Json = json.loads(
            fenced[1] if fenced else answer.strip("\ufeff"), parse_constant=str
        )
    except (ValueError, RecursionError) as error:
        raise ValueError("it is not one JSON object") from error
    _validator()(value)
    return value


def opinion(provider: str, reply: Json) -> Opinion:
    rulings = [Ruling(provider, **_tidied(ruling)) for ruling in reply["earlier"]]
    claims = [_in_range(Claim(provider, **_tidied(finding))) for finding in reply["findings"]]
    return Opinion(provider, reply["summary"][:MAX_TEXT].strip(), rulings, claims)


def _reply(ruling: Json) -> Json:
    return record(
        reviewed={"type": "boolean"},
        summary=_TEXT,
        earlier={"type": "array", "items": ruling},
        findings={"type": "array", "items": _FINDING},
    )


def _tidied(fields: Json) -> Json:
    tidy = {
        key: value[:MAX_TEXT] if isinstance(value, str) else value for key, value in fields.items()
    }
    if "file" in tidy:
        tidy["file"] = encoding.as_path(tidy["file"])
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

    either_ruling = _QUOTING_RULING | {"required": _RULING["required"]}
    validate: Callable[[object], object] = fastjsonschema.compile(_reply(either_ruling))
    return validate
