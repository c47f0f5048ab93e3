"""Replaces the secrets in a text with placeholders."""

from collections.abc import Iterable, Iterator

from ro.masking import placeholders
from ro.masking.patterns import Span, compiled, find_all
from ro.masking.scan import find_secrets

MAX_PASSES = 5
# With more known values than this, the long ones are searched for in a text's long words only.
MANY_VALUES = 40
LONG_CHARS = 24
# With more than this, looking up each place of a text in an index of their heads is quicker still.
INDEXED_VALUES = 1000
HEAD_CHARS = 8


class Masker:
    """Masks what looks like a secret, and the `known` values wherever they turn up."""

    __slots__ = ("_by_head", "_known", "_long", "_short")

    def __init__(self, known: Iterable[str] = ()) -> None:
        lines = {line for value in known for line in value.splitlines() if line.strip()}
        self._known = tuple(sorted(lines))
        self._by_head: dict[str, list[str]] = {}
        self._long: list[str] = []
        self._short: list[str] = []
        for value in self._known:
            word = value.split()[0]
            if len(lines) > INDEXED_VALUES and len(word) >= HEAD_CHARS:
                self._by_head.setdefault(word[:HEAD_CHARS], []).append(value)
            elif len(lines) > MANY_VALUES and len(word) >= LONG_CHARS and word == value:
                self._long.append(value)
            else:
                self._short.append(value)

    @property
    def known(self) -> tuple[str, ...]:
        """The known values, sorted, so that a cache can depend on them."""
        return self._known

    def mask(self, text: str) -> str:
        """Replace each secret. Lines keep their numbers, so a masked diff still fits the code."""
        # A replacement can bring another value within reach of its name, and masking the result
        # must change nothing.
        for _ in range(MAX_PASSES):
            spans = [span for span in self._find(text) if not _overlaps_placeholder(text, span)]
            if not spans:
                break
            text = self._replace(text, _merge_spans(spans))
        return text

    def known_in(self, text: str) -> list[str]:
        """Return those of the known values that the text holds."""
        found = [value for value in self._short if value in text]
        if self._long:
            long_words = " ".join(compiled(rf"(?<!\S)\S{{{LONG_CHARS},}}+").findall(text))
            if long_words:
                found += [value for value in self._long if value in long_words]
        if self._by_head:
            for head in self._by_head.keys() & _possible_heads(text):
                found += [value for value in self._by_head[head] if value in text]
        return found

    def placeholder(self, secret: str) -> str:
        """Return a secret's replacement, which must match `placeholders.ANY_PATTERN`."""
        return placeholders.UNKEYED

    def _find(self, text: str) -> Iterator[Span]:
        yield from find_secrets(text)
        for value in self.known_in(text):
            yield from find_all(value, text)

    def _replace(self, text: str, spans: list[Span]) -> str:
        parts = []
        done = 0
        for start, end in spans:
            parts += [text[done:start], self.placeholder(text[start:end])]
            done = end
        parts.append(text[done:])
        return "".join(parts)


def _possible_heads(text: str) -> Iterator[str]:
    """Yield every stretch without a space that could be how a known value begins."""
    for word in set(text.split()):
        for start in range(len(word) - HEAD_CHARS + 1):
            yield word[start : start + HEAD_CHARS]


def _overlaps_placeholder(text: str, span: Span) -> bool:
    start, end = span
    first = max(0, start - placeholders.MAX_CHARS)
    last = end + placeholders.MAX_CHARS
    if text.find(placeholders.PREFIX, first, last) < 0:
        return False
    near = compiled(placeholders.ANY_PATTERN).finditer(text, first, last)
    return any(found.start() < end and start < found.end() for found in near)


def _merge_spans(spans: list[Span]) -> list[Span]:
    """Sort spans, and join those that overlap."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            last_start, last_end = merged[-1]
            merged[-1] = (last_start, max(end, last_end))
        else:
            merged.append((start, end))
    return merged
