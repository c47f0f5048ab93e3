"""Asking a reviewer for new quotes, where those of its findings are not in the code."""

from ro import templates
from ro.review import similarity
from ro.review.findings import Claim


def prompt(claims: list[Claim]) -> str:
    return templates.render(
        "prompts/review_requote.md", claims=[claim for claim in claims if not claim.verified]
    )


def mended(claims: list[Claim], again: list[Claim]) -> list[Claim]:
    """The claims, with the quotes that the second reply brought. It takes none back and softens none."""
    result = list(claims)
    for new in again:
        if not new.verified or new in claims:
            continue
        best = max(result, key=lambda old: (_likeness(old, new), not old.verified))
        if _likeness(best, new) < similarity.SAME_DEFECT:
            result.append(new)
        elif not best.verified:
            result[result.index(best)] = best.with_quote_of(new)
    return result


def _likeness(old: Claim, new: Claim) -> float:
    return 1.0 if old.title == new.title else similarity.similar(old.text, new.text)
