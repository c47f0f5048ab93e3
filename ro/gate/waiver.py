"""Whether a user's message asks to skip the review. In doubt it does not."""

import re

_QUOTED = re.compile(
    r"(?ms)```.*?(?:```|\Z)|`[^`\n]*`|\"[^\"\n]*\"|“[^”\n]*”|(?<!\w)['‘][^'’\n]*['’](?!\w)|^>[^\n]*"
)
_PHRASE = re.compile(
    r"(?<![\w/-])(?:skip (?:the )?(?:codex review|review|codex)|no review needed|no codex)"
    r"(?= ?(?:$|[,;:)!–—-](?!\w)|\.(?!\w))| (?:please|pls|this|for|here|now|and|today|thanks|on this)\b)"
)
_DOUBT = re.compile(
    r"n['’]t\b|\b(?:not|never|dont|cannot|avoid|without|stop|if|unless|why|when|whether|nobody)\b"
)
# What makes it a description, as in "add a flag to skip review", unless it is a permission.
_DESCRIBES = re.compile(
    r"\b(?:to|can|may|will|would|could|should|must|they|that|which|a|the|is|has|have|says?) $"
)
_PERMITS = re.compile(r"\b(?:you (?:can|may|should)|(?:free|ok|okay|fine|you|want) to) $")
_NEW_CLAUSE = re.compile(r"[;:(–—]| - |\b(?:but|so)\b|,(?= just| please| and)")
REACH = 200


def is_asked_for(message: str) -> bool:
    for sentence in re.split(
        r"(?<=[.!?])\s|(?<!not)(?<!n['’]t)(?<!never)\n", _QUOTED.sub(" … ", message.casefold())
    ):
        sentence = " ".join(sentence.replace("*", "").split())
        for found in () if sentence.endswith("?") else _PHRASE.finditer(sentence):
            before = _NEW_CLAUSE.split(sentence[max(0, found.start() - REACH) : found.start()])[-1]
            if not _DOUBT.search(before) and (
                _PERMITS.search(before) or not _DESCRIBES.search(before)
            ):
                return True
    return False
