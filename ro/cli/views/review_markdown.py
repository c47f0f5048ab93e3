"""A round as Markdown, for a pull request. A model's words stay text: no link, image, HTML or mention works."""

import re

from ro.cli.views import findings, review
from ro.providers.protocol import Json
from ro.review.findings import LIVE
from ro.templates import fence_code


def page(round: Json, answer: str) -> str:
    blocks = [f"## {_plain(review.verdict(round))}", _plain(answer)]
    blocks.append("\n".join(f"- {_plain(line)}" for line in review.caveats(round)))
    blocks += [_finding(finding) for finding in round["findings"] if finding["status"] in LIVE]
    if closed := [finding for finding in round["findings"] if finding["status"] not in LIVE]:
        blocks += ["### Closed", "\n".join(f"- {_title(f)}: {f['status']}" for f in closed)]
    return "\n\n".join(filter(None, blocks))


def _finding(finding: Json) -> str:
    facts = [
        findings.place(finding),
        *findings.labels(finding),
        f"by {' and '.join(finding['reported_by'])}",
    ]
    code = findings.numbered(finding) if finding["found_in"] == "code" else finding["evidence"]
    blocks = [
        f"### {_title(finding)}",
        _plain(", ".join(facts)),
        fence_code(code),
        *_words(finding),
    ]
    for other in finding["also"]:
        blocks += [f"**Also, from {other['provider']}:** {_plain(other['title'])}", *_words(other)]
    blocks += [_plain(findings.decision(made)) for made in finding["decisions"][-2:]]
    return "\n\n".join(filter(None, blocks))


def _title(finding: Json) -> str:
    return f"{finding['id']} ({finding['severity']}) {_plain(finding['title'])}"


def _words(claim: Json) -> list[str]:
    return [
        _plain(claim["body"]),
        claim["recommendation"] and f"**Fix:** {_plain(claim['recommendation'])}",
    ]


def _plain(text: str) -> str:
    """As one paragraph. An invisible break after `@` and in an address keeps GitHub from linking them."""
    escaped = re.sub(r"[\\`*_\[\]<>&#|~$]|^[-+]", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"(?i)@|:(?=//)|\bwww(?=\.)", "\\g<0>\u200b", escaped)
