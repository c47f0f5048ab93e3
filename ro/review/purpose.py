"""What a change is for, in the words of those who asked for it and who made it."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ro import masking
from ro.review import budget

# The kinds of statement. Each is also the `found_in` of a finding that quotes one.
TASK = "task"
CHAT = "chat"
PULL_REQUEST = "pr"
COMMIT = "commit"
CLAIM = "claim"
LABELS = {
    TASK: "the task",
    CHAT: "the request in the chat",
    PULL_REQUEST: "the pull request",
    COMMIT: "a commit message",
    CLAIM: "the agent's closing message",
}
REWORDABLE = (PULL_REQUEST, COMMIT)  # with no change to the code
PRIVATE = (TASK, CHAT, CLAIM)  # between the user and an agent
MAX_BYTES = {TASK: 4000, CHAT: 4000, PULL_REQUEST: 4000, COMMIT: 2000, CLAIM: 1500}
MAX_MASKED = 100_000  # characters of one statement

_HTML_COMMENT = r"(?s)<!--(?:(?!<!--).)*?-->"


class Statement(NamedTuple):
    """One text on a change's purpose. It is untrusted, and is masked and cut before it is sent."""

    kind: str
    text: str

    @property
    def label(self) -> str:
        return LABELS[self.kind]


def from_pull_request(title: str, body: str) -> Statement:
    """Leave out the comments of its body, which no person who reads the pull request sees."""
    return Statement(PULL_REQUEST, f"{title}\n\n{re.sub(_HTML_COMMENT, '', body)}")


def fit(statements: Sequence[Statement]) -> tuple[Statement, ...]:
    """Return the statements by kind, masked and within the budget of each kind."""
    masked = _mask(statements)
    fitted = []
    for kind, max_bytes in MAX_BYTES.items():
        texts = [each.text.replace("\r\n", "\n").strip() for each in masked if each.kind == kind]
        distinct = list(dict.fromkeys(filter(None, texts)))
        fitted += [Statement(kind, text) for text in budget.share(distinct, max_bytes)]
    return tuple(fitted)


def list_unheard(now: Mapping[str, str], heard: Mapping[str, str], is_turn: bool) -> list[str]:
    """Return the kinds of statement that are news to the reviewer, even if the code is not.

    Both mappings are `digests.purpose_hashes`. A chat goes on all the time, so it is news only
    once, and never to the gate, which does not pay again for code that was reviewed in the turn.
    """
    unheard = [kind for kind in REWORDABLE if kind in now and now[kind] != heard.get(kind)]
    if CHAT in now and CHAT not in heard and not is_turn:
        unheard.append(CHAT)
    return unheard


def _mask(statements: Sequence[Statement]) -> list[Statement]:
    public = [each for each in statements if each.kind not in PRIVATE]
    masked = [each._replace(text=masking.mask(each.text[:MAX_MASKED])) for each in public]
    private = [each for each in statements if each.kind in PRIVATE]
    if private:
        from ro.review import private_words  # it loads the masking's vocabulary

        texts = private_words.mask([each.text[:MAX_MASKED] for each in private])
        masked += [each._replace(text=text) for each, text in zip(private, texts, strict=True)]
    return masked
