"""Masking secrets in text.

Each rule has clues, plain strings that are quick to find. Its pattern is compiled only once a clue turns up, and
tried only there, so the time is linear in the text and next to nothing for text without clues.
"""

from collections.abc import Iterable, Iterator

from ro.secrets.formats import MAX_KEY_CHARS
from ro.secrets.patterns import PLACEHOLDER_START, Span, occurrences
from ro.secrets.scan import secret_spans

__all__ = ["MASK", "MAX_KEY_CHARS", "Masker", "is_secret_file", "mask", "mask_within"]

MASK = f"{PLACEHOLDER_START}]"
MAX_PASSES = 5


class Masker:
    """Masks what looks like a secret, and the `known` values wherever they turn up. See `ro.secrets.known`."""

    __slots__ = ("_known",)

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._known = tuple(sorted({line for value in known for line in value.splitlines() if line.strip()}))

    @property
    def known(self) -> tuple[str, ...]:
        """In a fixed order, so that a cache can depend on them."""
        return self._known

    def mask(self, text: str) -> str:
        """Replace each secret. Lines keep their numbers, so that a masked diff still points at the code."""
        # A replacement can bring another value within reach of its name. Masking the result must change nothing.
        for _ in range(MAX_PASSES):
            spans = _merged(span for span in self._spans(text) if not _touches_placeholder(text, span))
            if not spans:
                break
            parts, done = [], 0
            for start, end in spans:
                parts += [text[done:start], self.placeholder(text[start:end])]
                done = end
            text = "".join([*parts, text[done:]])
        return text

    def mask_within(self, value: object) -> object:
        """Mask every string in a JSON value."""
        if isinstance(value, str):
            return self.mask(value)
        if isinstance(value, dict):
            return {key: self.mask_within(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.mask_within(item) for item in value]
        return value

    def placeholder(self, secret: str) -> str:
        """What stands in for a secret. It begins with PLACEHOLDER_START, by which it is left alone from then on."""
        return MASK

    def _spans(self, text: str) -> Iterator[Span]:
        yield from secret_spans(text)
        for value in self._known:
            yield from ((at, at + len(value)) for at in occurrences(value, text))


def mask(text: str) -> str:
    return Masker().mask(text)


def mask_within(value: object) -> object:
    return Masker().mask_within(value)


def is_secret_file(path: str) -> bool:
    """Whether a file, by its name, holds credentials and must not be sent at all. Samples of one may be."""
    from ro.secrets import file_names

    return file_names.is_secret(path)


def _touches_placeholder(text: str, span: Span) -> bool:
    start, end = span
    reach = len(PLACEHOLDER_START) - 1
    return PLACEHOLDER_START in text[max(0, start - reach) : end + reach]


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged
