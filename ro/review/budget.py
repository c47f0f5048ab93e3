"""Fits texts into a prompt's budget. They must be masked first: half a secret is not recognised."""

from collections.abc import Sequence

CUT_MARK = "\n[the rest is left out]"


def count_bytes(text: str) -> int:
    return len(text.encode(errors="replace"))


def share(texts: Sequence[str], max_bytes: int) -> list[str]:
    """Return the texts within this size. Short ones stay whole, and the others share the rest."""
    fitted = list(texts)
    room = max_bytes
    shortest_first = sorted(range(len(texts)), key=lambda index: count_bytes(texts[index]))
    for done, index in enumerate(shortest_first):
        fitted[index] = _cut(texts[index], room // (len(texts) - done))
        room -= count_bytes(fitted[index])
    return fitted


def _cut(text: str, max_bytes: int) -> str:
    data = text.encode(errors="replace")
    if len(data) <= max_bytes:
        return text
    if max_bytes < len(CUT_MARK):
        return ""
    return data[: max_bytes - len(CUT_MARK)].decode(errors="ignore") + CUT_MARK
