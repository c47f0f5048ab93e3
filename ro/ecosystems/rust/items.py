"""Splits Rust source into its items, without understanding more of it than that takes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

MAX_DEPTH = 32
_TOKEN = rb"""(?xs)
    //[^\n]* | /\* | [bc]?r(?P<hashes>\#*)" | [bc]?"(?:[^"\\]|\\.)*+"?
    | b?'(?:\\.[^'\n]{0,8}|[^'\\\x80-\xff]|[\xc0-\xff][\x80-\xbf]+)'
    | '?(?:r\#)?[\w\x80-\xff]+ | \S
"""
_OPENERS = (b"(", b"[", b"{")
_CLOSERS = (b")", b"]", b"}")
_QUALIFIERS = rb'(pub (\( [^)]*\) )?|(default|async|unsafe|extern|"\S*") |const (?=.*\bfn ))*'
_NAMED_KINDS = (b"fn", b"mod", b"struct", b"enum", b"trait", b"const", b"static", b"type")


class RustToken(NamedTuple):
    text: bytes
    start: int
    end: int


class RustItem(NamedTuple):
    """A function, module or the like, with the attributes and documentation before it."""

    key: bytes  # what tells it from its neighbours, such as `fn add`
    start: int
    end: int
    attributes: list[bytes]  # each without spaces or brackets, such as `cfg(test)`
    docs: list[RustToken]
    code: list[bytes]  # the tokens after the attributes
    body: "RustBlock | None"  # of a module, a trait or an `impl`


class RustBlock(NamedTuple):
    """A file, or what is between an item's braces."""

    start: int  # after its own attributes and documentation
    attributes: list[bytes]
    docs: list[RustToken]
    items: list[RustItem]


def parse(source: bytes) -> RustBlock:
    """Raise ValueError if the brackets do not match."""
    tokens = list(_tokenize(source))
    first = tokens[0].start if tokens else len(source)
    return ItemParser(tokens).parse_block(0, len(tokens), first, depth=0)


def _tokenize(source: bytes) -> Iterator[RustToken]:
    """Yield the tokens, with documentation but no other comments."""
    pattern = re.compile(_TOKEN)
    position = 3 if source.startswith(b"\xef\xbb\xbf") else 0
    while match := pattern.search(source, position):
        position = match.end()
        if match[0] == b"/*":
            position = _skip_comment(source, position)
        elif match["hashes"] is not None:
            closer = b'"' + match["hashes"]
            position = source.index(closer, position) + len(closer)
        text = source[match.start() : position]
        if not text.startswith((b"//", b"/*")) or _is_doc(text):
            yield RustToken(text, match.start(), position)


def _skip_comment(source: bytes, position: int) -> int:
    depth = 1
    for mark in re.compile(rb"/\*|\*/").finditer(source, position):
        depth += 1 if mark[0] == b"/*" else -1
        if not depth:
            return mark.end()
    raise ValueError("a comment does not end")


def _is_doc(text: bytes) -> bool:
    return bool(re.match(rb"//!|/\*!|///(?!/)|/\*\*(?![*/])", text))


class ItemParser:
    def __init__(self, tokens: list[RustToken]) -> None:
        self._tokens = tokens
        self._texts = [token.text for token in tokens]
        self._closers: dict[int, int] = {}
        opened = []
        for index, text in enumerate(self._texts):
            if text in _OPENERS:
                opened.append(index)
            elif text in _CLOSERS and opened:
                self._closers[opened.pop()] = index
            elif text in _CLOSERS:
                raise ValueError("a bracket was not opened")
        if opened:
            raise ValueError("a bracket is not closed")

    def parse_block(self, first: int, limit: int, start: int, depth: int) -> RustBlock:
        index, attributes, docs = self._take_prefix(first, limit, is_inner=True)
        if index > first:
            start = self._tokens[index - 1].end
        items = []
        while index < limit:
            index, item = self._take_item(index, limit, depth)
            items.append(item)
        return RustBlock(start, attributes, docs, items)

    def _take_prefix(
        self, index: int, limit: int, is_inner: bool
    ) -> tuple[int, list[bytes], list[RustToken]]:
        opening = [b"#", b"!", b"["] if is_inner else [b"#", b"["]
        attributes = []
        docs = []
        while index < limit:
            text = self._texts[index]
            inside = index + len(opening)
            if _is_doc(text) and (text[2:3] == b"!") == is_inner:
                docs.append(self._tokens[index])
            elif self._texts[index:inside] == opening:
                index = self._closers[inside - 1]
                attributes.append(b"".join(self._texts[inside:index]))
            else:
                break
            index += 1
        return index, attributes, docs

    def _take_item(self, first: int, limit: int, depth: int) -> tuple[int, RustItem]:
        head, attributes, docs = self._take_prefix(first, limit, is_inner=False)
        index = self._find(head, limit, (b";", b"{"))
        header = b" ".join(self._texts[head:index])
        words = re.sub(b"^" + _QUALIFIERS, b"", header).split() or [b""]
        body = None
        if index < limit and self._texts[index] == b"{":
            opener = index
            index = self._closers[opener]
            if words[0] in (b"use", b"const", b"static", b"type"):
                index = self._find(opener, limit, (b";",))
                words += self._texts[opener:index]
            elif words[0] in (b"mod", b"impl", b"trait") and depth < MAX_DEPTH:
                body = self.parse_block(opener + 1, index, self._tokens[opener].end, depth + 1)
        after = min(index + 1, limit)
        key = b" ".join(words[:2] if words[0] in _NAMED_KINDS else words)
        start = self._tokens[first].start
        end = self._tokens[after - 1].end
        return after, RustItem(key, start, end, attributes, docs, self._texts[head:after], body)

    def _find(self, index: int, limit: int, wanted: tuple[bytes, ...]) -> int:
        """Return the place of the next wanted token that is in no brackets."""
        while index < limit and self._texts[index] not in wanted:
            index = self._closers.get(index, index) + 1
        return index
