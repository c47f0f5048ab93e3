"""Finds out whether a user's message asks to skip the review. In doubt, it does not."""

import re

MAX_LEAD_IN = 200  # the characters before a phrase that are read

# Code, quotations in any kind of quotes, and quoted lines.
_QUOTED = re.compile(
    r"(?ms)```.*?(?:```|\Z)|`[^`\n]*`"
    r"|\"[^\"\n]*\"|“[^”\n]*”|(?<!\w)['‘][^'’\n]*['’](?!\w)"
    r"|^>[^\n]*"
)
# A line break ends a sentence too, unless it would part a negation from what it negates.
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|(?<!not)(?<!n['’]t)(?<!never)\n")
_CLAUSE_END = re.compile(r"[;:(–—]| - |\b(?:but|so)\b|,(?= just| please| and)")
# It must end a clause or come before one of a few words, unlike in "skip review comments".
_PHRASE = re.compile(
    r"(?<![\w/-])(?:skip (?:the )?(?:codex review|review|codex)|no review needed|no codex)"
    r"(?= ?(?:$|[,;:)!–—-](?!\w)|\.(?!\w))"
    r"| (?:please|pls|this|for|here|now|and|today|thanks|on this)\b)"
)
_DOUBT = re.compile(
    r"n['’]t\b|\b(?:not|never|dont|cannot|avoid|without|stop|if|unless|why|when|whether|nobody)\b"
)
# What makes the phrase a description, as in "add a flag to skip review".
_DESCRIPTION = re.compile(
    r"\b(?:to|can|may|will|would|could|should|must|they|that|which|a|the|is|has|have|says?) $"
)
_PERMISSION = re.compile(r"\b(?:you (?:can|may|should)|(?:free|ok|okay|fine|you|want) to) $")


def asks_to_skip(message: str) -> bool:
    unquoted = _QUOTED.sub(" … ", message.casefold())
    return any(_is_request_to_skip(sentence) for sentence in _SENTENCE_END.split(unquoted))


def _is_request_to_skip(sentence: str) -> bool:
    sentence = " ".join(sentence.replace("*", "").split())
    if sentence.endswith("?"):
        return False
    for phrase in _PHRASE.finditer(sentence):
        before = sentence[max(0, phrase.start() - MAX_LEAD_IN) : phrase.start()]
        lead_in = _CLAUSE_END.split(before)[-1]
        if _DOUBT.search(lead_in):
            continue
        if _PERMISSION.search(lead_in) or not _DESCRIPTION.search(lead_in):
            return True
    return False
