"""What a change is for, in the words of those who asked for it and who made it."""

from typing import NamedTuple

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


class Statement(NamedTuple):
    """One text on a change's purpose. It is untrusted, and is masked and cut before it is sent."""

    kind: str
    text: str


def from_pull_request(title: str, body: str) -> Statement:
    return Statement(PULL_REQUEST, f"{title}\n\n{body}")
