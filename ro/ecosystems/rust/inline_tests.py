"""Grafts the tests of one version of a Rust file onto another, with the examples in its docs."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ro.ecosystems.rust import items
from ro.ecosystems.rust.items import RustBlock, RustItem, RustToken

_TEST_FUNCTION = rb"(\w+::)*(test|rstest|test_case|quickcheck|proptest|wasm_bindgen_test)(\(|$)"
_ONLY_IN_TESTS = rb"cfg\((test|all\(([^()]*,|[^()]*\([^()]*\),)*test(,.*)?\))\)"
_TEST_MACRO = rb"(\w+::)*(proptest!|quickcheck!|\w+!\{#\[test\])"

ItemKey = tuple[bytes, bool, int]  # also whether it is a test, and how many such came before it


class SourceEdit(NamedTuple):
    start: int
    end: int
    text: bytes


def graft(source: bytes, target: bytes) -> bytes:
    """Return `target` with the tests of `source`. One that cannot be parsed is left to fail."""
    if not re.search(rb"test|quickcheck|```", source + target):
        return target
    try:
        wanted = items.parse(source)
        present = items.parse(target)
    except ValueError:
        return target
    if _is_only_in_tests(wanted.attributes):
        return target if _flatten(wanted) == _flatten(present) else source
    pieces = []
    position = 0
    for edit in sorted(_list_edits(source, wanted, present), key=lambda each: each[:2]):
        pieces += [target[position : edit.start], edit.text]
        position = edit.end
    return b"".join([*pieces, target[position:]])


@lru_cache(maxsize=64)  # each changed file of a crate asks about its root
def list_test_modules(source: bytes) -> frozenset[bytes]:
    """Return the names of the modules that a file declares for tests alone."""
    if b"test" not in source:
        return frozenset()
    try:
        block = items.parse(source)
    except ValueError:
        return frozenset()
    modules = [item for item in block.items if item.key.startswith(b"mod ")]
    if not _is_only_in_tests(block.attributes):
        modules = list(filter(_is_test, modules))
    return frozenset(item.key.removeprefix(b"mod ") for item in modules)


def _list_edits(source: bytes, wanted: RustBlock, present: RustBlock) -> Iterator[SourceEdit]:
    yield from _graft_examples(wanted.docs, present.docs, present.start)
    theirs = _index(wanted)
    ours = _index(present)
    for key, item in ours.items():
        if _is_test(item) and key not in theirs:
            yield SourceEdit(item.start, item.end, b"")

    position = present.start
    for key, item in theirs.items():
        own = ours.get(key)
        if _is_test(item):
            own = own or _find_unmarked(item, theirs, ours)
            text = source[item.start : item.end]
            if not own:
                yield SourceEdit(position, position, b"\n" + text + b"\n")
            elif _differs(item, own) and (_is_test(own) or _can_hold_tests(item)):
                yield SourceEdit(own.start, own.end, text)
        elif own:
            yield from _graft_examples(item.docs, own.docs, own.start)
            if item.body and own.body:
                yield from _list_edits(source, item.body, own.body)
        if own:
            position = own.end


def _index(block: RustBlock) -> dict[ItemKey, RustItem]:
    counts: Counter[tuple[bytes, bool]] = Counter()
    indexed = {}
    for item in block.items:
        kind = item.key, _is_test(item)
        indexed[*kind, counts[kind]] = item
        counts[kind] += 1
    return indexed


def _find_unmarked(
    test: RustItem, theirs: dict[ItemKey, RustItem], ours: dict[ItemKey, RustItem]
) -> RustItem | None:
    """Return what a test item became by losing its mark: a test in hiding, or ordinary code."""
    key = test.key, False, 0
    is_named = test.key.split()[:1] != [b"impl"] and b"!" not in test.key
    return ours.get(key) if is_named and key not in theirs else None


def _can_hold_tests(item: RustItem) -> bool:
    return _has_test_mark(item) or b"#[test]" in b"".join(item.code) or item.key[:8] == b"mod test"


def _is_test(item: RustItem) -> bool:
    attributes = item.attributes + (item.body.attributes if item.body else [])
    is_macro = re.match(_TEST_MACRO, b"".join(item.code[:12]))
    return _has_test_mark(item) or _is_only_in_tests(attributes) or bool(is_macro)


def _has_test_mark(item: RustItem) -> bool:
    return any(re.match(_TEST_FUNCTION, attribute) for attribute in item.attributes)


def _is_only_in_tests(attributes: list[bytes]) -> bool:
    return any(re.fullmatch(_ONLY_IN_TESTS, attribute) for attribute in attributes)


def _differs(one: RustItem, other: RustItem) -> bool:
    return (one.attributes, one.code) != (other.attributes, other.code)


def _flatten(block: RustBlock) -> list[list[bytes]]:
    return [block.attributes, *(item.attributes + item.code for item in block.items)]


def _graft_examples(
    wanted: list[RustToken], present: list[RustToken], position: int
) -> Iterator[SourceEdit]:
    """Replace an item's documentation, if the examples in it differ."""
    if _list_example_lines(wanted) == _list_example_lines(present):
        return
    start = present[0].start if present else position
    yield SourceEdit(start, start, b"".join(b"\n" + doc.text for doc in wanted) + b"\n")
    yield from (SourceEdit(doc.start, doc.end, b"") for doc in present)


def _list_example_lines(docs: list[RustToken]) -> list[bytes]:
    lines = [line.strip() for doc in docs for line in doc.text[3:].splitlines()]
    examples = []
    is_inside = False
    for line in lines:
        is_fence = line.lstrip(b"* ").startswith((b"```", b"~~~"))
        if is_inside or is_fence:
            examples.append(line)
        is_inside ^= is_fence
    return examples
