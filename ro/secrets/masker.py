"""Masking secrets in text.

Each rule has clues, plain strings that are quick to find. Its pattern is compiled only once a clue turns up, and
tried only there, so the time is linear in the text and next to nothing for text without clues.
"""

from collections.abc import Iterable, Iterator

from ro.secrets import placeholders
from ro.secrets.patterns import PLACEHOLDER_START, Span, compiled, occurrences
from ro.secrets.scan import secret_spans

MAX_PASSES = 5
MANY_VALUES = (
    40  # from here on, one search for a text's long words is quicker than one for each value
)
LONG_CHARS = 24
INDEXED_VALUES = 1000  # from here on, looking up each place in a text is quicker than either
HEAD_CHARS = 8


class Masker:
    """Masks what looks like a secret, and the `known` values wherever they turn up. See `ro.secrets.known`."""

    __slots__ = ("_by_head", "_known", "_long", "_short")

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._known = tuple(
            sorted({line for value in known for line in value.splitlines() if line.strip()})
        )
        self._by_head: dict[str, list[str]] = {}
        self._long: list[str] = []
        self._short: list[str] = []
        for value in self._known:
            word = value.split()[0]
            if len(self._known) > INDEXED_VALUES and len(word) >= HEAD_CHARS:
                self._by_head.setdefault(word[:HEAD_CHARS], []).append(value)
            elif len(self._known) > MANY_VALUES and len(word) >= LONG_CHARS and word == value:
                self._long.append(value)
            else:
                self._short.append(value)

    @property
    def known(self) -> tuple[str, ...]:
        """In a fixed order, so that a cache can depend on them."""
        return self._known

    def mask(self, text: str) -> str:
        """Replace each secret. Lines keep their numbers, so that a masked diff still points at the code."""
        # A replacement can bring another value within reach of its name. Masking the result must change nothing.
        for _ in range(MAX_PASSES):
            spans = _merged(
                span for span in self._spans(text) if not _touches_placeholder(text, span)
            )
            if not spans:
                break
            parts, done = [], 0
            for start, end in spans:
                parts += [text[done:start], self.placeholder(text[start:end])]
                done = end
            text = "".join([*parts, text[done:]])
        return text

    def known_in(self, text: str) -> list[str]:
        """Those of the known values that the text holds."""
        found = [value for value in self._short if value in text]
        if self._long and (
            words := " ".join(compiled(rf"(?<!\S)\S{{{LONG_CHARS},}}+").findall(text))
        ):
            found += [value for value in self._long if value in words]
        if self._by_head:
            heads = self._by_head.keys() & _heads(text)
            found += [value for head in heads for value in self._by_head[head] if value in text]
        return found

    def placeholder(self, secret: str) -> str:
        """What stands in for a secret. It fits `placeholders.ANY`, by which it is left alone from then on."""
        return placeholders.UNKEYED

    def _spans(self, text: str) -> Iterator[Span]:
        yield from secret_spans(text)
        for value in self.known_in(text):
            yield from ((at, at + len(value)) for at in occurrences(value, text))


def _heads(text: str) -> Iterator[str]:
    """Every stretch without a space that could be how a value begins."""
    return (
        word[at : at + HEAD_CHARS]
        for word in set(text.split())
        for at in range(len(word) - HEAD_CHARS + 1)
    )


def _touches_placeholder(text: str, span: Span) -> bool:
    start, end = span
    reach = placeholders.MAX_CHARS
    if text.find(PLACEHOLDER_START, max(0, start - reach), end + reach) < 0:
        return False
    near = compiled(placeholders.ANY).finditer(text, max(0, start - reach), end + reach)
    return any(found.start() < end and start < found.end() for found in near)


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged
